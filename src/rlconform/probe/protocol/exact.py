"""The requests and facts of the update and experience suites."""

from __future__ import annotations

from typing import TypedDict

from .facts import Raised
from .operations import NoRequest, Operation, SeededRequest

#: The relative error that float32 may have beside a float64 reference.
TOLERANCE = 2e-3


class Mismatch(TypedDict):
    """The values of one quantity that are wrong in one way, and the first of them."""

    count: int
    where: str
    found: str
    right: str
    #: The usual mistake that gives just these values. Empty if none does.
    mistake: str


class Comparison(TypedDict):
    """What a library has computed of one quantity, beside its reference."""

    quantity: str
    count: int
    #: The largest relative error among the values that match.
    error: float
    mismatches: list[Mismatch]


class _Comparisons(TypedDict):
    comparisons: list[Comparison]


class Comparisons(_Comparisons, total=False):
    #: It is kept apart, so that it hides nothing that the training has shown.
    evaluation_error: Raised


class Sensitivity(TypedDict):
    #: For each usual mistake of the update rule, the largest error that it would have caused.
    errors: dict[str, float]


class SettingsRequest(SeededRequest):
    #: The settings to leave out.
    exempt: list[str]


class SettingEffects(TypedDict):
    #: Whether two trainings with the same settings end with the same weights.
    repeats: bool
    #: For each numeric setting: its two values in words, and whether the updates then differ.
    tried: dict[str, tuple[str, bool]]
    #: The numeric settings that have no value to start from.
    unset: list[str]
    #: What the training raised when a setting was changed.
    errors: dict[str, Raised]


class StackRequest(TypedDict):
    """Environments with no algorithm above them."""

    #: "sync" or "async".
    vector: str
    autoreset: str
    wrapper: str
    #: The config of the numbered environment.
    env_config: dict[str, object]


class Imports(TypedDict):
    #: The packages that the import needs, and that nothing requires.
    undeclared: list[str]
    requirement: str


WATCH = Operation[SeededRequest, Comparisons]("exact.watch", "observe.exact.operations:watch")
MEASURE_SENSITIVITY = Operation[SeededRequest, Sensitivity](
    "exact.sensitivity", "observe.exact.operations:sensitivity"
)
VARY_SETTINGS = Operation[SettingsRequest, SettingEffects](
    "exact.settings", "observe.exact.settings:vary"
)
SPLIT_LEARNERS = Operation[SeededRequest, Comparisons](
    "exact.two_learners", "rllib.exact.two_learners:compare"
)
STEP_GYMNASIUM = Operation[StackRequest, Comparisons]("exact.gymnasium", "gymnasium.stacks:compare")
IMPORT_RLLIB = Operation[NoRequest, Imports]("imports.rllib", "rllib.requirements:undeclared")

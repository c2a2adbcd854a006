"""What the driver says about the algorithm to run."""

from __future__ import annotations

from typing import TypedDict

from .setups import Own
from .spaces import Settings, Space

#: The folders of the probe that serve a library's algorithms, each with the package that it needs.
LIBRARIES = {"rllib": "ray", "sb3": "stable_baselines3"}
#: A device that computes on the CPU, and refuses what a GPU refuses.
SIMULATED = "simulated"
#: Its type in torch, which keeps this one for devices that are defined outside it.
SIMULATED_TYPE = "privateuseone"
#: How it, or torch on CUDA, says that a tensor is in the wrong place.
MISPLACED = "which a GPU refuses too|to be on the same device|can't convert cuda"


class _Change(TypedDict):
    text: str
    #: A part of a recipe.
    changes: Settings


class Encoder(_Change, total=False):
    """A fix for `rlconform model` to try."""

    #: The model setting that tells it each leaf's layout. It then needs no wrapper.
    layouts_in: str


class Recipe(TypedDict, total=False):
    """How to run one algorithm on a tiny budget, or changes to that. See docs/extending.md."""

    library: str
    algorithm: str
    #: For the library "custom": the class, as `FILE.py:CLASS` or `package.module:CLASS`.
    agent: str
    like: str
    restores: list[str]

    config: Settings
    models: Settings
    evaluation: Settings
    flattening: Settings
    multi_agent: Settings
    where_known: Settings
    #: For the update suite: the settings of a training whose checkpoint is restored first,
    saved_with: Settings
    #: and one setting that is given last, as a user would give it.
    varied: Settings
    #: The gradient steps to watch, where the settings do not say how long it trains.
    updates: int
    module: str
    remedies: list[str]
    encoders: list[Encoder]
    own: Own
    #: Where it learns: "cpu", "cuda" or SIMULATED.
    device: str

    env: str
    env_config: Settings
    unwrapped: bool
    wrap: list[str]
    #: What the user says of the observation's parts, and what the steps of `wrap` are told.
    layouts: dict[str, str]
    wrap_layouts: dict[str, str]
    showing: str
    actions: str | Space
    policies: list[str]
    mapping: str
    trains_on: list[str]
    flattened_trains_on: list[str]

    runners: int
    learns_on_runners: bool
    acts_alone: bool
    threaded: bool
    runs: int
    offline: bool
    learns: bool
    needs: list[str]
    needs_with: dict[str, list[str]]
    not_run: str
    fixed_observations: str

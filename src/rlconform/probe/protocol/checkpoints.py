"""The requests and facts of the checkpoint suite."""

from __future__ import annotations

from typing import TypedDict

from .operations import Operation
from .recipes import Recipe

#: The parts of an algorithm's state. A value's type and its owner's decide where it belongs.
WEIGHTS, COEFFICIENTS, COUNTERS, REPLAY = "weights", "coefficients", "counters", "replay"
#: Why a tensor can no longer be trained.
FROZEN, UNOPTIMISED = "frozen", "in no optimizer"
#: How the path of a remote runner's value begins.
REMOTE = "remote runner"


class Subject(TypedDict, total=False):
    """What is saved and restored: a recipe's algorithm, or the one in a user's checkpoint."""

    library: str
    recipe: Recipe
    #: A copy of the user's checkpoint.
    checkpoint: str
    #: The algorithm's name, where the checkpoint does not hold it.
    algorithm: str
    #: Modules that register what the checkpoint names, and functions that change its config.
    imports: list[str]
    remedies: list[str]
    #: Whether its own callbacks run. They may write where the training did.
    callbacks: bool
    #: It will be restored on another device.
    moves: bool


class Saved(TypedDict, total=False):
    library: str
    algorithm: str
    #: Whether the weights moved, and whether our own time limit ended the training.
    trained: bool
    cut_short: bool
    #: The first trained weight that holds a NaN.
    nan_in: str
    #: For a user's checkpoint: by part, the values in which it differs from a new algorithm.
    holds: dict[str, int]
    #: The iteration that it was saved after, and the files of a complete one that it lacks.
    iteration: int
    lacks: list[str]
    #: For a library that has no iterations, the steps that it had sampled.
    steps: int
    #: Its settings that were changed to run it here.
    changed: list[str]
    #: The members of a user's class that a checkpoint need not hold.
    not_compared: list[str]


class Loss(TypedDict):
    """One value that a restore has changed, or several with one owner."""

    path: str
    part: str
    count: int
    saved: str
    #: The value, or FROZEN or UNOPTIMISED.
    restored: str
    #: Whether the next update differs when only this is lost. None where that was not tried.
    changes_update: bool | None


class Update(TypedDict, total=False):
    """The next update on one fixed batch."""

    #: Why it cannot be compared.
    problem: str
    #: The first weight that then differs. Empty if there is none.
    differs: str
    #: Whether it is the same once the lost values are put back.
    mended: bool


class Restored(TypedDict, total=False):
    saved: Saved
    #: By part: how many values were compared.
    compared: dict[str, int]
    lost: list[Loss]
    #: For the path of each loss, those of the other values in it.
    lost_with: dict[str, list[str]]
    #: The paths of the lost values that are only rounded to 32 bits.
    rounded: list[str]
    #: The error of training after the restore, if loading the replay buffer makes it go away.
    without_experience: str
    update: Update


class Acted(TypedDict, total=False):
    """The best actions for the same observations."""

    by_runner: list[list[float]]
    alone: list[list[float]]
    #: Why they cannot be compared.
    problem: str


class SaveRequest(TypedDict):
    subject: Subject
    seed: int
    #: Both probes can reach it.
    folder: str


class RestoreRequest(SaveRequest):
    way: str


SAVE = Operation[SaveRequest, Saved]("checkpoints.save", "observe.checkpoints.round_trip:save")
RESTORE = Operation[RestoreRequest, Restored](
    "checkpoints.restore", "observe.checkpoints.round_trip:restore"
)
RESTORE_IN_TUNE = Operation[SaveRequest, Restored](
    "checkpoints.in_tune", "rllib.restoring.in_tune:crash_and_resume"
)
SAVE_AND_ACT = Operation[SaveRequest, Saved](
    "checkpoints.save_and_act", "observe.checkpoints.standalone_policy:save_and_act"
)
ACT_ALONE = Operation[SaveRequest, Acted](
    "checkpoints.act_alone", "observe.checkpoints.standalone_policy:act"
)

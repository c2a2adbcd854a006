"""The requests and facts of the learning suite."""

from __future__ import annotations

from typing import TypedDict

from .operations import Operation, RecipeRequest, SeededRequest

#: The discount of every walk.
GAMMA = 0.5
#: How far a learnt value may lie from the right one.
VALUE_TOLERANCE = 0.08
#: The share of its steps in which a learnt discrete action is taken, exploration included.
LEARNT_SHARE = 0.75
#: How far the median of a continuous action may lie from the best, as a part of its range.
ACTION_TOLERANCE = 0.12
#: How the names of the figures that count begin.
COUNTS = ("steps", "episodes")
#: The share of the true steps and episodes that an asynchronous algorithm's counts must reach.
COUNTED_SHARE = 0.75
#: The situations of the memory task: the cue is in view, was a step ago, or an episode ago.
SEEN, REMEMBERED, FORGOTTEN = "in view", "a step ago", "an episode ago"


class Move(TypedDict):
    """One step of a walk, whichever action is taken."""

    state: str
    reward: float
    #: The state that is observed after it, also where the episode ends.
    following: str
    #: "", "terminated" or "truncated".
    ending: str


class Task(TypedDict, total=False):
    """A tiny environment whose right answers are known. It is a recipe's `env_config`."""

    #: "walk", "cue" or "memory".
    kind: str
    #: "discrete", "multi_discrete", "box", or "unit_box" for the bounds -1 and 1.
    actions: str
    #: A walk takes these moves in turn, over and over.
    moves: list[Move]
    #: A cue is shown as a "vector", an "image", as "channels_first", or as an image with a number:
    #: "image_discrete" in a Tuple, "dict_image" in a Dict.
    shown: str
    #: Most actions in an offline algorithm's data are the best ones.
    expert: bool
    #: A second agent's task.
    second: Task
    #: The folder in which each environment notes its steps.
    log: str


class Stall(TypedDict):
    """A loop that kept the processor busy, with no step of an environment."""

    seconds: float
    function: str
    file: str
    #: The first and the last line that it was seen on.
    lines: list[int]


class Progress(TypedDict, total=False):
    #: Steps of the environment, or iterations for an offline algorithm.
    steps: int
    #: Our own time limit ended it.
    cut_short: bool
    stall: Stall
    #: The first weight that holds a NaN at the end.
    nan_in: str


class Estimates(TypedDict):
    """One agent's values by state: at the start, and as means over the last two windows."""

    initial: dict[str, float]
    earlier: dict[str, float]
    later: dict[str, float]
    #: What the algorithm adds to a state's value by design: its temperature times its entropy.
    bonus: dict[str, float]
    #: States whose input weights never moved, so that no update has trained them.
    untrained: list[str]
    #: It has target networks, and training has left them as they were.
    targets_stood_still: bool


class Values(Progress, total=False):
    agents: list[Estimates]


class ActionStats(TypedDict):
    """What the environment was given in one situation. A Box's bounds are scaled to 0 and 1."""

    situation: str
    best: list[float]
    #: The most frequent action, or in a Box the median.
    usual: list[float]
    usual_share: float
    best_share: float
    count: int


class Actions(Progress, total=False):
    earlier: list[ActionStats]
    later: list[ActionStats]
    #: The first action that lay outside the space.
    outside: str
    #: No action lay beyond -1 or 1.
    within_unit: bool
    #: The training has left every weight as it was.
    weights_stood_still: bool
    space: str


class Figures(Progress, total=False):
    """By name, as in "mean return" or "steps of left"."""

    reported: dict[str, float]
    #: The true figures, from the environments' logs.
    given: dict[str, float]
    #: The number of logs: one for each agent in each environment.
    streams: int


class Movement(Progress, total=False):
    """The largest change of a weight, in each third of a training."""

    early: float
    middle: float
    late: float
    #: The steps of torch's optimizers in the probe's own process that had a gradient other than 0.
    updates: int


class Remark(TypedDict):
    #: The error or warning that names the word, if there was one.
    said: str


class LearningRequest(SeededRequest):
    #: The budget, in steps of the environment.
    steps: int


class RemarkRequest(RecipeRequest):
    word: str


LEARN_VALUES = Operation[LearningRequest, Values](
    "learning.values", "observe.learning.values:learn"
)
LEARN_ACTIONS = Operation[LearningRequest, Actions](
    "learning.actions", "observe.learning.actions:learn"
)
LEARN_OFFLINE = Operation[LearningRequest, Actions](
    "learning.offline", "observe.learning.actions:learn_offline"
)
COUNT_FIGURES = Operation[LearningRequest, Figures](
    "learning.figures", "observe.learning.figures:count"
)
MEASURE_MOVEMENT = Operation[LearningRequest, Movement](
    "learning.movement", "observe.learning.settings:movement"
)
LISTEN = Operation[RemarkRequest, Remark]("learning.remark", "observe.learning.settings:remark")

#: Their names in earlier releases.
Lesson, Habit, StudyRequest = Task, ActionStats, LearningRequest

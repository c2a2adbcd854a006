"""The lessons of the learning suite: tiny environments whose right answers are known."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from rlconform.probe.protocol import Recipe
from rlconform.probe.protocol.learning import Lesson, Move

#: A lesson as the `env` of a recipe for one agent.
LESSON_ENV = "rlconform_probe.envs.learning_gym:LessonEnv"


def _walk(*moves: tuple[str, float, str, str], actions: str = "discrete") -> Lesson:
    steps = [Move(state=s, reward=float(r), following=f, ending=e) for s, r, f, e in moves]
    return Lesson(kind="walk", actions=actions, moves=steps)


#: Four episodes in turn. Whatever a mistake may bootstrap from, it has a value of its own.
_EPISODES = _walk(
    ("C1", 0, "C2", ""),
    ("C2", 0, "C3", ""),
    ("C3", 0, "B", ""),
    ("B", 1, "N", "terminated"),
    ("A", 0, "B", "truncated"),
    ("N", -1, "B", "terminated"),
    ("D", -0.5, "B", "truncated"),
)
_OPPOSITE = Lesson(moves=[{**move, "reward": -move["reward"]} for move in _EPISODES["moves"]])
_WHOLE_NUMBERS = Lesson(
    moves=[{**move, "reward": int(move["reward"])} for move in _EPISODES["moves"][:-1]]
)
_WHOLE_TO_THE_END = Lesson(
    {**_EPISODES, "moves": [{**m, "reward": math.floor(m["reward"])} for m in _EPISODES["moves"]]}
)
#: One long episode. With rollout fragments of two steps, every fragment ends after Y.
_RING = _walk(("X", 1.75, "Y", ""), ("Y", -0.5, "X", ""))
#: No sum of some rewards equals that of all, and no fragment holds a whole number of episodes.
_FIVE_STEPS = _walk(
    ("1", 1, "2", ""),
    ("2", 2, "3", ""),
    ("3", 4, "4", ""),
    ("4", -8, "5", ""),
    ("5", 16.5, "1", "terminated"),
)
_THREE_STEPS = _walk(("1", 0.25, "2", ""), ("2", -32, "3", ""), ("3", 64, "1", "terminated"))


@dataclass(frozen=True)
class Kind:
    """A lesson, and the test argument whose rows take it."""

    argument: str
    lesson: Lesson
    #: For a walk, the questions that one training answers. Each is a case.
    questions: tuple[str, ...] = ("",)


_VALUES = Kind("value_study", _EPISODES, ("discounting", "termination", "time_limit"))


def _cue(argument: str = "action_study", **lesson: Any) -> Kind:
    return Kind(argument, {"kind": "cue", "actions": "discrete", **lesson})  # type: ignore[typeddict-item]


#: Where several are alike, a library's recipes tell them apart by its own settings.
LESSONS = {
    **dict.fromkeys(("values", "n_step", "lambda", "entropy", "vector", "runners"), _VALUES),
    "short_episodes": replace(_VALUES, questions=("discounting",)),
    "integer_rewards": Kind("value_study", {**_EPISODES, **_WHOLE_NUMBERS}, ("discounting",)),
    "integer_time_limit": Kind("value_study", _WHOLE_TO_THE_END, ("time_limit",)),
    "two_agents": replace(_VALUES, lesson={**_EPISODES, "second": _OPPOSITE}),
    "fragments": Kind("value_study", _RING, ("fragment_end",)),
    "discrete": _cue(),
    "multi_discrete": _cue(actions="multi_discrete"),
    "box": _cue(actions="box"),
    "image": _cue(shown="image"),
    "image_discrete": _cue(shown="image_discrete"),
    "dict_image": _cue(shown="dict_image"),
    "memory": _cue("memory_study", kind="memory"),
    "copying": _cue("offline_study", expert=True),
    "rewards": _cue("offline_study", expert=False),
    **dict.fromkeys(("figures", "figures_runners"), Kind("figure_study", _FIVE_STEPS)),
    "figures_two_agents": Kind("figure_study", {**_FIVE_STEPS, "second": _THREE_STEPS}),
    "schedule": _cue("schedule_study"),
    "clipping": _cue("clipping_study"),
    "unknown_key": _cue("key_study"),
}
#: The model key of the lesson `unknown_key`.
UNKNOWN_KEY = "fcnet_hidens"


@dataclass(frozen=True)
class Study:
    """One case: an algorithm on a lesson."""

    algorithm: str
    lesson: str
    #: The most steps that it may take.
    steps: int = 0
    question: str = ""
    #: To the algorithm's recipe.
    changes: Recipe = field(default_factory=Recipe)
    #: The same without the lesson's own settings, which is the control of a setting.
    plain: Recipe = field(default_factory=Recipe)
    nightly: bool = False
    #: Why it cannot be run.
    not_run: str = ""

    @property
    def name(self) -> str:
        """A trainer of our own kind may be given by its file."""
        return Path(self.algorithm).stem


def lesson_for(name: str, actions: object) -> Lesson:
    """`actions` is the kind that the algorithm takes, where the lesson is about something else."""
    lesson = LESSONS[name].lesson.copy()
    if actions == "continuous" and lesson["actions"] != name:
        lesson["actions"] = "unit_box"
    return lesson

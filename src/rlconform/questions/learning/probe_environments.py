"""The probe environments of the learning suite: tiny ones whose right answers are known."""

import math
from dataclasses import dataclass, replace
from typing import Any

from rlconform.probe.protocol.learning import Move, Task

#: The `env` of a recipe for one agent, whose `env_config` describes the probe environment.
PROBE_ENV = "rlconform_probe.envs.learning_gym:ProbeEnv"


def _walk(*moves: tuple[str, float, str, str], actions: str = "discrete") -> Task:
    steps = [Move(state=s, reward=float(r), following=f, ending=e) for s, r, f, e in moves]
    return Task(kind="walk", actions=actions, moves=steps)


#: Four episodes in turn. Each state that a mistake could bootstrap from has a different value.
_EPISODES = _walk(
    ("C1", 0, "C2", ""),
    ("C2", 0, "C3", ""),
    ("C3", 0, "B", ""),
    ("B", 1, "N", "terminated"),
    ("A", 0, "B", "truncated"),
    ("N", -1, "B", "terminated"),
    ("D", -0.5, "B", "truncated"),
)
_OPPOSITE = Task(moves=[{**move, "reward": -move["reward"]} for move in _EPISODES["moves"]])
_INTEGER_REWARDS = Task(
    moves=[{**move, "reward": int(move["reward"])} for move in _EPISODES["moves"][:-1]]
)
_INTEGER_TIME_LIMIT = Task(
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
    """A probe environment, and the test argument whose rows use it."""

    argument: str
    config: Task
    #: For a walk, the questions that one training answers. Each is a case.
    questions: tuple[str, ...] = ("",)


_VALUES = Kind("value_row", _EPISODES, ("discounting", "termination", "time_limit"))


def _cue(argument: str = "action_row", **config: Any) -> Kind:
    return Kind(argument, {"kind": "cue", "actions": "discrete", **config})  # type: ignore[typeddict-item]


#: Where several names share an environment, a library's file gives each its settings.
ENVIRONMENTS = {
    **dict.fromkeys(("values", "n_step", "entropy", "vector", "runners"), _VALUES),
    "short_episodes": replace(_VALUES, questions=("discounting",)),
    "integer_rewards": Kind("value_row", {**_EPISODES, **_INTEGER_REWARDS}, ("discounting",)),
    "integer_time_limit": Kind("value_row", _INTEGER_TIME_LIMIT, ("time_limit",)),
    "two_agents": replace(_VALUES, config={**_EPISODES, "second": _OPPOSITE}),
    "fragments": Kind("value_row", _RING, ("fragment_end",)),
    "discrete": _cue(),
    "multi_discrete": _cue(actions="multi_discrete"),
    "box": _cue(actions="box"),
    "image": _cue(shown="image"),
    "image_discrete": _cue(shown="image_discrete"),
    "dict_image": _cue(shown="dict_image"),
    "memory": _cue("memory_row", kind="memory"),
    "copying": _cue("offline_row", expert=True),
    "rewards": _cue("offline_row", expert=False),
    **dict.fromkeys(("figures", "figures_runners"), Kind("figure_row", _FIVE_STEPS)),
    "figures_two_agents": Kind("figure_row", {**_FIVE_STEPS, "second": _THREE_STEPS}),
    "schedule": _cue("schedule_row"),
    "clipping": _cue("clipping_row"),
    "unknown_key": _cue("key_row"),
}
#: The misspelt model key that the rows of `unknown_key` set.
UNKNOWN_KEY = "fcnet_hidens"


def environment_for(name: str, actions: object) -> Task:
    """An algorithm with continuous `actions` gets a Box, unless `name` is a kind of action."""
    config = ENVIRONMENTS[name].config.copy()
    if actions == "continuous" and config["actions"] != name:
        config["actions"] = "unit_box"
    return config

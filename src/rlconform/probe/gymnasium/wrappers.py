"""Gymnasium's wrappers that keep state, and what each should make of the environment's steps."""

from __future__ import annotations

import functools
from typing import Any, Callable, NamedTuple

import numpy as np

from ..envs.numbered import Step, by_copy, by_episode, flat
from ..observe.exact.preprocessing import Moments, changed

GAMMA, _FRAMES, _LIMIT = 0.8, 3, 4


class Wrapper(NamedTuple):
    #: Its name in `gymnasium.wrappers`.
    name: str
    options: dict[str, Any]
    #: Takes the environment's steps, and gives them as they should come out.
    reference: Callable[[list[Step]], list[Step]] = list


def _each_episode(change: Callable[[list[Any]], list[Any]]) -> Any:
    """`change` takes all observations of one episode, and gives them as they should be seen."""

    def reference(steps: list[Step]) -> list[Step]:
        result = []
        for episode in by_episode(steps):
            seen = change([episode[0].observation, *(step.following for step in episode)])
            pairs = zip(episode, seen, seen[1:])
            result += [step._replace(observation=now, following=then) for step, now, then in pairs]
        return result

    return reference


def _stacked(padding: float) -> Any:
    def change(seen: list[Any]) -> list[Any]:
        padded = [padding * seen[0]] * (_FRAMES - 1) + seen
        return [np.stack(padded[n : n + _FRAMES]) for n in range(len(seen))]

    return _each_episode(change)


def _normalised(steps: list[Step]) -> list[Step]:
    """Each copy counts each of its observations, and then normalises it."""

    def change(moments: Moments, seen: list[Any]) -> list[Any]:
        normalised = []
        for observation in seen:
            moments.add([observation])
            normalised.append(moments.standardised(observation))
        return normalised

    result = []
    for copy in by_copy(steps):
        result += _each_episode(functools.partial(change, Moments()))(copy)
    return result


def _limited(steps: list[Step]) -> list[Step]:
    return [step._replace(truncated=step.truncated or step.number + 1 == _LIMIT) for step in steps]


WRAPPERS = {
    "statistics": Wrapper("RecordEpisodeStatistics", {}),
    "frame_stack": Wrapper("FrameStackObservation", {"stack_size": _FRAMES}, _stacked(1)),
    "zero_stack": Wrapper(
        "FrameStackObservation", {"stack_size": _FRAMES, "padding_type": "zero"}, _stacked(0)
    ),
    "delay": Wrapper(
        "DelayObservation", {"delay": 1}, _each_episode(lambda seen: [0 * seen[0], *seen[:-1]])
    ),
    "time_aware": Wrapper(
        "TimeAwareObservation",
        {"normalize_time": False},
        _each_episode(lambda seen: [np.r_[one, n] for n, one in enumerate(seen)]),
    ),
    "time_limit": Wrapper("TimeLimit", {"max_episode_steps": _LIMIT}, _limited),
    "normal_observations": Wrapper("NormalizeObservation", {}, _normalised),
    "normal_rewards": Wrapper("NormalizeReward", {"gamma": GAMMA}),
    "vector_statistics": Wrapper("vector.RecordEpisodeStatistics", {}),
    "vector_normal_observations": Wrapper("vector.NormalizeObservation", {}),
    "vector_normal_rewards": Wrapper("vector.NormalizeReward", {"gamma": GAMMA}),
    "vector_flatten": Wrapper("vector.FlattenObservation", {}, lambda steps: changed(steps, flat)),
    "vector_info_list": Wrapper("vector.DictInfoToList", {}),
}

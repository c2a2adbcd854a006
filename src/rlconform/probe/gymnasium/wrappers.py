"""Gymnasium's wrappers that keep state, and what each should make of the environment's steps."""

from __future__ import annotations

import functools
from typing import Any, Callable, NamedTuple

import numpy as np

from ..envs.numbered import Step, by_copy, flat
from ..observe.exact.preprocessing import Moments, changed, changed_by_episode

GAMMA, _FRAMES, _LIMIT = 0.8, 3, 4


class Wrapper(NamedTuple):
    #: Its name in `gymnasium.wrappers`.
    name: str
    options: dict[str, Any]
    #: Takes the environment's steps, and gives them as they should come out.
    reference: Callable[[list[Step]], list[Step]] = list


def _each_episode(change: Callable[[list[Any]], list[Any]]) -> Any:
    return functools.partial(changed_by_episode, change=change)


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
        result += changed_by_episode(copy, functools.partial(change, Moments()))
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

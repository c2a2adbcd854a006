"""Carries each scripted step's ticket from its info to its row in the learner's batch.

A ticket is the serial number of a step. It is added to the step's model outputs, which RLlib's
connectors turn into columns.
"""

from __future__ import annotations

import contextlib
import copy
from typing import Any, Iterator
from unittest.mock import patch

import numpy as np
from ray.rllib.env.multi_agent_episode import MultiAgentEpisode
from ray.rllib.env.single_agent_episode import SingleAgentEpisode

from ..observe.digest import digests

KEY, _OUTPUTS = "rlconform_ticket", "extra_model_outputs"
#: The ticket of a row that stands for no step, or for one of several.
_NONE = np.float32(0)


@contextlib.contextmanager
def in_episodes() -> Iterator[None]:
    of_one, of_all = SingleAgentEpisode.add_env_step, MultiAgentEpisode.add_env_step

    def add_own(episode: Any, *given: Any, **options: Any) -> Any:
        info = episode.get_infos(-1) if len(episode.infos) else None
        ticket = np.float32(info.get(KEY, _NONE)) if isinstance(info, dict) else _NONE
        outputs = {**(options.pop(_OUTPUTS, None) or {}), KEY: ticket}
        return of_one(episode, *given, **{**options, _OUTPUTS: outputs})

    def add_all(episode: Any, *given: Any, **options: Any) -> Any:
        """An agent that waits for its turn must have the same outputs as its earlier steps."""
        for outputs in (options.get(_OUTPUTS) or {}).values():
            outputs[KEY] = _NONE
        return of_all(episode, *given, **options)

    single = patch.object(SingleAgentEpisode, "add_env_step", add_own)
    with single, patch.object(MultiAgentEpisode, "add_env_step", add_all):
        yield


def _steps(episodes: Any) -> Iterator[tuple[Any, int, str]]:
    """Each step's episode and number, with a digest of its observation and action."""
    for whole in episodes if isinstance(episodes, list) else [episodes]:
        for episode in getattr(whole, "agent_episodes", {None: whole}).values():
            for at in range(len(episode)):
                step = {"observation": episode.get_observations(at)}
                step["action"] = episode.get_actions(at)
                yield episode, at, str(sorted(digests(step).values()))


def through_buffer(buffer: Any) -> None:
    """A replay buffer drops model outputs, so a sampled step is known by what it saw and did."""
    add, sample = buffer.add, buffer.sample
    known: dict[str, Any] = {}

    def adding(episodes: Any, *given: Any, **options: Any) -> Any:
        for episode, at, step in _steps(episodes):
            known[step] = _NONE if step in known else episode.get_extra_model_outputs(KEY, at)
        return add(episodes, *given, **options)

    def sampling(*given: Any, **options: Any) -> Any:
        episodes = sample(*given, **options)
        for episode, at, step in _steps(episodes) if isinstance(episodes, list) else ():
            outputs = episode.extra_model_outputs
            if "weights" in outputs:  # a column of the right length
                outputs[KEY] = outputs[KEY] if at else copy.deepcopy(outputs["weights"])
                outputs[KEY].set(known.get(step, _NONE), at_indices=at)
        return episodes

    buffer.add, buffer.sample = adding, sampling

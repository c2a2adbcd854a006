"""Carries each scripted step's ticket from its info to its row in the learner's batch.

The ticket joins the step's model outputs, which RLlib's connectors turn into columns.
"""

from __future__ import annotations

import copy
from typing import Any, ContextManager, Iterator
from unittest.mock import patch

import numpy as np
from ray.rllib.env.single_agent_episode import SingleAgentEpisode

from ..observe.digest import digests

KEY = "rlconform_ticket"
#: The ticket of a row that stands for no step, or for one of several.
_NONE = np.float32(0)


def in_episodes() -> ContextManager[Any]:
    usual = SingleAgentEpisode.add_env_step

    def add_env_step(episode: Any, *given: Any, **options: Any) -> Any:
        info = episode.get_infos(-1) if len(episode.infos) else None
        ticket = np.float32(info.get(KEY, _NONE)) if isinstance(info, dict) else _NONE
        outputs = {**(options.pop("extra_model_outputs", None) or {}), KEY: ticket}
        return usual(episode, *given, extra_model_outputs=outputs, **options)

    return patch.object(SingleAgentEpisode, "add_env_step", add_env_step)


def _steps(episodes: Any) -> Iterator[tuple[Any, int, str]]:
    """Each step's episode and number, with a digest of its observation and action."""
    for whole in episodes if isinstance(episodes, list) else [episodes]:
        for episode in getattr(whole, "agent_episodes", {None: whole}).values():
            for at in range(len(episode)):
                step = {"observation": episode.get_observations(at)}
                step["action"] = episode.get_actions(at)
                yield episode, at, str(sorted(digests(step).values()))


def through(buffer: Any) -> None:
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

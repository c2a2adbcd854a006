"""Stands between a VecEnv and its wrappers: notes what passes, and keeps actions legal."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np

from ..envs.masks import Masks
from ..envs.spaces import outside, part_of, replaced, space_leaves
from ..protocol.setups import Behaviour
from . import algorithms

_OBSERVATIONS_KEPT = 24
_STRAYS_KEPT = 20


def _row(batch: Any, number: int) -> Any:
    if isinstance(batch, dict):
        return {key: _row(part, number) for key, part in batch.items()}
    return copy.deepcopy(batch[number])


class Watch:
    def __init__(self, model: Any, layouts: dict[str, str]) -> None:
        self.env = env = model.env.unwrapped
        self.masks = Masks(env.observation_space, env.action_space, layouts)
        self.seen: list[Any] = []
        self.facts = Behaviour(actions=0, outside=[], illegal=[])
        self._asks, self._latest = algorithms.takes_masks(type(model)), None
        self._reset, self._send, self._receive = env.reset, env.step_async, env.step_wait
        env.reset, env.step_async, env.step_wait = self.reset, self.send, self.receive

    def _note(self, observations: Any) -> Any:
        self._latest = observations
        if len(self.seen) < _OBSERVATIONS_KEPT:
            self.seen.append(_row(observations, 0))
        return observations

    def reset(self) -> Any:
        return self._note(self._reset())

    def receive(self) -> Any:
        observations, *rest = self._receive()
        return (self._note(observations), *rest)

    def send(self, actions: Any) -> None:
        self._send(np.array([self._checked(n, action) for n, action in enumerate(actions)]))

    def _checked(self, number: int, action: Any) -> Any:
        space, facts = self.env.action_space, self.facts
        facts["actions"] += 1
        held = np.asarray(action, space.dtype)
        if hasattr(space, "low"):  # scaling an action may round it just past its bound
            inside = np.clip(held, space.low, space.high)
            held = inside if np.allclose(held, inside) else held
        if stray := outside(space, held, "action"):
            facts["outside"] = [*facts["outside"], {**stray, "stage": "exploration"}][:_STRAYS_KEPT]
            return space.sample()
        legal = self.masks.within(_row(self._latest, number))
        if legal is None and self._asks:
            legal = self.masks.flat(self.env.env_method("action_masks", indices=number)[0])
        if legal is None or not self.masks.broken(action, legal):
            return action
        stray = {"found": str(action), "stage": "exploration"}
        facts["illegal"] = [*facts["illegal"], stray][:_STRAYS_KEPT]
        return self.masks.made_legal(action, legal, np.random.RandomState(0))

    def showing(self, outer: Any, observation: Any) -> Any:
        """What the policy gets, when an episode starts with this observation."""
        batch = observation
        for keys, leaf in space_leaves(self.env.observation_space):
            part = np.asarray(part_of(observation, keys), leaf.dtype)
            batch = replaced(batch, keys, np.stack([part] * self.env.num_envs))
        self.env.reset = lambda: batch
        return _row(outer.reset(), 0)

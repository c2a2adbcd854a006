"""Records the observations and actions of the VecEnv inside a model's wrappers."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np

from ..envs.masks import Masks
from ..envs.spaces import part_of, replaced, space_leaves
from ..envs.watch import Record
from . import algorithms


def _row(batch: Any, number: int) -> Any:
    if isinstance(batch, dict):
        return {key: _row(part, number) for key, part in batch.items()}
    return copy.deepcopy(batch[number])


class VecWatch(Record):
    def __init__(self, model: Any, layouts: dict[str, str]) -> None:
        self.env = env = model.env.unwrapped
        super().__init__(env.action_space, Masks(env.observation_space, env.action_space, layouts))
        self._takes_masks, self._latest = algorithms.takes_masks(type(model)), None
        self._reset, self._send, self._receive = env.reset, env.step_async, env.step_wait
        env.reset, env.step_async, env.step_wait = self.reset, self.send, self.receive

    def _note(self, observations: Any) -> Any:
        self._latest = observations
        self.observe(_row(observations, 0))
        return observations

    def reset(self) -> Any:
        return self._note(self._reset())

    def receive(self) -> Any:
        observations, *rest = self._receive()
        return (self._note(observations), *rest)

    def send(self, actions: Any) -> None:
        self._send(np.array([self._checked(n, action) for n, action in enumerate(actions)]))

    def _checked(self, number: int, action: Any) -> Any:
        held = np.asarray(action, self.space.dtype)
        if hasattr(self.space, "low"):  # scaling an action may round it just past its bound
            inside = np.clip(held, self.space.low, self.space.high)
            held = inside if np.allclose(held, inside) else held
        if self.is_outside(held, "exploration"):
            return self.space.sample()
        legal = self.masks.within(_row(self._latest, number))
        if legal is None and self._takes_masks:
            legal = self.masks.flat(self.env.env_method("action_masks", indices=number)[0])
        return self.within_mask(action, legal, "exploration")

    def through_wrappers(self, outer: Any, observation: Any) -> Any:
        """What the policy gets from the wrapper `outer` if an episode starts with `observation`."""
        batch = observation
        for keys, leaf in space_leaves(self.env.observation_space):
            part = np.asarray(part_of(observation, keys), leaf.dtype)
            batch = replaced(batch, keys, np.stack([part] * self.env.num_envs))
        self.env.reset = lambda: batch
        return _row(outer.reset(), 0)

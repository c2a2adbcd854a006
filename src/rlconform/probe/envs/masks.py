"""Action masks: where one is, which actions it forbids, and how to keep to it."""

from __future__ import annotations

from typing import Any, Iterator, Mapping, NamedTuple

import numpy as np

from ..protocol import leaves
from ..protocol.layouts import mask_keys
from .gym_api import gym
from .spaces import part_of, replaced, space_leaves, spec_of


class Choice(NamedTuple):
    """One discrete component of an action, and its places in a flat mask."""

    keys: tuple[Any, ...]
    #: Its place in a MultiDiscrete.
    component: tuple[int, ...]
    start: int
    places: slice

    @property
    def size(self) -> int:
        return self.places.stop - self.places.start


def _sorted(found: Iterator[tuple[tuple[Any, ...], Any]]) -> list[tuple[tuple[Any, ...], Any]]:
    return sorted(found, key=lambda leaf: [(isinstance(key, str), key) for key in leaf[0]])


def _choices(actions: Any) -> Iterator[Choice]:
    at = 0
    for keys, leaf in _sorted(space_leaves(actions)):
        if isinstance(leaf, (gym.spaces.Discrete, gym.spaces.MultiDiscrete)):
            sizes = np.asarray(leaf.n if isinstance(leaf, gym.spaces.Discrete) else leaf.nvec)
            starts = np.zeros_like(sizes) + getattr(leaf, "start", 0)
            for index in np.ndindex(*sizes.shape):
                yield Choice(keys, index, int(starts[index]), slice(at, at + int(sizes[index])))
                at += int(sizes[index])


class Masks:
    """A flat mask has a truth value for each value of each discrete component, in order."""

    def __init__(self, space: Any, actions: Any, layouts: Mapping[str, str]) -> None:
        self.choices = list(_choices(actions))
        self.keys = mask_keys(spec_of(space), spec_of(actions), layouts)

    def flat(self, mask: Any) -> Any:
        """The flat form of a mask. Returns None if the mask does not fit the action space."""
        parts = [np.ravel(part) for _, part in _sorted(leaves(mask))]
        values = np.concatenate(parts) if parts else np.zeros(0)
        fits = self.choices and values.size == self.choices[-1].places.stop
        return values > 0.5 if fits and values.dtype != object else None

    def within(self, observation: Any) -> Any:
        try:
            return None if self.keys is None else self.flat(part_of(observation, self.keys))
        except (LookupError, TypeError):  # the observation does not fit its space
            return None

    def written(self, observation: Any, legal: Any) -> Any:
        """A copy of the observation that holds this mask."""
        assert self.keys is not None
        mask, at = part_of(observation, self.keys), 0
        if isinstance(mask, list):
            mask = np.asarray(mask)
        for keys, part in _sorted(leaves(mask)):
            old = np.asarray(part)
            new = legal[at : at + old.size].reshape(old.shape).astype(old.dtype)
            mask, at = replaced(mask, keys, new), at + old.size
        return replaced(observation, self.keys, mask)

    def narrowed(self, legal: Any, rng: Any) -> Any:
        """The mask with one more action of each component forbidden, where others remain."""
        legal = legal.copy()
        for choice in self.choices:
            allowed = np.flatnonzero(legal[choice.places])
            if len(allowed) > 2 or (len(allowed) == 2 and rng.uniform() < 0.5):
                legal[choice.places.start + rng.choice(allowed)] = False
        return legal

    def broken(self, action: Any, legal: Any) -> list[Choice]:
        """The components in which an action is masked. A mask that allows nothing is ignored."""
        found = []
        for choice in self.choices:
            allowed = legal[choice.places]
            value = int(np.asarray(part_of(action, choice.keys))[choice.component]) - choice.start
            if allowed.any() and 0 <= value < choice.size and not allowed[value]:
                found.append(choice)
        return found

    def made_legal(self, action: Any, legal: Any, rng: Any) -> Any:
        for choice in self.broken(action, legal):
            part = np.array(part_of(action, choice.keys))
            part[choice.component] = choice.start + rng.choice(np.flatnonzero(legal[choice.places]))
            action = replaced(action, choice.keys, part[()])
        return action

"""Stands between a library and an environment: notes what passes, and keeps actions legal."""

from __future__ import annotations

import copy
import functools
from collections import Counter, defaultdict
from typing import Any, Mapping

import numpy as np

from .agents import Agents
from .spaces import draw, outside, part_of, replaced, space_leaves

_OBSERVATIONS_KEPT = 24


class Watch:
    """The environment keeps its type. Only its `reset` and `step` are replaced.

    An action that is masked or outside its space is noted, and a legal one is taken for it.
    """

    def __init__(self, env: Any, layouts: Mapping[str, str]) -> None:
        self.agents = Agents(env, layouts)
        #: What the actions are for, such as "exploration". While it is empty, all passes as it is.
        self.mode = ""
        #: Make each update informative: forbid more actions, and add noise to the rewards.
        self.stirs = False
        #: The observations and infos of the first reset, by agent.
        self.start: tuple[dict[Any, Any], dict[Any, Any]] | None = None
        self.seen: dict[Any, list[tuple[Any, Any]]] = defaultdict(list)
        self.actions: Counter[Any] = Counter()
        self.outside: dict[Any, list[dict[str, Any]]] = defaultdict(list)
        self.illegal: dict[Any, list[dict[str, Any]]] = defaultdict(list)
        self._legal: dict[Any, Any] = {}
        self._rng = np.random.RandomState(0)
        self._reset, self._step = env.reset, env.step
        # Gymnasium reads the signature of `reset`.
        env.reset = functools.wraps(env.reset)(functools.partial(self.reset))
        env.step = self.step

    def reset(self, *args: Any, **given: Any) -> Any:
        outcome = self._reset(*args, **given)
        if not self.mode or not (isinstance(outcome, tuple) and len(outcome) == 2):
            return outcome
        observations, infos = self._note(*outcome), outcome[1]
        if self.start is None:
            self.start = copy.deepcopy(self.agents.split(observations)), self.agents.split(infos)
        return observations, infos

    def step(self, actions: Any) -> Any:
        if not self.mode:
            return self._step(actions)
        taken = {name: self._legal_for(name, a) for name, a in self.agents.split(actions).items()}
        outcome = self._step(self.agents.joined(taken))
        if not (isinstance(outcome, tuple) and len(outcome) == 5):
            return outcome
        observations, rewards, *rest = outcome
        if self.stirs:
            each = self.agents.split(rewards).items()
            rewards = self.agents.joined({a: r + self._rng.uniform(-0.1, 0.1) for a, r in each})
        return (self._note(observations, rest[-1]), rewards, *rest)

    def _note(self, observations: Any, infos: Any) -> Any:
        shown, told = self.agents.split(observations), self.agents.split(infos)
        for agent, observation in shown.items():
            masks = self.agents.masks(agent)
            legal = self._legal[agent] = self.agents.legal(agent, observation, told.get(agent))
            if self.stirs and masks.within(observation) is not None:
                shown[agent] = masks.written(observation, masks.narrowed(legal, self._rng))
            if len(self.seen[agent]) < _OBSERVATIONS_KEPT:
                self.seen[agent].append((copy.deepcopy(shown[agent]), told.get(agent, {})))
        return self.agents.joined(shown)

    def _legal_for(self, agent: Any, action: Any) -> Any:
        space, masks = self.agents.spaces(agent)[1], self.agents.masks(agent)
        self.actions[agent] += 1
        if stray := outside(space, _in_own_precision(space, action), "action"):
            self.outside[agent].append({**stray, "stage": self.mode})
            action = draw(space, self._rng)
        if (legal := self._legal.get(agent)) is None or not masks.broken(action, legal):
            return action
        if not stray and masks.keys is not None:  # a model cannot see a mask that is elsewhere
            self.illegal[agent].append({"found": str(action), "stage": self.mode})
        return masks.made_legal(action, legal, np.random.RandomState(0))


def _in_own_precision(space: Any, action: Any) -> Any:
    """A float64 that lies within a float32 Box is a fit action, though Gymnasium says no."""
    try:
        for keys, leaf in space_leaves(space):
            part = np.asarray(part_of(action, keys))
            if part.dtype.kind == "f" == getattr(leaf.dtype, "kind", ""):
                action = replaced(action, keys, part.astype(leaf.dtype))
    except (LookupError, TypeError, ValueError):
        pass  # it does not have the space's structure, which `outside` reports
    return action

"""Records an environment's observations and actions, and replaces illegal actions."""

from __future__ import annotations

import copy
import functools
from typing import Any, Mapping

import numpy as np

from ..protocol.setups import Behaviour
from .agents import Agents
from .masks import Masks
from .spaces import draw, outside, part_of, replaced, space_leaves

_OBSERVATIONS_KEPT = 24
WRONG_ACTIONS_KEPT = 20


class Record:
    """One agent's first observations, and its actions that were outside their space or masked."""

    def __init__(self, actions: Any, masks: Masks) -> None:
        self.space, self.masks = actions, masks
        self.observations: list[Any] = []
        #: The info that came with the last of `observations`.
        self.info: Any = {}
        self.facts = Behaviour(actions=0, outside=[], illegal=[], action_space=str(actions))

    def observe(self, observation: Any, info: Any = None) -> None:
        if len(self.observations) < _OBSERVATIONS_KEPT:
            self.observations.append(copy.deepcopy(observation))
            self.info = info

    def is_outside(self, action: Any, mode: str) -> bool:
        """Counts the action, and records it if it lies outside the action space."""
        self.facts["actions"] += 1
        stray = outside(self.space, action, "action")
        if stray and len(self.facts["outside"]) < WRONG_ACTIONS_KEPT:
            self.facts["outside"].append({**stray, "stage": mode})
        return bool(stray)

    def within_mask(self, action: Any, legal: Any, mode: str, is_fault: bool = True) -> Any:
        """The action, or a legal one in its place if the flat mask `legal` forbids it."""
        if legal is None or not self.masks.broken(action, legal):
            return action
        if is_fault and len(self.facts["illegal"]) < WRONG_ACTIONS_KEPT:
            self.facts["illegal"].append({"found": str(action), "stage": mode})
        return self.masks.made_legal(action, legal, np.random.RandomState(0))


class Watch:
    """Replaces an environment's `reset` and `step`. A wrapper would change its type."""

    def __init__(self, env: Any, layouts: Mapping[str, str]) -> None:
        self.agents = Agents(env, layouts)
        #: What the actions are for, such as "exploration". While it is empty, nothing is recorded.
        self.mode = ""
        #: Make each update informative: forbid more actions, and add noise to the rewards.
        self.perturbs = False
        #: The observations and infos of the first reset, by agent.
        self.start: tuple[dict[Any, Any], dict[Any, Any]] | None = None
        self.records: dict[Any, Record] = {}
        self._legal: dict[Any, Any] = {}
        self._rng = np.random.RandomState(0)
        self._reset, self._step = env.reset, env.step
        # Gymnasium reads the signature of `reset`. A partial can be given one, unlike a method.
        env.reset = functools.wraps(env.reset)(functools.partial(self.reset))
        env.step = self.step

    def record(self, agent: Any) -> Record:
        if agent not in self.records:
            self.records[agent] = Record(self.agents.spaces(agent)[1], self.agents.masks(agent))
        return self.records[agent]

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
        if self.perturbs:
            each = self.agents.split(rewards).items()
            rewards = self.agents.joined({a: r + self._rng.uniform(-0.1, 0.1) for a, r in each})
        return (self._note(observations, rest[-1]), rewards, *rest)

    def _note(self, observations: Any, infos: Any) -> Any:
        """Records the observations, and returns them with any masks narrowed."""
        shown, info_of = self.agents.split(observations), self.agents.split(infos)
        for agent, observation in shown.items():
            masks = self.agents.masks(agent)
            legal = self._legal[agent] = self.agents.legal(agent, observation, info_of.get(agent))
            if self.perturbs and masks.within(observation) is not None:
                shown[agent] = masks.written(observation, masks.narrowed(legal, self._rng))
            self.record(agent).observe(shown[agent], info_of.get(agent, {}))
        return self.agents.joined(shown)

    def _legal_for(self, agent: Any, action: Any) -> Any:
        record = self.record(agent)
        if is_outside := record.is_outside(_in_own_precision(record.space, action), self.mode):
            action = draw(record.space, self._rng)
        # A model can obey only a mask that is in its observation.
        is_fault = not is_outside and record.masks.keys is not None
        return record.within_mask(action, self._legal.get(agent), self.mode, is_fault)


def _in_own_precision(space: Any, action: Any) -> Any:
    """A float64 that lies within a float32 Box is a valid action, though Gymnasium rejects it."""
    try:
        for keys, leaf in space_leaves(space):
            part = np.asarray(part_of(action, keys))
            if part.dtype.kind == "f" == getattr(leaf.dtype, "kind", ""):
                action = replaced(action, keys, part.astype(leaf.dtype))
    except (LookupError, TypeError, ValueError):
        pass  # it does not have the space's structure, which `outside` reports
    return action

"""Scripts the rewards and the ends of the user's own environment, and logs its steps.

The observations, masks and turns stay the environment's, so the user's network runs unchanged.
"""

from __future__ import annotations

import copy
import pickle
from typing import Any, Callable

import numpy as np

from ..protocol.scripted import (
    AGAINST,
    CHANGED_EPISODES,
    FOR,
    OWN,
    TERMINATED,
    TRUNCATED,
    WIDE,
    Script,
    Step,
)
from .agents import Agents
from .gym_api import gym
from .spaces import part_of, space_leaves

ALL = "__all__"
#: The length and the end of each episode, in turn.
EPISODES = ((3, TERMINATED), (4, TRUNCATED), (3, TRUNCATED), (5, TERMINATED))
_OTHER_END = {TERMINATED: TRUNCATED, TRUNCATED: TERMINATED}


def random_reward(rng: Any, kind: str) -> float:
    size = 10 ** rng.uniform(-1, 3 if kind == WIDE else 0)
    return float(np.float32(size * rng.choice([-1, 1])))


def end_of(terminated: Any, truncated: Any) -> str:
    return TERMINATED if terminated else TRUNCATED if truncated else ""


def is_continuous(space: Any) -> bool:
    return bool(np.issubdtype(next(iter(space_leaves(space)))[1].dtype, np.floating))


def seed_spaces(owner: Any, seed: int) -> None:
    """Twins must repeat, and no library seeds a space that an environment or a policy samples."""
    for member in vars(owner).values():
        for space in member.values() if isinstance(member, dict) else [member]:
            if isinstance(space, gym.Space):
                space.seed(seed)


def _score(space: Any, action: Any) -> float:
    """From the action's first component: its parity, or its place between its bounds."""
    keys, leaf = next(iter(space_leaves(space)))
    value = float(np.ravel(part_of(action, keys))[0])
    if not is_continuous(space):
        return 1 - 2 * (value % 2)
    low, high = float(leaf.low.flat[0]), float(leaf.high.flat[0])
    return 2 * (value - low) / (high - low) - 1 if 0 < high - low < 1e6 else float(np.tanh(value))


class ScriptedLog:
    """The steps of all copies.

    A ticket is a serial number that is given out with an observation. It identifies the step that
    acts on that observation, so that a row of the learner's batch can be traced to its step.
    """

    def __init__(self, on_step: Callable[[], None]) -> None:
        self.steps: list[Step] = []
        #: For each ticket, the index of its step in `steps`.
        self.places: dict[int, int] = {}
        self.tickets = self.finals_changed = 0
        self.on_step = on_step


class ScriptedEnv:
    """Takes over `step` and `reset` of one environment, outside all its wrappers."""

    def __init__(
        self,
        env: Any,
        number: int,
        script: Script,
        seed: int,
        log: ScriptedLog,
        longer: int,
        key: str,
    ) -> None:
        """Each episode has `longer` more steps. With a `key`, the infos carry the tickets."""
        self.agents, self._number, self._script, self._log = Agents(env), number, script, log
        self._rng, self._longer, self._key = np.random.default_rng([seed, number]), longer, key
        self._episode = self._length = 0
        self._first: dict[Any, Any] = {}
        self._tickets: dict[Any, int] = {}
        #: Each agent's latest step in this episode.
        self._latest: dict[Any, Step] = {}
        seed_spaces(env.unwrapped, seed + number)
        self._reset, self._step = env.reset, env.step
        env.reset, env.step = self.reset, self.step

    def _with_tickets(self, shown: dict[Any, Any], infos: Any) -> Any:
        told = self.agents.split(infos)
        for agent in sorted(shown, key=str):
            self._log.tickets += 1
            self._tickets[agent] = self._log.tickets
            if self._key:
                told[agent] = {**told.get(agent, {}), self._key: self._log.tickets}
        return self.agents.joined(told)

    def reset(self, *given: Any, **options: Any) -> Any:
        observations, infos = self._reset(*given, **options)
        self._episode += bool(self._length)
        self._length, self._latest = 0, {}
        self._first = copy.deepcopy(self.agents.split(observations))
        return observations, self._with_tickets(self._first, infos)

    def _reward(self, score: float) -> float:
        if (kind := self._script["rewards"]) in (FOR, AGAINST):
            return score if kind == FOR else -score
        is_changed = self._script.get("changes_rewards") and self._episode in CHANGED_EPISODES
        return random_reward(self._rng, kind) + 2 * bool(is_changed)

    def _end(self, is_over: bool, shown: dict[Any, Any]) -> str:
        """The end that the script gives this step, if any. It may replace observations in `shown`.

        Agents that take turns have no common last observation, so they keep their own ends.
        """
        length, end = EPISODES[self._episode % len(EPISODES)]
        waiting = [a for a, step in self._latest.items() if not step["end"] and a not in shown]
        is_due = is_over or self._length >= length + self._longer
        is_second = self._length == 1 and self._script.get("changes_second")
        is_final = is_due and not waiting and self._script.get("changes_final")
        if end == TRUNCATED and (is_second or is_final):
            for agent in shown.keys() & self._first.keys():
                differs = pickle.dumps(shown[agent]) != pickle.dumps(self._first[agent])
                self._log.finals_changed += differs
                shown[agent] = self._first[agent]
        if waiting or not is_due or self._script["rewards"] == OWN:
            return ""
        return _OTHER_END[end] if self._script.get("swaps_ends") else end

    def step(self, actions: Any) -> Any:
        agents, log, acted = self.agents, self._log, self.agents.split(actions)
        for agent in sorted(acted, key=str):
            step = self._latest[agent] = Step(
                copy=self._number,
                agent="" if agent is None else str(agent),
                episode=self._episode,
                score=_score(agents.spaces(agent)[1], acted[agent]),
                reward=0.0,
                end="",
            )
            log.places[self._tickets.get(agent, 0)] = len(log.steps)
            log.steps.append(step)
        *results, infos = self._step(actions)
        log.on_step()
        self._length += 1
        shown, rewards, terminated, truncated = map(agents.split, results)
        if self._script["rewards"] != OWN:
            paid = {a: self._reward(self._latest[a]["score"]) for a in sorted(acted, key=str)}
            rewards = {**dict.fromkeys(rewards, 0.0), **paid}
        whole = ALL if agents.host else None
        if end := self._end(bool(terminated.get(whole) or truncated.get(whole)), shown):
            terminated = dict.fromkeys([*shown, whole], end == TERMINATED)
            truncated = dict.fromkeys(terminated, end == TRUNCATED)
        for agent, step in self._latest.items():
            step["reward"] += float(rewards.get(agent, 0))
            own, common = (end_of(terminated.get(a), truncated.get(a)) for a in (agent, whole))
            step["end"] = step["end"] or own or common
        results = list(map(agents.joined, (shown, rewards, terminated, truncated)))
        return (*results, self._with_tickets(shown, infos))

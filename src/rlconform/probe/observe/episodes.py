"""Plays the user's own environment, and traces it."""

from __future__ import annotations

import copy
from collections import Counter
from typing import Any, Sequence

import numpy as np

from ..envs.agents import Agents
from ..envs.gym_api import OLD_GYM
from ..envs.hash_order import names_held
from ..envs.spaces import outside
from ..envs.user import make
from ..protocol import Run, Settings, Stray
from ..runtime.exceptions import stage
from ..runtime.import_paths import inside
from .digest import Trace

_STEPS, _STEPS_AFTER_LAST_RESET = 200, 10
_UNDECLARED = "a declared space"


class Player:
    """Takes seeded random actions, and only legal ones where there is a mask."""

    def __init__(self, agents: Agents, seed: int) -> None:
        self.agents, self.seed, self.rng = agents, seed, np.random.RandomState(seed)
        self._spaces: dict[Any, Any] = {}

    def action(self, agent: Any, observation: Any, info: Any) -> Any:
        if agent not in self._spaces:  # a copy, so that the environment's own stays unseeded
            self._spaces[agent] = copy.deepcopy(self.agents.spaces(agent)[1])
            self._spaces[agent].seed(self.seed + len(self._spaces) - 1)
        action, legal = self._spaces[agent].sample(), self.agents.legal(agent, observation, info)
        if legal is None:
            return action
        return self.agents.masks(agent).made_legal(action, legal, self.rng)


def _stray(agents: Agents, agent: Any, observation: Any) -> Stray | None:
    path = "obs" if agent is None else f"obs[{agent!r}]"
    try:
        space = agents.spaces(agent)[0]
    except KeyError:
        space = None
    if space is None:
        return {"path": path, "found": "an agent with no space", "space": _UNDECLARED}
    return outside(space, observation, path)


def play(
    name: str,
    config: Settings,
    folder: str,
    seed: int,
    imports: Sequence[str] = (),
    layouts: dict[str, str] | None = None,
) -> Run:
    """A seeded reset, then seeded random actions, with a reset that has no seed after each episode.

    A value is digested as it is returned, so an environment may reuse its buffers.
    """
    trace = Trace()
    strays: list[Stray] = []
    seen: Counter[Any] = Counter()

    def record(event: str, observations: Any, infos: Any, **more: Any) -> Any:
        """Returns the actions of the agents whose turn it is, or None if the episode is over."""
        trace.add(event, {"observation": observations, **more})
        observation_of, info_of = agents.split(observations), agents.split(infos)
        seen.update(list(observation_of))
        found = {a: _stray(agents, a, observation_of[a]) for a in sorted(observation_of, key=str)}
        if stray := next(filter(None, found.values()), None):
            strays.append({"stage": event, "step": trace.counts[event], **stray})
        finished = agents.flagged(more.get("ended", ()))
        if finished & {None, "__all__"}:
            return None
        finished |= {a for a, stray in found.items() if stray and stray["space"] == _UNDECLARED}
        waiting = [agent for agent in found if agent not in finished]
        return {a: player.action(a, observation_of[a], info_of.get(a)) for a in waiting}

    def reset(event: str, **options: int) -> Any:
        if not OLD_GYM:
            return record(event, *env.reset(**options))
        if options and hasattr(env, "seed"):
            env.seed(seed)
        return record(event, env.reset(), {})

    with inside(folder), stage("environment"):
        env = make(name, config, folder, imports)
        agents = Agents(env, layouts)
        player = Player(agents, seed)
        actions = reset("seeded reset", seed=seed)
        for step in range(1, _STEPS + _STEPS_AFTER_LAST_RESET + 1):
            observations, reward, *ended, infos = env.step(agents.joined(actions))
            actions = record("step", observations, infos, reward=reward, ended=ended)
            if actions is None or step == _STEPS:
                actions = reset("unseeded reset")
        names = names_held(env)
        getattr(env, "close", bool)()
    run: Run = {"seed": seed, "trace": trace.events, "outside": strays, "names": names}
    run["observations"] = sum(seen.values())
    if agents.host:
        run["agents"] = sorted(map(str, seen))
    return run

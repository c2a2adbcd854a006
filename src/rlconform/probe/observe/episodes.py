"""Plays the user's own environment, and traces it."""

from __future__ import annotations

import copy
from typing import Any

from ..envs.gym_api import OLD_GYM
from ..envs.names_held import names_held
from ..envs.spaces import outside
from ..envs.user import inside, make
from ..protocol import Run, Settings, Stray
from ..runtime.exceptions import stage
from .digest import Trace

_STEPS, _STEPS_AFTER_LAST_RESET = 200, 10


def play(name: str, config: Settings, folder: str, seed: int) -> Run:
    """A seeded reset, then seeded random actions, with a reset that has no seed after each episode.

    A value is digested as it is returned, so an environment may reuse its buffers.
    """
    trace = Trace()
    strays: list[Stray] = []

    def see(event: str, observation: Any, **more: Any) -> None:
        trace.add(event, {"observation": observation, **more})
        if stray := outside(env.observation_space, observation):
            strays.append({"stage": event, "step": trace.counts[event], **stray})

    def reset(event: str, **options: int) -> None:
        if OLD_GYM and options:
            env.seed(seed)
        see(event, env.reset() if OLD_GYM else env.reset(**options)[0])

    with inside(folder), stage("environment"):
        env = make(name, config, folder)
        actions = copy.deepcopy(env.action_space)  # the environment's own stays unseeded
        actions.seed(seed)
        reset("seeded reset", seed=seed)
        for step in range(1, _STEPS + _STEPS_AFTER_LAST_RESET + 1):
            observation, reward, *ended, _ = env.step(actions.sample())
            see("step", observation, reward=reward, ended=ended)
            if any(ended) or step == _STEPS:
                reset("unseeded reset")
        names = names_held(env)
        getattr(env, "close", bool)()
    return {"seed": seed, "trace": trace.events, "outside": strays, "names": names}

"""What RLlib adds to environments."""

from __future__ import annotations

import importlib
import sys
from typing import Any, Callable

from ..envs.gym_api import gym
from ..runtime.library import EnvSupport
from ..runtime.named import is_instance, load
from .adapter import RUNNER_SETTINGS, settings_of

_MULTI_AGENT = "ray.rllib.env.multi_agent_env"


def context(config: Any, runners: int = 1) -> Any:
    """The EnvContext of the first remote runner, or of the local one if there is none."""
    from ray.rllib.env.env_context import EnvContext

    if isinstance(config, EnvContext):
        return config
    return EnvContext(config, worker_index=min(runners, 1), num_workers=runners)


def in_tunes_registry(name: str) -> Callable[[Any], Any] | None:
    if (tune := sys.modules.get("ray.tune.registry")) is None:  # so nothing has been registered
        return None
    known = tune._global_registry
    return known.get(tune.ENV_CREATOR, name) if known.contains(tune.ENV_CREATOR, name) else None


def creator(name: str) -> Callable[[Any], Any] | None:
    """A name from `tune.register_env`, or the path of a class as in `package.module.Class`."""
    if found := in_tunes_registry(name):
        return found
    module, dot, attribute = name.rpartition(".")
    is_path = dot and all(word.isidentifier() for word in name.split("."))
    return getattr(importlib.import_module(module), attribute) if is_path else None


def creator_of(env: Any) -> Callable[[Any], Any]:
    """The function that makes a config's `env`, which may be a class, a function or a name."""
    if not isinstance(env, str):
        return env
    module, colon, name = env.rpartition(":")
    if colon:
        load(module)
    return creator(name) or (lambda config: gym.make(env, **config))


def is_config(made: Any) -> bool:
    module = sys.modules.get("ray.rllib.algorithms.algorithm_config")
    return isinstance(made, (dict, *([module.AlgorithmConfig] if module else [])))


def _core(env: Any) -> Any:
    """The MultiAgentEnv that this is, or that it wraps."""
    found = (env, getattr(env, "unwrapped", None))
    return next((e for e in found if is_instance(e, _MULTI_AGENT, "MultiAgentEnv")), None)


class RllibEnvSupport(EnvSupport):
    context = staticmethod(context)
    creator = staticmethod(creator)

    def adopted(self, made: Any) -> Any:
        if is_config(made):
            settings = settings_of(made)
            if settings.get("env") is None:
                raise ValueError("the config names no environment")
            runners = next((settings[name] for name in RUNNER_SETTINGS if name in settings), 1)
            made = creator_of(settings["env"])(context(settings.get("env_config", {}), runners))
        zoo = sys.modules.get("pettingzoo")
        if zoo and isinstance(made, (zoo.AECEnv, zoo.ParallelEnv)):
            from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv, PettingZooEnv

            return (PettingZooEnv if isinstance(made, zoo.AECEnv) else ParallelPettingZooEnv)(made)
        return made

    def agents(self, env: Any) -> list[Any] | None:
        if (core := _core(env)) is None:
            return None
        names = ("possible_agents", "agents", "_agent_ids", "observation_spaces")
        return sorted(
            next(filter(None, (getattr(core, name, None) for name in names)), ()), key=str
        )

    def spaces(self, env: Any, agent: Any) -> tuple[Any, Any]:
        core = _core(env)
        if hasattr(core, "get_observation_space"):
            return core.get_observation_space(agent), core.get_action_space(agent)

        def of_agent(space: Any) -> Any:
            is_by_agent = isinstance(space, gym.spaces.Dict) and agent in space.spaces
            return space[agent] if is_by_agent else space

        return of_agent(core.observation_space), of_agent(core.action_space)

    def check_agents(self, env: Any) -> str:
        from ray.rllib.utils.pre_checks.env import check_multiagent_environments

        check_multiagent_environments(_core(env))
        return "RLlib's checker"


HOST = RllibEnvSupport()

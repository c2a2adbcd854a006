"""Makes the user's own environment, reads its spaces, and plays it."""

from __future__ import annotations

import contextlib
import copy
import importlib
import inspect
import os
import sys
from pathlib import Path
from typing import Any, Iterator

from rlconform_fixtures.envs import OLD_GYM, gym

from ..observe.digest import Trace
from ..runtime.exceptions import stage
from ..runtime.named import find
from .names_held import names_held
from .spaces import outside, spec_of

_STEPS, _STEPS_AFTER_LAST_RESET = 200, 10


@contextlib.contextmanager
def _inside(folder: str) -> Iterator[None]:
    """Imports and relative paths work as they do for a script in that folder."""
    sys.path += [path for path in (folder, str(Path(folder, "src"))) if path not in sys.path]
    home = Path.cwd()
    os.chdir(folder)
    try:
        yield
    finally:
        os.chdir(home)


def _is_class(source: str) -> bool:
    """Gymnasium takes `module:ID` too, and imports the module for the IDs that it registers."""
    module, colon, name = source.rpartition(":")
    if not colon or module.endswith(".py"):
        return bool(colon)
    registered = getattr(gym.envs.registry, "env_specs", gym.envs.registry)
    return hasattr(importlib.import_module(module), name) and name not in registered


def _takes_config(maker: Any, config: dict[str, Any]) -> bool:
    """As one argument, which is RLlib's way, and not as keywords."""
    signature = inspect.signature(maker)
    if next(iter(signature.parameters), "") in ("config", "env_config"):
        return True
    try:
        signature.bind(**config)
    except TypeError:
        first = list(signature.parameters.values())[:1]
        return any(p.default is p.empty and p.name not in config for p in first)
    return False


def _make(source: str, config: dict[str, Any], folder: str) -> Any:
    with _inside(folder):
        if not _is_class(source):
            return gym.make(source, **config)
        maker = find(source)
        return maker(config) if _takes_config(maker, config) else maker(**config)


def from_context(context: Any) -> Any:
    """For RLlib. The environment's config keeps the context's `worker_index`."""
    config = copy.copy(context)
    config.clear()
    config.update(context["config"])
    return _make(context["name"], config, context["folder"])


def spaces(name: str, folder: str, config: dict[str, Any] | None = None) -> dict[str, Any]:
    """`name` is a Gymnasium ID, `FILE.py:CLASS` or `package.module:CLASS`."""
    config = config or {}
    try:
        env = _make(name, config, folder)
        found = {"space": spec_of(env.observation_space), "actions": spec_of(env.action_space)}
        getattr(env, "close", bool)()
    except Exception as error:
        return {"problem": f"{type(error).__name__}: {' '.join(str(error).split())}"}
    takes_config = _is_class(name) and _takes_config(find(name), config)
    return {**found, "env_is_class": _is_class(name), "env_takes_config": takes_config}


def play(name: str, config: dict[str, Any], folder: str, seed: int) -> dict[str, Any]:
    """A seeded reset, then seeded random actions, with a reset that has no seed after each episode.

    A value is digested as it is returned, so an environment may reuse its buffers.
    """
    trace = Trace()
    strays: list[dict[str, Any]] = []

    def see(event: str, observation: Any, **more: Any) -> None:
        trace.add(event, {"observation": observation, **more})
        if stray := outside(env.observation_space, observation):
            strays.append({"stage": event, "step": trace.counts[event], **stray})

    def reset(event: str, **options: int) -> None:
        if OLD_GYM and options:
            env.seed(seed)
        see(event, env.reset() if OLD_GYM else env.reset(**options)[0])

    with _inside(folder), stage("environment"):
        env = _make(name, config, folder)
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

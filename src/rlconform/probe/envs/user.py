"""Makes the user's own environment, and reads its spaces."""

from __future__ import annotations

import contextlib
import copy
import importlib
import inspect
import os
import sys
from pathlib import Path
from typing import Any, Iterator

from ..protocol import EnvSpaces, Settings
from ..runtime.named import find
from .gym_api import gym
from .spaces import spec_of


@contextlib.contextmanager
def inside(folder: str) -> Iterator[None]:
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


def _takes_config(maker: Any, config: Settings) -> bool:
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


def make(source: str, config: Settings, folder: str) -> Any:
    with inside(folder):
        if not _is_class(source):
            return gym.make(source, **config)
        maker = find(source)
        return maker(config) if _takes_config(maker, config) else maker(**config)


def from_context(context: Any) -> Any:
    """For RLlib. The environment's config keeps the context's `worker_index`."""
    config = copy.copy(context)
    config.clear()
    config.update(context["config"])
    return make(context["name"], config, context["folder"])


def spaces(name: str, folder: str, config: Settings | None = None) -> EnvSpaces:
    """`name` is a Gymnasium ID, `FILE.py:CLASS` or `package.module:CLASS`."""
    config = config or {}
    try:
        env = make(name, config, folder)
        found = EnvSpaces(space=spec_of(env.observation_space), actions=spec_of(env.action_space))
        getattr(env, "close", bool)()
    except Exception as error:
        return {"problem": f"{type(error).__name__}: {' '.join(str(error).split())}"}
    takes_config = _is_class(name) and _takes_config(find(name), config)
    return {**found, "env_is_class": _is_class(name), "env_takes_config": takes_config}

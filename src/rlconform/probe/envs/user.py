"""Makes the user's own environment, and reads its spaces."""

from __future__ import annotations

import copy
import inspect
from typing import Any, Callable, Sequence

from ..protocol import EnvSpaces, Settings
from ..runtime.exceptions import in_one_line
from ..runtime.import_paths import inside
from ..runtime.library import hosts
from ..runtime.named import find, in_project, load
from .agents import Agents
from .gym_api import gym

#: A first parameter with one of these names takes the whole config, even if it has a default.
_LIKE_CONFIG = ("cfg", "conf", "context", "ctx", "env_cfg", "env_context", "env_ctx")


def is_gym_id(name: str) -> bool:
    return name in getattr(gym.envs.registry, "env_specs", gym.envs.registry)


def _registered(name: str) -> Callable[[Any], Any] | None:
    return next(filter(None, (host.creator(name) for host in hosts())), None)


def _kind(source: str) -> str:
    """Whether `source` names a "class" or function, a "registered" name or a Gymnasium "id".

    Gymnasium takes `module:ID` too, and imports the module for the IDs that it registers.
    """
    module, colon, name = source.rpartition(":")
    loaded = load(module) if colon else None
    if hasattr(loaded, name.partition(".")[0]) and (module.endswith(".py") or not is_gym_id(name)):
        return "class"
    if _registered(name):
        return "registered"
    return "class" if module.endswith(".py") and not is_gym_id(name) else "id"


def _takes_config(maker: Any, config: Settings) -> bool:
    """Whether it takes the config as one argument, as in RLlib, and not as keywords."""
    signature = inspect.signature(maker)
    if next(iter(signature.parameters), "") in ("config", "env_config"):
        return True
    try:
        signature.bind(**config)
    except TypeError:
        first = [p for p in list(signature.parameters.values())[:1] if p.name not in config]
        return any(p.default is p.empty or p.name in _LIKE_CONFIG for p in first)
    return False


def _in_context(config: Settings) -> Any:
    for host in hosts():
        config = host.context(config)
    return config


def _made(source: str, config: Settings) -> Any:
    kind, name = _kind(source), source.rpartition(":")[2]
    if kind == "class":
        if not callable(maker := find(source)):
            return maker
        return maker(_in_context(config)) if _takes_config(maker, config) else maker(**config)
    if creator := _registered(name):
        return creator(_in_context(config))
    try:
        return gym.make(name if ".py:" in source else source, **config)
    except gym.error.UnregisteredEnv as error:
        hint = "If your code registers it, name that module under imports, or with --import."
        raise LookupError(f"{error} {hint}") from None


def _adopted(made: Any) -> Any:
    for host in hosts():
        made = host.adopted(made)
    return made


def made_in(source: str, config: Settings, folder: str, imports: Sequence[str] = ()) -> Any:
    """What `source` gives, before a library has made an environment of it."""
    hosts()  # importing our support for SB3 redirects its log files, so it must come first
    with in_project({"folder": folder, "imports": imports}):
        return _made(source, config)


def make(source: str, config: Settings, folder: str, imports: Sequence[str] = ()) -> Any:
    """`source` is a registered name, or names a class, a function or a library's config."""
    with inside(folder):
        return _adopted(made_in(source, config, folder, imports))


def from_context(context: Any) -> Any:
    """Makes a recipe's environment. Its config keeps the context's `worker_index`."""
    config = copy.copy(context)
    config.clear()
    config.update(context["config"])
    return make(context["name"], config, context["folder"], context.get("imports", ()))


def spaces(
    name: str,
    folder: str,
    config: Settings | None = None,
    imports: Sequence[str] = (),
    layouts: dict[str, str] | None = None,
) -> EnvSpaces:
    config = config or {}
    try:
        with inside(folder):
            made = made_in(name, config, folder, imports)
            env = _adopted(made)
            agents, kind = Agents(env).described(), _kind(name)
            getattr(env, "close", bool)()
        maker = find(name) if kind == "class" else None
        found = EnvSpaces(space=agents[0]["space"], actions=agents[0]["actions"], agents=agents)
    except (Exception, SystemExit) as error:
        return {"problem": in_one_line(error)}
    found["env_kind"] = kind
    found["env_takes_config"] = callable(maker) and _takes_config(maker, config)
    found["only_declares"] = getattr(type(env), "step", gym.Env.step) is gym.Env.step
    if env is not made and not hasattr(made, "reset"):
        found["env_kind"] = "config"
    elif env is not made:
        found["env_wrapper"] = f"{type(env).__module__}:{type(env).__name__}"
    return found

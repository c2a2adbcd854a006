"""Builds the user's own config, and puts it under our budget."""

from __future__ import annotations

import contextlib
import copy
import functools
import inspect
from pathlib import Path
from typing import Any, Callable, NamedTuple

from ..envs.user import make
from ..envs.watch import Watch
from ..observe.streams import prepared, recorded
from ..protocol import Recipe
from ..protocol.setups import OWN_ENV, Own
from ..runtime.named import find, in_project, resolve
from . import environments, saved
from .adapter import Adapter, registered
from .budget import Budget

#: The environments of an examined setup, in the order they were made, each with its wrapper.
WATCHED: list[tuple[Watch, Any]] = []
#: Two configs may register one name. Each keeps the function that it had when it was first loaded.
_creators: dict[tuple[str, str], Callable[[Any], Any] | None] = {}


class LoadedConfig(NamedTuple):
    config: Any
    #: Makes the environment from its context.
    creator: Callable[[Any], Any] | None
    notes: list[str]


def _called(function: Any, name: str) -> Any:
    try:
        inspect.signature(function).bind()
    except TypeError:
        with contextlib.suppress(Exception):
            return function(None)  # it may ignore its argument
        raise TypeError(
            f"{name} needs an argument, but should need none. One that takes a config and "
            "returns it belongs under functions, or after --function"
        ) from None
    return function()


def source_object(own: Own) -> Any:
    """What `source` names or returns: a config, or a dict of settings."""
    with in_project(own):
        found = find(own["source"])
        made = _called(found, own["source"].rpartition(":")[2]) if callable(found) else found
    if not environments.is_config(made):
        kind = type(made).__name__
        raise TypeError(f"it gives a {kind}, but should give an AlgorithmConfig or a dict")
    return made


def source_config(adapter: Adapter, own: Own, algorithm: str) -> Any:
    """A copy that we may change."""
    if Path(own["source"]).is_dir():
        with in_project(own):
            made = saved.config_of(Path(own["source"]), adapter.default_config(algorithm))
    else:
        made = source_object(own)
    if isinstance(made, dict):
        return adapter.updated(adapter.default_config(algorithm), copy.deepcopy(made))
    if isinstance(made.algo_class, type):
        adapter.new_algorithms[made.algo_class.__name__] = made.algo_class
    return made.copy(copy_frozen=False)


def policy_of_agent(agent: Any, *args: Any, **kwargs: Any) -> str:
    return str(agent)


def _given_env(recipe: Recipe) -> tuple[Callable[[Any], Any], Any]:
    """The creator and the config of the environment that a recipe names."""
    given = recipe["env_config"]
    if recipe["env"] != OWN_ENV:
        return find(recipe["env"]), given
    where = {"folder": given["folder"], "imports": given.get("imports", ())}
    return functools.partial(make, given["name"], **where), given["config"]


def as_written(adapter: Adapter, recipe: Recipe, seed: int | None = None) -> LoadedConfig:
    """The user's config, with nothing of our budget."""
    own, algorithm, notes = recipe["own"], recipe["algorithm"], []

    def setting(key: str) -> Any:
        return adapter.setting(algorithm, config, key)

    with in_project(own):
        if own.get("source"):
            config = source_config(adapter, own, algorithm)
        else:
            start = {"framework": adapter.framework(recipe), "seed": seed}
            config = adapter.updated(adapter.default_config(algorithm), start)
        config = adapter.updated(config, copy.deepcopy(own.get("filed", {})))
        env_config: dict[str, Any] = {}
        ours, creator = "", None
        if not own.get("keeps_env"):
            creator, env_config = _given_env(recipe)
            kept = {} if setting("env") else setting("env_config")
            adapter.replace(config, "env_config", {**kept, **copy.deepcopy(env_config)})
            adapter.replace(config, "env", ours := registered(creator))
        settings = {k: v for k, v in recipe["config"].items() if k not in own["budget"]}
        if "runners" in own:
            settings[adapter.sizes.runners] = own["runners"]
        config = adapter.updated(config, resolve(copy.deepcopy(settings)))
        if "module" in recipe:
            config = adapter.with_module(config, find(recipe["module"]))
        if agents := own.get("agents"):
            config.multi_agent(policies=list(map(str, agents)), policy_mapping_fn=policy_of_agent)
            notes.append("the config has no policies, so each agent was given one")
        for function in own.get("functions", ()):
            if not environments.is_config(config := find(function)(config)):
                name, kind = function.rpartition(":")[2], type(config).__name__
                raise TypeError(f"{name} returns a {kind}, but should return the config")
            config = copy.deepcopy(config) if isinstance(config, dict) else config.copy(False)
        if (env := setting("env")) is None and ours:  # a function has begun a new config
            adapter.replace(config, "env_config", {**setting("env_config"), **env_config})
        elif env is not None and env != ours:
            creator = environments.creator_of(env)
            if own.get("keeps_env") and own.get("source") and isinstance(env, str):
                creator = _creators.setdefault((own["source"], env), creator)
            if ours:
                notes.append(f"it ran on {getattr(env, '__name__', env)}, which a function names")
    return LoadedConfig(config, creator, notes)


def make_env(
    creator: Callable[[Any], Any], recipe: Recipe, runners: int, streams: str | None, context: Any
) -> Any:
    own = recipe["own"]
    if own.get("examined"):  # the local runner stands for the first of the user's remote ones
        context = environments.context(dict(context), runners)
    with in_project(own):
        env = creator(context)
    watch = Watch(env, recipe.get("layouts", {})) if own.get("examined") else None
    wrapped = prepared(env, recipe["wrap"], recipe.get("wrap_layouts"))
    if watch:
        WATCHED.append((watch, wrapped))
    return recorded(wrapped, streams, context)


def fitted(
    adapter: Adapter,
    recipe: Recipe,
    written: LoadedConfig,
    seed: int | None,
    device: str = "cpu",
    streams: str | None = None,
) -> tuple[Any, list[str]]:
    """The user's config under our budget, and a line for each setting that this has changed."""
    config, creator, _ = written
    runners = adapter.setting(recipe["algorithm"], config, adapter.sizes.runners)
    if creator:
        maker = functools.partial(make_env, creator, recipe, runners, streams)
        adapter.replace(config, "env", registered(maker))
    if adapter.setting(recipe["algorithm"], config, "input") in ("sampler", None):
        config = adapter.updated(config, adapter.offline_data(recipe))
    changed = Budget(adapter, recipe, config).apply(seed, device)
    for key, value in adapter.for_a_local_learner(recipe["algorithm"]).items():
        adapter.replace(config, key, value)
        changed.append(f"{key} {not value} -> {value}")
    for remedy in recipe["remedies"]:
        config = find(remedy)(config)
    return config, changed

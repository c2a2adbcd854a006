"""Builds a model from a recipe, or has the user's own function build one under our budget."""

from __future__ import annotations

import contextlib
import copy
from typing import Any, Callable, Iterator, NamedTuple
from unittest.mock import patch

import torch
from stable_baselines3.common import save_util
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.logger import Logger

from ..envs.spaces import spec_of
from ..protocol import Recipe, Settings
from ..protocol.setups import Own
from ..runtime.devices import torch_name
from ..runtime.exceptions import Missing, stage
from ..runtime.import_paths import inside
from ..runtime.named import find, in_project, resolve
from . import algorithms, vectors, zoo
from .environments import is_model
from .saved import class_of, is_saved_model, read

#: The settings that are not arguments of an algorithm, with their defaults. The first four have the
#: names that RL Zoo gives them, and the next two those of CheckpointCallback.
RUN_SETTINGS: Settings = {
    "n_timesteps": 100_000,
    "n_envs": 1,
    "normalize": False,
    "frame_stack": 0,
    "save_vecnormalize": False,
    "save_replay_buffer": False,
    "save_policy": False,
}
#: What the budget may shrink in the user's own model.
_SIZES = ("n_steps", "batch_size", "n_epochs", "learning_starts", "buffer_size", "n_envs")


class Built(NamedTuple):
    model: Any
    #: Its values of `RUN_SETTINGS`.
    around: Settings
    #: The settings that the budget has changed, in words.
    changed: list[str]


def user_object(own: Own, name: str) -> Any:
    with in_project(own):
        return find(name)


def _given(recipe: Recipe) -> tuple[Settings, Settings]:
    """The settings that hold as they are, and the budget for the user's setup."""
    own = recipe.get("own", Own())
    with inside(own["folder"]) if "folder" in own else contextlib.nullcontext():
        settings = resolve(copy.deepcopy(recipe["config"]))
        budget = {key: settings.pop(key) for key in own.get("budget", ()) if key in settings}
        if "filed" in own:
            settings = zoo.with_entry(own["filed"], settings)
    if isinstance(settings.get("train_freq"), list):
        settings["train_freq"] = tuple(settings["train_freq"])
    # A full replay buffer for images would not fit in memory.
    kept = ("buffer_size",) if own.get("full_size") else _SIZES
    return settings, {key: size for key, size in budget.items() if key in kept}


def _pop_run_settings(settings: Settings) -> Settings:
    return {key: settings.pop(key, default) for key, default in RUN_SETTINGS.items()}


def _shrunk(budget: Settings, sizes: Settings, changed: list[str]) -> Settings:
    """The sizes of the budget that are below `sizes`. Adds a line to `changed` for each."""
    smaller = {key: size for key, size in budget.items() if (sizes.get(key) or 0) > size}
    changed += [f"{key} {sizes[key]} -> {size}" for key, size in smaller.items()]
    return smaller


def _through_functions(recipe: Recipe, settings: Settings) -> Settings:
    """The settings after the user's functions, and then the remedies, have changed them."""
    own = recipe.get("own", Own())
    functions = [user_object(own, name) for name in own.get("functions", ())]
    for function in [*functions, *map(find, recipe["remedies"])]:
        if not isinstance(settings := function(settings), dict):
            raise TypeError(f"{function.__name__} should return the dict of settings that it takes")
    return settings


def budgeted(recipe: Recipe) -> tuple[Settings, list[str]]:
    """The settings of a recipe that has no source, and what the budget has changed."""
    settings, budget = _given(recipe)
    changed: list[str] = []
    usual = algorithms.defaults(algorithms.class_for(recipe))
    settings.update(_shrunk(budget, {**usual, **settings}, changed))
    return _through_functions(recipe, settings), changed


def _from_settings(recipe: Recipe, seed: int, device: str, make_env: Callable[..., Any]) -> Built:
    cls, (settings, changed) = algorithms.class_for(recipe), budgeted(recipe)
    run_settings = _pop_run_settings(settings)
    if "own" not in recipe and (unknown := settings.keys() - algorithms.defaults(cls).keys()):
        key = next(iter(unknown))
        reason = f"this version of {cls.__name__} has no setting {key}"
        raise Missing(key, reason, "Upgrade Stable-Baselines3.")
    run_settings["vec_env_wrapper"] = settings.pop("vec_env_wrapper", ())
    env = make_env(run_settings, algorithms.takes_masks(cls))
    if noise := settings.pop("noise", None):
        settings.setdefault("action_noise", zoo.action_noise(env.action_space, *noise))
    settings.setdefault("policy", algorithms.usual_policy(cls, spec_of(env.observation_space)))
    return Built(cls(env=env, seed=seed, device=device, **settings), run_settings, changed)


@contextlib.contextmanager
def _before_set_up(change: Callable[[Any], None]) -> Iterator[None]:
    """Every algorithm sets its schedule up first: it then has settings, but no networks."""
    usual = BaseAlgorithm._setup_lr_schedule

    def changing(model: Any) -> None:
        change(model)
        usual(model)

    with patch.object(BaseAlgorithm, "_setup_lr_schedule", changing):
        yield


def under_budget(recipe: Recipe, seed: int, device: str, create: Callable[[], Any]) -> Built:
    """The model that `create` returns, shrunk before its set-up so that later changes are kept."""
    settings, budget = _given(recipe)
    run_settings = _pop_run_settings(settings)
    changed: list[str] = []

    def change(model: Any) -> None:
        inner = {**model.policy_kwargs, **settings.get("policy_kwargs", {})}
        theirs = {
            key: vars(model)[key] for key in algorithms.defaults(type(model)) & vars(model).keys()
        }
        new = {**theirs, **_shrunk(budget, theirs, changed), **settings, "policy_kwargs": inner}
        new = _through_functions(recipe, new)
        if policy := new.pop("policy", None):
            new["policy_class"] = model.policy_aliases.get(policy, policy)
        vars(model).update(new, seed=seed, device=torch.device(device))

    # `load` moves loose tensors, such as SAC's temperature, to a GPU if there is one.
    with _before_set_up(change), patch.object(
        save_util, "get_device", lambda *_, **__: torch.device(device)
    ):
        model = create()
    if not is_model(model):
        raise TypeError(f"it returns a {type(model).__name__}, but should return a model")
    return Built(model, run_settings, list(dict.fromkeys(changed)))


def _from_source(recipe: Recipe, seed: int, device: str, make_env: Callable[..., Any]) -> Built:
    own, cls = recipe["own"], algorithms.registry()[recipe["algorithm"]]
    settings = _given(recipe)[0]
    given = [] if own.get("keeps_env") else [make_env(settings, algorithms.takes_masks(cls))]
    source = own["source"]
    if "algorithm_class" in own:
        cls = algorithms.class_for(recipe)
    elif is_saved_model(source):
        cls = class_of(read(source), otherwise=recipe["algorithm"])
    else:
        function = user_object(own, source)
        return under_budget(recipe, seed, device, lambda: function(*given))
    return under_budget(recipe, seed, device, lambda: cls.load(source, *given, device="cpu"))


@contextlib.contextmanager
def built(
    recipe: Recipe, seed: int, device: str = "cpu", streams: str | None = None
) -> Iterator[Built]:
    with contextlib.ExitStack() as stack:
        opened = []

        def make_env(settings: Settings, masked: bool) -> Any:
            opened.append(vectors.make(recipe, settings, masked, streams))
            stack.callback(vectors.close, opened[-1])
            return opened[-1]

        with stage("build"):
            build = _from_source if "source" in recipe.get("own", ()) else _from_settings
            made = build(recipe, seed, torch_name(recipe.get("device", device)), make_env)
            if made.model.env is None:
                raise ValueError("the model has no environment")
        if not opened:
            stack.callback(vectors.close, made.model.env)
        made.model.set_logger(Logger(None, []))
        yield made

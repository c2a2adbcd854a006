"""Reads a checkpoint's config and weights. That runs its pickles, and writes nothing."""

from __future__ import annotations

import pickle
from pathlib import Path
from typing import Any

CONSTRUCTOR = "class_and_ctor_args.pkl"
_MODULES = "learner_group/learner/rl_module"
#: The second is for an algorithm that has no local env runner.
_CONNECTORS = ("env_runner/env_to_module_connector", "env_to_module_connector")


def unpickled(file: Path) -> Any:
    return pickle.loads(file.read_bytes())


def constructor(folder: Path) -> tuple[Any, Any, dict[str, Any]]:
    """The saved class, and the arguments and keywords that it was made with."""
    saved = unpickled(folder / CONSTRUCTOR)
    return (saved["class"], *saved["ctor_args_and_kwargs"])


def is_module(folder: Path) -> bool:
    """Whether the folder holds one RLModule, and no algorithm."""
    return not any(folder.glob("algorithm_state.*"))


def without_callbacks(config: Any, default: Any) -> Any:
    functions = [key for key in vars(config) if key.startswith("callbacks_on")]
    vars(config).update(dict.fromkeys(functions), callbacks_class=default.callbacks_class)
    return config


def config_of(folder: Path, default: Any) -> Any:
    """The saved config. If the folder holds only a module, that is put into `default`."""
    if not (folder / CONSTRUCTOR).exists():  # as Ray wrote them before it had env runners
        state = unpickled(folder / "algorithm_state.pkl")
        config = state["config"]
        if isinstance(config, dict):
            config = state["algorithm_class"].get_default_config().update_from_dict(config)
        return without_callbacks(config, default)
    made, arguments, keywords = constructor(folder)
    if not is_module(folder):
        (given,) = arguments
        config = given["class"].from_state(given) if isinstance(given, dict) else given
        config.algo_class = made
        return without_callbacks(config, default)  # they may write where the training did
    if "model_config" not in keywords or "rl_module_specs" in keywords:
        raise ValueError(f"it holds a {made.__name__}; name an algorithm's folder or one module's")
    from ray.rllib.core.rl_module.rl_module import RLModuleSpec

    settings = {key: keywords[key] for key in ("model_config", "catalog_class")}
    return default.rl_module(rl_module_spec=RLModuleSpec(module_class=made, **settings))


def spaces_of(folder: Path) -> tuple[Any, Any]:
    """The observation and action space that it was trained on."""
    if is_module(folder):
        keywords = constructor(folder)[2]
        return keywords["observation_space"], keywords["action_space"]
    return constructor(_connectors(folder))[1]


def _connectors(folder: Path) -> Path:
    places = [folder / name for name in _CONNECTORS]
    return next(filter(Path.is_dir, places), places[0])


def restore(folder: Path, algorithm: Any) -> None:
    """Give a built algorithm the weights and the connectors' state."""
    learner, runner = algorithm.learner_group._learner, algorithm.env_runner
    for name, module in learner.module.items():
        saved = folder if is_module(folder) else folder / _MODULES / name
        module.restore_from_path(str(saved))
        acting = runner.module.get(name) if hasattr(runner.module, "keys") else runner.module
        if acting is not None and (hasattr(runner.module, "keys") or name == "default_policy"):
            acting.set_state(module.get_state())
    if _connectors(folder).is_dir():
        runner._env_to_module.restore_from_path(str(_connectors(folder)))

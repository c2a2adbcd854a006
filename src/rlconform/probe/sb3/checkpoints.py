"""Saves as CheckpointCallback does, and restores as the manual says."""

from __future__ import annotations

import functools
import math
import pickle
from pathlib import Path
from typing import Any

import cloudpickle
from stable_baselines3.common.callbacks import CheckpointCallback

from ..envs.spaces import spec_of
from ..protocol import Recipe, Settings
from ..protocol.checkpoints import Saved, Subject
from ..protocol.setups import Own
from ..runtime.exceptions import stage
from ..runtime.named import import_all
from . import algorithms, hindsight, networks, optimizers, saved, subclasses
from .building import RUN_SETTINGS, under_budget

_MODEL, _POLICY = "rl_model_*_steps.zip", "policy.pt"
_STATISTICS, _BUFFER = "rl_model_vecnormalize_*.pkl", "rl_model_replay_buffer_*.pkl"
_NO_STATISTICS = (
    "the statistics of the VecNormalize that it was trained under, and model.save leaves them out. "
    "Put their file beside it: env.save writes one, as does save_vecnormalize=True in "
    "CheckpointCallback"
)


def _file(folder: Path, pattern: str) -> str | None:
    return next(map(str, folder.glob(pattern)), None)


def save(model: Any, run_settings: Settings, folder: Path) -> None:
    also = {key: run_settings[key] for key in ("save_vecnormalize", "save_replay_buffer")}
    callback = CheckpointCallback(1, str(folder), **also)
    callback.init_callback(model)
    callback.on_step()
    if run_settings["save_policy"]:
        model.policy.save(str(folder / _POLICY))
    (folder / "classes.pkl").write_bytes(cloudpickle.dumps((type(model), type(model.policy))))


def _classes(folder: Path) -> tuple[Any, Any]:
    """The classes of the algorithm and its policy, which the zip file does not name."""
    return pickle.loads((folder / "classes.pkl").read_bytes())


def _load_beside(model: Any, folder: Path) -> None:
    """Loads VecNormalize's statistics and the replay buffer, which `model.save` leaves out."""
    if (normalizer := model.get_vec_normalize_env()) and (file := _file(folder, _STATISTICS)):
        # As VecNormalize.load does, but in its place among the other wrappers.
        vars(normalizer).update(vars(type(normalizer).load(file, normalizer.venv)))
    if file := _file(folder, _BUFFER):
        # HER would mark the episode under way as ended, which is no loss.
        model.load_replay_buffer(file, truncate_last_traj=False)


def _wrappers(statistics: str | None, attributes: Settings) -> tuple[Settings, Settings]:
    """The spaces of a stand-in for the user's environment, and the settings that wrap it."""
    spaces = saved.spaces(attributes)
    if not statistics:
        return spaces, {}
    normalizer = pickle.loads(Path(statistics).read_bytes())
    inner, outer = normalizer.observation_space, attributes["observation_space"]
    config: Settings = {"save_vecnormalize": True}
    config["normalize"] = {key: vars(normalizer)[key] for key in ("norm_obs", "norm_obs_keys")}
    if inner.shape and (frames := math.prod(outer.shape) // math.prod(inner.shape)) > 1:
        config["frame_stack"] = frames
    return {**spaces, "space": spec_of(inner)}, config


def recipe_of(subject: Subject) -> Recipe:
    """A user's checkpoint trains on a stand-in, and is saved with the files that it came with."""
    recipe = subject["recipe"]
    if "checkpoint" not in subject:
        return recipe
    import_all(subject.get("imports", ()))
    folder = Path(subject["checkpoint"])
    with stage("reading of the checkpoint"):
        file, name = str(_file(folder, _MODEL)), subject.get("algorithm", "")
        named = subclasses.named_class(name)  # first, since the file may need its module
        attributes = saved.read(file)
        cls, notes = subclasses.class_to_run(file, attributes, name)
        spaces, config = _wrappers(_file(folder, _STATISTICS), attributes)
    config["save_replay_buffer"] = bool(_file(folder, _BUFFER))
    config["n_envs"] = attributes["n_envs"]
    # A learning rate may have fallen to zero by the end of the training, so the end is moved on.
    config["n_timesteps"] = 2 * attributes["num_timesteps"] + RUN_SETTINGS["n_timesteps"]
    config.update(dict.fromkeys(subject.get("remedies", ()), True))
    own = Own(source=file, budget=list(recipe["config"]), notes=notes)
    own["algorithm_class"] = name if named else f"{cls.__module__}:{cls.__name__}"
    return {
        **recipe,
        "wrap": [f"{hindsight.__name__}:WithGoals"] if hindsight.is_used(attributes) else [],
        "algorithm": algorithms.nearest(cls),
        "env": recipe["showing"],
        "env_config": spaces,
        "config": {**recipe["config"], **config},
        "own": own,
    }


def load_user_checkpoint(fresh: Any, subject: Subject, budgeted: list[str]) -> tuple[Any, Saved]:
    """The loaded model, or `fresh` if a file is missing. `budgeted` are the budget's changes."""
    copied, recipe = Path(subject["checkpoint"]), recipe_of(subject)
    file, has_statistics = recipe["own"]["source"], bool(_file(copied, _STATISTICS))
    attributes = saved.read(file)
    if saved.was_normalized(attributes) and not has_statistics:
        return fresh, {"lacks": [_NO_STATISTICS], "iteration": 0, "changed": []}
    if hindsight.is_used(attributes) and not _file(copied, _BUFFER):
        return fresh, {"lacks": [hindsight.NO_BUFFER], "iteration": 0, "changed": []}
    reading = functools.partial(type(fresh).load, file, fresh.env, device="cpu")
    model = under_budget(recipe, fresh.seed, "cpu", reading).model
    _load_beside(model, copied)
    changed = [*budgeted, "an environment with its spaces stood in for its own"]
    changed += [*optimizers.reattach(model), *recipe["own"]["notes"]]
    if "learning_starts" in attributes and not has_statistics:
        changed.append("no VecNormalize was assumed, since no file of one lies beside it")
    updates, steps = attributes["_n_updates"], attributes["num_timesteps"]
    return model, {"iteration": updates, "steps": steps, "lacks": [], "changed": changed}


def restore(folder: Path, env: Any, device: Any) -> Any:
    """The user's code makes the environment anew, and `load` takes it."""
    model = _classes(folder)[0].load(_file(folder, _MODEL), env, device=device)
    _load_beside(model, folder)
    return model


def act_standalone(subject: Subject, folder: Path, observations: list[Any]) -> list[Any]:
    recipe_of(subject)  # for its imports
    algorithm, policy_class = _classes(folder)
    if (folder / _POLICY).exists():
        policy = policy_class.load(str(folder / _POLICY), device="cpu")
    else:
        # HER's buffer cannot be made without an environment, and a policy needs no buffer.
        plain: Settings = {"replay_buffer_class": None, "replay_buffer_kwargs": {}}
        policy = algorithm.load(_file(folder, _MODEL), device="cpu", custom_objects=plain).policy
    file = _file(folder, _STATISTICS)
    normalizer = file and pickle.loads(Path(file).read_bytes())
    shown = [normalizer.normalize_obs(o) if normalizer and raw else o for o, raw in observations]
    return [networks.best_action(policy, observation) for observation in shown]

"""Saves as CheckpointCallback does, and restores as the manual says. See runtime/checkpoints.py."""

from __future__ import annotations

import contextlib
import copy
import functools
import importlib
import math
import pickle
from pathlib import Path
from typing import Any, Iterator, Mapping

import cloudpickle
import numpy as np
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.logger import Logger

from ..envs.spaces import spec_of
from ..protocol import Recipe, Settings
from ..protocol.checkpoints import COEFFICIENTS, REPLAY, Saved, Subject
from ..protocol.setups import Own
from ..runtime.checkpoints import Cell, Trainee
from ..runtime.exceptions import stage
from . import algorithms, hindsight, networks, optimizers, saved, subclasses
from .building import AROUND, Built, built, under_budget
from .iterations import iterate

#: The episode in progress, which ends with its process, and the time of day.
_FLEETING = {
    *("_last_obs", "_last_original_obs", "_last_episode_starts", "_last_lstm_states"),
    *("old_obs", "old_reward", "returns", "rollout_buffer", "start_time", "class_attributes"),
}
_SCHEDULES = ("lr_schedule", "clip_range", "clip_range_vf", "exploration_schedule")
_MODEL, _POLICY = "rl_model_*_steps.zip", "policy.pt"
_STATISTICS, _BUFFER = "rl_model_vecnormalize_*.pkl", "rl_model_replay_buffer_*.pkl"
_NO_STATISTICS = (
    "the statistics of the VecNormalize that it was trained under, and model.save leaves them out. "
    "Put their file beside it: env.save writes one, as does save_vecnormalize=True in "
    "CheckpointCallback"
)


def _file(folder: Path, pattern: str) -> str | None:
    return next(map(str, folder.glob(pattern)), None)


def _course_of(schedule: Any) -> Any:
    """A schedule is a function of the part of the training that is left."""
    return np.array([schedule(left) for left in (1.0, 0.75, 0.5, 0.25, 0.0)], float)


class _Trainee:
    asynchronous = False

    def __init__(self, made: Built) -> None:
        self.model, self.around, self.changed = made
        self.name = f"SB3_{type(self.model).__name__}"
        self._batch: Any = None

    def skip(self, owner: Any, name: str, value: Any) -> bool:
        return name in _FLEETING or isinstance(value, Logger)

    def roots(self) -> Mapping[str, Any]:
        model = self.model
        parts = {"policy": model.policy, "envs": getattr(model.env.unwrapped, "envs", None)}
        parts["VecNormalize"] = model.get_vec_normalize_env()
        parts.update({REPLAY: getattr(model, "replay_buffer", None), "model": model})
        parts["schedules"] = {
            name: Cell(COEFFICIENTS, functools.partial(_course_of, schedule))
            for name in _SCHEDULES
            if callable(schedule := getattr(model, name, None))
        }
        return {name: part for name, part in parts.items() if part is not None}

    def elsewhere(self, read: Any) -> list[Any]:
        return []

    @property
    def _buffer(self) -> str:
        return "replay_buffer" if hasattr(self.model, "replay_buffer") else "rollout_buffer"

    def train(self) -> int:
        def keep() -> None:  # the next rollout empties it
            if self._buffer == "rollout_buffer":
                self._batch = copy.deepcopy(self.model.rollout_buffer)

        iterate(self.model, self.around["n_timesteps"], keep)
        return self.model.num_timesteps

    def rest(self) -> None:
        pass

    def save(self, folder: Path) -> None:
        also = {key: self.around[key] for key in ("save_vecnormalize", "save_replay_buffer")}
        callback = CheckpointCallback(1, str(folder), **also)
        callback.init_callback(self.model)
        callback.on_step()
        if self.around["save_policy"]:
            self.model.policy.save(str(folder / _POLICY))
        kinds = type(self.model), type(self.model.policy)
        (folder / "classes.pkl").write_bytes(cloudpickle.dumps(kinds))

    def fixed_batch(self) -> Any:
        return self._batch or self.model.replay_buffer

    def update(self, batch: Any) -> None:
        model, name = self.model, self._buffer
        kept = getattr(model, name)
        hindsight.give_env(batch, model.env)
        setattr(model, name, batch)
        try:
            # TD3 trains its actor in every second step.
            model.train(*(() if name == "rollout_buffer" else (2, model.batch_size)))
        finally:
            setattr(model, name, kept)

    def act(self, steps: int) -> list[tuple[Any, Any]]:
        """Each observation comes with whether it has yet to be normalized."""
        env, normalizer, seen = self.model.env, self.model.get_vec_normalize_env(), []
        if normalizer:
            normalizer.training = False
        observation, is_raw = env.reset(), env is normalizer
        for _ in range(steps):
            action = networks.best_action(self.model, observation)
            seen.append(((env.get_original_obs() if is_raw else observation, is_raw), action))
            observation = env.step(action)[0]
        return seen


def _classes(folder: Path) -> tuple[Any, Any]:
    """The algorithm's and its policy's, which the user's code knows and the zip file does not."""
    return pickle.loads((folder / "classes.pkl").read_bytes())


def _load_beside(model: Any, folder: Path) -> None:
    """The files that `model.save` leaves to others."""
    if (normalizer := model.get_vec_normalize_env()) and (file := _file(folder, _STATISTICS)):
        # As VecNormalize.load does, but in its place among the other wrappers.
        inner = normalizer.venv
        vars(normalizer).update(vars(type(normalizer).load(file, inner)))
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


def _recipe(subject: Subject) -> Recipe:
    """A user's checkpoint trains on a stand-in, and is saved with the files that it came with."""
    recipe = subject["recipe"]
    if "checkpoint" not in subject:
        return recipe
    with stage("import"):
        for module in subject.get("imports", ()):
            importlib.import_module(module)
    folder = Path(subject["checkpoint"])
    with stage("reading of the checkpoint"):
        file, name = str(_file(folder, _MODEL)), subject.get("algorithm", "")
        is_named = subclasses.named_class(name)  # first, since the file may need its module
        attributes = saved.read(file)
        cls, notes = subclasses.class_to_run(file, attributes, name)
        spaces, config = _wrappers(_file(folder, _STATISTICS), attributes)
    config["save_replay_buffer"] = bool(_file(folder, _BUFFER))
    config["n_envs"] = attributes["n_envs"]
    # A schedule has reached its end where the training did, and would let nothing move.
    config["n_timesteps"] = 2 * attributes["num_timesteps"] + AROUND["n_timesteps"]
    config.update(dict.fromkeys(subject.get("remedies", ()), True))
    own = Own(source=file, budget=list(recipe["config"]), notes=notes)
    own["algorithm_class"] = name if is_named else f"{cls.__module__}:{cls.__name__}"
    return {
        **recipe,
        "wrap": [f"{hindsight.__name__}:WithGoals"] * hindsight.is_used(attributes),
        "algorithm": algorithms.nearest(cls),
        "env": recipe["showing"],
        "env_config": spaces,
        "config": {**recipe["config"], **config},
        "own": own,
    }


@contextlib.contextmanager
def new(subject: Subject, seed: int, folder: Path) -> Iterator[Trainee]:
    with built(_recipe(subject), seed) as made:
        if "checkpoint" in subject:  # only its settings are wanted so far
            vars(made.model).update(
                dict.fromkeys(("num_timesteps", "_n_updates", "_episode_num"), 0)
            )
            made.model._setup_model()
        yield _Trainee(made)


def load(trainee: Any, subject: Subject, folder: Path) -> Saved:
    copied, recipe, fresh = Path(subject["checkpoint"]), _recipe(subject), trainee.model
    file, has_statistics = recipe["own"]["source"], bool(_file(copied, _STATISTICS))
    attributes = saved.read(file)
    if saved.was_normalized(attributes) and not has_statistics:
        return {"lacks": [_NO_STATISTICS], "iteration": 0, "changed": []}
    if hindsight.is_used(attributes) and not _file(copied, _BUFFER):
        return {"lacks": [hindsight.NO_BUFFER], "iteration": 0, "changed": []}
    reading = functools.partial(type(fresh).load, file, fresh.env, device="cpu")
    trainee.model = under_budget(recipe, fresh.seed, "cpu", reading).model
    trainee.model.set_logger(Logger(None, []))
    _load_beside(trainee.model, copied)
    changed = [*trainee.changed, "an environment with its spaces stood in for its own"]
    changed += [*optimizers.reattach(trainee.model), *recipe["own"]["notes"]]
    if "learning_starts" in attributes and not has_statistics:
        changed.append("no VecNormalize was assumed, since no file of one lies beside it")
    steps = attributes["num_timesteps"]
    return {"iteration": attributes["_n_updates"], "steps": steps, "lacks": [], "changed": changed}


@contextlib.contextmanager
def restored(subject: Subject, seed: int, folder: Path, way: str) -> Iterator[Trainee]:
    """The user's code makes the environment anew, and `load` takes it."""
    with built(_recipe(subject), seed + 1) as made:
        with stage("restore"):
            model = _classes(folder)[0].load(_file(folder, _MODEL), made.model.env, device="cpu")
            _load_beside(model, folder)
        model.set_logger(Logger(None, []))
        yield _Trainee(made._replace(model=model))


def act_alone(subject: Subject, folder: Path, observations: list[Any]) -> list[Any]:
    _recipe(subject)  # for its imports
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

"""Shrinks a user's config to a tiny budget that still fits it, and lists what that changes."""

from __future__ import annotations

import copy
import functools
from typing import Any, Iterator

from ..protocol import Recipe, Settings
from ..runtime.named import resolve
from .adapter import Adapter, settings_of

_ABSENT = object()
_FRAGMENT = "rollout_fragment_length"
_DEFAULT_SEQUENCE = 20
#: The most of each resource that a config may ask of a probe's Ray.
_RESOURCES = {
    "num_gpus": 0,
    "num_gpus_per_learner": 0,
    "num_gpus_per_env_runner": 0,
    "num_gpus_per_worker": 0,
    "num_cpus_per_env_runner": 1,
    "num_cpus_per_worker": 1,
    "num_cpus_per_learner": 1,
    "num_cpus_for_main_process": 1,
    "num_cpus_for_local_worker": 1,
    "num_learners": 0,
    "num_aggregator_actors_per_learner": 0,
}
#: With these, the library would record episodes or videos into the user's folders.
_RECORDING: Settings = {"output": None, "record_env": False}
#: Emptied where they are set. The resources are those of other machines.
_EMPTIED: Settings = {
    "custom_resources_per_env_runner": {},
    "custom_resources_per_worker": {},
    "custom_resources_per_learner": {},
    **_RECORDING,
}
#: Settings that begin like this follow our budget even at full size. They shape no batch.
_KEPT_SMALL = ("num_epochs", "num_sgd_iter", "min_time", "min_iter", "log_sys", "evaluation", "lr")
#: What a training needs to be watched from this process.
IN_THIS_PROCESS: Settings = {
    "num_learners": 0,
    "num_aggregator_actors_per_learner": 0,
    "evaluation_parallel_to_training": False,
    "torch_compile_learner": False,
    "torch_compile_worker": False,
}
_TO_EXAMINE: Settings = {
    **IN_THIS_PROCESS,
    "num_envs_per_env_runner": 1,
    "restart_failed_sub_environments": False,
}


def _is_number(value: Any) -> bool:
    return isinstance(value, (int, float)) and not isinstance(value, bool)


def _changes(name: str, was: Any, now: Any) -> Iterator[str]:
    if isinstance(was, dict) and isinstance(now, dict) and now:
        for key in now:
            yield from _changes(f"{name}.{key}", was.get(key), now[key])
    elif was != now:
        yield f"{name} {was!r} -> {now!r}"


def _leave_out_connectors(config: Any, module: str) -> None:
    """Leaves out each connector that the user has added and whose class `module` defines."""

    def without(make: Any, *args: Any, **kwargs: Any) -> list[Any]:
        made = make(*args, **kwargs)
        listed = made if isinstance(made, (list, tuple)) else [made]
        return [connector for connector in listed if type(connector).__module__ != module]

    for key in ("_env_to_module_connector", "_module_to_env_connector", "_learner_connector"):
        if make := getattr(config, key, None):
            setattr(config, key, functools.wraps(make)(functools.partial(without, make)))


class Budget:
    def __init__(self, adapter: Adapter, recipe: Recipe, config: Any) -> None:
        self.adapter, self.recipe, self.config, self.own = adapter, recipe, config, recipe["own"]
        self.default = adapter.default_config(recipe["algorithm"])
        #: The settings that the user has given to rlconform itself. They are never capped.
        self.typed = {key for key in recipe["config"] if key not in self.own["budget"]}
        #: The user's value of each setting that we have changed.
        self.originals: Settings = {}

    def get(self, key: str, config: Any = None) -> Any:
        config = self.config if config is None else config
        return self.adapter.setting(self.recipe["algorithm"], config, key, _ABSENT)

    def put(self, key: str, value: Any) -> None:
        if (now := self.get(key)) is not _ABSENT and now != value:
            self.originals.setdefault(key, now)
            if value == {}:
                self.adapter.replace(self.config, key, {})
            else:
                self.adapter.updated(self.config, {key: value})

    def cap(self, key: str, most: float) -> None:
        if key not in self.typed and _is_number(now := self.get(key)) and now > most:
            self.put(key, most)

    def apply(self, seed: int | None, device: str) -> list[str]:
        """Change the config, and return a line for each setting that now differs."""
        sizes, full_size = self.adapter.sizes, self.own.get("full_size")
        ours = {key: value for key, value in self.recipe["config"].items() if key not in self.typed}
        for key, value in {**self.recipe.get("where_known", {}), **resolve(ours)}.items():
            if isinstance(value, dict) and isinstance(now := self.get(key), dict):
                value = {**now, **value}
            if key in self.typed or (full_size and not key.startswith(_KEPT_SMALL)):
                continue
            if self.get(key) == self.get(key, self.default):
                self.put(key, value)
            elif _is_number(value):  # what the user has chosen only ever shrinks
                self.cap(key, value)
        for key, most in _RESOURCES.items():
            self.cap(key, most)
        for key, value in _EMPTIED.items():
            if self.get(key):
                self.put(key, value)
        self.cap(sizes.evaluation_runners, 1)
        if self.get("evaluation_interval"):
            self.cap("evaluation_duration", 1)
        if not full_size:
            self.cap(sizes.environments, 2)
        self.put(sizes.runners, self.recipe["runners"])
        if device != "cpu":
            for key, value in self.adapter.resources(self.recipe, device).items():
                self.put(key, value)
        if self.own.get("examined") and self.adapter.can_examine_models(self.config):
            self._prepare_to_examine()
        self._fit_batches()
        if module := self.own.get("without"):
            _leave_out_connectors(self.config, module)
        touched = sorted(self.originals.items())
        lines = [line for key, was in touched for line in _changes(key, was, self.get(key))]
        lines += self._spare_folders_in_tables()
        if self.get("seed") not in (None, seed):
            lines.append(f"seed {self.get('seed')!r} -> each case's own")
        self.adapter.updated(self.config, {"seed": seed})
        return lines

    def _spare_folders_in_tables(self) -> Iterator[str]:
        """Takes the user's folders out of the evaluation's and the logger's own settings."""
        if (evaluation := self.get("evaluation_config")) not in (None, _ABSENT):
            evaluation = copy.copy(evaluation)
            for key, off in _RECORDING.items():
                if folder := settings_of(evaluation).get(key):
                    settings_of(evaluation)[key] = off
                    self.adapter.replace(self.config, "evaluation_config", evaluation)
                    yield f"evaluation_config.{key} {folder!r} -> {off!r}"
        if isinstance(logger := self.get("logger_config"), dict) and "logdir" in logger:
            others = {key: value for key, value in logger.items() if key != "logdir"}
            self.adapter.replace(self.config, "logger_config", others)
            yield f"logger_config.logdir {logger['logdir']!r} -> the run's own"

    def _prepare_to_examine(self) -> None:
        for key, value in _TO_EXAMINE.items():
            self.put(key, value)
        if self.recipe["env"] == self.recipe["showing"]:  # a stand-in, whose rewards are ours
            self.put("vf_clip_param", float("inf"))
        if self.get("evaluation_duration") == "auto":
            self.put("evaluation_duration", 1)
        if "async" in str(self.get("gym_env_vectorize_mode")).lower():
            self.put("gym_env_vectorize_mode", self.get("gym_env_vectorize_mode", self.default))

    def _longest_sequence(self) -> int:
        tables = self.adapter.model_settings(self.config)
        remembers = any(table.get("use_lstm") or table.get("use_attention") for table in tables)
        if not (remembers or self.adapter.own_classes(self.config)):
            return 0
        lengths = [table["max_seq_len"] for table in tables if _is_number(table.get("max_seq_len"))]
        return max(lengths, default=_DEFAULT_SEQUENCE)

    def _restore_up_to(self, key: str, size: int) -> None:
        """Give back as much of the user's own size as is needed."""
        if _is_number(self.originals.get(key)) and self.get(key) < size:
            self.put(key, min(self.originals[key], size))

    def _fit_batches(self) -> None:
        """A minibatch holds a whole sequence, a batch a minibatch, and the fragments add up."""
        sizes, sequence = self.adapter.sizes, self._longest_sequence()
        if not _is_number(self.get(sizes.batch)):
            return
        if _is_number(minibatch := self.get(sizes.minibatch)):
            if minibatch <= sequence:
                self._restore_up_to(sizes.minibatch, 2 * sequence)
            if sizes.minibatch in self.originals or sizes.minibatch in self.typed:
                self._restore_up_to(sizes.batch, self.get(sizes.minibatch))
            if sizes.minibatch in self.originals or sizes.batch in self.originals:
                self.cap(sizes.minibatch, self.get(sizes.batch))
        usual = {key: self.get(key) for key in (sizes.batch, sizes.minibatch, _FRAGMENT)}
        for changes in self._ways_to_fit(usual):
            for key, value in {**usual, **changes}.items():
                self.put(key, value)
            if self.adapter.is_valid(self.config):
                return

    def _ways_to_fit(self, usual: Settings) -> Iterator[Settings]:
        """The user's own sizes come last, so that any error that remains is about those."""
        sizes = self.adapter.sizes
        yield {}
        samplers = max(self.get(sizes.runners), 1) * self.get(sizes.environments)
        fragment, batch = usual[_FRAGMENT], usual[sizes.batch]
        if _is_number(fragment) and _FRAGMENT not in self.typed:
            yield {_FRAGMENT: max(batch // samplers, 1)}
            if _is_number(usual[sizes.minibatch]):
                yield {_FRAGMENT: usual[sizes.minibatch]}
        if _is_number(fragment) and sizes.batch not in self.typed:
            yield {sizes.batch: fragment * samplers * -(-batch // (fragment * samplers))}
        yield {key: self.originals[key] for key in usual if key in self.originals}

"""The base of the adapters. Each adapter covers one generation of RLlib's API."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import itertools
import tempfile
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, Callable, Iterable, NamedTuple

from ..protocol import Recipe, Settings
from ..runtime.agent import Sampler
from ..runtime.exceptions import needing_packages
from ..runtime.named import find, resolve

_env_numbers = itertools.count()
#: `update_from_dict` takes these too.
_OLDER_NAMES = ("callbacks", "framework", "input", "lambda", "multiagent", "num_workers")
#: What the generations call the number of remote runners, newest first.
RUNNER_SETTINGS = ("num_env_runners", "num_rollout_workers", "num_workers")


class SizeNames(NamedTuple):
    """What one generation calls the settings that size a run."""

    runners: str
    environments: str
    batch: str
    minibatch: str
    evaluation_runners: str


def settings_of(config: Any) -> Settings:
    """The live settings of an AlgorithmConfig or a dict. Changing them changes the config."""
    return config if isinstance(config, dict) else vars(config)


def registered(creator: Callable[[Any], Any]) -> str:
    """A new name under which Tune knows the environment."""
    from ray.tune.registry import register_env

    register_env(name := f"rlconform-{next(_env_numbers)}", creator)
    return name


def also_calling(callbacks: Any, method: Any) -> Any:
    """The user's callbacks, with `method` called after their own `on_train_result`."""
    if isinstance(callbacks, (list, tuple)):
        return [*callbacks[:-1], also_calling(callbacks[-1], method)]
    if not isinstance(callbacks, type):  # a function that makes them

        def make() -> Any:
            made = callbacks()
            made.__class__ = also_calling(type(made), method)
            return made

        return make

    def on_train_result(self: Any, **given: Any) -> None:
        own: Any = callbacks
        own.on_train_result(self, **given)
        method(self, **given)

    return type(callbacks.__name__, (callbacks,), {"on_train_result": on_train_result})


class Adapter(ABC):
    name: str
    sizes = SizeNames(
        "num_rollout_workers",
        "num_envs_per_worker",
        "train_batch_size",
        "sgd_minibatch_size",
        "evaluation_num_workers",
    )
    #: The setting that holds the model's settings.
    model_table = "model"
    #: This Ray has no switch that keeps it on loopback.
    needs_namespace = False

    def __init__(self) -> None:
        #: The user's algorithms that derive from none in the registry.
        self.new_algorithms: dict[str, Any] = {}

    def registry(self) -> dict[str, Any]:
        """Each algorithm's name, and the function that imports it."""
        from ray.rllib.algorithms.registry import ALGORITHMS

        return ALGORITHMS

    def is_offered(self, name: str) -> bool:
        return True

    def algorithm_class(self, name: str) -> Any:
        if name in self.new_algorithms and name not in self.registry():
            return self.new_algorithms[name]
        with needing_packages(name):
            return self.registry()[name]()[0]

    def class_for(self, name: str, config: Any) -> Any:
        """The config's own algorithm, where that is the user's subclass."""
        own = getattr(config, "algo_class", None)
        is_users = isinstance(own, type) and own not in self.algorithm_class(name).__mro__
        return own if is_users else self.algorithm_class(name)

    def default_config(self, name: str) -> Any:
        if name in self.registry():
            return self.algorithm_class(name).get_default_config()
        from ray.rllib.algorithms.algorithm_config import AlgorithmConfig

        return AlgorithmConfig()

    def setting(self, name: str, config: Any, key: str, absent: Any = None) -> Any:
        """A setting of the algorithm `name`, as this config has it."""
        key = config._translate_special_keys(key, warn_deprecated=False)
        if key == self.sizes.batch:  # a property, which an algorithm with no such batch refuses
            with contextlib.suppress(ValueError, TypeError):
                return getattr(config, key)
        return vars(config).get(key, absent)  # not getattr: a deprecated name raises an error

    def updated(self, config: Any, settings: Settings) -> Any:
        """The config with these settings. A table keeps the keys that they do not name."""
        merged = dict(settings)
        for key, value in settings.items():  # RLlib would replace some of its tables whole
            held = vars(config).get(key)
            if dataclasses.is_dataclass(held):
                held = vars(held)
            if isinstance(value, dict) and isinstance(held, dict):
                merged[key] = {**held, **value}
        config.update_from_dict(merged)
        return config

    def replace(self, config: Any, key: str, value: Any) -> None:
        """Sets one setting. Unlike `updated`, it keeps no key of a table."""
        setattr(config, key, value)

    def is_valid(self, config: Any) -> bool:
        try:
            config.copy(copy_frozen=False).validate()
        except Exception:
            return False
        return True

    def model_settings(self, config: Any) -> list[Settings]:
        """The settings that the user has given to each model."""
        return [config["model"]]

    def own_classes(self, config: Any) -> list[type]:
        """The user's classes that may read a model's settings."""
        return []

    def can_examine_models(self, config: Any) -> bool:
        return False

    def configure(
        self, recipe: Recipe, seed: int | None, device: str = "cpu", streams: str | None = None
    ) -> Any:
        """The config of one of our own recipes."""
        from ..observe.streams import make_env

        steps = (recipe["wrap"], recipe.get("wrap_layouts"))
        env = registered(functools.partial(make_env, recipe["env"], *steps, streams))
        settings: Settings = {"env": env, "env_config": recipe["env_config"], "seed": seed}
        settings.update(framework=self.framework(recipe), **self.resources(recipe, device))
        settings.update(self.offline_data(recipe))
        config = self.config_with(recipe, {**settings, **self.translated_settings(recipe)})
        if "module" in recipe:
            config = self.with_module(config, find(recipe["module"]))
        for remedy in recipe["remedies"]:
            config = find(remedy)(config)
        return config

    def translated_settings(self, recipe: Recipe) -> Settings:
        """The settings of one of our own recipes, as this version takes them."""
        return resolve(recipe["config"])

    def for_a_local_learner(self, name: str) -> Settings:
        """The settings that this version needs to let an algorithm learn in the probe's process."""
        return {}

    def offline_data(self, recipe: Recipe) -> Settings:
        """For an algorithm that needs it, write random play and return the settings to read it."""
        from ..envs.dataset import play

        if not recipe["offline"]:
            return {}
        played = find(recipe["env"])(recipe["env_config"])
        return self.write_dataset(played, play(played), Path(tempfile.mkdtemp()))

    def framework(self, recipe: Recipe) -> str:
        """torch, unless the algorithm is written for TensorFlow alone."""
        default = self.default_config(recipe["algorithm"]).framework_str
        with needing_packages(recipe["algorithm"]):
            __import__("torch" if default == "torch" else "tensorflow")
        return default

    def setting_names(self, recipe: Recipe) -> tuple[Iterable[str], Iterable[str]]:
        """The names of the algorithm's settings, and of its model's."""
        config = self.default_config(recipe["algorithm"])
        settable = [
            name for name in dir(config) if getattr(getattr(type(config), name, 0), "fset", 0)
        ]
        return [*vars(config), *settable, *_OLDER_NAMES], config.model

    def policy_names(self, config: Any) -> list[list[str]]:
        """Groups of names that the library may keep in a set."""
        return [sorted(map(str, config.policies))]

    def with_module(self, config: Any, module: Any) -> Any:
        """The config with a model class of the user's own."""
        config["model"]["custom_model"] = module
        return config

    @abstractmethod
    def resources(self, recipe: Recipe, device: str) -> Settings:
        """The settings for the recipe's runners and for the device."""

    @abstractmethod
    def write_dataset(self, env: Any, episodes: list[dict[str, Any]], folder: Path) -> Settings:
        """Write offline data, and return the settings that read it."""

    def config_with(self, recipe: Recipe, settings: Settings) -> Any:
        """A new config of the recipe's algorithm, with these settings and the recipe's policies."""
        config = self.updated(self.default_config(recipe["algorithm"]), settings)
        if "policies" in recipe:
            mapping = find(recipe["mapping"])
            config.multi_agent(policies=set(recipe["policies"]), policy_mapping_fn=mapping)
        return config

    def with_callback(self, config: Any, method: Any) -> Any:
        """The config with `method` called after its own `on_train_result`."""
        return config.callbacks(also_calling(config.callbacks_class, method))

    def save(self, algorithm: Any, folder: str) -> str:
        saved = algorithm.save(folder)
        return saved if isinstance(saved, str) else saved.checkpoint.path

    @abstractmethod
    def sampler(self, recipe: Recipe, config: Any) -> Sampler: ...

    def tune(self, name: str, config: Any, iterations: int, folder: str) -> str:
        """Run one trial, and return its folder."""
        from ray import air, tune
        from ray.tune.registry import TRAINABLE_CLASS, _global_registry

        package = tune if hasattr(tune, "RunConfig") else air
        run_config = package.RunConfig(
            storage_path=folder,
            stop={"training_iteration": iterations},
            checkpoint_config=package.CheckpointConfig(checkpoint_at_end=False),
            verbose=0,
        )
        try:
            own = self.class_for(name, config)
            is_ours = name in self.registry() and own is self.algorithm_class(name)
            (result,) = tune.Tuner(
                name if is_ours else own, param_space=config, run_config=run_config
            ).fit()
        except Exception:
            # Tune may have failed halfway through registering RLlib's algorithms. Unless they are
            # removed, the next case would skip that step and miss the fault.
            _global_registry.unregister_all(TRAINABLE_CLASS)
            raise
        if result.error:
            raise result.error
        return result.path

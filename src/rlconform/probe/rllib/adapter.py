"""What every adapter offers, and what they share."""

from __future__ import annotations

import functools
import itertools
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any, Iterable

from ..observe.digest import by_name
from ..protocol import Recipe, Settings
from ..runtime.exceptions import needing_packages
from ..runtime.library import Sampler
from ..runtime.named import find, resolve

if TYPE_CHECKING:
    from .acting import Acting

_env_numbers = itertools.count()


class Adapter:
    name: str
    #: The setting that holds the model's settings.
    model_table = "model"
    #: This Ray has no switch that keeps it on loopback.
    needs_namespace = False

    def registry(self) -> dict[str, Any]:
        """Each algorithm's name, and the function that imports it."""
        from ray.rllib.algorithms.registry import ALGORITHMS

        return ALGORITHMS

    def algorithm_class(self, name: str) -> Any:
        with needing_packages(name):
            return self.registry()[name]()[0]

    def configure(
        self, recipe: Recipe, seed: int | None, device: str = "cpu", streams: str | None = None
    ) -> Any:
        """The config of a recipe. With `streams`, env runners record their steps in that folder."""
        from ray.tune.registry import register_env

        from ..envs.dataset import play
        from ..observe.streams import make_env

        env = f"rlconform-{next(_env_numbers)}"
        settings: Settings = {"env": env, "env_config": recipe["env_config"], "seed": seed}
        settings.update(framework=self.framework(recipe), **self.resources(recipe, device))
        register_env(env, functools.partial(make_env, recipe["env"], recipe["wrap"], streams))
        if recipe["offline"]:
            played = find(recipe["env"])(recipe["env_config"])
            settings.update(self.write_dataset(played, play(played), Path(tempfile.mkdtemp())))
        config = self.finish(recipe, {**settings, **resolve(recipe["config"])})
        if "module" in recipe:
            config = self.with_module(config, find(recipe["module"]))
        for remedy in recipe["remedies"]:
            config = find(remedy)(config)
        return config

    def framework(self, recipe: Recipe) -> str:
        """torch, unless the algorithm is written for TensorFlow alone."""
        default = self.algorithm_class(recipe["algorithm"]).get_default_config().framework_str
        with needing_packages(recipe["algorithm"]):
            __import__("torch" if default == "torch" else "tensorflow")
        return default

    def setting_names(self, recipe: Recipe) -> tuple[Iterable[str], Iterable[str]]:
        """Those of the algorithm, and those of its model."""
        config = self.algorithm_class(recipe["algorithm"]).get_default_config()
        settable = [
            name for name in dir(config) if getattr(getattr(type(config), name, 0), "fset", 0)
        ]
        return [*vars(config), *settable], config.model

    def default_runners(self, recipe: Recipe) -> int:
        """The number of remote env runners that users get when they name none."""
        return self.algorithm_class(recipe["algorithm"]).get_default_config().num_rollout_workers

    def names_in_play(self, config: Any) -> list[list[str]]:
        """Groups of names that the library may keep in a set."""
        return [sorted(map(str, config.policies))]

    def with_module(self, config: Any, module: Any) -> Any:
        """The config with a model class of the user's own."""
        config["model"]["custom_model"] = module
        return config

    def resources(self, recipe: Recipe, device: str) -> Settings:
        raise NotImplementedError

    def write_dataset(self, env: Any, episodes: list[dict[str, Any]], folder: Path) -> Settings:
        """Write offline data, and return the settings that read it."""
        raise NotImplementedError

    def finish(self, recipe: Recipe, settings: Settings) -> Any:
        config = self.algorithm_class(recipe["algorithm"]).get_default_config()
        for key, value in settings.items():  # RLlib would replace some of its tables whole
            if isinstance(value, dict) and isinstance(default := vars(config).get(key), dict):
                settings[key] = {**default, **value}
        config.update_from_dict(settings)
        if "policies" in recipe:
            mapping = find(recipe["mapping"])
            config.multi_agent(policies=set(recipe["policies"]), policy_mapping_fn=mapping)
        return config

    def with_callback(self, config: Any, method: Any) -> Any:
        """The config with `method` as its `on_train_result`."""
        return config.callbacks(
            type("Late", (config.callbacks_class,), {"on_train_result": method})
        )

    def learns_remotely(self, algorithm: Any) -> bool:
        group = getattr(algorithm, "learner_group", None)
        return group is not None and not group.is_local

    def weights(self, algorithm: Any) -> dict[str, Any]:
        """The tensors that training changes, by name. For torch, the live parameters."""
        if self.learns_remotely(algorithm):
            return by_name(algorithm.learner_group.get_weights())
        modules = algorithm.learner_group._learner.module
        return {
            f"{name}.{key}": parameter
            for name in sorted(modules.keys())
            for key, parameter in modules[name].unwrapped().named_parameters()
        }

    def best_action(self, algorithm: Any, observation: Any) -> Any:
        return algorithm.compute_single_action(observation, explore=False)

    def save(self, algorithm: Any, folder: str) -> str:
        saved = algorithm.save(folder)
        return saved if isinstance(saved, str) else saved.checkpoint.path

    def sampler(self, recipe: Recipe, config: Any) -> Sampler:
        raise NotImplementedError

    def acting(self, recipe: Recipe, config: Any, environments: int, learning: bool) -> Acting:
        """A sampler to time. With `learning`, its model has the parts that only training needs."""
        raise NotImplementedError

    def tune(self, name: str, config: Any, iterations: int, folder: str) -> str:
        """Run one trial, and return its folder."""
        from ray import air, tune
        from ray.tune.registry import TRAINABLE_CLASS, _global_registry

        kit = tune if hasattr(tune, "RunConfig") else air
        run_config = kit.RunConfig(
            storage_path=folder,
            stop={"training_iteration": iterations},
            checkpoint_config=kit.CheckpointConfig(checkpoint_at_end=False),
            verbose=0,
        )
        try:
            (result,) = tune.Tuner(name, param_space=config, run_config=run_config).fit()
        except Exception:
            # Tune may have failed halfway through registering RLlib's algorithms. Unless they are
            # removed, the next case would skip that step and miss the fault.
            _global_registry.unregister_all(TRAINABLE_CLASS)
            raise
        if result.error:
            raise result.error
        return result.path

"""What every adapter offers, and what they share."""

from __future__ import annotations

import functools
import itertools
import tempfile
from pathlib import Path
from typing import Any, Dict

from ..faults import needing_packages, require_device
from ..named import find, resolve

Recipe = Dict[str, Any]
_env_numbers = itertools.count()


class Adapter:
    name: str

    def registry(self) -> dict[str, Any]:
        """Each algorithm's name, and the function that imports it."""
        from ray.rllib.algorithms.registry import ALGORITHMS

        return ALGORITHMS

    def algorithm_class(self, name: str) -> Any:
        with needing_packages(name):
            return self.registry()[name]()[0]

    def configure(
        self, recipe: Recipe, seed: int, device: str = "cpu", streams: str | None = None
    ) -> Any:
        """The config of a recipe. With `streams`, env runners record their steps in that folder."""
        from ray.tune.registry import register_env

        from .. import cluster
        from ..dataset import play
        from ..streams import make_env

        require_device(device)
        self.algorithm_class(recipe["algorithm"])
        framework = self.framework(recipe)
        cluster.start()
        env = f"rlconform-{next(_env_numbers)}"
        register_env(env, functools.partial(make_env, recipe["env"], streams))
        settings = {"env": env, "env_config": recipe["env_config"], "seed": seed}
        settings.update(framework=framework, **self.resources(recipe["runners"], device))
        if recipe["offline"]:
            episodes = play(find(recipe["env"])(recipe["env_config"]))
            settings.update(self.write_dataset(episodes, Path(tempfile.mkdtemp())))
        return self.finish(recipe, {**settings, **resolve(recipe["config"])})

    def framework(self, recipe: Recipe) -> str:
        """torch, unless the algorithm is written for TensorFlow alone."""
        default = self.algorithm_class(recipe["algorithm"]).get_default_config().framework_str
        with needing_packages(recipe["algorithm"]):
            __import__("torch" if default == "torch" else "tensorflow")
        return default

    def resources(self, runners: int, device: str) -> dict[str, Any]:
        raise NotImplementedError

    def write_dataset(self, episodes: list[dict[str, Any]], folder: Path) -> dict[str, Any]:
        """Write offline data, and return the settings that read it."""
        raise NotImplementedError

    def finish(self, recipe: Recipe, settings: dict[str, Any]) -> Any:
        raise NotImplementedError

    def with_callback(self, config: Any, method: Any) -> Any:
        """The config with `method` as its `on_train_result`."""
        return config.callbacks(
            type("Late", (config.callbacks_class,), {"on_train_result": method})
        )

    def weights(self, algorithm: Any) -> dict[str, Any]:
        """The tensors that training changes, by name. For torch, the live parameters."""
        raise NotImplementedError

    def model(self, algorithm: Any) -> tuple[str, int]:
        """The name and the parameter count of the model that trains."""
        raise NotImplementedError

    def act(self, algorithm: Any, observation: Any) -> Any:
        """Send one observation from the environment to the model, and return its output if known."""
        raise NotImplementedError

    def tune(self, name: str, config: Any, iterations: int, folder: str) -> str:
        """Run one trial, and return its folder."""
        raise NotImplementedError

    def stop(self, algorithm: Any) -> None:
        algorithm.stop()

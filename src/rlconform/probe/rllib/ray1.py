"""Ray 1.x: trainers with dict configs."""

from __future__ import annotations

import importlib.util
import sys
from typing import Any, Iterable

from ..protocol import Recipe, Settings
from ..runtime.exceptions import needing_packages
from ..runtime.named import find
from .adapter import also_calling
from .policies import PolicyAdapter


class _WorkerMade(BaseException):
    """Leaves a trainer's constructor once it has made its local worker."""


class Ray1Adapter(PolicyAdapter):
    name = "trainers"
    needs_namespace = True
    sizes = PolicyAdapter.sizes._replace(runners="num_workers")

    def registry(self) -> dict[str, Any]:
        from ray.rllib.agents.registry import ALGORITHMS

        return ALGORITHMS

    def _defaults(self, name: str) -> Settings:
        return self.algorithm_class(name)._default_config

    def setting_names(self, recipe: Recipe) -> tuple[Iterable[str], Iterable[str]]:
        defaults = self._defaults(recipe["algorithm"])
        return defaults, defaults["model"]

    def default_config(self, name: str) -> Any:
        return {}

    def setting(self, name: str, config: Any, key: str, absent: Any = None) -> Any:
        return config.get(key, self._defaults(name).get(key, absent))

    def updated(self, config: Any, settings: Settings) -> Any:
        for key, value in settings.items():
            is_table = isinstance(value, dict) and isinstance(config.get(key), dict)
            config[key] = {**config[key], **value} if is_table else value
        return config

    def replace(self, config: Any, key: str, value: Any) -> None:
        config[key] = value

    def is_valid(self, config: Any) -> bool:
        return True  # only building a trainer would tell

    def model_settings(self, config: Any) -> list[Settings]:
        return [config.get("model", {})]

    def policy_names(self, config: Any) -> list[list[str]]:
        return [sorted(map(str, config.get("multiagent", {}).get("policies", ())))]

    def with_module(self, config: Any, module: Any) -> Any:
        return {**config, "model": {**config.get("model", {}), "custom_model": module}}

    def framework(self, recipe: Recipe) -> str:
        if importlib.util.find_spec("torch"):
            return "torch"
        with needing_packages(recipe["algorithm"]):
            importlib.import_module("tensorflow")
        return "tf"

    def config_with(self, recipe: Recipe, settings: Settings) -> Any:
        # A trainer refuses the keys that it does not have, and the recipes share their budgets.
        defaults = self._defaults(recipe["algorithm"])
        config = {**{k: v for k, v in recipe["where_known"].items() if k in defaults}, **settings}
        if "policies" in recipe:
            env = find(recipe["env"])(recipe["env_config"])
            spec: Any = (None, env.observation_space, env.action_space, {})
            config["multiagent"] = {
                "policies": dict.fromkeys(recipe["policies"], spec),
                "policy_mapping_fn": find(recipe["mapping"]),
            }
        return config

    def with_callback(self, config: Any, method: Any) -> Any:
        from ray.rllib.agents.callbacks import DefaultCallbacks

        own = config.get("callbacks", DefaultCallbacks)
        return {**config, "callbacks": also_calling(own, method)}

    def standalone_policy(self, recipe: Recipe, config: Any, env: Any) -> Any:
        trainer = self.algorithm_class(recipe["algorithm"])
        full = trainer.merge_trainer_configs(trainer._default_config, config)
        policy_class = sys.modules[trainer.__module__].get_policy_class(full)
        if config["framework"] == "tf":
            sys.modules["tensorflow"].compat.v1.reset_default_graph()
        return policy_class(env.observation_space, env.action_space, full)

    def local_worker(self, recipe: Recipe, config: Any, settings: Settings) -> Any:
        """A trainer chooses its policy inside its constructor, so the constructor must run."""
        from ray.rllib.evaluation.rollout_worker import RolloutWorker
        from ray.rllib.evaluation.worker_set import WorkerSet
        from ray.tune.logger import NoopLogger

        trainer = self.algorithm_class(recipe["algorithm"])

        def make_workers(
            self: Any, *, config: Any, env_creator: Any, policy_class: Any, **_: Any
        ) -> None:
            config = {**config, **settings}
            workers = WorkerSet(env_creator=env_creator, trainer_config=config, _setup=False)
            worker = workers._make_worker(
                cls=RolloutWorker,
                env_creator=env_creator,
                validate_env=None,
                policy_cls=policy_class,
                worker_index=0,
                num_workers=config["num_workers"],
                config=config,
            )
            raise _WorkerMade(worker)

        try:
            stopping = type(trainer.__name__, (trainer,), {"_make_workers": make_workers})
            stopping(config=config, logger_creator=lambda config: NoopLogger(config, "."))
        except _WorkerMade as reached:
            return reached.args[0]
        raise RuntimeError(f"{recipe['algorithm']} made no rollout worker")

    def tune(self, name: str, config: Any, iterations: int, folder: str) -> str:
        from ray import tune

        stop = {"training_iteration": iterations}
        (trial,) = tune.run(
            name, config=config, stop=stop, local_dir=folder, verbose=0, raise_on_failed_trial=False
        ).trials
        if trial.error_msg:
            raise RuntimeError(trial.error_msg)
        return trial.logdir

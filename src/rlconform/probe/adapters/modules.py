"""RLModules, learners and env runners."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ..named import find
from .base import Adapter, Recipe


def _flatten_connector(*args: Any, **kwargs: Any) -> Any:
    from ray.rllib.connectors.env_to_module import FlattenObservations

    return FlattenObservations()


class ModuleAdapter(Adapter):
    name = "modules"

    def resources(self, runners: int, device: str) -> dict[str, Any]:
        return {"num_env_runners": runners, "num_gpus_per_learner": int(device == "cuda")}

    def write_dataset(self, episodes: list[dict[str, Any]], folder: Path) -> dict[str, Any]:
        import pyarrow.parquet

        columns = {
            column: [value for episode in episodes for value in episode[column].tolist()]
            for column in episodes[0]
            if column != "t"
        }
        pyarrow.parquet.write_table(pyarrow.table(columns), folder / "steps.parquet")
        return {"input_": [str(folder)], "input_read_method_kwargs": {"override_num_blocks": 1}}

    def finish(self, recipe: Recipe, settings: dict[str, Any]) -> Any:
        config = self.algorithm_class(recipe["algorithm"]).get_default_config()
        config.update_from_dict(settings)
        if "policies" in recipe:
            mapping = find(recipe["mapping"])
            config.multi_agent(policies=set(recipe["policies"]), policy_mapping_fn=mapping)
        if recipe.get("flatten"):
            config.env_runners(env_to_module_connector=_flatten_connector)
        for remedy in recipe.get("remedies", ()):
            config = find(remedy)(config)
        return config

    def _modules(self, algorithm: Any) -> dict[str, Any]:
        modules = algorithm.learner_group._learner.module
        return {name: modules[name].unwrapped() for name in sorted(modules.keys())}

    def weights(self, algorithm: Any) -> dict[str, Any]:
        return {
            f"{name}.{key}": parameter
            for name, module in self._modules(algorithm).items()
            for key, parameter in module.named_parameters()
        }

    def model(self, algorithm: Any) -> tuple[str, int]:
        (module,) = self._modules(algorithm).values()
        return type(module).__name__, sum(p.numel() for p in module.parameters() if p.requires_grad)

    def act(self, algorithm: Any, observation: Any) -> Any:
        from rlconform_fixtures.envs import Showing

        Showing.shown[:] = [observation]
        try:
            episodes = algorithm.env_runner.sample(num_timesteps=1, explore=False, force_reset=True)
        finally:
            Showing.shown.clear()
        outputs = episodes[0].extra_model_outputs
        return outputs["action_dist_inputs"].get(-1) if "action_dist_inputs" in outputs else None

    def tune(self, name: str, config: Any, iterations: int, folder: str) -> str:
        from ray import train, tune

        kit = tune if hasattr(tune, "RunConfig") else train
        run_config = kit.RunConfig(
            storage_path=folder,
            stop={"training_iteration": iterations},
            checkpoint_config=kit.CheckpointConfig(checkpoint_at_end=False),
            verbose=0,
        )
        (result,) = tune.Tuner(name, param_space=config, run_config=run_config).fit()
        if result.error:
            raise result.error
        return result.path

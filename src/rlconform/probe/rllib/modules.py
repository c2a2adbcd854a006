"""RLModules, learners and env runners."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, Iterable

from ..protocol import Recipe, Settings
from ..runtime.library import Sampler
from .adapter import Adapter

if TYPE_CHECKING:
    from .acting import Acting


class ModuleAdapter(Adapter):
    name = "modules"
    model_table = "_model_config"

    def setting_names(self, recipe: Recipe) -> tuple[Iterable[str], Iterable[str]]:
        from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig

        return super().setting_names(recipe)[0], vars(DefaultModelConfig())

    def default_runners(self, recipe: Recipe) -> int:
        return self.algorithm_class(recipe["algorithm"]).get_default_config().num_env_runners

    def with_module(self, config: Any, module: Any) -> Any:
        from ray.rllib.core.rl_module.rl_module import RLModuleSpec

        return config.rl_module(rl_module_spec=RLModuleSpec(module_class=module))

    def resources(self, recipe: Recipe, device: str) -> Settings:
        return {"num_env_runners": recipe["runners"], "num_gpus_per_learner": int(device == "cuda")}

    def write_dataset(self, env: Any, episodes: list[dict[str, Any]], folder: Path) -> Settings:
        import pyarrow.parquet

        columns = {
            column: [value for episode in episodes for value in episode[column].tolist()]
            for column in episodes[0]
            if column != "t"
        }
        pyarrow.parquet.write_table(pyarrow.table(columns), folder / "steps.parquet")
        spaces = {"observation_space": env.observation_space, "action_space": env.action_space}
        return {**spaces, "input_": [str(folder)]}

    def best_action(self, algorithm: Any, observation: Any) -> Any:
        import torch

        module = algorithm.get_module()
        output = module.forward_inference({"obs": torch.as_tensor(observation)[None]})
        if "actions" in output:
            return output["actions"][0].numpy()
        choices = module.get_inference_action_dist_cls().from_logits(output["action_dist_inputs"])
        return choices.to_deterministic().sample()[0].detach().numpy()

    def acting(self, recipe: Recipe, config: Any, environments: int, learning: bool) -> Acting:
        from .acting import ModuleActing

        return ModuleActing(config, environments, learning)

    def sampler(self, recipe: Recipe, config: Any) -> Sampler:
        import torch
        from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner

        config.validate()
        runner = (config.env_runner_cls or SingleAgentEnvRunner)(config=config)
        # The runner's copy of the module leaves out what only training needs.
        spec = config.get_multi_rl_module_spec(env=runner.env, spaces=runner.get_spaces())
        try:
            with torch.device("meta"):  # takes no memory, however large the module is
                module = spec.build()["default_policy"]
        except (RuntimeError, NotImplementedError, TypeError):  # its constructor needs real tensors
            module = spec.build()["default_policy"]
        parameters = sum(p.numel() for p in module.parameters() if p.requires_grad)

        def act() -> Any:
            episode = runner.sample(num_timesteps=1, explore=False, force_reset=True)[0]
            kept = episode.extra_model_outputs.get("action_dist_inputs")
            return None if kept is None else kept.get(0)

        return Sampler(type(module).__name__, parameters, act, runner.stop, config.framework_str)

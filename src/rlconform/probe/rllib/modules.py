"""RLModules, learners and env runners."""

from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import Any, Iterable

from ..protocol import Recipe, Settings
from ..runtime.agent import Sampler
from .adapter import Adapter, SizeNames

#: The folders of RLlib whose classes are its own, and not examples.
_RLLIBS_OWN = tuple(f"ray.rllib.{name}." for name in ("algorithms", "connectors", "core", "utils"))
_OTHER_PACKAGES = ("builtins", "abc", "typing", "torch")


def is_users(cls: type) -> bool:
    is_rays = cls.__module__.startswith((*_RLLIBS_OWN, "ray.tune."))
    return not is_rays and cls.__module__.partition(".")[0] not in _OTHER_PACKAGES


def module_specs(config: Any) -> list[Any]:
    """The module specs that the user has given."""
    given = config._rl_module_spec
    held = getattr(given, "rl_module_specs", given)
    return list(held.values()) if isinstance(held, dict) else [held] if held else []


def runner_class(config: Any) -> Any:
    from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner
    from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner

    several = set(config.policies) != {"default_policy"}
    return config.env_runner_cls or (MultiAgentEnvRunner if several else SingleAgentEnvRunner)


def local_runner(config: Any) -> Any:
    """An env runner in this process, with no algorithm around it."""
    config.validate()
    return runner_class(config)(config=config)


def parameters_of(spec: Any) -> dict[str, tuple[str, int]]:
    """For each module of a spec, its class and how many parameters it trains."""
    import torch

    try:
        with torch.device("meta"):  # takes no memory, however large the module is
            modules = spec.build()
    except Exception:  # its constructor needs real tensors
        modules = spec.build()
    return {
        name: (
            type(module).__name__,
            sum(p.numel() for p in getattr(module, "parameters", list)() if p.requires_grad),
        )
        for name, module in modules.items()
    }


class ModuleAdapter(Adapter):
    name = "modules"
    sizes = SizeNames(
        "num_env_runners",
        "num_envs_per_env_runner",
        "train_batch_size_per_learner",
        "minibatch_size",
        "evaluation_num_env_runners",
    )
    model_table = "_model_config"

    def translated_settings(self, recipe: Recipe) -> Settings:
        settings = super().translated_settings(recipe)
        is_local = settings.get("num_learners") == 0
        return {**settings, **(self.for_a_local_learner(recipe["algorithm"]) if is_local else {})}

    def for_a_local_learner(self, name: str) -> Settings:
        """Two releases reject a local learner as too slow, unless validation is switched off."""
        usual = self.default_config(name)
        is_refused = self.is_valid(usual) and not self.is_valid(usual.learners(num_learners=0))
        return {"_validate_config": False} if is_refused else {}

    def setting_names(self, recipe: Recipe) -> tuple[Iterable[str], Iterable[str]]:
        from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig

        return super().setting_names(recipe)[0], vars(DefaultModelConfig())

    def model_settings(self, config: Any) -> list[Settings]:
        tables = [config._model_config, *(spec.model_config for spec in module_specs(config))]
        return [vars(t) if dataclasses.is_dataclass(t) else dict(t) for t in tables if t]

    def own_classes(self, config: Any) -> list[type]:
        specs = module_specs(config)
        given = [found for spec in specs for found in (spec.module_class, spec.catalog_class)]
        given += [getattr(config._rl_module_spec, "multi_rl_module_class", None)]
        given += [config._learner_class, config.algo_class, type(config)]
        return [base for found in given for base in getattr(found, "__mro__", ()) if is_users(base)]

    def can_examine_models(self, config: Any) -> bool:
        return bool(config.enable_env_runner_and_connector_v2)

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

    def sampler(self, recipe: Recipe, config: Any) -> Sampler:
        runner = local_runner(config)
        # The runner's copy of the module leaves out what only training needs.
        spec = config.get_multi_rl_module_spec(env=runner.env, spaces=runner.get_spaces())
        model, parameters = parameters_of(spec)["default_policy"]

        def act() -> Any:
            episode = runner.sample(num_timesteps=1, explore=False, force_reset=True)[0]
            kept = episode.extra_model_outputs.get("action_dist_inputs")
            return None if kept is None else kept.get(0)

        return Sampler(model, parameters, act, runner.stop, config.framework_str)

"""How each generation of RLlib calls its torch model and samples, for the benchmarks."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, Callable, Sequence

from ..bench.stopwatch import Parts
from ..envs.gym_api import gym
from ..protocol import Recipe
from .building import adapter
from .policies import SAMPLE_LOCALLY, PolicyAdapter

#: The steps of one call of `sample`, in all environments together.
STEPS = 32
_OUTPUTS = ("action_dist_inputs", "vf_preds", "embeddings")


class Acting(ABC):
    """One sampler with its model."""

    model: Any

    @abstractmethod
    def prepared(self, space: Any, observation: Any) -> Any:
        """The observation as it reaches the model."""

    def forward(self, mode: str) -> Callable[[dict[str, Any]], dict[str, Any]]:
        """The model's entry point for "inference", "exploration" or "training"."""
        return getattr(self.model, "forward_train" if mode == "training" else f"forward_{mode}")

    def outputs(self, result: dict[str, Any]) -> Sequence[Any]:
        return [result[key] for key in _OUTPUTS if key in result]

    @abstractmethod
    def sample(self) -> None: ...

    @abstractmethod
    def parts(self) -> Parts:
        """The methods in which a sampled step spends its time, apart from the environment's."""


class ModuleActing(Acting):
    def __init__(self, config: Any, environments: int, learning: bool) -> None:
        from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner

        config.env_runners(num_envs_per_env_runner=environments).validate()
        self.runner = runner = SingleAgentEnvRunner(config=config)
        self.model = runner.module
        if learning:  # the runner's copy leaves out the critic
            spec = config.get_multi_rl_module_spec(env=runner.env, spaces=runner.get_spaces())
            self.model = spec.build()["default_policy"]

    def prepared(self, space: Any, observation: Any) -> Any:
        if type(self.model.observation_space) is type(space):
            return observation
        return gym.spaces.flatten(space, observation).astype("float32")

    def sample(self) -> None:
        self.runner.sample(num_timesteps=STEPS)

    def parts(self) -> Parts:
        from ray.rllib.connectors import env_to_module, module_to_env

        pipelines = (env_to_module.EnvToModulePipeline, module_to_env.ModuleToEnvPipeline)
        return {
            "connectors": [(pipeline, "__call__") for pipeline in pipelines],
            "forward": [(type(self.model), "forward_exploration")],
            "action distribution": [(module_to_env.GetActions, "__call__")],
        }


class PolicyActing(Acting):
    """A policy holds either an early RLModule or a ModelV2."""

    def __init__(self, worker: Any) -> None:
        self.worker, self.policy = worker, worker.get_policy()
        self.model = self.policy.model
        self.is_module = hasattr(self.model, "forward_inference")

    def prepared(self, space: Any, observation: Any) -> Any:
        from ray.rllib.models.preprocessors import get_preprocessor

        if type(self.policy.observation_space) is type(space):
            return observation
        return get_preprocessor(space)(space).transform(observation).astype("float32")

    def forward(self, mode: str) -> Callable[[dict[str, Any]], dict[str, Any]]:
        if self.is_module:
            return super().forward(mode)
        model = self.model

        def call(batch: dict[str, Any]) -> dict[str, Any]:
            result = {"action_dist_inputs": model(batch, [], None)[0]}
            if mode != "inference":
                result["vf_preds"] = model.value_function()
            return result

        return call

    def sample(self) -> None:
        self.worker.sample()

    def parts(self) -> Parts:
        if self.is_module:
            distribution = self.model.get_exploration_action_dist_cls()
            entries = ["forward_exploration"]
        else:
            distribution, entries = self.policy.dist_class, ["__call__", "value_function"]
        if getattr(self.policy, "agent_connectors", None):
            pipelines = (self.policy.agent_connectors, self.policy.action_connectors)
            connectors = [(type(pipeline), "__call__") for pipeline in pipelines]
        else:  # before connectors, a preprocessor and a filter did their work
            connectors = [
                (type(self.worker.preprocessors["default_policy"]), "transform"),
                (type(self.worker.filters["default_policy"]), "__call__"),
            ]
        return {
            "connectors": connectors,
            "forward": [(type(self.model), entry) for entry in entries],
            "action distribution": [
                (distribution, name) for name in ("__init__", "sample", "logp")
            ],
        }


def acting_for(recipe: Recipe, config: Any, environments: int, learning: bool) -> Acting:
    """A sampler to time. With `learning`, its model has the parts that only training needs."""
    if not isinstance(generation := adapter(), PolicyAdapter):
        return ModuleActing(config, environments, learning)
    sizes = {"num_envs_per_worker": environments, "rollout_fragment_length": STEPS // environments}
    return PolicyActing(generation.local_worker(recipe, config, {**SAMPLE_LOCALLY, **sizes}))

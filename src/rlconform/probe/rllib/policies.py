"""Ray 2.x before env runners: AlgorithmConfig, policies and rollout workers."""

from __future__ import annotations

import inspect
import sys
from pathlib import Path
from typing import Any, Callable

import numpy as np

from ..envs.gym_api import OLD_GYM
from ..protocol import Recipe, Settings
from ..runtime.agent import Sampler
from .adapter import Adapter
from .environments import context, creator_of

#: Where a sampled batch keeps the model's output, best first.
_OUTPUTS = ("action_dist_inputs", "q_values")
_OBSERVATIONS_TO_FIT_A_FILTER = 32
_LEARNER_SWITCHES = ("_enable_learner_api", "_enable_new_api_stack", "enable_rl_module_and_learner")
_SCHEDULED = ("lr", "entropy_coeff")


class PolicyAdapter(Adapter):
    name = "policies"

    def is_offered(self, name: str) -> bool:
        """For a few releases, a removed algorithm left a class whose constructor refuses to run."""
        try:
            constructor = self.registry()[name]()[0].__init__
        except Exception:  # its own cases will say what it lacks
            return True
        return not inspect.getclosurevars(constructor).nonlocals.get("error")

    def translated_settings(self, recipe: Recipe) -> Settings:
        """Without a learner, a schedule for `lr` goes under `lr_schedule`, and so on."""
        settings = super().translated_settings(recipe)
        for key in [key for key in _SCHEDULED if isinstance(settings.get(key), list)]:
            usual = vars(self.default_config(recipe["algorithm"]))
            if not any(usual.get(switch) is True for switch in _LEARNER_SWITCHES):
                settings[f"{key}_schedule"] = settings.pop(key)
        return settings

    def resources(self, recipe: Recipe, device: str) -> Settings:
        where = "num_gpus_per_worker" if recipe.get("learns_on_runners") else "num_gpus"
        return {"num_workers": recipe["runners"], "num_gpus": 0, where: int(device == "cuda")}

    def write_dataset(self, env: Any, episodes: list[dict[str, Any]], folder: Path) -> Settings:
        from ray.rllib.offline.json_writer import JsonWriter
        from ray.rllib.policy.sample_batch import SampleBatch

        writer = JsonWriter(str(folder))
        for episode in episodes:
            steps = len(episode["t"])
            columns = {
                "action_prob": np.ones(steps, np.float32),
                "action_logp": np.zeros(steps, np.float32),
                "agent_index": np.zeros(steps, int),
                "unroll_id": episode["eps_id"],
                **episode,
                "rewards": episode["rewards"].astype(np.float32),
            }
            if not hasattr(SampleBatch, "TERMINATEDS"):
                columns["dones"] = columns.pop("terminateds") | columns.pop("truncateds")
            writer.write(SampleBatch(columns))
        writer.cur_file.close()
        return {"input": str(folder)}

    def sampler(self, recipe: Recipe, config: Any) -> Sampler:
        if recipe.get("acts_alone"):
            env = creator_of(config["env"])(context(config["env_config"], runners=0))
            policy = self.standalone_policy(recipe, config, env)

            def act_alone(update: bool = False) -> None:
                start = env.reset()
                observation = start if OLD_GYM else start[0]
                policy.compute_actions([observation], update=update)

            # A filter that has seen nothing multiplies by 1e8. Such inputs saturate tanh, so a
            # changed leaf would not change the output.
            for _ in range(_OBSERVATIONS_TO_FIT_A_FILTER):
                act_alone(update=True)
            return _sampler(policy, act_alone, lambda: None, config["framework"])

        worker = self.local_worker(recipe, config, SAMPLE_LOCALLY)

        def act() -> Any:
            batch = worker.sample()
            batch = getattr(batch, "policy_batches", {"default_policy": batch})["default_policy"]
            return next((batch[column][0] for column in _OUTPUTS if column in batch), None)

        sampler = _sampler(worker.get_policy(), act, worker.stop, config["framework"])
        return sampler._replace(flush=worker.sample)

    def standalone_policy(self, recipe: Recipe, config: Any, env: Any) -> Any:
        """The policy of an algorithm that has no rollout worker."""
        module = sys.modules[self.algorithm_class(recipe["algorithm"]).__module__]
        config.validate()
        return module.get_policy_class(config)(env.observation_space, env.action_space, config)

    def local_worker(self, recipe: Recipe, config: Any, settings: Settings) -> Any:
        from ray.rllib.evaluation.worker_set import WorkerSet

        config.validate()
        config.update_from_dict(settings)
        algorithm = self.algorithm_class(recipe["algorithm"])
        workers = WorkerSet(
            env_creator=creator_of(config["env"]),
            default_policy_class=algorithm.get_default_policy_class(config),
            config=config,
            num_workers=0,
        )
        return workers.local_worker()


#: Makes the local worker sample, even where the algorithm would not. V-trace needs two steps.
SAMPLE_LOCALLY = {
    "create_env_on_driver": True,
    "sample_async": False,
    "rollout_fragment_length": 2,
}


def _sampler(
    policy: Any, act: Callable[[], Any], stop: Callable[[], None], framework: str
) -> Sampler:
    model: Any = getattr(policy, "model", None)
    if hasattr(policy, "num_params"):  # ES and ARS, which need no gradients
        parameters = policy.num_params
    elif hasattr(model, "parameters"):
        parameters = sum(p.numel() for p in model.parameters() if p.requires_grad)
    else:
        parameters = sum(np.prod(v.shape.as_list()) for v in model.trainable_variables())
    return Sampler(type(model or policy).__name__, int(parameters), act, stop, framework)

"""Asks the networks of each generation of RLlib for an observation's value and best action."""

from __future__ import annotations

import sys
from typing import Any, Callable

import numpy as np

#: The actions that are drawn for each observation, where a value is a mean over the policy's.
_DRAWS = 32


def _means(numbers: Any) -> Any:
    return np.asarray(numbers).reshape(-1, _DRAWS).mean(axis=1)


def module_tensors(module: Any) -> dict[str, Any]:
    return dict(getattr(module.unwrapped(), "named_parameters", list)())


def policy_tensors(policy: Any) -> dict[str, Any]:
    model: Any = getattr(policy, "model", None)
    if hasattr(model, "state_dict"):
        return model.state_dict(keep_vars=True)
    return policy.get_weights() or {}


class ModuleNetworks:
    """The learner's own RLModule."""

    def __init__(self, algorithm: Any, name: str) -> None:
        self._learner, self._name = algorithm.learner_group._learner, name
        self._module = self._learner.module[name].unwrapped()

    def weights(self) -> dict[str, Any]:
        return dict(self._module.named_parameters())

    def values(self, observations: Any) -> tuple[Any, Any]:
        import torch

        module = self._module
        batch = {"obs": torch.as_tensor(observations, device=self._learner._device)}
        with torch.no_grad():
            if hasattr(self._learner, "curr_log_alpha"):
                with torch.random.fork_rng([]):
                    return self._soft_values(batch["obs"].repeat_interleave(_DRAWS, 0))
            if hasattr(module, "compute_values"):
                values = module.compute_values(batch)
            elif hasattr(module, "epsilon_schedule"):
                output = module.forward_train({**batch, "new_obs": batch["obs"]})
                values = output["qf_preds"].amax(1)
            else:
                values = module.forward_exploration(batch)["vf_preds"]
        return values.cpu().numpy(), np.zeros(len(values))

    def best_action(self, observation: Any) -> Any:
        import torch

        seen = torch.as_tensor(observation, device=self._learner._device)
        output = self._module.forward_inference({"obs": seen[None]})
        if "action_dist_inputs" not in output:  # DQN's module chooses the action itself
            return output["actions"][0].cpu().numpy()
        kind = self._module.get_inference_action_dist_cls()
        action = kind.from_logits(output["action_dist_inputs"]).to_deterministic().sample()[0]
        return action.detach().cpu().numpy()

    def _soft_values(self, observations: Any) -> tuple[Any, Any]:
        module, batch = self._module, {"obs": observations}
        logits = module.forward_exploration(batch)["action_dist_inputs"]
        policy = module.get_train_action_dist_cls().from_logits(logits)
        actions = policy.sample()
        temperature = self._learner.curr_log_alpha[self._name].exp()
        values = module.compute_q_values({**batch, "actions": actions})
        bonus = -temperature * policy.logp(actions)
        return _means(values.cpu().numpy()), _means(bonus.cpu().numpy())


class PolicyNetworks:
    """The local worker's policy, in torch or as a TensorFlow graph."""

    def __init__(self, algorithm: Any, name: str) -> None:
        self._policy = algorithm.get_policy(name)
        self._read: Callable[[], Any] | None = None

    def weights(self) -> dict[str, Any]:
        if hasattr(self._policy, "get_flat_weights"):  # ES and ARS
            return {"flat": self._policy.get_flat_weights()}
        targets, found = self._target_names(), self._policy.get_weights()
        return {"target/" * (name in targets) + name: found[name] for name in found}

    def _target_names(self) -> set[str]:
        """A TensorFlow graph holds the target network too, under names such as `fc_out_1`."""
        if getattr(self._policy, "framework", None) != "tf":
            return set()
        models = (getattr(self._policy, name, None) for name in ("target_model", "target_q_model"))
        return {variable.op.name for model in models if model for variable in model.variables()}

    def best_action(self, observation: Any) -> Any:
        return self._policy.compute_single_action(observation, explore=False)[0]

    def _outputs(self, observations: Any) -> tuple[Any, Any]:
        """A value for each observation, and the log-probability of its action if that counts."""
        policy, model = self._policy, self._policy.model
        features = model({"obs": observations, "is_training": False}, [], None)[0]
        if hasattr(policy, "_compute_q_values"):  # SimpleQ, which leaves its value branch untrained
            return features.max(1)[0], None
        if not hasattr(model, "get_q_values"):
            return model.value_function(), None
        if not hasattr(model, "log_alpha"):
            return model.get_q_values(features, model.get_policy_output(features)), None
        choose = getattr(model, "get_action_model_outputs", None)
        logits = choose(features)[0] if choose else model.get_policy_output(features)
        distribution = policy.dist_class(logits, model)
        actions = distribution.sample()
        values = model.get_q_values(features, actions)
        return values[0] if isinstance(values, tuple) else values, distribution.logp(actions)

    def _reader(self, observations: Any) -> Callable[[], Any]:
        model = self._policy.model
        if self._policy.framework == "torch":
            torch = sys.modules["torch"]

            def read() -> Any:
                seen = torch.as_tensor(observations, device=self._policy.device)
                with torch.no_grad(), torch.random.fork_rng([]):
                    values, log_probs = self._outputs(seen)
                    bonus = 0 * values if log_probs is None else -model.log_alpha.exp() * log_probs
                return values.cpu(), bonus.cpu()

            return read
        tf, session = sys.modules["tensorflow"], self._policy.get_session()
        with session.graph.as_default():  # made once, or the graph would grow with each reading
            values, log_probs = self._outputs(tf.constant(observations))
            bonus = 0 * values if log_probs is None else -tf.exp(model.log_alpha) * log_probs
        return lambda: session.run([values, bonus])

    def values(self, observations: Any) -> tuple[Any, Any]:
        if not hasattr(self._policy.model, "get_q_values"):
            from ray.rllib.policy.sample_batch import SampleBatch

            batch = SampleBatch({"obs": observations})
            outputs = self._policy.compute_actions_from_input_dict(batch, explore=False)[2]
            if "q_values" in outputs:
                return outputs["q_values"].max(axis=1), np.zeros(len(observations))
        # The reader keeps the first call's observations, so every call must pass the same ones.
        self._read = self._read or self._reader(observations.repeat(_DRAWS, 0))
        values, bonus = self._read()
        return _means(values), _means(bonus)

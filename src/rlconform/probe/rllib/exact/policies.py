"""A torch Policy and its ModelV2, as a watched training needs them."""

from __future__ import annotations

import functools
import threading
from typing import Any, Callable, Mapping

import torch

from ...observe.rules.distributions import Deterministic, from_inputs
from ...observe.rules.q_learning import q_networks
from ...observe.rules.rule import Networks, Outputs
from ...protocol import Settings
from .learners import squashed

#: What RLlib adds inside the logarithm of the squashing.
_EPSILON = 1e-6


def _features(model: Any, observations: Any) -> Any:
    return model({"obs": observations}, [], None)[0]


def _actor_critic(model: Any) -> Any:
    return lambda seen, state: Outputs(_features(model, seen), model.value_function())


def _streams(model: Any, settings: Settings) -> Any:
    def both(observations: Any) -> Any:
        features = _features(model, observations)
        if not hasattr(model, "advantage_module"):
            return features, None
        value = model.value_module(features) if settings["dueling"] else None
        return model.advantage_module(features), value

    return both


def _critics(model: Any, settings: Settings) -> Any:
    def values(observations: Any, actions: Any) -> Any:
        features = _features(model, observations)
        methods = [model.get_q_values, model.get_twin_q_values][: 1 + settings["twin_q"]]
        found = [method(features, actions) for method in methods]
        return torch.stack([one[0] if isinstance(one, tuple) else one for one in found]).squeeze(-1)

    return values


def _actor(model: Any) -> Any:
    def outputs(observations: Any, state: Any) -> Outputs:
        features = _features(model, observations)
        if hasattr(model, "log_alpha"):
            return Outputs(model.get_action_model_outputs(features)[0])
        return Outputs(model.get_policy_output(features))

    return outputs


class PolicyParts:
    """`LearnerParts` has the same members."""

    on_learner = False

    def __init__(self, policy: Any, settings: Settings, space: Any) -> None:
        self._policy, model = policy, policy.model
        target = (getattr(policy, "target_models", None) or {}).get(model)
        self.modules = [model, target] if target else [model]
        self.extras: dict[str, Any] = {}
        self.pairs = [(model, target)] * bool(target)
        rates = {"policy": settings["lr"]}
        if hasattr(model, "get_q_values"):
            rates = self._use_critics(model, target, settings, space)
        elif "replay_buffer_config" in settings and target and "vtrace" not in settings:
            atoms = settings.get("num_atoms", 1)
            self.networks = q_networks(_streams(model, settings), _streams(target, settings), atoms)
        else:
            self.networks = Networks(
                _actor_critic(model), from_inputs(space), _actor_critic(target)
            )
        self.rates, self.optimizers = rates, dict(zip(rates, policy._optimizers))

    def _use_critics(self, model: Any, target: Any, settings: Settings, space: Any) -> Settings:
        """Returns each optimizer's rate, in the order of the policy's optimizers."""
        shared = {
            "critics": _critics(model, settings),
            "target_critics": _critics(target, settings),
            "parts": {"actor": model.policy_variables(), "critic": model.q_variables()},
        }
        if not hasattr(model, "log_alpha"):
            self.networks = Networks(
                _actor(model), lambda actions, _: Deterministic(actions), _actor(target), **shared
            )
            return {"actor": settings["actor_lr"], "critic": settings["critic_lr"]}
        self.networks = Networks(_actor(model), squashed(space, _EPSILON), **shared)
        self.networks.log_temperature = model.log_alpha
        self.networks.parts["temperature"] = [model.log_alpha]
        rates = {key.partition("_")[0]: rate for key, rate in settings["optimization"].items()}
        twin = {"second critic": rates["critic"]} if settings["twin_q"] else {}
        first = {"actor": rates["actor"], "critic": rates["critic"]}
        return {**first, **twin, "temperature": rates["entropy"]}

    def coefficients(self) -> dict[str, float]:
        return {"kl_weight": getattr(self._policy, "kl_coeff", 0)}

    def watch(self, begin: Callable[[Mapping[str, Any]], bool]) -> None:
        policy, lock = self._policy, threading.RLock()
        compute = policy._multi_gpu_parallel_grad_calc

        def watched(batches: list[Any]) -> Any:
            with lock:
                if not begin(batches[0]):
                    for optimizer in self.optimizers.values():
                        optimizer.step = lambda: None
                return compute(batches)

        def between_gradients(method: Callable[..., Any], *given: Any, **options: Any) -> Any:
            with lock:
                return method(*given, **options)

        policy._multi_gpu_parallel_grad_calc = watched
        # APPO calls these beside its learner thread. The loss must use what `begin` has recorded.
        for name in ("update_target", "update_kl"):
            if hasattr(policy, name):
                setattr(policy, name, functools.partial(between_gradients, getattr(policy, name)))

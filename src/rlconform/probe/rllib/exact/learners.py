"""A Learner and its RLModule, as a watched training needs them."""

from __future__ import annotations

from typing import Any, Callable, Mapping

import torch

from ...observe.rules.distributions import Gaussian, Squashed, from_inputs
from ...observe.rules.q_learning import q_networks
from ...observe.rules.rule import Networks, Outputs
from ...protocol import Settings

_OUT = "encoder_out"
#: The setting that holds the rate of each of SAC's and IQL's optimizers.
_RATES = {
    "policy": "actor_lr",
    "qf": "critic_lr",
    "qf_twin": "critic_lr",
    "alpha": "alpha_lr",
    "value": "value_lr",
}


def _actor_critic(encoder: Any, policy_head: Any, value_head: Any, first_state: Any) -> Any:
    def outputs(observations: Any, state: Any) -> Outputs:
        batch = {"obs": observations}
        if first_state:
            batch = {"obs": observations[None], "state_in": state or _batched(first_state)}
        encoded = encoder(batch)
        features, rows = encoded[_OUT], len(observations)
        actor = features["actor"] if hasattr(features, "keys") else features
        inputs = policy_head(actor).reshape(rows, -1)
        values = value_head(features["critic"]).reshape(rows) if value_head else None
        return Outputs(inputs, values, encoded["state_out"] if first_state else None)

    return outputs


def _batched(state: Any) -> Any:
    if isinstance(state, dict):
        return {name: _batched(part) for name, part in state.items()}
    return torch.as_tensor(state).double()[None]


def _first(module: Any, *names: str) -> Any:
    return next((getattr(module, name) for name in names if hasattr(module, name)), None)


def _stochastic_policy(module: Any, space: Any) -> Networks:
    state = module.get_initial_state()
    encoder, head = _first(module, "encoder", "_encoder"), _first(module, "pi", "_pi_head")
    outputs = _actor_critic(encoder, head, _first(module, "vf"), state)
    networks = Networks(outputs, from_inputs(space))
    if hasattr(module, "_old_encoder"):
        networks.target_outputs = _actor_critic(module._old_encoder, module._old_pi, None, state)
    return networks


def _q_network(module: Any, settings: Settings) -> Networks:
    def streams(prefix: str) -> Any:
        def both(observations: Any) -> Any:
            features = getattr(module, f"{prefix}encoder")({"obs": observations})[_OUT]
            value = getattr(module, f"{prefix}vf")(features) if settings["dueling"] else None
            return getattr(module, f"{prefix}af")(features), value

        return both

    return q_networks(streams(""), streams("_target_"), settings.get("num_atoms", 1))


def squashed(space: Any, epsilon: float = 0) -> Any:
    if hasattr(space, "n"):
        return from_inputs(space)
    return lambda inputs, masks: Squashed(Gaussian(*inputs.chunk(2, 1)), epsilon)


def _soft_actor_critic(module: Any, space: Any) -> Networks:
    def through(name: str, batch: dict[str, Any]) -> Any:
        return getattr(module, name)(getattr(module, f"{name}_encoder")(batch)[_OUT])

    def critics(*names: str) -> Any:
        def values(observations: Any, actions: Any) -> Any:
            batch = {"obs": observations, **({} if actions is None else {"actions": actions})}
            heads = [name for name in names if hasattr(module, name)]
            layers = [(getattr(module, f"{name}_encoder"), getattr(module, name)) for name in heads]
            return torch.stack([module._qf_forward_train_helper(batch, *own) for own in layers])

        return values

    def outputs(observations: Any, state: Any) -> Outputs:
        batch = {"obs": observations}
        values = through("vf", batch)[:, 0] if hasattr(module, "vf") else None
        return Outputs(through("pi", batch), values)

    return Networks(
        outputs,
        squashed(space),
        critics=critics("qf", "qf_twin"),
        target_critics=critics("target_qf", "target_qf_twin"),
    )


class LearnerParts:
    """`PolicyParts` has the same members."""

    on_learner = True

    def __init__(self, learner: Any, name: str, settings: Settings, space: Any) -> None:
        self._learner, self._name = learner, name
        module = learner.module[name].unwrapped()
        self.modules = [module]
        self.extras: dict[str, Any] = {}
        has_targets = hasattr(module, "get_target_network_pairs")
        self.pairs = module.get_target_network_pairs() if has_targets else []
        self.optimizers = dict(learner.get_optimizers_for_module(name))
        self.rates = {key: settings[_RATES.get(key, "lr")] for key in self.optimizers}
        if hasattr(module, "af"):
            self.networks = _q_network(module, settings)
        elif hasattr(module, "qf"):
            self.networks = _soft_actor_critic(module, space)
            self._name_parts(module)
        else:
            self.networks = _stochastic_policy(module, space)

    def _name_parts(self, module: Any) -> None:
        parts = self.networks.parts
        for part, start in {"actor": "pi", "critic": "qf", "value": "vf"}.items():
            parts[part] = [w for key, w in module.named_parameters() if key.startswith(start)]
        if "alpha" in self.optimizers:
            self.networks.log_temperature = self._learner.curr_log_alpha[self._name]
            self.extras = {"log_alpha": self.networks.log_temperature}
            parts["temperature"] = [self.networks.log_temperature]

    def coefficients(self) -> dict[str, float]:
        """Those that training itself changes."""
        tables = {
            "kl_weight": "curr_kl_coeffs_per_module",
            "mean_square": "moving_avg_sqd_adv_norms_per_module",
        }
        found = {key: vars(self._learner).get(table) for key, table in tables.items()}
        return {key: float(held[self._name]) for key, held in found.items() if held is not None}

    def watch(self, begin: Callable[[Mapping[str, Any]], bool]) -> None:
        """`begin` gets each gradient step's columns, and says whether it is still wanted."""
        learner = self._learner
        results: list[Any] = []
        update, after = learner._update, getattr(learner, "after_gradient_based_update", None)

        def watched(batch: Any, **options: Any) -> Any:
            if begin(batch[self._name]):
                results[:] = [update(batch, **options)]
            else:
                learner.after_gradient_based_update = after and (lambda **_: None)
                # On Ray 2.41 to 2.44 it releases a lock that only a real update takes.
                learner.metrics.tensors_to_numpy = lambda _: None
            return results[0]

        learner._update = watched

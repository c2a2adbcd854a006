"""The layers of each kind of policy, as the functions that the rules call."""

from __future__ import annotations

from typing import Any

import torch

from ...observe.rules.distributions import (
    Deterministic,
    Gaussian,
    Squashed,
    StateDependentGaussian,
    from_inputs,
)
from ...observe.rules.q_learning import q_networks
from ...observe.rules.rule import Networks, Outputs
from ...protocol import Settings

#: The manual's bounds on SAC's log std, and what it adds inside the logarithm of the squashing.
_LOG_STDS, _EPSILON = (-20, 2), 1e-6


def _features(extractor: Any, observations: Any) -> Any:
    """The numbered environment's images are of bytes, which the policy should scale."""
    is_image = not isinstance(observations, dict) and observations.dim() == 4
    return extractor(observations / 255 if is_image else observations)


def _through(lstm: Any, features: Any, state: Any) -> tuple[Any, Any]:
    outputs, state = lstm(features[:, None], state and tuple(state))
    return outputs[:, 0], state


def on_policy(policy: Any, settings: Settings) -> Networks:
    def outputs(observations: Any, state: Any) -> Outputs:
        actor = _features(policy.pi_features_extractor, observations)
        critic = _features(policy.vf_features_extractor, observations)
        if hasattr(policy, "lstm_actor"):
            actor_state, critic_state = state or (None, None)
            actor, actor_state = _through(policy.lstm_actor, actor, actor_state)
            if policy.lstm_critic is not None:
                critic, critic_state = _through(policy.lstm_critic, critic, critic_state)
            else:
                critic = actor.detach() if policy.shared_lstm else policy.critic(critic)
            state = actor_state, critic_state
        latent = policy.mlp_extractor.policy_net(actor)
        inputs = policy.action_net(latent)
        if settings.get("use_sde"):
            log_std = StateDependentGaussian(inputs, latent.detach(), policy.log_std).log_std
            inputs = torch.cat([inputs, log_std], 1)
        elif hasattr(policy, "log_std"):
            inputs = torch.cat([inputs, policy.log_std.expand_as(inputs)], 1)
        values = policy.value_net(policy.mlp_extractor.value_net(critic))[:, 0]
        return Outputs(inputs, values, state)

    return Networks(outputs, from_inputs(policy.action_space))


def q_network(policy: Any) -> Networks:
    def streams(network: Any) -> Any:
        return lambda seen: (network.q_net(_features(network.features_extractor, seen)), None)

    return q_networks(streams(policy.q_net), streams(policy.q_net_target))


def _critics(critic: Any, trains_features: bool) -> Any:
    def values(observations: Any, actions: Any) -> Any:
        features = _features(critic.features_extractor, observations)
        inputs = torch.cat([features if trains_features else features.detach(), actions], 1)
        return torch.stack([network(inputs)[:, 0] for network in critic.q_networks])

    return values


def _with_critics(policy: Any, settings: Settings, networks: Networks) -> Networks:
    """A features extractor that is shared is trained by the actor alone, as the manual says."""
    is_shared = (settings["policy_kwargs"] or {}).get("share_features_extractor")
    networks.critics = _critics(policy.critic, not is_shared)
    networks.target_critics = _critics(policy.critic_target, True)
    networks.parts = {name: [*getattr(policy, name).parameters()] for name in ("actor", "critic")}
    return networks


def deterministic_actor(policy: Any, settings: Settings) -> Networks:
    def outputs(actor: Any) -> Any:
        return lambda seen, state: Outputs(actor.mu(_features(actor.features_extractor, seen)))

    networks = Networks(
        outputs(policy.actor),
        lambda actions, masks: Deterministic(actions),
        target_outputs=outputs(policy.actor_target),
    )
    return _with_critics(policy, settings, networks)


def soft_actor(model: Any, settings: Settings) -> Networks:
    actor, size = model.policy.actor, model.action_space.shape[0]

    def outputs(observations: Any, state: Any) -> Outputs:
        latent = actor.latent_pi(_features(actor.features_extractor, observations))
        spread = latent if settings["use_sde"] else actor.log_std(latent).clamp(*_LOG_STDS)
        return Outputs(torch.cat([actor.mu(latent), spread], 1))

    def distribution(inputs: Any, masks: Any) -> Squashed:
        mean, spread = inputs[:, :size], inputs[:, size:]
        if settings["use_sde"]:
            return Squashed(StateDependentGaussian(mean, spread, actor.log_std), _EPSILON)
        return Squashed(Gaussian(mean, spread), _EPSILON)

    networks = Networks(outputs, distribution, log_temperature=model.log_ent_coef)
    return _with_critics(model.policy, settings, networks)

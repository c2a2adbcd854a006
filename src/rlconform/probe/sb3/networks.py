"""Asks the networks of each family of algorithms for values, weights and actions."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
import torch

#: How many actions are sampled to estimate an observation's value under a stochastic policy.
_DRAWS = 32


def is_recurrent(policy: Any) -> bool:
    return hasattr(policy, "lstm_actor")


def is_target(name: str) -> bool:
    return name.partition(".")[0].endswith("_target")


def separate_targets(model: Any) -> list[str]:
    """Gives a copy to each target network that ends in a trained layer. Returns their names.

    The first layers may be shared on purpose.
    """
    optimizers = filter(None, (getattr(m, "optimizer", None) for m in model.policy.modules()))
    groups = (group for each in optimizers for group in getattr(each, "param_groups", ()))
    trained = {weight.data_ptr() for group in groups for weight in group["params"]}
    trained &= {w.data_ptr() for name, w in weights(model).items() if not is_target(name)}
    shared = []
    for owner, members in ((model, vars(model)), (model.policy, model.policy._modules)):
        for name, network in list(members.items()):
            is_one = is_target(name) and isinstance(network, torch.nn.Module)
            if is_one and any(w.data_ptr() in trained for w in list(network.parameters())[-1:]):
                setattr(owner, name, copy.deepcopy(network))
                shared.append(name)
    return sorted(set(shared))


def weights(model: Any) -> dict[str, Any]:
    """The live parameters, with SAC's temperature."""
    loose = {k: v for k, v in vars(model).items() if torch.is_tensor(v) and v.requires_grad}
    return {**dict(model.policy.named_parameters()), **loose}


def size(model: Any) -> int:
    """The number of parameters, without those of the target networks."""
    return sum(weight.numel() for name, weight in weights(model).items() if not is_target(name))


def best_action(model: Any, observation: Any) -> Any:
    return model.predict(observation, deterministic=True)[0]


def episode_start(policy: Any, observations: Any) -> tuple[Any, ...]:
    """The empty state and start flags that a recurrent policy takes on a first step."""
    if not is_recurrent(policy):
        return ()
    leaf = next(iter(observations.values())) if isinstance(observations, dict) else observations
    rows = len(leaf)
    layers, _, width = policy.lstm_hidden_state_shape
    empty = torch.zeros(layers, rows, width, device=policy.device)
    return (empty, empty), torch.ones(rows, device=policy.device)


def critic(policy: Any, observations: Any) -> Any:
    """The critic's output, for the zero action if it takes one. None if there is no critic."""
    if hasattr(policy, "predict_values"):
        return policy.predict_values(observations, *episode_start(policy, observations))
    if not hasattr(policy, "critic"):
        return None
    action = torch.zeros(1, *policy.action_space.shape, device=policy.device)
    output = policy.critic(observations, action)
    return output if torch.is_tensor(output) else torch.cat(output, 1)


@torch.no_grad()
def state_values(model: Any, observations: Any) -> tuple[Any, Any]:
    """Each observation's value, and the entropy bonus that the algorithm's targets add to it."""
    policy = model.policy
    batch, no_bonus = policy.obs_to_tensor(observations)[0], np.zeros(len(observations))
    if hasattr(policy, "predict_values"):
        return critic(policy, batch)[:, 0].cpu().numpy(), no_bonus
    if hasattr(policy, "q_net"):
        return policy.q_net(batch).amax(1).cpu().numpy(), no_bonus
    if not hasattr(policy.actor, "action_log_prob"):
        return policy.critic(batch, policy.actor(batch))[0][:, 0].cpu().numpy(), no_bonus
    batch = batch.repeat_interleave(_DRAWS, 0)
    with torch.random.fork_rng([]):
        actions, log_probs = policy.actor.action_log_prob(batch)
    learnt = model.log_ent_coef
    temperature = model.ent_coef_tensor if learnt is None else learnt.exp()
    found = policy.critic(batch, actions)[0], -temperature * log_probs
    values, bonus = (part.reshape(-1, _DRAWS).mean(1).cpu().numpy() for part in found)
    return values, bonus

"""REINFORCE, A2C (Mnih et al. 2016) and PPO (Schulman et al. 2017)."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Iterator

import torch

from .distributions import Noise
from .rule import Batch, Mistakes, Networks, Rule, Term


@dataclass
class A2C(Rule):
    value_weight: float = 0
    entropy_weight: float = 0
    #: Whether the advantages of each gradient step are standardised.
    standardises: bool = False
    #: Whether the rows are summed, and not averaged.
    sums: bool = False

    MISTAKES: ClassVar[Mistakes] = {
        "the advantages are not standardised": {"standardises": False},
        "the advantages are standardised, which the settings do not ask for": {
            "standardises": True
        },
        "the policy learns from the value targets in place of the advantages": {
            "advantages": lambda rule, batch: rule.scaled(batch.value_targets)
        },
        "the critic learns the advantages in place of the value targets": {
            "value_loss": lambda rule, values, batch: (values - batch.advantages) ** 2
        },
        "the action masks are not applied": {"masked": lambda rule, b: replace(b, masks=None)},
    }

    def terms(self, networks: Networks, batch: Batch, noise: Noise) -> Iterator[Term]:
        policy, values = networks.read(self.masked(batch))
        total = torch.sum if self.sums else torch.mean
        gain = self.gain(policy.log_prob(batch.actions), self.advantages(batch), batch)
        yield Term("policy loss", -total(gain))
        if self.value_weight:
            yield Term("value loss", self.value_weight * total(self.value_loss(values, batch)))
        if self.entropy_weight:
            yield Term("entropy bonus", -self.entropy_weight * total(policy.entropy()))

    def gain(self, log_prob: Any, advantages: Any, batch: Batch) -> Any:
        return log_prob * advantages

    def value_loss(self, values: Any, batch: Batch) -> Any:
        return (values - batch.value_targets) ** 2

    def advantages(self, batch: Batch) -> Any:
        return self.scaled(batch.advantages)

    def scaled(self, advantages: Any) -> Any:
        """One row has no spread, and stays as it is."""
        if not self.standardises or len(advantages) == 1:
            return advantages
        return (advantages - advantages.mean()) / (advantages.std() + 1e-8)

    def masked(self, batch: Batch) -> Batch:
        return batch


def clipped_gain(ratio: Any, advantages: Any, clip: float) -> Any:
    return torch.minimum(ratio * advantages, ratio.clamp(1 - clip, 1 + clip) * advantages)


@dataclass
class PPO(A2C):
    clip: float = 0.2
    #: How far a value may move from that of the rollout (Stable-Baselines3).
    value_step_limit: float = math.inf
    #: The largest squared error that counts (RLlib).
    value_loss_limit: float = math.inf
    kl_weight: float = 0

    MISTAKES: ClassVar[Mistakes] = {
        "the ratio is not clipped": {"clip": math.inf},
        "the clipped ratio is used without the minimum": {
            "surrogate": lambda rule, ratio, a: ratio.clamp(1 - rule.clip, 1 + rule.clip) * a
        },
        "the larger of the clipped and the plain objective is taken": {
            "surrogate": lambda rule, ratio, a: -clipped_gain(ratio, -a, rule.clip)
        },
        "the ratio is upside down": {"ratio": lambda rule, new, old: (old - new).exp()},
        "the ratio is always 1": {"ratio": lambda rule, new, old: (new - new.detach()).exp()},
        "the value is not clipped": {"value_step_limit": math.inf, "value_loss_limit": math.inf},
        "the value is clipped with the policy's range": {
            "value_loss": lambda rule, values, batch: PPO(value_step_limit=rule.clip).value_loss(
                values, batch
            )
        },
        "the KL penalty has its two policies swapped": {"kl": lambda rule, old, new: new.kl(old)},
    }

    def terms(self, networks: Networks, batch: Batch, noise: Noise) -> Iterator[Term]:
        yield from super().terms(networks, batch, noise)
        if self.kl_weight:
            old, new = networks.distribution(batch.old_inputs, None), networks.read(batch)[0]
            yield Term("KL penalty", self.kl_weight * self.kl(old, new).mean())

    def gain(self, log_prob: Any, advantages: Any, batch: Batch) -> Any:
        return self.surrogate(self.ratio(log_prob, batch.old_log_prob), advantages)

    def ratio(self, new: Any, old: Any) -> Any:
        return (new - old).exp()

    def surrogate(self, ratio: Any, advantages: Any) -> Any:
        return clipped_gain(ratio, advantages, self.clip)

    def value_loss(self, values: Any, batch: Batch) -> Any:
        if batch.old_values is not None:
            limit = self.value_step_limit
            values = batch.old_values + (values - batch.old_values).clamp(-limit, limit)
        return ((values - batch.value_targets) ** 2).clamp(max=self.value_loss_limit)

    def kl(self, old: Any, new: Any) -> Any:
        return old.kl(new)

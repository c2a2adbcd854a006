"""IMPALA (Espeholt et al. 2018) and APPO, which is IMPACT (Luo et al. 2020).

The rows are in the order of time. Some libraries follow each piece of an episode with a row that
holds only the observation to bootstrap from.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Iterator

import torch

from .distributions import Noise
from .policy_gradient import clipped_gain
from .rule import Batch, Mistakes, Networks, Rule, Term


@dataclass
class IMPALA(Rule):
    gamma: float = 0.99
    rho_limit: float = 1.0
    policy_rho_limit: float = 1.0
    trace_limit: float = 1.0
    value_weight: float = 0.5
    entropy_weight: float = 0
    sums: bool = False

    MISTAKES: ClassVar[Mistakes] = {
        "the row to bootstrap from is taken for a last step with no reward, which cancels it": {
            "continues": lambda rule, batch: (1 - batch.terminated) * batch.is_step,
        },
        "a time limit is bootstrapped from the next episode": {
            "continues": lambda rule, batch: 1 - batch.terminated,
            "next_values": lambda rule, networks, batch, values: rule.shifted(batch, values),
        },
        "a time limit is taken for the end": {
            "discounts": lambda rule, batch: IMPALA.discounts(rule, batch) * (1 - batch.truncated)
        },
        "a terminated episode is bootstrapped": {
            "discounts": lambda rule, batch: rule.gamma * batch.is_step
        },
        "rewards are not discounted": {"gamma": 1.0},
        "the importance weights of the values are not clipped": {"rho_limit": math.inf},
        "the importance weights of the policy are not clipped": {"policy_rho_limit": math.inf},
        "the trace's importance weights are not clipped": {"trace_limit": math.inf},
        "there are no importance weights": {"rho": lambda rule, new, old: torch.ones_like(old)},
        "the importance weights are upside down": {"rho": lambda rule, new, old: (old - new).exp()},
    }

    def terms(self, networks: Networks, batch: Batch, noise: Noise) -> Iterator[Term]:
        policy, values = networks.read(batch)
        log_prob = policy.log_prob(batch.actions)
        targets, advantages = self.vtrace(networks, batch, log_prob, values)
        yield Term("policy loss", -self.total(log_prob * advantages, batch))
        yield from self.other_terms(policy, values - targets, batch)

    def other_terms(self, policy: Any, errors: Any, batch: Batch) -> Iterator[Term]:
        yield Term("value loss", self.value_weight * self.total(errors**2 / 2, batch))
        yield Term("entropy bonus", -self.entropy_weight * self.total(policy.entropy(), batch))

    @torch.no_grad()
    def vtrace(
        self, networks: Networks, batch: Batch, log_prob: Any, values: Any
    ) -> tuple[Any, Any]:
        """The value targets, and the advantages for the policy."""
        rho, discounts = self.rho(log_prob, batch.old_log_prob), self.discounts(batch)
        deltas = batch.rewards + discounts * self.next_values(networks, batch, values) - values
        carried = discounts * self.continues(batch) * (1 - batch.ends_fragment)
        own, traces = rho.clamp(max=self.rho_limit) * deltas, rho.clamp(max=self.trace_limit)
        backwards = [0.0]
        for correction, trace in reversed(list(zip(own.tolist(), (traces * carried).tolist()))):
            backwards.append(correction + trace * backwards[-1])
        corrections = values.new_tensor(backwards[::-1])
        advantages = deltas + carried * corrections[1:]
        return values + corrections[:-1], rho.clamp(max=self.policy_rho_limit) * advantages

    def rho(self, new: Any, old: Any) -> Any:
        return (new - old).exp()

    def discounts(self, batch: Batch) -> Any:
        return self.gamma * (1 - batch.terminated) * batch.is_step

    def continues(self, batch: Batch) -> Any:
        """Whether the next row is the next step of the same episode."""
        return (1 - batch.terminated) * (1 - batch.truncated) * batch.is_step.roll(-1)

    def next_values(self, networks: Networks, batch: Batch, values: Any) -> Any:
        if batch.stored_next_values is None:  # there are rows to bootstrap from
            return self.shifted(batch, values)
        last_values = networks.outputs(batch.next_observations, None).values
        is_inside = (batch.truncated > 0) & (batch.ends_fragment == 0)
        return torch.where(is_inside, last_values, self.shifted(batch, values))

    def shifted(self, batch: Batch, values: Any) -> Any:
        if batch.stored_next_values is None:
            return values.roll(-1)
        return torch.where(batch.ends_fragment > 0, batch.stored_next_values, values.roll(-1))

    def total(self, rows: Any, batch: Batch) -> Any:
        return (rows * batch.is_step).sum() / (1 if self.sums else batch.is_step.sum())


@dataclass
class APPO(IMPALA):
    clip: float = 0.4
    #: The bound on the ratio of the policy that acted to the target policy.
    worker_ratio_limit: float = 2.0
    kl_weight: float = 0

    MISTAKES: ClassVar[Mistakes] = {
        "the ratio is not clipped": {"clip": math.inf},
        "the ratio to the target policy is bounded by 2, whatever the settings say": {
            "worker_ratio_limit": 2.0
        },
        "the ratio to the target policy is not bounded": {"worker_ratio_limit": math.inf},
        "the trained policy stands in for the target policy": {
            "target_policy": lambda rule, networks, batch: networks.read(batch)[0]
        },
    }

    def terms(self, networks: Networks, batch: Batch, noise: Noise) -> Iterator[Term]:
        policy, values = networks.read(batch)
        with torch.no_grad():
            target_policy = self.target_policy(networks, batch)
            target_log_prob = target_policy.log_prob(batch.actions)
        targets, advantages = self.vtrace(networks, batch, target_log_prob, values)
        worker_ratio = (batch.old_log_prob - target_log_prob).exp()
        ratio = (policy.log_prob(batch.actions) - batch.old_log_prob).exp()
        ratio = ratio * worker_ratio.clamp(max=self.worker_ratio_limit)
        yield Term("policy loss", -self.total(clipped_gain(ratio, advantages, self.clip), batch))
        yield from self.other_terms(policy, values - targets, batch)
        if self.kl_weight:
            yield Term("KL penalty", self.kl_weight * self.total(target_policy.kl(policy), batch))

    def target_policy(self, networks: Networks, batch: Batch) -> Any:
        return networks.read(batch, networks.target_outputs)[0]

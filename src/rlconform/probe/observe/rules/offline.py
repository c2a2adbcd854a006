"""MARWIL (Wang et al. 2018), CQL (Kumar et al. 2020) and IQL (Kostrikov et al. 2022)."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Iterator

import torch

from ...envs.numbered import mapped
from .actor_critic import SAC, TwinCritics
from .distributions import Noise
from .rule import Batch, Mistakes, Networks, Rule, Term


@dataclass
class MARWIL(Rule):
    """With a beta of 0 it is behaviour cloning."""

    beta: float = 0
    value_weight: float = 1.0
    #: The running mean of the squared advantages before this step, and the rate of its update.
    mean_square: float = 100
    mean_square_rate: float = 1e-8

    MISTAKES: ClassVar[Mistakes] = {
        "the advantages' running norm is not updated": {"mean_square_rate": 0},
        "every action is copied alike, whatever its advantage": {"row_weights": lambda rule, a: 1},
    }

    def terms(self, networks: Networks, batch: Batch, noise: Noise) -> Iterator[Term]:
        policy, values = networks.read(batch)
        row_weights = 1
        if self.beta:
            advantages = batch.value_targets - values
            row_weights = self.row_weights(advantages.detach())
            yield Term("value loss", self.value_weight * (advantages**2).mean() / 2)
        yield Term("policy loss", -(row_weights * policy.log_prob(batch.actions)).mean())

    def row_weights(self, advantages: Any) -> Any:
        change = self.mean_square_rate * ((advantages**2).mean() - self.mean_square)
        return (self.beta * advantages / (self.mean_square + change).sqrt()).exp()


@dataclass
class IQL(TwinCritics):
    expectile: float = 0.8
    beta: float = 0.1

    MISTAKES: ClassVar[Mistakes] = {
        "the value is the mean, and no expectile": {"expectile": 0.5},
        "the expectile is taken from the wrong side": {
            "asymmetry": lambda rule, advantages: IQL.asymmetry(rule, -advantages)
        },
        "every action is copied alike, whatever its advantage": {"beta": 0},
    }

    def terms(self, networks: Networks, batch: Batch, noise: Noise) -> Iterator[Term]:
        policy, values = networks.read(batch)
        q = self.target_q(self.target_critics(networks)(batch.observations, batch.actions))
        advantages = q.detach() - values
        yield Term("value loss", (self.asymmetry(advantages) * advantages**2).mean(), "value")

        row_weights = (self.beta * advantages.detach()).exp().clamp(max=100)
        yield Term("actor loss", -(row_weights * policy.log_prob(batch.actions)).mean(), "actor")

        next_value = networks.outputs(batch.next_observations, None).values
        critics = networks.critics(batch.observations, batch.actions)
        yield from self.critic_terms(critics, next_value, batch)

    def asymmetry(self, advantages: Any) -> Any:
        return (self.expectile - (advantages < 0).double()).abs()


@dataclass
class CQL(SAC):
    """CQL(H), with the importance sampling of the paper's appendix F."""

    penalty_weight: float = 5.0
    penalty_temperature: float = 1.0
    #: The actions that are drawn for each row from each of three distributions.
    draws: int = 10
    #: Whether the target has no entropy bonus, and whether the actor still copies the data.
    deterministic_backup: bool = True
    clones: bool = False

    MISTAKES: ClassVar[Mistakes] = {
        "the penalty values the next observation's actions at the next observation": {
            "valued_at": lambda rule, seen, next_seen: next_seen
        },
        "the actor still copies the data after bc_iters": {"clones": True},
    }

    def terms(self, networks: Networks, batch: Batch, noise: Noise) -> Iterator[Term]:
        for term in super().terms(networks, batch, noise):
            if self.clones and term.name == "actor's value term":
                log_prob = networks.policy(batch.observations).log_prob(batch.actions)
                term = Term("actor's cloning term", -log_prob.mean(), "actor")
            yield term
        soft_maximum = self.soft_maximum(networks, batch, noise)
        gaps = soft_maximum - networks.critics(batch.observations, batch.actions)
        yield Term("conservative penalty", self.penalty_weight * gaps.mean(1).sum(), "critic")

    def soft_maximum(self, networks: Networks, batch: Batch, noise: Noise) -> Any:
        seen, next_seen = (
            mapped(lambda part: part.repeat_interleave(self.draws, 0), observations)
            for observations in (batch.observations, batch.next_observations)
        )
        own, own_log_prob = self.sample(networks.policy(seen), noise, "penalty now")
        later, later_log_prob = self.sample(networks.policy(next_seen), noise, "penalty next")
        uniform = 2 * noise("uniform", own.shape, uniform=True) - 1
        values = [
            networks.critics(seen, uniform) + own.shape[1] * math.log(2),
            networks.critics(seen, own) - own_log_prob,
            networks.critics(self.valued_at(seen, next_seen), later) - later_log_prob,
        ]
        by_row = torch.cat([one.reshape(len(one), len(batch), -1) for one in values], 2)
        return self.penalty_temperature * (by_row / self.penalty_temperature).logsumexp(2)

    def entropy_bonus(self, log_prob: Any) -> Any:
        return 0 if self.deterministic_backup else super().entropy_bonus(log_prob)

    def valued_at(self, seen: Any, next_seen: Any) -> Any:
        return seen

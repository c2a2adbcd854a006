"""DDPG (Lillicrap et al. 2016), TD3 (Fujimoto et al. 2018) and SAC (Haarnoja et al. 2018).

Actions lie between -1 and 1.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Iterator

from .distributions import Noise
from .q_learning import Bootstrapping
from .rule import Batch, Mistakes, Networks, Term


@dataclass
class TwinCritics(Bootstrapping):
    MISTAKES: ClassVar[Mistakes] = {
        "the target takes the larger critic": {"target_q": lambda rule, values: values.amax(0)},
        "the target takes the mean of the critics": {
            "target_q": lambda rule, values: values.mean(0)
        },
        "the target takes only the first critic": {"target_q": lambda rule, values: values[0]},
        "the next value comes from the trained critics, and not from the target networks": {
            "target_critics": lambda rule, networks: networks.critics
        },
    }

    def target_q(self, values: Any) -> Any:
        return values.amin(0)

    def target_critics(self, networks: Networks) -> Any:
        return networks.target_critics

    def critic_terms(self, values: Any, next_value: Any, batch: Batch) -> Iterator[Term]:
        for number, own in enumerate(values, 1):
            loss = self.regression(own, next_value, batch)
            yield Term(f"loss of critic {number}", loss, "critic")


@dataclass
class TD3(TwinCritics):
    """With one critic and no noise it is DDPG."""

    noise: float = 0
    noise_limit: float = math.inf
    action_limit: float = 1
    weight_decay: float = 0

    MISTAKES: ClassVar[Mistakes] = {
        "the target action gets no noise": {"noise_limit": 0},
        "the target action's noise is not clipped": {"noise_limit": math.inf},
        "the noisy target action is not clipped to its bounds": {"action_limit": math.inf},
        "every row's target action gets the same noise": {"row_noise": lambda rule, rows: rows[:1]},
        "the next action comes from the trained actor, and not from its target network": {
            "target_actor": lambda rule, networks: networks.outputs
        },
        "the actor climbs the lower critic, and not the first": {
            "actor_q": lambda rule, values: values.amin(0)
        },
        "the weight decay has no gradient": {"weight_decay": 0},
    }

    def terms(self, networks: Networks, batch: Batch, noise: Noise) -> Iterator[Term]:
        next_action = self.target_actor(networks)(batch.next_observations, None).inputs
        if self.noise:
            smoothing = self.noise * self.row_noise(noise("smoothing", next_action.shape))
            next_action = next_action + smoothing.clamp(-self.noise_limit, self.noise_limit)
        next_action = next_action.clamp(-self.action_limit, self.action_limit)
        next_values = self.target_critics(networks)(batch.next_observations, next_action)
        values = networks.critics(batch.observations, batch.actions)
        yield from self.critic_terms(values, self.target_q(next_values), batch)

        action = networks.outputs(batch.observations, None).inputs
        q = self.actor_q(networks.critics(batch.observations, action))
        yield Term("actor loss", -q.mean(), "actor")

        for part, weights in networks.parts.items() if self.weight_decay else ():
            squares = sum(weight.square().sum() for weight in weights if weight.ndim > 1)
            yield Term(f"weight decay of the {part}", self.weight_decay * squares / 2, part)

    def target_actor(self, networks: Networks) -> Any:
        return networks.target_outputs

    def row_noise(self, rows: Any) -> Any:
        return rows

    def actor_q(self, values: Any) -> Any:
        return values[0]


def _unsquashed(rule: SAC, policy: Any, noise: Noise, name: str) -> tuple[Any, Any]:
    raw = policy.gaussian.sample(noise, name)
    return raw.tanh(), policy.gaussian.log_prob(raw)


def _detached(rule: SAC, policy: Any, noise: Noise, name: str) -> tuple[Any, Any]:
    action, log_prob = SAC.sample(rule, policy, noise, name)
    return action.detach(), log_prob


@dataclass
class SAC(TwinCritics):
    temperature: float = 1.0
    #: None where the temperature is fixed.
    target_entropy: float | None = None

    MISTAKES: ClassVar[Mistakes] = {
        "the log-probability leaves out the squashing by tanh": {"sample": _unsquashed},
        "the target leaves out the entropy bonus": {"entropy_bonus": lambda rule, log_prob: 0},
        "the target's entropy bonus has the wrong sign": {
            "entropy_bonus": lambda rule, log_prob: rule.temperature * log_prob
        },
        "the actor climbs the larger critic": {"actor_q": lambda rule, values: values.amax(0)},
        "the actor climbs only the first critic": {"actor_q": lambda rule, values: values[0]},
        "no gradient flows through the sampled action": {"sample": _detached},
        "the target entropy has the wrong sign": {
            "entropy_goal": lambda rule: -rule.target_entropy
        },
        "the target entropy is -1, whatever the action space": {"entropy_goal": lambda rule: -1},
    }

    def terms(self, networks: Networks, batch: Batch, noise: Noise) -> Iterator[Term]:
        action, log_prob = self.sample(networks.policy(batch.observations), noise, "now")
        values = networks.critics(batch.observations, batch.actions)
        yield from self.critic_terms(values, self.next_value(networks, batch, noise), batch)

        q = self.actor_q(networks.critics(batch.observations, action))
        yield Term("actor's value term", -q.mean(), "actor")
        yield from self.entropy_terms(networks, log_prob)

    def next_value(self, networks: Networks, batch: Batch, noise: Noise) -> Any:
        next_action, log_prob = self.sample(networks.policy(batch.next_observations), noise, "next")
        values = self.target_critics(networks)(batch.next_observations, next_action)
        return self.target_q(values) + self.entropy_bonus(log_prob)

    def entropy_terms(self, networks: Networks, log_prob: Any) -> Iterator[Term]:
        yield Term("actor's entropy term", self.temperature * log_prob.mean(), "actor")
        if self.target_entropy is not None:
            shortfall = self.entropy_goal() + log_prob.detach().mean()
            loss = -networks.log_temperature.sum() * shortfall
            yield Term("temperature's loss", loss, "temperature")

    def sample(self, policy: Any, noise: Noise, name: str) -> tuple[Any, Any]:
        return policy.sample_with_log_prob(noise, name)

    def entropy_bonus(self, log_prob: Any) -> Any:
        return -self.temperature * log_prob

    def actor_q(self, values: Any) -> Any:
        return values.amin(0)

    def entropy_goal(self) -> Any:
        return self.target_entropy


@dataclass
class DiscreteSAC(SAC):
    """Each mean over actions is exact (Christodoulou 2019). A critic gives all actions' values."""

    def terms(self, networks: Networks, batch: Batch, noise: Noise) -> Iterator[Term]:
        (next_log_p,) = networks.policy(batch.next_observations).parts
        next_q = self.target_q(self.target_critics(networks)(batch.next_observations, None))
        next_value = (next_log_p.exp() * (next_q + self.entropy_bonus(next_log_p))).sum(1)
        values = networks.critics(batch.observations, None)
        chosen = values[:, range(len(batch)), batch.actions.long().reshape(-1)]
        yield from self.critic_terms(chosen, next_value, batch)

        (log_p,) = networks.policy(batch.observations).parts
        expected_q = (log_p.exp() * self.actor_q(values)).sum(1)
        yield Term("actor's value term", -expected_q.mean(), "actor")
        yield from self.entropy_terms(networks, (log_p.exp() * log_p).sum(1))

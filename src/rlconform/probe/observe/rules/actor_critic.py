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
        "the target takes the larger critic": {"lower": lambda rule, values: values.amax(0)},
        "the target takes the mean of the critics": {"lower": lambda rule, values: values.mean(0)},
        "the target takes only the first critic": {"lower": lambda rule, values: values[0]},
        "the next value comes from the trained critics, and not from the target networks": {
            "target_critics": lambda rule, networks: networks.critics
        },
    }

    def lower(self, values: Any) -> Any:
        return values.amin(0)

    def target_critics(self, networks: Networks) -> Any:
        return networks.target_critics

    def critic_terms(self, values: Any, ahead: Any, batch: Batch) -> Iterator[Term]:
        for number, own in enumerate(values, 1):
            yield Term(f"loss of critic {number}", self.regression(own, ahead, batch), "critic")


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
        "every row's target action gets the same noise": {"drawn": lambda rule, rows: rows[:1]},
        "the next action comes from the trained actor, and not from its target network": {
            "target_actor": lambda rule, networks: networks.outputs
        },
        "the actor climbs the lower critic, and not the first": {
            "climbed": lambda rule, values: values.amin(0)
        },
        "the weight decay has no gradient": {"weight_decay": 0},
    }

    def terms(self, networks: Networks, batch: Batch, noise: Noise) -> Iterator[Term]:
        then = self.target_actor(networks)(batch.next_observations, None).inputs
        if self.noise:
            smoothing = self.noise * self.drawn(noise("smoothing", then.shape))
            then = then + smoothing.clamp(-self.noise_limit, self.noise_limit)
        then = then.clamp(-self.action_limit, self.action_limit)
        ahead = self.lower(self.target_critics(networks)(batch.next_observations, then))
        values = networks.critics(batch.observations, batch.actions)
        yield from self.critic_terms(values, ahead, batch)

        now = networks.outputs(batch.observations, None).inputs
        worth = self.climbed(networks.critics(batch.observations, now))
        yield Term("actor loss", -worth.mean(), "actor")

        for part, weights in networks.parts.items() if self.weight_decay else ():
            squares = sum(weight.square().sum() for weight in weights if weight.ndim > 1)
            yield Term(f"weight decay of the {part}", self.weight_decay * squares / 2, part)

    def target_actor(self, networks: Networks) -> Any:
        return networks.target_outputs

    def drawn(self, rows: Any) -> Any:
        return rows

    def climbed(self, values: Any) -> Any:
        return values[0]


def _unsquashed(rule: SAC, policy: Any, noise: Noise, name: str) -> tuple[Any, Any]:
    raw = policy.gaussian.sample(noise, name)
    return raw.tanh(), policy.gaussian.log_prob(raw)


@dataclass
class SAC(TwinCritics):
    temperature: float = 1.0
    #: None where the temperature is fixed.
    target_entropy: float | None = None

    MISTAKES: ClassVar[Mistakes] = {
        "the log-probability leaves out the squashing by tanh": {"sample": _unsquashed},
        "the target leaves out the entropy bonus": {"bonus": lambda rule, log_prob: 0},
        "the target's entropy bonus has the wrong sign": {
            "bonus": lambda rule, log_prob: rule.temperature * log_prob
        },
        "the actor climbs the larger critic": {"climbed": lambda rule, values: values.amax(0)},
        "the actor climbs only the first critic": {"climbed": lambda rule, values: values[0]},
        "no gradient flows through the sampled action": {
            "sample": lambda rule, *given: (
                (drawn := SAC.sample(rule, *given))[0].detach(),
                drawn[1],
            )
        },
        "the target entropy has the wrong sign": {"aim": lambda rule: -rule.target_entropy},
        "the target entropy is -1, whatever the action space": {"aim": lambda rule: -1},
    }

    def terms(self, networks: Networks, batch: Batch, noise: Noise) -> Iterator[Term]:
        now, log_prob = self.sample(networks.policy(batch.observations), noise, "now")
        values = networks.critics(batch.observations, batch.actions)
        yield from self.critic_terms(values, self.ahead(networks, batch, noise), batch)

        worth = self.climbed(networks.critics(batch.observations, now))
        yield Term("actor's value term", -worth.mean(), "actor")
        yield from self.entropy_terms(networks, log_prob)

    def ahead(self, networks: Networks, batch: Batch, noise: Noise) -> Any:
        then, log_prob = self.sample(networks.policy(batch.next_observations), noise, "next")
        values = self.target_critics(networks)(batch.next_observations, then)
        return self.lower(values) + self.bonus(log_prob)

    def entropy_terms(self, networks: Networks, log_prob: Any) -> Iterator[Term]:
        yield Term("actor's entropy term", self.temperature * log_prob.mean(), "actor")
        if self.target_entropy is not None:
            shortfall = self.aim() + log_prob.detach().mean()
            loss = -networks.log_temperature.sum() * shortfall
            yield Term("temperature's loss", loss, "temperature")

    def sample(self, policy: Any, noise: Noise, name: str) -> tuple[Any, Any]:
        return policy.sample_with_log_prob(noise, name)

    def bonus(self, log_prob: Any) -> Any:
        return -self.temperature * log_prob

    def climbed(self, values: Any) -> Any:
        return values.amin(0)

    def aim(self) -> Any:
        return self.target_entropy


@dataclass
class DiscreteSAC(SAC):
    """Each mean over actions is exact (Christodoulou 2019). A critic gives all actions' values."""

    def terms(self, networks: Networks, batch: Batch, noise: Noise) -> Iterator[Term]:
        (then,) = networks.policy(batch.next_observations).parts
        later = self.lower(self.target_critics(networks)(batch.next_observations, None))
        ahead = (then.exp() * (later + self.bonus(then))).sum(1)
        values = networks.critics(batch.observations, None)
        chosen = values[:, range(len(batch)), batch.actions.long().reshape(-1)]
        yield from self.critic_terms(chosen, ahead, batch)

        (now,) = networks.policy(batch.observations).parts
        yield Term("actor's value term", -(now.exp() * self.climbed(values)).sum(1).mean(), "actor")
        yield from self.entropy_terms(networks, (now.exp() * now).sum(1))

"""DQN (Mnih et al. 2015), with the additions that Rainbow (Hessel et al. 2018) brings together."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar, Iterator

import torch

from .distributions import Categorical, Noise
from .rule import Batch, Mistakes, Networks, Outputs, Rule, Term, huber


@dataclass
class Bootstrapping(Rule):
    """What all critics share that learn from a replay buffer."""

    #: "huber" or "squared", and the constant that the library puts before it.
    loss: str = "squared"
    loss_factor: float = 1.0
    #: Only a mistake reads it. The right rule takes each row's own discount from the batch.
    gamma: float = 0.99

    MISTAKES: ClassVar[Mistakes] = {
        "a terminated episode is bootstrapped": {"discounts": lambda rule, batch: batch.discounts},
        "the next value is not discounted": {"discounts": lambda rule, b: 1 - b.terminated},
        "the next value is left out": {"discounts": lambda rule, batch: 0 * batch.discounts},
        "the next value is discounted once, whatever n_step is": {
            "discounts": lambda rule, batch: (1 - batch.terminated) * rule.gamma
        },
        "the gradient flows into the bootstrapped target": {
            "stop_gradient": lambda rule, target: target
        },
        "the loss is the squared error, and not Huber's": {"loss": "squared"},
        "the loss is Huber's, and not the squared error": {"loss": "huber"},
        "the importance weights are ignored": {"weighted": lambda rule, rows, batch: rows.mean()},
        "the loss pairs every row with every target": {
            "errors": lambda rule, values, targets: values[..., None, :] - targets[:, None]
        },
    }

    def discounts(self, batch: Batch) -> Any:
        return (1 - batch.terminated) * batch.discounts

    def stop_gradient(self, target: Any) -> Any:
        return target.detach()

    def errors(self, values: Any, targets: Any) -> Any:
        return values - targets

    def weighted(self, rows: Any, batch: Batch) -> Any:
        return (rows if batch.weights is None else rows * batch.weights).mean()

    def td_target(self, next_value: Any, batch: Batch) -> Any:
        return batch.rewards + self.discounts(batch) * next_value

    def regression(self, values: Any, next_value: Any, batch: Batch) -> Any:
        """The loss of one critic."""
        errors = self.errors(values, self.stop_gradient(self.td_target(next_value, batch)))
        losses = huber(errors) if self.loss == "huber" else errors**2
        return self.loss_factor * self.weighted(losses, batch)


def _at_actions(rows: Any, actions: Any) -> Any:
    return rows[torch.arange(len(rows)), actions.long().reshape(-1)]


@dataclass
class DQN(Bootstrapping):
    double: bool = False
    #: For a distribution over returns (Bellemare et al. 2017): its atoms, and their range.
    atoms: int = 1
    lowest: float = -10
    highest: float = 10

    MISTAKES: ClassVar[Mistakes] = {
        "the next action is not chosen by the trained network, as double DQN should": {
            "double": False
        },
        "the next action is chosen by the trained network, as in double DQN": {"double": True},
        "the next value comes from the trained network, and not from the target network": {
            "target_streams": lambda rule, networks: networks.streams
        },
        "the next action is the worst one": {"best": lambda rule, values: values.argmin(1)},
        "the dueling advantages are centred over the atoms, and not over the actions": {
            "centred": lambda rule, rows: rows - rows.mean(-1, keepdim=True)
        },
        "the dueling advantages are not centred": {"centred": lambda rule, rows: rows},
        "the dueling advantages are centred over the batch": {
            "centred": lambda rule, rows: rows - rows.mean(0, keepdim=True)
        },
    }

    def terms(self, networks: Networks, batch: Batch, noise: Noise) -> Iterator[Term]:
        value, next_value = self.value_and_next_value(networks, batch)
        if self.atoms == 1:
            yield Term("value loss", self.regression(value, next_value, batch))
        else:
            target = self.stop_gradient(self.projected(next_value.softmax(1), batch))
            yield Term("value loss", self.weighted(-(target * value.log_softmax(1)).sum(1), batch))

    def value_and_next_value(self, networks: Networks, batch: Batch) -> tuple[Any, Any]:
        next_q = self.combined(*self.target_streams(networks)(batch.next_observations))
        selecting = next_q
        if self.double:
            selecting = self.combined(*networks.streams(batch.next_observations))
        value = _at_actions(self.combined(*networks.streams(batch.observations)), batch.actions)
        return value, _at_actions(next_q, self.best(self.expected(selecting)))

    def target_streams(self, networks: Networks) -> Any:
        return networks.target_streams

    def best(self, values: Any) -> Any:
        return values.argmax(1)

    def combined(self, advantages: Any, value: Any) -> Any:
        """Each action's value, or the logits of its atoms (Wang et al. 2016)."""
        if self.atoms > 1:
            advantages = advantages.reshape(len(advantages), -1, self.atoms)
            value = None if value is None else value[:, None]
        return advantages if value is None else value + self.centred(advantages)

    def centred(self, advantages: Any) -> Any:
        return advantages - advantages.mean(1, keepdim=True)

    def support(self) -> Any:
        return torch.linspace(self.lowest, self.highest, self.atoms, dtype=torch.float64)

    def expected(self, combined: Any) -> Any:
        return combined if self.atoms == 1 else combined.softmax(2) @ self.support()

    def projected(self, probabilities: Any, batch: Batch) -> Any:
        """Each moved atom shares its probability between the two fixed atoms beside it."""
        atoms = self.support()
        moved = batch.rewards[:, None] + self.discounts(batch)[:, None] * atoms
        distances = (moved.clamp(self.lowest, self.highest)[:, :, None] - atoms).abs()
        shares = (1 - distances / (atoms[1] - atoms[0])).clamp(min=0)
        return (probabilities[:, :, None] * shares).sum(1)

    def td_errors(self, networks: Networks, batch: Batch) -> Any:
        value, next_value = self.value_and_next_value(networks, batch)
        return (self.td_target(next_value, batch) - value).abs()


def q_networks(streams: Any, target_streams: Any, atoms: int = 1) -> Networks:
    """The networks of a DQN, whose policy is to take the action with the highest value."""
    rule = DQN(atoms=atoms)
    return Networks(
        lambda observations, state: Outputs(rule.expected(rule.combined(*streams(observations)))),
        lambda values, masks: Categorical(values),
        streams=streams,
        target_streams=target_streams,
    )

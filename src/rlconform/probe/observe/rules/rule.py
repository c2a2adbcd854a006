"""What every update rule reads, and what it gives."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, field
from typing import Any, Callable, ClassVar, Dict, Iterable, Iterator, NamedTuple, Sequence, TypeVar

import torch

from ...envs.numbered import mapped
from .distributions import Noise

#: For each mistake in words, the settings or methods of the rule that it replaces. That is why the
#: rules have many methods of one line: each is a place where a mistake can be put in.
Mistakes = Dict[str, Dict[str, Any]]
SomeRule = TypeVar("SomeRule", bound="Rule")


@dataclass
class Batch:
    """The rows of one gradient step, without padding. Each algorithm fills its own columns."""

    observations: Any
    actions: Any
    rewards: Any = None
    next_observations: Any = None
    terminated: Any = None
    #: What the next observation's value is multiplied by, unless the episode has terminated.
    discounts: Any = None
    #: The importance weights of prioritised replay.
    weights: Any = None
    advantages: Any = None
    value_targets: Any = None
    #: What the policy that acted has computed.
    old_log_prob: Any = None
    old_values: Any = None
    old_inputs: Any = None
    masks: Any = None
    #: For a recurrent network: the length of each run of rows, and the state before it.
    sequences: Sequence[tuple[int, Any]] | None = None
    #: For V-trace: whether the row is a step and no mere observation to bootstrap from,
    is_step: Any = None
    #: whether it is the last of its rollout fragment, and the value that was stored for that case.
    ends_fragment: Any = None
    stored_next_values: Any = None
    truncated: Any = None

    def __len__(self) -> int:
        return len(self.actions)


class Outputs(NamedTuple):
    #: Logits, or means and log stds side by side, or deterministic actions.
    inputs: Any
    values: Any = None
    state: Any = None


@dataclass
class Networks:
    """The library's own layers, as functions. No loss, distribution or target is the library's."""

    #: Takes observations, and a recurrent state or None for that at an episode's start.
    outputs: Callable[[Any, Any], Outputs]
    #: Takes `Outputs.inputs`, and masks or None.
    distribution: Callable[[Any, Any], Any]
    target_outputs: Any = None
    #: Take observations and actions, and give one row of values for each critic.
    critics: Any = None
    target_critics: Any = None
    #: For DQN: take observations, and give the advantage stream and the value stream or None.
    streams: Any = None
    target_streams: Any = None
    log_temperature: Any = None
    #: The weights of each part that a `Term` may train, except "all".
    parts: dict[str, Sequence[Any]] = field(default_factory=dict)

    def policy(self, observations: Any) -> Any:
        return self.distribution(self.outputs(observations, None).inputs, None)

    def read(self, batch: Batch, outputs: Any = None) -> tuple[Any, Any]:
        """The policy and the values for each row."""
        parts, start = [], 0
        for length, state in batch.sequences or [(len(batch), None)]:
            rows = slice(start, start := start + length)
            observations = mapped(lambda part, rows=rows: part[rows], batch.observations)
            parts.append((outputs or self.outputs)(observations, state))
        values = None if parts[0].values is None else torch.cat([part.values for part in parts])
        return self.distribution(torch.cat([part.inputs for part in parts]), batch.masks), values


class Term(NamedTuple):
    name: str
    loss: Any
    #: The part of the networks that it trains: "actor", "critic", "temperature" or "all".
    trains: str = "all"


@dataclass
class Rule:
    """An update rule with its settings."""

    #: The bound on one optimizer's gradient, and whether on its "global_norm", "norm" or "value".
    gradient_limit: float | None = None
    limit_on: str = "global_norm"
    #: The modes that layers such as dropout are in.
    training_mode: bool = True
    target_training_mode: bool = False

    MISTAKES: ClassVar[Mistakes] = {
        "the gradient is not clipped": {"gradient_limit": None},
        "each tensor's gradient is clipped by itself": {"limit_on": "norm"},
        "the gradient is clipped by value": {"limit_on": "value"},
        "the networks are in evaluation mode": {"training_mode": False},
        "the target networks are in training mode": {"target_training_mode": True},
    }

    def terms(self, networks: Networks, batch: Batch, noise: Noise) -> Iterator[Term]:
        """The terms whose sum is the loss."""
        raise NotImplementedError

    def clipped(self, gradients: list[Any]) -> list[Any]:
        if not (limit := self.gradient_limit):
            return gradients
        if self.limit_on == "value":
            return [gradient.clamp(-limit, limit) for gradient in gradients]
        norms = torch.stack([gradient.norm() for gradient in gradients])
        norms = norms if self.limit_on == "norm" else norms.norm().expand(len(norms))
        return [gradient * min(1, limit / norm) for gradient, norm in zip(gradients, norms)]

    @classmethod
    def mistakes(cls) -> Mistakes:
        tables = [vars(base).get("MISTAKES", {}) for base in cls.__mro__]
        return {name: change for table in tables for name, change in table.items()}

    def with_mistakes(self: SomeRule, mistakes: Iterable[str]) -> SomeRule:
        """This rule as it would be with these mistakes."""
        table = self.mistakes()
        changes = {key: value for name in mistakes for key, value in table[name].items()}
        methods = {key: value for key, value in changes.items() if callable(value)}
        settings = {key: value for key, value in changes.items() if key not in methods}
        changed = dataclasses.replace(self, **settings)
        changed.__class__ = type(type(self).__name__, (type(self),), methods)
        return changed


def huber(error: Any) -> Any:
    return torch.where(error.abs() < 1, error**2 / 2, error.abs() - 0.5)

"""Generalised advantage estimation (Schulman et al. 2016), with time limits (Pardo et al. 2018)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Sequence

from .rule import Mistakes, Rule


class Valued(NamedTuple):
    """A step with the critic's values."""

    reward: float
    terminated: bool
    truncated: bool
    value: float
    #: Of the observation that the step gave, and of the one that the next step started from.
    next_value: float
    next_start_value: float
    ends_rollout: bool
    next_terminates: bool


@dataclass
class GAE(Rule):
    gamma: float = 0.99
    lam: float = 1.0

    MISTAKES: ClassVar[Mistakes] = {
        "lambda is ignored and taken as 1": {"lam": 1.0},
        "lambda is ignored and taken as 0": {"lam": 0.0},
        "lambda is ignored and taken as 0.95": {"lam": 0.95},
        "gamma is ignored and taken as 0.99": {"gamma": 0.99},
        "rewards are not discounted": {"gamma": 1.0},
        "a time limit is taken for the end": {
            "at_time_limit": lambda rule, step: 0.0,
        },
        "a time limit is bootstrapped from the next episode": {
            "at_time_limit": lambda rule, step: step.next_start_value
        },
        "a time limit is bootstrapped from the step's own observation": {
            "at_time_limit": lambda rule, step: step.value
        },
        "the bootstrap at a time limit is not discounted": {
            "at_time_limit": lambda rule, step: step.next_value / rule.gamma
        },
        "the end of a rollout is taken for the end of the episode": {
            "at_rollout_end": lambda rule, step: 0.0
        },
        "the end of a rollout is bootstrapped from the step's own observation": {
            "at_rollout_end": lambda rule, step: step.value
        },
        "a terminated episode is bootstrapped": {
            "at_termination": lambda rule, step: step.next_value
        },
        "an episode that terminates just at its time limit is bootstrapped": {
            "at_termination": lambda rule, step: step.next_value * step.truncated
        },
        "an episode's end is overlooked in a rollout's last step": {
            "bootstrap": lambda rule, step: (
                GAE.bootstrap(rule, step)
                + step.next_start_value
                * (step.ends_rollout and (step.terminated or step.truncated))
            )
        },
        "the value of a terminated episode's last step is taken as 0 in the step before": {
            "mid_episode": lambda rule, step: (
                step.next_value * (rule.lam if step.next_terminates else 1)
            )
        },
        "advantages run on into the next episode": {"continues": lambda rule, step: True},
        "advantages run on through a time limit": {
            "continues": lambda rule, step: not step.terminated
        },
    }

    def advantages(self, steps: Sequence[Valued]) -> list[float]:
        """For the steps of one environment in one rollout."""
        advantages, advantage = [], 0.0
        for step in reversed(steps):
            delta = step.reward + self.gamma * self.bootstrap(step) - step.value
            advantage = delta + self.gamma * self.lam * advantage * self.continues(step)
            advantages.append(advantage)
        return advantages[::-1]

    def continues(self, step: Valued) -> bool:
        return not (step.terminated or step.truncated)

    def bootstrap(self, step: Valued) -> float:
        if step.terminated:
            return self.at_termination(step)
        if step.truncated:
            return self.at_time_limit(step)
        return self.at_rollout_end(step) if step.ends_rollout else self.mid_episode(step)

    def mid_episode(self, step: Valued) -> float:
        return step.next_value

    def at_termination(self, step: Valued) -> float:
        return 0.0

    def at_time_limit(self, step: Valued) -> float:
        return step.next_value

    def at_rollout_end(self, step: Valued) -> float:
        return step.next_value

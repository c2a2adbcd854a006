"""A policy's distribution over actions, for a batch of observations."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Callable, Sequence

import torch

#: Takes a name and a shape, and returns random numbers that the library itself has drawn.
Noise = Callable[..., Any]


class Categorical:
    """One independent choice for each of `sizes`. `masks` is True for the legal choices."""

    def __init__(self, logits: Any, sizes: Sequence[int] = (), masks: Any = None) -> None:
        legal = logits if masks is None else logits.masked_fill(~masks, -1e30)
        self.parts = [part.log_softmax(1) for part in legal.split(list(sizes) or 10**6, 1)]

    def log_prob(self, actions: Any) -> Any:
        chosen = actions.long().reshape(len(actions), -1, 1)
        return sum(part.gather(1, chosen[:, n])[:, 0] for n, part in enumerate(self.parts))

    def entropy(self) -> Any:
        return -sum((part.exp() * part).sum(1) for part in self.parts)

    def kl(self, other: Categorical) -> Any:
        return sum((p.exp() * (p - q)).sum(1) for p, q in zip(self.parts, other.parts))

    def mode(self) -> Any:
        return torch.stack([part.argmax(1) for part in self.parts], 1)


@dataclass
class Gaussian:
    mean: Any
    log_std: Any

    def standardised(self, actions: Any) -> Any:
        return (actions - self.mean) / self.log_std.exp()

    def log_prob(self, actions: Any) -> Any:
        densities = -(self.standardised(actions) ** 2 + math.log(2 * math.pi)) / 2 - self.log_std
        return densities.sum(1)

    def entropy(self) -> Any:
        return (self.log_std + math.log(2 * math.pi * math.e) / 2).sum(1)

    def kl(self, other: Gaussian) -> Any:
        log_ratio = self.log_std - other.log_std
        spread = (2 * log_ratio).exp() + other.standardised(self.mean) ** 2
        return ((spread - 1) / 2 - log_ratio).sum(1)

    def mode(self) -> Any:
        return self.mean

    def sample(self, noise: Noise, name: str) -> Any:
        return self.mean + self.log_std.exp() * noise(name, self.mean.shape)


class StateDependentGaussian(Gaussian):
    """gSDE (Raffin et al. 2021): the noise is the features times one random matrix."""

    def __init__(self, mean: Any, features: Any, log_std: Any) -> None:
        self._features, self._std = features, log_std.exp()
        super().__init__(mean, (features**2 @ self._std**2 + 1e-6).log() / 2)

    def sample(self, noise: Noise, name: str) -> Any:
        return self.mean + self._features @ (self._std * noise("matrix", self._std.shape))


@dataclass
class Squashed:
    """tanh of a Gaussian (Haarnoja et al. 2018, appendix C)."""

    gaussian: Gaussian
    #: What the library adds inside the logarithm.
    epsilon: float = 0

    def _log_prob(self, raw: Any) -> Any:
        # Where a library needs an epsilon, its slope is rounded to 0 as tanh saturates.
        slope = 1 - raw.float().tanh() ** 2 + self.epsilon if self.epsilon else raw.cosh() ** -2
        return self.gaussian.log_prob(raw) - slope.log().sum(1)

    def log_prob(self, actions: Any) -> Any:
        return self._log_prob(actions.clamp(-1 + 1e-6, 1 - 1e-6).atanh())

    def sample_with_log_prob(self, noise: Noise, name: str) -> tuple[Any, Any]:
        raw = self.gaussian.sample(noise, name)
        return raw.tanh(), self._log_prob(raw)

    def mode(self) -> Any:
        return self.gaussian.mean.tanh()


@dataclass
class Deterministic:
    action: Any

    def mode(self) -> Any:
        return self.action


def from_inputs(space: Any) -> Callable[[Any, Any], Any]:
    """For an action space: what makes the distribution of logits, or of means and log stds."""
    if hasattr(space, "high"):
        return lambda inputs, masks: Gaussian(*inputs.chunk(2, 1))
    sizes = [int(size) for size in getattr(space, "nvec", ())]
    return lambda inputs, masks: Categorical(inputs, sizes, masks)

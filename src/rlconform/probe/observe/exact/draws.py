"""Records the random numbers that a library draws, so that a reference can use the same."""

from __future__ import annotations

import contextlib
import itertools
from typing import Any, Callable, Iterator, NamedTuple, Sequence
from unittest.mock import patch

import torch

#: A larger draw would saturate tanh in float32, and rounding would then pass for a fault.
_LARGEST = 2.0
_MOST_CANDIDATES = 5


class Kind(NamedTuple):
    shape: tuple[int, ...]
    uniform: bool


class Draw(NamedTuple):
    """Standard normal numbers, or uniform ones between 0 and 1."""

    numbers: Any
    uniform: bool

    @property
    def kind(self) -> Kind:
        return Kind(tuple(self.numbers.shape), self.uniform)


@contextlib.contextmanager
def recording_draws(note: Callable[[Draw], None]) -> Iterator[None]:
    real_randn, real_rand = torch.randn, torch.rand

    def standard(*size: Any, **options: Any) -> Any:
        numbers = real_randn(*size, **options)
        numbers.data.clamp_(-_LARGEST, _LARGEST)
        note(Draw(numbers.detach().cpu().double(), False))
        return numbers

    def uniform(*size: Any, **options: Any) -> Any:
        note(Draw((numbers := real_rand(*size, **options)).detach().cpu().double(), True))
        return numbers

    def like(tensor: Any, **options: Any) -> Any:
        return standard(tensor.shape, **{"dtype": tensor.dtype, "device": tensor.device, **options})

    def normal(mean: Any, std: Any = 1.0, size: Any = None, **options: Any) -> Any:
        both = torch.as_tensor(mean + std)
        numbers = standard(size or both.shape, **{"device": both.device, **options})
        return (mean + std * numbers).detach()

    def fill(tensor: Any, mean: float = 0.0, std: float = 1.0, **options: Any) -> Any:
        return tensor.copy_(mean + std * like(tensor, **options))

    functions = patch.multiple(torch, randn=standard, rand=uniform, randn_like=like, normal=normal)
    with functions, patch.object(torch.Tensor, "normal_", fill):
        yield


class NotDrawn(Exception):
    """The rule needs random numbers of a shape that the library has not drawn."""


class Noise:
    """Gives each named need of a rule one of the library's draws. `order` says which."""

    def __init__(self, draws: Sequence[Draw], order: dict[str, int] | None = None) -> None:
        self._draws, self.order = draws, order or {}
        self._needs: dict[str, Kind] = {}

    def _fitting(self, kind: Kind) -> list[int]:
        return [n for n, draw in enumerate(self._draws) if draw.kind == kind][:_MOST_CANDIDATES]

    def __call__(self, name: str, shape: Sequence[int], uniform: bool = False) -> Any:
        kind = self._needs[name] = Kind(tuple(shape), uniform)
        if self.order.get(name) not in self._fitting(kind):
            if not (free := [n for n in self._fitting(kind) if n not in self.order.values()]):
                raise NotDrawn(kind.shape)
            self.order[name] = free[0]
        return self._draws[self.order[name]].numbers

    def other_orders(self) -> Iterator[Noise]:
        """Every other way to assign the draws to the needs, which are known after one use."""
        for choice in itertools.product(*map(self._fitting, self._needs.values())):
            order = dict(zip(self._needs, choice))
            if len(set(choice)) == len(choice) and not order.items() <= self.order.items():
                yield Noise(self._draws, order)

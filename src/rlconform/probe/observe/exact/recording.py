"""Records each gradient step of a training: its batch, its weights and what the optimizers got."""

from __future__ import annotations

import functools
import threading
from dataclasses import dataclass, field
from typing import Any, Callable, NamedTuple

import numpy as np
import torch

from ...envs.numbered import Step, mapped
from ...runtime.exceptions import stage
from ..rules.rule import Batch, Rule
from .draws import Draw, recording_draws
from .training import Training


class OptimizerStep(NamedTuple):
    optimizer: str
    rate: float
    right_rate: float
    #: Every tensor just before the step, and the gradient of each weight that the optimizer has.
    weights: dict[str, Any]
    gradients: dict[str, Any]
    moves_weights: bool


@dataclass
class Update:
    number: int
    batch: Batch
    rule: Rule
    #: The steps that the environments have taken so far.
    taken: int
    #: Every tensor as the last update has left it, and as this one begins.
    inherited: dict[str, Any]
    weights: dict[str, Any]
    steps: list[OptimizerStep] = field(default_factory=list)
    #: The random numbers that were drawn before its last optimizer step.
    draws: list[Draw] = field(default_factory=list)


def in_float64(value: Any) -> Any:
    """A copy of an array or a tensor, or of those in a dict, a list or a tuple."""
    if isinstance(value, (list, tuple)):
        return [in_float64(part) for part in value]
    if isinstance(value, dict):
        return {name: in_float64(part) for name, part in value.items()}
    if not isinstance(value, (np.ndarray, torch.Tensor)):
        return value
    return torch.as_tensor(value).detach().to("cpu", torch.float64, copy=True)


def stacked(observations: list[Any]) -> Any:
    return in_float64(mapped(lambda *rows: np.stack(rows), *observations))


class Recording:
    def __init__(self, training: Training) -> None:
        self.training, self.tensors = training, training.tensors()
        self.names = {id(tensor): name for name, tensor in self.tensors.items()}
        self.initial = self.final = self.copied()
        self.updates: list[Update] = []
        self.steps: list[Step] = []
        self._draws: list[Draw] = []
        self._thread: threading.Thread | None = None

    def copied(self) -> dict[str, Any]:
        return {name: t.detach().to("cpu", copy=True) for name, t in self.tensors.items()}

    def run(self, reraise: Callable[[], None]) -> None:
        """`reraise` raises what a learner thread has died of."""
        for name, optimizer in self.training.optimizers.items():
            optimizer.step = functools.partial(self._step, name, optimizer, optimizer.step)
        with recording_draws(self._note), stage("training step"):
            self.training.run(self._before_update)
            reraise()
        self.final, self.steps = self.copied(), self.training.log.steps()
        self.updates = [update for update in self.updates if update.steps] or self.updates

    def _note(self, draw: Draw) -> None:
        if threading.current_thread() is self._thread:
            self._draws.append(draw)

    def _before_update(self, batch: Batch) -> None:
        inherited, training = self.copied(), self.training
        taken = len(training.log.steps())
        if not self.updates:
            self._disturb()
        batch = Batch(**in_float64(vars(batch)))
        batch.masks = None if batch.masks is None else batch.masks > 0
        number, rule = len(self.updates) + 1, training.rule()
        if training.replay:
            vars(rule)["gamma"] = training.replay.gamma
        self.updates.append(Update(number, batch, rule, taken, inherited, self.copied()))
        self._draws, self._thread = [], threading.current_thread()

    def _disturb(self) -> None:
        """Moves every weight at random, so that each term of the loss matters.

        Ratios then leave the clip range, and critics and target networks all differ.
        """
        rng = np.random.default_rng(0)
        for _, tensor in sorted(self.tensors.items()):
            if isinstance(tensor, torch.nn.Parameter) and tensor.numel() > 1:
                size = 0.15 if tensor.dim() == 1 else 0.5 / tensor[0].numel() ** 0.5
                tensor.data += torch.as_tensor(size * rng.standard_normal(tensor.shape)).to(tensor)

    def _step(self, name: str, optimizer: Any, step: Any, *given: Any, **options: Any) -> Any:
        owned = [weight for group in optimizer.param_groups for weight in group["params"]]
        gradients = {
            self.names[id(weight)]: in_float64(0 * weight if weight.grad is None else weight.grad)
            for weight in owned
            if id(weight) in self.names
        }
        before, rate = self.copied(), float(optimizer.param_groups[0]["lr"])
        result = step(*given, **options)
        moves = any(not torch.equal(before[key], self.tensors[key].cpu()) for key in gradients)
        if self.updates:
            made = OptimizerStep(name, rate, self.training.rate(name), before, gradients, moves)
            self.updates[-1].draws = list(self._draws)
            self.updates[-1].steps.append(made)
        return result

    def turn_to_float64(self) -> None:
        """After the training, its own networks serve the references."""
        for tensor in self.tensors.values():
            tensor.data, tensor.grad = tensor.data.to("cpu", torch.float64), None
            tensor.requires_grad_(tensor.requires_grad or isinstance(tensor, torch.nn.Parameter))
        for root in self.training.modules:
            for layer in root.modules():
                if next(layer.parameters(recurse=False), None) is not None:
                    layer.register_forward_pre_hook(_first_in_float64)

    def load(self, weights: dict[str, Any], training: bool, targets: bool = False) -> None:
        """Gives the networks these weights, and puts them and their targets into these modes."""
        for name, tensor in self.tensors.items():
            tensor.data.copy_(weights[name])
        for root in self.training.modules:
            torch.nn.Module.train(root, training)
        for _, target in self.training.targets.pairs if self.training.targets else ():
            target.train(targets)


def _first_in_float64(layer: Any, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    """The libraries turn their observations into float32."""
    is_tensor = inputs and isinstance(inputs[0], torch.Tensor)
    return (inputs[0].double(), *inputs[1:]) if is_tensor else inputs

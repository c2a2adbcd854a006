"""Reads a forward pass's action distribution or actions, whichever the module returns."""

from __future__ import annotations

import contextlib
from typing import Any, Callable, Iterator, NamedTuple

import numpy as np
import torch

from ...envs.gym_api import gym
from ...envs.masks import Choice
from ...envs.spaces import part_of, replaced, space_leaves
from ...observe.modes import difference, log_prob_difference
from ...protocol import leaves
from ...runtime.exceptions import in_one_line
from .passes import INPUTS

_REPEATS, _SAMPLES = 3, 8
#: A Discrete action with more values than this has only some of them tried against a mask.
_MANY_VALUES = 64


class Output(NamedTuple):
    """What a pass returned: the `inputs` of an action distribution, or `actions`, or both."""

    inputs: Any
    distribution: Any
    actions: Any
    #: The columns of `inputs` that vary between calls, as when the module samples inside.
    varying: Any
    actions_vary: bool = False

    def built(self, inputs: Any = None) -> Any:
        return self.distribution.from_logits(self.inputs if inputs is None else inputs)

    def best(self) -> Any:
        return self.built().to_deterministic().sample() if self.actions is None else self.actions


def distribution_of(module: Any, mode: str) -> Any:
    return getattr(module, f"get_{'train' if mode == 'training' else mode}_action_dist_cls")()


def _inputs(outputs: dict[str, Any]) -> Any:
    if INPUTS in outputs:
        return torch.as_tensor(outputs[INPUTS]).detach()
    return outputs["action_probs"].detach().log() if "action_probs" in outputs else None


def _flat(actions: Any) -> Any:
    """Without NaN, which would seem to vary between calls, since it equals nothing."""
    parts = [torch.as_tensor(part).double().flatten() for part in leaves_in_order(actions)]
    return torch.cat(parts).nan_to_num()


def leaves_in_order(nested: Any) -> list[Any]:
    return [part for _, part in sorted(leaves(nested), key=lambda leaf: str(leaf[0]))]


def read(module: Any, mode: str, forward: Callable[[], dict[str, Any]]) -> Output:
    """Runs the pass with several seeds, to tell random outputs from deterministic ones."""
    runs = []
    for seed in range(_REPEATS):
        torch.manual_seed(seed)
        runs.append(forward())
    inputs, actions = _inputs(runs[0]), runs[0].get("actions")
    if actions is None and inputs is None and "qf_preds" in runs[0]:
        actions = runs[0]["qf_preds"].argmax(-1)
    vary = "actions" in runs[0] and any(
        not torch.equal(_flat(run["actions"]), _flat(actions)) for run in runs[1:]
    )
    if inputs is None:
        return Output(None, None, actions, None, vary)
    differs = torch.stack([~torch.isclose(_inputs(run), inputs, equal_nan=True) for run in runs])
    varying = differs.reshape(-1, inputs.shape[-1]).any(0)
    return Output(inputs, distribution_of(module, mode), actions, varying, vary)


def largest(values: Any, rows: Any) -> float:
    """A NaN counts as zero, since it is the difference of two equal infinities."""
    sizes = torch.nan_to_num(values.abs().double(), nan=0.0, posinf=1e30)
    if rows is not None and rows.shape == sizes.shape[: rows.dim()]:
        sizes = sizes[rows]
    return float(sizes.max()) if sizes.numel() else 0.0


def gap(one: Output, other: Output, rows: Any = None) -> tuple[str, float] | None:
    """What was compared, and how far the two are apart. None where they cannot be compared."""
    if one.inputs is None or other.inputs is None:
        return _gap_of_actions(one, other, rows)
    if one.inputs.shape != other.inputs.shape:
        return "log-probability", float("inf")
    varying = one.varying | other.varying
    if varying.all():
        return None
    first, second = one.built(), other.built(torch.where(varying, one.inputs, other.inputs))
    torch.manual_seed(0)
    sizes = []
    for source in (first, second) * (_SAMPLES // 2):
        actions = source.sample()
        try:
            ours, theirs = first.logp(actions), second.logp(actions)
        except (RuntimeError, ValueError, NotImplementedError):  # one of them is deterministic
            return _gap_of_actions(one, other, rows)
        sizes.append(largest(log_prob_difference(ours, theirs), rows))
    return "log-probability", max(sizes)


def _gap_of_actions(one: Output, other: Output, rows: Any) -> tuple[str, float] | None:
    for output in (one, other):
        if output.actions_vary or (output.inputs is None and output.actions is None):
            return None
        if output.inputs is not None and output.varying.any():
            return None
    sizes = [0.0]
    for ours, theirs in zip(leaves_in_order(one.best()), leaves_in_order(other.best())):
        ours, theirs = torch.as_tensor(ours).double(), torch.as_tensor(theirs).double()
        if ours.numel() != theirs.numel():
            return None
        sizes.append(largest(difference(ours, theirs.reshape(ours.shape)), rows))
    return "action", max(sizes)


def with_value(actions: Any, choice: Choice, value: int) -> Any:
    """A batch of actions in which one component is `value`, counted from zero."""
    part = part_of(actions, choice.keys).clone()
    part[(..., *choice.component)] = value
    return replaced(actions, choice.keys, part)


def _values_to_try(logits: Any, choice: Choice, legal: Any) -> list[int]:
    """All values. For a large Discrete: each row's likeliest masked one, and an even spread."""
    sizes = {choice.size, logits.shape[-1], None if legal is None else legal.shape[-1]}
    if choice.size <= _MANY_VALUES or len(sizes) > 1:
        return list(range(choice.size))
    likeliest = torch.where(legal, torch.full_like(logits, -np.inf), logits).argmax(-1)
    spread = np.linspace(0, choice.size - 1, _MANY_VALUES).round().astype(int)
    return sorted({*likeliest.flatten().tolist(), *spread.tolist()})


def relative_probabilities(
    output: Output, choices: list[Choice], legal: Any = None
) -> Iterator[tuple[int, Any]]:
    """Yields a place in a flat mask, and that action's probability over the best action's.

    Given the flat masks in `legal`, it may leave out places that cannot show more than others do.
    """
    built = output.built()
    best = built.to_deterministic().sample()
    top = built.logp(best)
    for choice in choices:
        for value in _values_to_try(output.inputs, choice, legal):
            chance = built.logp(with_value(best, choice, value))
            yield choice.places.start + value, (chance - top).exp()


def misfit(output: Output, space: Any, choices: list[Choice]) -> str:
    """Why the distribution does not fit the action space. Empty if it fits."""
    batch_axes = output.inputs.dim() - 1
    try:
        torch.manual_seed(0)
        built = output.built()
        sample = built.sample()
    except Exception as error:
        return f"{output.inputs.shape[-1]} numbers that make no distribution ({in_one_line(error)})"
    for keys, leaf in space_leaves(space):
        try:
            part = part_of(sample, keys) if keys == () or not torch.is_tensor(sample) else None
        except (LookupError, TypeError):
            part = None
        if part is None or not torch.is_tensor(part):
            return "actions of another structure"
        is_integer = getattr(leaf.dtype, "kind", "f") in "iub"
        if part.is_floating_point() == is_integer and not isinstance(leaf, gym.spaces.MultiBinary):
            return "continuous actions" if is_integer else "discrete actions"
        if tuple(part.shape[batch_axes:]) not in (tuple(leaf.shape), (1,) * (not leaf.shape)):
            return f"actions of shape {tuple(part.shape[batch_axes:])}"
    for choice in choices:
        counts = [n for n in (choice.size - 1, choice.size) if _accepts(built, sample, choice, n)]
        if counts != [choice.size - 1] and _accepts(built, sample, choice, 0):
            return f"{'more' if counts else 'fewer'} than {choice.size} choices"
    return ""


def _accepts(built: Any, sample: Any, choice: Choice, value: int) -> bool:
    with contextlib.suppress(RuntimeError, IndexError, ValueError, NotImplementedError):
        built.logp(with_value(sample, choice, value))
        return True
    return False

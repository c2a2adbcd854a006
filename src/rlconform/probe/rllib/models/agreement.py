"""Compares inference, exploration and training on the same observations."""

from __future__ import annotations

import contextlib
import re
from typing import Any, Callable, Iterator

import numpy as np
import torch

from ...envs.masks import Masks
from ...envs.spaces import draw, part_of
from ...observe.modes import held_still
from ...protocol import leaves
from ...protocol.layouts import name_of
from ...protocol.setups import Behaviour
from ...runtime.exceptions import in_one_line
from .outputs import Output, distribution_of, gap, largest, misfit, odds, read
from .passes import INPUTS, Seat, copied

_OBSERVATIONS = 8
#: Below this, exploration has given an action no probability.
_MASKED = 1e-12


def _note_gap(facts: Behaviour, one: str, other: str, found: tuple[str, float] | None) -> None:
    if found is None:
        return
    measure, size = found[0], min(found[1], 1e30)
    same = [g for g in facts["gaps"] if (g["one"], g["other"]) == (one, other)]
    if not same:
        facts["gaps"].append({"one": one, "other": other, "measure": measure, "size": size})
    elif size > same[0]["size"]:
        same[0].update({"measure": measure, "size": size})


def _note_masked(facts: Behaviour, mode: str, chance: float) -> None:
    facts["masked"][mode] = max(facts["masked"].get(mode, 0.0), chance)


def _is_finite(facts: Behaviour, mode: str, output: Output) -> bool:
    """Minus infinity is how some modules mask."""
    if output.inputs is None or not (output.inputs.isnan() | output.inputs.isposinf()).any():
        return True
    facts["not_finite"] = sorted({*facts["not_finite"], mode})
    return False


def _masked_chance(output: Output, masks: Masks, legal: Any, rows: Any) -> float | None:
    """`legal` has a flat mask in each row, and `rows` says which of them count."""
    legal = torch.as_tensor(legal).clone()
    for choice in masks.choices:  # a mask that allows nothing says nothing
        legal[..., choice.places] |= ~legal[..., choice.places].any(-1, keepdim=True)
    if legal.all() or (output.inputs is None and output.actions is None):
        return None
    chances = [0.0]
    if output.inputs is not None:
        for place, chance in odds(output, masks.choices):
            chances.append(largest(chance * ~legal[..., place], rows))
    for choice in masks.choices if output.actions is not None else ():
        taken = torch.as_tensor(part_of(output.actions, choice.keys))[(..., *choice.component)]
        allowed = legal[..., choice.places].expand(*taken.shape, -1)
        places = taken.long().clamp(0, choice.size - 1)[..., None]
        chances.append(largest(1.0 * ~allowed.gather(-1, places)[..., 0], rows))
    return max(chances)


def _observations(seat: Seat, masks: Masks) -> Iterator[Any]:
    """Real ones, each with a mask that forbids something."""
    rng = np.random.RandomState(0)
    shown = seat.examples[:: max(len(seat.examples) // _OBSERVATIONS, 1)]
    for observation in shown or [draw(seat.space, rng) for _ in range(_OBSERVATIONS)]:
        if (legal := masks.within(observation)) is None:
            yield observation
            continue
        yield masks.written(observation, masks.narrowed(legal, rng))
        for _ in range(2):  # one action alone, so that a module that gives only its best shows too
            alone = np.zeros_like(legal)
            for choice in masks.choices:
                if len(allowed := np.flatnonzero(legal[choice.places])):
                    alone[choice.places.start + rng.choice(allowed)] = True
            yield masks.written(observation, alone)


def compare_acting(facts: Behaviour, seat: Seat, judges_distribution: bool) -> None:
    """Inference and exploration, on the module that the env runner holds."""
    masks = seat.watch.agents.masks(seat.agent)
    if masks.keys is not None:
        facts["mask"] = name_of(masks.keys)
    for observation in _observations(seat, masks):
        outputs = {}
        for mode in ("inference", "exploration"):
            batch = seat.batch(observation, explore=mode == "exploration")
            output = read(seat.module, mode, lambda m=mode, b=batch: seat.forward(m, b))  # type: ignore[misc]
            if not _is_finite(facts, mode, output):
                return
            if output.inputs is not None:
                # A class for a composite space is named after the one that it wraps.
                facts["distribution"] = re.findall(
                    r"\w+", output.distribution.__name__.replace("Partial", "")
                )[-1]
                axes = output.inputs.dim() - 1
                found = judges_distribution and misfit(output, seat.actions, masks.choices, axes)
                if found:
                    facts["misfit"] = f"{mode} gives {found}"
                    return
            outputs[mode] = output
            if (legal := masks.within(observation)) is not None:
                some = output.inputs[..., 0] if output.inputs is not None else None
                if some is None:
                    first = masks.choices[0]
                    some = torch.as_tensor(part_of(output.actions, first.keys))
                    some = some[(..., *first.component)]
                rows = torch.zeros(some.shape, dtype=torch.bool)
                rows[seat.row] = True
                if (chance := _masked_chance(output, masks, legal, rows)) is not None:
                    _note_masked(facts, mode, chance)
        inference, exploration = outputs.values()
        if inference.inputs is not None and inference.unsteady.any():
            facts["inference_varies"] = True
        if exploration.inputs is not None:  # one that gives only actions is meant to stray
            _note_gap(facts, "inference", "exploration", gap(exploration, inference))
            if inference.inputs is not None and inference.actions is not None:
                chosen = inference._replace(inputs=None)
                _note_gap(
                    facts,
                    "inference",
                    "exploration",
                    gap(exploration._replace(actions=None), chosen),
                )


def _rows(batch: dict[str, Any]) -> Any:
    """Those that are no padding."""
    return torch.as_tensor(batch["loss_mask"]).bool() if "loss_mask" in batch else None


def _legal_in(batch: dict[str, Any], masks: Masks, recorded: Output | None) -> Any:
    """The masks of a training batch: from its observations, or from what exploration left out."""
    with contextlib.suppress(LookupError, TypeError):
        assert masks.keys is not None
        if not torch.is_tensor(batch["obs"]):
            held = sorted(leaves(part_of(batch["obs"], masks.keys)), key=lambda leaf: str(leaf[0]))
            lead = torch.as_tensor(batch["rewards"]).shape
            return torch.cat([part.reshape(*lead, -1) > 0.5 for _, part in held], -1)
    if recorded is None:
        return None
    legal = torch.ones(*recorded.inputs.shape[:-1], masks.choices[-1].places.stop, dtype=torch.bool)
    for place, chance in odds(recorded, masks.choices):
        legal[..., place] = ~(chance < _MASKED)
    return legal


def compare_training(
    facts: Behaviour,
    seat: Seat,
    modules: Any,
    batches: dict[str, Any],
    as_sampled: bool,
) -> list[Exception]:
    """On one of the learner's batches. With `as_sampled`, the weights are those that sampled it.

    Returns the errors that kept a comparison from being made.
    """
    errors: list[Exception] = []

    @contextlib.contextmanager
    def comparing(what: str, *kinds: type[Exception]) -> Iterator[None]:
        try:
            yield
        except kinds as error:
            errors.append(error)
            facts["remarks"].append(f"{what} is not compared with training ({in_one_line(error)})")

    policy, masks = seat.policy, seat.watch.agents.masks(seat.agent)
    module, batch, rows = modules[policy], batches[policy], _rows(batches[policy])

    def running(name: str) -> Callable[[], Any]:
        def run() -> Any:
            with torch.no_grad():
                return getattr(modules, name)({policy: copied(batch)})[policy]

        return run

    with held_still(module) as still:
        training = read(module, "training", running("forward_train"))
    facts["held_still"] = still
    if not _is_finite(facts, "training", training):
        return errors
    if training.inputs is None and training.actions is None:
        facts["remarks"].append("its training pass gives no actions to compare")
        return errors
    # The learner's batch may be of a form for training alone.
    with comparing("inference on the learner's batch", Exception):
        inference = read(module, "inference", running("forward_inference"))
        _note_gap(facts, "inference", "training", gap(training, inference, rows))
    recorded = None
    if INPUTS in batch and training.inputs is not None:
        batch_size, acting = batch[INPUTS].shape, seat.batch(next(_observations(seat, masks)), True)
        unsteady = read(seat.module, "exploration", lambda: seat.forward("exploration", acting))
        if unsteady.inputs is not None and batch_size[-1] == len(unsteady.unsteady):
            kind = distribution_of(seat.module, "exploration")
            recorded = Output(batch[INPUTS], kind, None, unsteady.unsteady)
    if recorded and as_sampled:
        _note_gap(facts, "exploration", "training", gap(training, recorded, rows))
        if "action_logp" in batch and not (recorded.unsteady | training.unsteady).any():
            # A connector may have changed the actions.
            with comparing("the sampled log-probability", RuntimeError, ValueError):
                again = training.built().logp(batch["actions"])
                size = largest((again - batch["action_logp"]) / again.abs().clamp(1, 1e3), rows)
                _note_gap(facts, "exploration", "training", ("log-probability", size))
    legal = None if masks.keys is None else _legal_in(batch, masks, recorded)
    if legal is not None and (chance := _masked_chance(training, masks, legal, rows)) is not None:
        _note_masked(facts, "training", chance)
    return errors

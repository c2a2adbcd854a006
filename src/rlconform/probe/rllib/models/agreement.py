"""Compares inference, exploration and training on the same observations."""

from __future__ import annotations

import contextlib
import functools
import re
from typing import Any, Callable, Iterator

import numpy as np
import torch

from ...envs.masks import Choice, Masks
from ...envs.spaces import draw, part_of, space_leaves
from ...observe.digest import as_array, digest
from ...observe.layers import torch_calls
from ...observe.modes import dropout_in, log_prob_difference, note_gap, without_training_noise
from ...protocol.layouts import name_of
from ...protocol.setups import Behaviour
from ...runtime.exceptions import in_one_line
from .outputs import (
    Output,
    distribution_of,
    gap,
    largest,
    leaves_in_order,
    misfit,
    read,
    relative_probabilities,
)
from .passes import INPUTS, AgentModule, copied, evaluating

_OBSERVATIONS = 8
#: Below this, exploration has given an action no probability.
_MASKED = 1e-12


def _is_finite(facts: Behaviour, mode: str, output: Output) -> bool:
    """Minus infinity is allowed, because some modules mask actions with it."""
    if output.inputs is None or not (output.inputs.isnan() | output.inputs.isposinf()).any():
        return True
    facts["not_finite"] = sorted({*facts["not_finite"], mode})
    return False


def _chosen(output: Output, choice: Choice) -> Any:
    """One discrete component of the actions that the pass returned."""
    return torch.as_tensor(part_of(output.actions, choice.keys))[(..., *choice.component)]


def _note_masked(
    facts: Behaviour, mode: str, output: Output, masks: Masks, legal: Any, rows: Any
) -> None:
    """Keeps the highest probability of a masked action, relative to the best action's.

    `legal` has a flat mask in each row, and `rows` says which of them count.
    """
    legal = torch.as_tensor(legal).clone()
    for choice in masks.choices:  # ignore a mask that allows nothing
        legal[..., choice.places] |= ~legal[..., choice.places].any(-1, keepdim=True)
    if legal.all() or (output.inputs is None and output.actions is None):
        return
    chances = [0.0]
    if output.inputs is not None:
        for place, chance in relative_probabilities(output, masks.choices, legal):
            chances.append(largest(chance * ~legal[..., place], rows))
    for choice in masks.choices if output.actions is not None else ():
        taken = _chosen(output, choice)
        allowed = legal[..., choice.places].expand(*taken.shape, -1)
        places = taken.long().clamp(0, choice.size - 1)[..., None]
        chances.append(largest(1.0 * ~allowed.gather(-1, places)[..., 0], rows))
    facts["masked"][mode] = max(facts["masked"].get(mode, 0.0), *chances)


def _observations(acting: AgentModule) -> Iterator[Any]:
    """Observations from the environment, with their masks changed to forbid more actions."""
    rng, masks = np.random.RandomState(0), acting.masks
    shown = acting.examples[:: max(len(acting.examples) // _OBSERVATIONS, 1)]
    for observation in shown or [draw(acting.space, rng) for _ in range(_OBSERVATIONS)]:
        if (legal := masks.within(observation)) is None:
            yield observation
            continue
        yield masks.written(observation, masks.narrowed(legal, rng))
        # A module that returns only its best action is caught when just one action is allowed.
        for _ in range(2):
            only_one = np.zeros_like(legal)
            for choice in masks.choices:
                if len(allowed := np.flatnonzero(legal[choice.places])):
                    only_one[choice.places.start + rng.choice(allowed)] = True
            yield masks.written(observation, only_one)


def _is_grid_for_rllib(actions: Any, output: Output) -> bool:
    """Whether a MultiDiscrete with several axes was given to one of RLlib's own distributions."""
    packages = {base.__module__.partition(".")[0] for base in output.distribution.__mro__}
    axes = [np.ndim(getattr(leaf, "nvec", 0)) for _, leaf in space_leaves(actions)]
    return max(axes) > 1 and packages <= {"ray", "abc", "builtins"}


def _note_noise(facts: Behaviour, acting: AgentModule) -> None:
    """Whether training mode, or else a dropout that ignores the mode, changes inference."""
    batch = acting.batch(next(_observations(acting)))

    def seeded(seed: int) -> dict[str, Any]:
        torch.manual_seed(seed)
        return acting.forward("inference", batch)

    def infer(seed: int) -> Any:
        calls, outputs = torch_calls(lambda: seeded(seed))
        return as_array(outputs[INPUTS]) if INPUTS in outputs else [c.returned for c in calls[-1:]]

    def repeated() -> str:
        return digest([infer(seed) for seed in range(_OBSERVATIONS)])

    with evaluating(acting.module):
        in_eval_mode, repeats = repeated(), repeated()
        facts["dropout"] = dropout_in(infer)
    if in_eval_mode == repeats and acting.module.training:
        facts["acts_in_training_mode"] = True  # batch normalisation may raise on one observation
        facts["acts_in_training_mode"] = repeated() != in_eval_mode


def compare_acting(facts: Behaviour, acting: AgentModule, judges_distribution: bool) -> None:
    """Compares inference with exploration, on the module that the env runner holds."""
    masks = acting.masks
    if masks.keys is not None:
        facts["mask"] = name_of(masks.keys)
    _note_noise(facts, acting)
    for observation in _observations(acting):
        outputs = {}
        for mode in ("inference", "exploration"):
            batch = acting.batch(observation, explore=mode == "exploration")
            output = read(acting.module, mode, functools.partial(acting.forward, mode, batch))
            if not _is_finite(facts, mode, output):
                return
            if output.inputs is not None:
                # A class for a composite space is named after the one that it wraps.
                words = re.findall(r"\w+", output.distribution.__name__.replace("Partial", ""))
                facts["distribution"] = words[-1]
                if judges_distribution and (found := misfit(output, acting.actions, masks.choices)):
                    facts["misfit"] = f"{mode} gives {found}"
                    facts["has_action_grid"] = _is_grid_for_rllib(acting.actions, output)
                    return
            outputs[mode] = output
            if (legal := masks.within(observation)) is not None:
                has_inputs = output.inputs is not None
                column = output.inputs[..., 0] if has_inputs else _chosen(output, masks.choices[0])
                rows = torch.zeros(column.shape, dtype=torch.bool)
                rows[acting.row] = True  # the other rows belong to other agents
                _note_masked(facts, mode, output, masks, legal, rows)
        inference, exploration = outputs.values()
        if inference.inputs is not None and inference.varying.any():
            facts["inference_varies"] = True
        if exploration.inputs is not None:  # sampled actions alone are meant to differ
            note_gap(facts, "inference", "exploration", gap(exploration, inference))
            if inference.inputs is not None and inference.actions is not None:
                best, chosen = exploration._replace(actions=None), inference._replace(inputs=None)
                note_gap(facts, "inference", "exploration", gap(best, chosen))


def _rows(batch: dict[str, Any]) -> Any:
    """Which rows of the batch are not padding. Returns None if it has no padding mask."""
    return torch.as_tensor(batch["loss_mask"]).bool() if "loss_mask" in batch else None


def _legal_in(batch: dict[str, Any], masks: Masks, recorded: Output | None) -> Any:
    """The masks of a training batch: from its observations, or from what exploration left out."""
    with contextlib.suppress(LookupError, TypeError):
        assert masks.keys is not None
        if not torch.is_tensor(batch["obs"]):
            held = leaves_in_order(part_of(batch["obs"], masks.keys))
            lead = torch.as_tensor(batch["rewards"]).shape
            return torch.cat([part.reshape(*lead, -1) > 0.5 for part in held], -1)
    if recorded is None:
        return None
    legal = torch.ones(*recorded.inputs.shape[:-1], masks.choices[-1].places.stop, dtype=torch.bool)
    for place, chance in relative_probabilities(recorded, masks.choices):
        legal[..., place] = ~(chance < _MASKED)
    return legal


def compare_training(
    facts: Behaviour, acting: AgentModule, modules: Any, batches: dict[str, Any], as_sampled: bool
) -> list[Exception]:
    """Compares the training pass with the others, on one of the learner's batches.

    With `as_sampled`, the modules have the weights that sampled the batch. Returns the errors
    that kept a comparison from being made.
    """
    errors: list[Exception] = []

    @contextlib.contextmanager
    def comparing(what: str, *kinds: type[Exception]) -> Iterator[None]:
        try:
            yield
        except kinds as error:
            errors.append(error)
            facts["remarks"].append(f"{what} is not compared with training ({in_one_line(error)})")

    policy, masks = acting.policy, acting.masks
    module, batch, rows = modules[policy], batches[policy], _rows(batches[policy])

    def run(forward: Callable[[Any], Any]) -> Any:
        with torch.no_grad():
            return forward({policy: copied(batch)})[policy]

    with without_training_noise(module) as held_still:
        training = read(module, "training", lambda: run(modules.forward_train))
    facts["held_still"] = held_still
    if not _is_finite(facts, "training", training):
        return errors
    if training.inputs is None and training.actions is None:
        facts["remarks"].append("its training pass gives no actions to compare")
        return errors
    # The learner's batch may have a form that only the training pass accepts.
    with comparing("inference on the learner's batch", Exception):
        inference = read(module, "inference", lambda: run(modules.forward_inference))
        note_gap(facts, "inference", "training", gap(training, inference, rows))
    recorded = None
    if INPUTS in batch and training.inputs is not None:
        one = acting.batch(next(_observations(acting)), explore=True)
        explored = read(acting.module, "exploration", lambda: acting.forward("exploration", one))
        if explored.inputs is not None and batch[INPUTS].shape[-1] == len(explored.varying):
            kind = distribution_of(acting.module, "exploration")
            recorded = Output(batch[INPUTS], kind, None, explored.varying)
    if recorded and as_sampled:
        note_gap(facts, "exploration", "training", gap(training, recorded, rows))
        if "action_logp" in batch and not (recorded.varying | training.varying).any():
            # A connector may have changed the actions.
            with comparing("the sampled log-probability", RuntimeError, ValueError):
                again = training.built().logp(batch["actions"])
                size = largest(log_prob_difference(again, batch["action_logp"]), rows)
                note_gap(facts, "exploration", "training", ("log-probability", size))
    legal = None if masks.keys is None else _legal_in(batch, masks, recorded)
    if legal is not None:
        _note_masked(facts, "training", training, masks, legal, rows)
    return errors

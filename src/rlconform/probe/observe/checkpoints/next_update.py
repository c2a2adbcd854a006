"""Finds by experiment which of the values that a restore has changed the next update depends on."""

from __future__ import annotations

import pickle
import random
import sys
from typing import NamedTuple

import numpy as np

from ...protocol.checkpoints import COEFFICIENTS, WEIGHTS, Loss, Saved, Update
from ...runtime.agent import Agent
from .losses import changed, grouped, loss_of, no_longer_trainable
from .walk import ATTRIBUTE, Path, State, StateTree, Value, same

#: At most so many groups of lost values get an experiment each.
_MOST_EXPERIMENTS = 64


class SaveRecord(NamedTuple):
    """What the saving process leaves for the restoring one."""

    facts: Saved
    initial: State
    saved: State
    #: The fixed batch as a pickle, and the state after an update on it.
    batch: bytes
    updated: State
    #: Why no update can be compared. Empty if one can.
    problem: str
    #: The sampled steps that each iteration reported. The last came after the save.
    steps: list[int]


def walk_of(agent: Agent) -> StateTree:
    return StateTree(agent.state_roots(), agent.skip)


def weights_in(state: State) -> State:
    return {path: value for path, value in state.items() if value.part == WEIGHTS}


def seed_globals(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def after_update(agent: Agent, batch: bytes, start: State) -> State:
    """The state after one update from `start`, with the global generators seeded."""
    walk_of(agent).write(start)
    seed_globals(0)
    agent.update(pickle.loads(batch))
    return walk_of(agent).state


def try_updates(
    agent: Agent, record: SaveRecord, restored: State, lost: State, doubtful: State
) -> tuple[Update, list[tuple[State, Loss]]]:
    """Makes the next update with some of the lost values put back, to see which it needs.

    A `doubtful` value may rightly differ, and counts as lost only if the update depends on it.
    """
    update = Update(problem=record.problem)
    moved = changed(weights_in(record.updated), record.saved)

    def update_with(put_back: State) -> State:
        return after_update(agent, record.batch, {**restored, **put_back})

    def first_difference(put_back: State, after: State, wanted: State) -> str:
        """The first path where `after` is not `wanted`, among the weights that an update moved."""
        stepped = {*moved, *changed(weights_in(after), {**restored, **put_back})}
        differing = changed({p: value for p, value in wanted.items() if p in stepped}, after)
        return ".".join(next(iter(differing), ()))

    def is_rewritten(path: Path, value: Value, after: State) -> bool:
        """Whether every update overwrites it before reading it, as it does a loss."""
        if path not in restored and same(value, reference.get(path)):
            # An update may set it only once, and no later experiment can take it away again.
            return same(value, as_restored.get(path))
        return same(reference.get(path, value), after.get(path))

    # The state after an update with all lost values put back. Each experiment leaves one group out.
    reference: State = {}
    as_restored: State = {}
    losses = []
    if not record.problem:
        reference = as_restored = update_with({})
        update = Update(differs=first_difference({}, reference, record.updated), mended=True)
    if update.get("differs"):
        for put_back in (lost, {**lost, **doubtful}):
            reference = update_with(put_back)
            update["mended"] = not first_difference(put_back, reference, record.updated)
            if update["mended"] or not doubtful:
                break
        lost = put_back
    elif lost and not record.problem:
        reference = update_with(lost)
    # Where the restored update does not even repeat, every value would seem to change it.
    repeats = update.get("mended") or (
        not record.problem and not first_difference(lost, update_with(lost), reference)
    )
    for number, group in enumerate(grouped(lost)):
        (path, first), needed, rewritten = next(iter(group.items())), None, False
        if repeats and number < _MOST_EXPERIMENTS:
            others = {path: value for path, value in lost.items() if path not in group}
            after = update_with(others)
            needed = bool(first_difference(others, after, reference))
            rewritten = all(is_rewritten(p, v, after) for p, v in group.items())
        # A network's other attributes count as state only if the update depends on them.
        only_if_needed = first.holder == ATTRIBUTE or path in doubtful
        is_output = rewritten and first.part == COEFFICIENTS and not first.holder
        if needed or path in agent.read_when_acting or not (only_if_needed or is_output):
            losses.append((group, loss_of(group, restored, needed)))
    if update.get("mended") is False:  # a lost schedule shows only in the rate that it sets
        settings = {p: v for p, v in record.updated.items() if v.holder == COEFFICIENTS}
        differing = {p: v for p, v in changed(settings, reference).items() if p in reference}
        for group in grouped(differing):
            loss = loss_of(group, reference, True)
            losses.append((group, {**loss, "restored": f"{loss['restored']} in the next update"}))
    return update, losses


def untrainable_losses(
    record: SaveRecord, restored: State, update: Update
) -> list[tuple[State, Loss]]:
    moved, losses = changed(record.updated, record.saved), []
    for group in grouped(no_longer_trainable(record.saved, restored)):
        matters = bool(update.get("differs")) and not moved.keys().isdisjoint(group)
        loss = loss_of(group, restored, matters or None)
        loss["saved"], loss["restored"] = "trained", next(iter(group.values())).untrainable
        losses.append((group, loss))
    return losses

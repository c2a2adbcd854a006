"""Trains and saves in one process, then restores in another and compares."""

from __future__ import annotations

import collections
import os
import pickle
import random
import sys
import time
from pathlib import Path
from typing import Any, Callable, NamedTuple

import numpy as np

from ...protocol.checkpoints import (
    COEFFICIENTS,
    COUNTERS,
    REMOTE,
    REPLAY,
    WEIGHTS,
    Loss,
    Restored,
    Saved,
    Subject,
    Update,
)
from ...runtime.checkpoints import RUNNER, Cannot, Trainee, keeper_of
from ...runtime.exceptions import stage
from ..digest import nan_in
from .losses import changed, grouped, is_rounded, loss_of, no_longer_trainable
from .walk import ATTRIBUTE, State, Value, Walk, same, snapshot

#: Iterations that must move the weights, so that coefficients and targets have moved too.
_ITERATIONS = 4
#: An algorithm that is not asynchronous has had its chance after this many.
_MOST_ITERATIONS = 200
#: The groups of lost values that get an experiment each.
_MOST_EXPERIMENTS = 64
_RECORD = "rlconform.pkl"


class Record(NamedTuple):
    """What the saving process leaves for the restoring one."""

    facts: Saved
    initial: State
    saved: State
    #: The fixed batch as a pickle, and the state after an update on it.
    batch: bytes
    updated: State
    problem: str
    #: The sampled steps that each iteration reported. The last came after the save.
    steps: list[int]


def _walk(trainee: Trainee) -> Walk:
    return Walk(trainee.roots(), trainee.skip)


def whole_state(trainee: Trainee, expected: State | None = None) -> State:
    """With the remote runners'. `expected` names entries that may have to be made first."""
    here = _walk(trainee)
    if here.make_defaults(expected or ()):
        here = _walk(trainee)
    state = here.state
    for number, remote in enumerate(trainee.elsewhere(snapshot), 1):
        state.update({(f"{REMOTE} {number}", *path): v for path, v in remote.items()})
    return state


def _weights(state: State) -> State:
    return {path: value for path, value in state.items() if value.part == WEIGHTS}


def train(trainee: Trainee, iterations: int = _ITERATIONS) -> tuple[Saved, list[int]]:
    """Returns how that went, and the sampled steps that each iteration reported."""
    deadline = time.monotonic() + float(os.environ["RLCONFORM_PATIENCE"])
    first = latest = _weights(_walk(trainee).state)
    moved = 0
    steps: list[int] = []
    while moved < iterations and (trainee.asynchronous or len(steps) < _MOST_ITERATIONS):
        with stage("training step"):
            steps.append(trainee.train() or 0)
        if not latest:  # it has no weights here, so only its counters can move
            moved += 1
        elif changed(now := _weights(_walk(trainee).state), latest):
            latest, moved = now, moved + 1
        if time.monotonic() > deadline:
            break
    late = moved < iterations and time.monotonic() > deadline
    facts = Saved(algorithm=trainee.name, trained=moved > 0, cut_short=late)
    facts["nan_in"] = nan_in(
        {".".join(p): value.held for p, value in changed(latest, first).items()}
    )
    return facts, steps


def _update(trainee: Trainee, batch: bytes, start: State) -> State:
    """The state after one update from `start`, with the global generators seeded."""
    _walk(trainee).write(start)
    random.seed(0)
    np.random.seed(0)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(0)
    trainee.update(pickle.loads(batch))
    return _walk(trainee).state


def record(
    trainee: Trainee, initial: State, facts: Saved, write: Callable[[], Any], folder: Path
) -> Record:
    """Saves by `write`, and then finds out what a restored algorithm should do next."""
    with stage("save"):
        trainee.rest()
        saved = whole_state(trainee)
        write()
    batch, updated, problem = b"", saved, ""
    try:
        batch = pickle.dumps(trainee.fixed_batch())
        updated = _update(trainee, batch, saved)
        if not changed(_weights(updated), saved):
            problem = "an update on a fixed batch moves no weight"
        elif changed(_weights(updated), _update(trainee, batch, saved)):
            problem = "the same update does not repeat even without a restore"
    except Cannot as reason:
        problem = str(reason)
    except Exception as error:  # our way to make an update, which the library need not allow
        problem = f"it does not learn from a batch outside its training: {error!r}"[:300]
    _walk(trainee).write(saved)
    made = Record(facts, initial, saved, batch, updated, problem, [])
    (folder / _RECORD).write_bytes(pickle.dumps(made))
    return made


def start(trainee: Trainee, subject: Subject, folder: Path) -> tuple[State, Saved, list[int]]:
    """Its state when new, and how it has trained, from the user's checkpoint if there is one."""
    initial, facts = whole_state(trainee), Saved()
    if "checkpoint" in subject:
        with stage("restore"):
            facts = keeper_of(subject).load(trainee, subject, folder)
        if facts["lacks"]:
            return initial, facts, []
        loaded = whole_state(trainee)
        facts["holds"] = collections.Counter(v.part for v in changed(loaded, initial).values())
    progress, steps = train(trainee, 2 if "checkpoint" in subject else _ITERATIONS)
    return initial, {**facts, **progress}, steps if facts else [0, *steps]


def save(subject: Subject, seed: int, folder: str) -> Saved:
    place = Path(folder)
    with keeper_of(subject).new(subject, seed, place) as trainee:
        initial, facts, steps = start(trainee, subject, place)
        if facts.get("lacks"):
            return facts
        made = record(trainee, initial, facts, lambda: trainee.save(place), place)
        if steps[-1] and not trainee.asynchronous:
            with stage("training step"):
                made = made._replace(steps=[*steps, trainee.train() or 0])
            (place / _RECORD).write_bytes(pickle.dumps(made))
    return facts


class _Experiments:
    """Makes the next update with some of the lost values put back, to see which it needs."""

    def __init__(self, trainee: Trainee, kept: Record, restored: State) -> None:
        self._trainee, self._kept, self._restored = trainee, kept, restored
        self._moved = changed(_weights(kept.updated), kept.saved)

    def after(self, put_back: State) -> State:
        return _update(self._trainee, self._kept.batch, {**self._restored, **put_back})

    def first_difference(self, put_back: State, after: State, wanted: State) -> str:
        """Among the weights that either update has moved."""
        stepped = {*self._moved, *changed(_weights(after), {**self._restored, **put_back})}
        differing = changed({p: value for p, value in wanted.items() if p in stepped}, after)
        return ".".join(next(iter(differing), ()))


def _try_updates(
    trainee: Trainee, kept: Record, restored: State, lost: State, doubtful: State
) -> tuple[Update, list[tuple[State, Loss]]]:
    """A `doubtful` value may differ for a reason, and is lost only if the update depends on it."""
    update, experiments = Update(problem=kept.problem), _Experiments(trainee, kept, restored)
    best: State = {}
    losses = []
    if not kept.problem:
        best = experiments.after({})
        update = Update(differs=experiments.first_difference({}, best, kept.updated), mended=True)
    if update.get("differs"):
        for put_back in (lost, {**lost, **doubtful}):
            best = experiments.after(put_back)
            update["mended"] = not experiments.first_difference(put_back, best, kept.updated)
            if update["mended"] or not doubtful:
                break
        lost = put_back
    elif lost and not kept.problem:
        best = experiments.after(lost)
    # Where the restored update does not even repeat, every value would seem to change it.
    repeats = update.get("mended") or (
        not kept.problem and not experiments.first_difference(lost, experiments.after(lost), best)
    )
    for number, group in enumerate(grouped(lost)):
        (path, first), needed, rewritten = next(iter(group.items())), None, False
        if repeats and number < _MOST_EXPERIMENTS:
            others = {path: value for path, value in lost.items() if path not in group}
            after = experiments.after(others)
            needed = bool(experiments.first_difference(others, after, best))
            # What every update writes before it reads it, such as its last loss, is no state.
            rewritten = all(same(best.get(p, v), after.get(p)) for p, v in group.items())
        # Nor is what a network keeps beside its weights, unless the update depends on it.
        idle = first.holder == ATTRIBUTE or path in doubtful
        if needed or not (idle or (rewritten and first.part == COEFFICIENTS and not first.holder)):
            losses.append((group, loss_of(group, restored, needed)))
    if update.get("mended") is False:  # a schedule that is a function shows only in what it sets
        settings = {p: v for p, v in kept.updated.items() if v.holder == COEFFICIENTS}
        for group in grouped({p: v for p, v in changed(settings, best).items() if p in best}):
            loss = loss_of(group, best, True)
            losses.append((group, {**loss, "restored": f"{loss['restored']} in the next update"}))
    return update, losses


def _untrainable(kept: Record, restored: State, update: Update) -> list[tuple[State, Loss]]:
    moved, losses = changed(kept.updated, kept.saved), []
    for group in grouped(no_longer_trainable(kept.saved, restored)):
        matters = bool(update.get("differs")) and not moved.keys().isdisjoint(group)
        loss = loss_of(group, restored, matters or None)
        loss["saved"], loss["restored"] = "trained", next(iter(group.values())).untrainable
        losses.append((group, loss))
    return losses


def _miscounted(trainee: Trainee, steps: list[int]) -> list[Loss]:
    """Whether the count of sampled steps goes on from where it was."""
    *before, expected = steps
    longest = max(later - earlier for earlier, later in zip(steps, steps[1:]))
    with stage("training step after the restore"):
        counted = trainee.train() or 0
    if before[-1] <= counted <= before[-1] + 2 * longest:  # iterations may differ in length
        return []
    path = ("the step count of the next iteration",)
    return [loss_of({path: Value(COUNTERS, expected)}, {path: Value(COUNTERS, counted)}, None)]


def _is_state(path: tuple[str, ...], value: Value, is_trained: bool, restored: State) -> bool:
    """A number that training leaves alone may differ for a reason, as a process ID does.

    So may the optimizer or the critic of a runner that never uses it.
    """
    if is_trained and (path in restored or not isinstance(value.held, bool)):
        return True
    # A setting is typed with few digits. A time of day or a duration has many.
    is_typed = isinstance(value.held, float) and float(f"{value.held:.6g}") == value.held
    is_setting = is_typed and path in restored
    return (value.holder in (WEIGHTS, COEFFICIENTS) or is_setting) and not _on_a_runner(path)


def _on_a_runner(path: tuple[str, ...]) -> bool:
    return path[0].startswith((REMOTE, RUNNER))


def compare(trainee: Trainee, folder: Path) -> Restored:
    kept: Record = pickle.loads((folder / _RECORD).read_bytes())
    restored = whole_state(trainee, kept.saved)
    trained, differing = changed(kept.saved, kept.initial), changed(kept.saved, restored)
    state = {p: v for p, v in kept.saved.items() if _is_state(p, v, p in trained, restored)}
    lost = {path: value for path, value in differing.items() if path in state}
    doubtful = {
        path: value
        for path, value in differing.items()
        if path not in state and path in restored and not _on_a_runner(path)
    }
    with stage("update after the restore"):
        update, found = _try_updates(trainee, kept, restored, lost, doubtful)
    found = [*_untrainable(kept, restored, update), *found]
    losses = [loss for _, loss in found]
    if len(kept.steps) > 2:
        _walk(trainee).write(restored)
        losses += _miscounted(trainee, kept.steps)
    lost_with: dict[str, list[str]] = {}
    for group, loss in found:
        if loss["part"] != REPLAY:
            lost_with[loss["path"]] = [".".join(path) for path in group][1:]
    return {
        "saved": kept.facts,
        "compared": collections.Counter(value.part for value in state.values()),
        "lost": losses,
        "lost_with": lost_with,
        "rounded": [".".join(p) for p, value in lost.items() if is_rounded(value, restored.get(p))],
        "update": update,
    }


def restore(subject: Subject, seed: int, folder: str, way: str) -> Restored:
    with keeper_of(subject).restored(subject, seed, Path(folder), way) as trainee:
        return compare(trainee, Path(folder))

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
    WEIGHTS,
    Loss,
    Restored,
    Saved,
    Subject,
    Update,
)
from ...runtime.checkpoints import RUNNER, Cannot, Trainee, keeper_of
from ...runtime.exceptions import stage
from .losses import changed, grouped, loss_of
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
    latest, moved = _weights(_walk(trainee).state), 0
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
    return Saved(algorithm=trainee.name, trained=moved > 0, cut_short=late), steps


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


def _experiments(
    trainee: Trainee, kept: Record, restored: State, lost: State
) -> tuple[Update, list[Loss]]:
    """Puts the lost values back, all but one group at a time, to see which the update needs."""
    moved = changed(_weights(kept.updated), kept.saved)

    def attempt(put_back: State) -> tuple[str, State]:
        """The first weight that an update leaves otherwise than it should, and the whole state."""
        before = {**restored, **put_back}
        after = _update(trainee, kept.batch, before)
        stepped = {*moved, *changed(_weights(after), before)}
        wanted = {path: value for path, value in kept.updated.items() if path in stepped}
        return ".".join(next(iter(changed(wanted, after)), ())), after

    update = Update(problem=kept.problem)
    if not kept.problem:
        differs = attempt({})[0]
        update = Update(differs=differs, mended=not (differs and attempt(lost)[0]))
    losses = []
    for number, group in enumerate(grouped(lost)):
        first, needed, rewritten = next(iter(group.values())), None, False
        if update.get("mended") and number < _MOST_EXPERIMENTS:
            differs, after = attempt({path: v for path, v in lost.items() if path not in group})
            needed = bool(differs)
            # What every update writes before it reads it, such as its last loss, is no state.
            rewritten = all(same(kept.updated.get(p, v), after.get(p)) for p, v in group.items())
        # Nor is what a network keeps beside its weights, unless the update may depend on it.
        idle = first.holder == ATTRIBUTE and update.get("mended", True)
        if needed or not (idle or (rewritten and first.part == COEFFICIENTS and not first.holder)):
            losses.append(loss_of(group, restored, needed))
    return update, losses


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


def compare(trainee: Trainee, folder: Path) -> Restored:
    kept: Record = pickle.loads((folder / _RECORD).read_bytes())
    restored = whole_state(trainee, kept.saved)
    # Other values that training leaves alone may differ for a reason: a process ID, or the
    # optimizer or the critic of a runner that never uses it.
    trained = changed(kept.saved, kept.initial)
    state = {
        path: value
        for path, value in kept.saved.items()
        if (value.holder in (WEIGHTS, COEFFICIENTS) and not path[0].startswith((REMOTE, RUNNER)))
        or (path in trained and (path in restored or not isinstance(value.held, bool)))
    }
    with stage("update after the restore"):
        update, losses = _experiments(trainee, kept, restored, changed(state, restored))
    if len(kept.steps) > 2:
        _walk(trainee).write(restored)
        losses += _miscounted(trainee, kept.steps)
    compared = collections.Counter(value.part for value in state.values())
    return {"saved": kept.facts, "compared": compared, "lost": losses, "update": update}


def restore(subject: Subject, seed: int, folder: str, way: str) -> Restored:
    with keeper_of(subject).restored(subject, seed, Path(folder), way) as trainee:
        return compare(trainee, Path(folder))

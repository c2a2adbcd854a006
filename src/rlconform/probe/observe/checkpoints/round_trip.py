"""Trains and saves in one process, then restores in another and compares."""

from __future__ import annotations

import collections
import contextlib
import pickle
from pathlib import Path
from typing import Any, Callable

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
)
from ...runtime.agent import RUNNER, Agent, Unsupported
from ...runtime.exceptions import Missing, in_one_line, stage, watching_threads
from ...runtime.library import backend_named
from ..digest import nan_in
from ..training import time_limit
from .losses import changed, is_rounded, loss_of
from .next_update import (
    SaveRecord,
    after_update,
    try_updates,
    untrainable_losses,
    walk_of,
    weights_in,
)
from .walk import State, Value, snapshot

#: Iterations that must move the weights, so that coefficients and targets have moved too.
_ITERATIONS = 4
#: An algorithm that is not asynchronous is given up on after this many.
_MOST_ITERATIONS = 200
_RECORD = "rlconform.pkl"


def full_state(agent: Agent, expected: State | None = None) -> State:
    """Includes the remote runners. Entries of a defaultdict in `expected` are created first."""
    local = walk_of(agent)
    if local.make_defaults(expected or ()):
        local = walk_of(agent)
    state = local.state
    for number, remote in enumerate(agent.remote_states(snapshot), 1):
        state.update({(f"{REMOTE} {number}", *path): v for path, v in remote.items()})
    return state


def _nan_in(state: State) -> str:
    return nan_in({".".join(path): value.held for path, value in state.items()})


def train(
    agent: Agent, iterations: int = _ITERATIONS, reraise: Callable[[], None] = lambda: None
) -> tuple[Saved, list[int]]:
    """Trains until the weights have moved so often. Also returns each iteration's step count."""
    is_late = time_limit()
    first = latest = weights_in(walk_of(agent).state)
    moved = 0
    steps: list[int] = []
    while moved < iterations and (agent.asynchronous or len(steps) < _MOST_ITERATIONS):
        with stage("training step"):
            steps.append(agent.train(agent.iteration_steps))
            reraise()
        if not latest:  # it has no weights here, so only its counters can move
            moved += 1
        elif changed(now := weights_in(walk_of(agent).state), latest):
            latest, moved = now, moved + 1
        if is_late():
            break
    late = moved < iterations and is_late()
    facts = Saved(algorithm=agent.name, trained=moved > 0, cut_short=late)
    facts["nan_in"] = _nan_in(changed(latest, first))
    return facts, steps


def record(
    agent: Agent, initial: State, facts: Saved, write: Callable[[], Any], folder: Path
) -> SaveRecord:
    """Saves by `write`, and then finds out what a restored algorithm should do next."""
    with stage("save"):
        agent.settle()
        saved = full_state(agent)
        write()
    if agent.not_compared:
        facts["not_compared"] = list(agent.not_compared)
    batch, updated, problem = b"", saved, ""
    try:
        batch = pickle.dumps(agent.fixed_batch())
        updated = after_update(agent, batch, saved)
        if not (moved := changed(weights_in(updated), saved)):
            problem = "an update on a fixed batch moves no weight"
        elif weight := _nan_in(moved):
            problem = f"an update on a fixed batch leaves a NaN in {weight}"
        elif changed(weights_in(updated), after_update(agent, batch, saved)):
            problem = "the same update does not repeat even without a restore"
    except Unsupported as reason:
        problem = str(reason)
    except Exception as error:  # our way to make an update, which the library need not allow
        problem = f"it does not learn from a batch outside its training: {error!r}"[:300]
    walk_of(agent).write(saved)
    made = SaveRecord(facts, initial, saved, batch, updated, problem, [])
    (folder / _RECORD).write_bytes(pickle.dumps(made))
    return made


def start(agent: Agent, subject: Subject, folder: Path) -> tuple[State, Saved, list[int]]:
    """Loads the user's checkpoint, if any, and trains.

    Returns the state before all that, the facts, and the count of steps after each iteration.
    """
    agent.record_batches()
    initial, facts = full_state(agent), Saved()
    if "checkpoint" in subject:
        with stage("restore"):
            facts = agent.load_user_checkpoint(subject, folder)
        if facts["lacks"]:
            return initial, facts, []
        loaded = full_state(agent)
        facts["holds"] = collections.Counter(v.part for v in changed(loaded, initial).values())
    progress, steps = train(agent, 2 if "checkpoint" in subject else _ITERATIONS)
    # A new agent's count of steps starts at 0. That of a user's checkpoint is not known.
    return initial, {**facts, **progress}, steps if "checkpoint" in subject else [0, *steps]


def _no_batch() -> None:
    raise Unsupported("update", "it is restored on another device")


def save(subject: Subject, seed: int, folder: str) -> Saved:
    place = Path(folder)
    with backend_named(subject["library"]).build_to_save(subject, seed, place) as agent:
        initial, facts, steps = start(agent, subject, place)
        facts["library"] = subject["library"]
        if facts.get("lacks"):
            return facts
        if subject.get("moves"):  # a batch would stay on its device, and devices round differently
            vars(agent)["fixed_batch"] = _no_batch
        made = record(agent, initial, facts, lambda: agent.save(place), place)
        if steps[-1] and not agent.asynchronous:
            with stage("training step"):
                made = made._replace(steps=[*steps, agent.train(agent.iteration_steps)])
            (place / _RECORD).write_bytes(pickle.dumps(made))
    return facts


def _miscounted(agent: Agent, steps: list[int]) -> list[Loss]:
    """A loss, if the count of sampled steps does not go on from where it was."""
    *before, expected = steps
    longest = max(later - earlier for earlier, later in zip(steps, steps[1:]))
    with stage("training step after the restore"):
        counted = agent.train(agent.iteration_steps)
    if before[-1] <= counted <= before[-1] + 2 * longest:  # iterations may differ in length
        return []
    path = ("the step count of the next iteration",)
    return [loss_of({path: Value(COUNTERS, expected)}, {path: Value(COUNTERS, counted)}, None)]


def _resume(agent: Agent, folder: Path, kept: SaveRecord) -> tuple[list[Loss], str]:
    """Trains on. If that works only once the replay buffer is restored, also returns the error."""
    try:
        return _miscounted(agent, kept.steps), ""
    except Exception as error:
        with contextlib.suppress(Exception):
            agent.restore_with_experience(folder, kept.batch)
            return _miscounted(agent, kept.steps), in_one_line(error)
        raise


def _is_state(path: tuple[str, ...], value: Value, is_trained: bool, restored: State) -> bool:
    """Whether a restore must bring this value back.

    A number that training leaves alone, such as a process ID, may rightly differ. So may the
    optimizer or the critic of a runner that never uses it.
    """
    if is_trained and (path in restored or not isinstance(value.held, bool)):
        return True
    # A hyperparameter has few digits, unlike a time of day or a duration.
    is_short = isinstance(value.held, float) and float(f"{value.held:.6g}") == value.held
    is_setting = is_short and path in restored
    return (value.holder in (WEIGHTS, COEFFICIENTS) or is_setting) and not _on_a_runner(path)


def _on_a_runner(path: tuple[str, ...]) -> bool:
    return path[0].startswith((REMOTE, RUNNER))


def compare(agent: Agent, folder: Path) -> Restored:
    kept: SaveRecord = pickle.loads((folder / _RECORD).read_bytes())
    restored = full_state(agent, kept.saved)
    trained, differing = changed(kept.saved, kept.initial), changed(kept.saved, restored)
    state = {p: v for p, v in kept.saved.items() if _is_state(p, v, p in trained, restored)}
    lost = {path: value for path, value in differing.items() if path in state}
    doubtful = {
        path: value
        for path, value in differing.items()
        if path not in state and path in restored and not _on_a_runner(path)
    }
    with stage("update after the restore"):
        update, found = try_updates(agent, kept, restored, lost, doubtful)
    found = [*untrainable_losses(kept, restored, update), *found]
    losses, without_experience = [loss for _, loss in found], ""
    if len(kept.steps) > 2:
        walk_of(agent).write(restored)
        miscounted, without_experience = _resume(agent, folder, kept)
        losses += miscounted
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
        "without_experience": without_experience,
        "update": update,
    }


def restore(subject: Subject, seed: int, folder: str, way: str) -> Restored:
    backend = backend_named(subject["library"])
    with watching_threads() as reraise, backend.restored(subject, seed, Path(folder), way) as agent:
        facts = compare(agent, Path(folder))
        # Only an update shows whether the optimizers' state has moved with the weights. The
        # second uses the rate that a schedule has set, so torch may take another path for it.
        if subject.get("moves") and not train(agent, 2, reraise)[0]["trained"]:
            raise Missing("time", "it made no update after the restore", "Raise --rl-timeout.")
        return facts

"""Saves and restores a user's object, and tells its lasting state from its transient members.

A checkpoint need not hold stored experience, logs or the episode under way. Those members are not
compared. They make up the fixed batch instead, so that both processes train on from the same ones.
"""

from __future__ import annotations

import collections
import contextlib
import functools
import itertools
import numbers
import pathlib
import pickle
import re
from typing import AbstractSet, Any, Callable, Mapping

import cloudpickle
import numpy as np

from ..observe.checkpoints.members import is_environment, is_torch, lasting_members
from ..observe.checkpoints.next_update import seed_globals, walk_of
from ..observe.checkpoints.walk import Path
from ..observe.digest import as_array
from ..protocol import leaves
from ..runtime.agent import Unsupported
from .agent import CustomAgent
from .environments import restart_scripts
from .members import Members, is_array, is_weight, reseed

_TRANSIENT = "transient.pkl"
#: The names of a buffer's position, where its owner holds networks too.
_POSITION = re.compile(r"(.*_)?(ptr|pos|position|cursor|head|idx|index|size|full|filled|cntr)")
#: The members that get an experiment each. Any others count as lasting.
_MOST_EXPERIMENTS = 32


def _is_data(value: Any) -> bool:
    if isinstance(value, tuple):
        return bool(value) and all(map(_is_data, value))
    return (isinstance(value, (numbers.Real, np.bool_)) or is_array(value)) and not is_weight(value)


def _numbers(value: Any) -> Any:
    parts = [as_array(part).ravel() for _, part in leaves(value) if _is_data(part)]
    return np.concatenate([[], *(part for part in parts if part.dtype != object)])


def _distance(one: Any, other: Any) -> float:
    one, other = _numbers(one), _numbers(other)
    return np.abs(one - other).max(initial=0) if one.shape == other.shape else np.inf


def _another(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _another(part) for key, part in value.items()}
    if isinstance(value, tuple):
        return tuple(map(_another, value))
    return value * 0 + int(not _numbers(value).any())


def _is_appended_to(before: Any, after: Any, steps: int) -> bool:
    """Whether an array has changed only in one run of rows, as a ring buffer does."""
    if not (is_array(before) and is_array(after) and before.ndim and before.shape == after.shape):
        return False
    rows = np.flatnonzero(as_array(before != after).reshape(len(before), -1).any(axis=1))
    if not rows.size or len(before) < 1.25 * steps:
        return False
    return len(before) - np.diff(rows, append=rows[0] + len(before)).max() <= steps


def _holds_experience(history: Any) -> bool:
    """A log holds plain numbers."""
    return history is not None and not all(map(np.isscalar, itertools.islice(history, 1)))


def _data(agent: CustomAgent) -> Members:
    """The members that a copy can replace. Those of optimizers and networks are not among them."""
    keys, found, closed = set(getattr(agent.observation_space, "keys", tuple)()), {}, set()
    for path, member in agent.members().items():
        owner, key, value, is_history = member
        is_observation = isinstance(value, dict) and keys and set(value) == keys
        is_buffer = is_torch(owner, "nn.Module") and key in owner._buffers
        if path[:-1] in closed or is_buffer or is_torch(value, "optim.Optimizer"):
            closed.add(path)
        elif is_history or is_observation or value is None or _is_data(value):
            closed.add(path)
            found[path] = member
    return found


def _copied(chosen: Members) -> bytes:
    return cloudpickle.dumps({path: (m.key, m.value) for path, m in chosen.items()})


def _put(agent: CustomAgent, values: Mapping[Path, Any], script: int = 0) -> None:
    """Sets these members, and restarts the environments and the generators."""
    held = {("self",): agent.object, **{path: m.value for path, m in agent.members().items()}}
    for path, (key, value) in values.items():
        owner, old = held.get(path[:-1]), held.get(path)
        if isinstance(old, (list, collections.deque)) and type(old) is type(value):
            old.clear()  # in place, since another name may refer to it
            old.extend(value)
        elif isinstance(owner, (dict, list)):
            owner[key] = value
        elif not (owner is None or isinstance(owner, tuple)):
            object.__setattr__(owner, key, value)
    reseed(held.values(), script)
    seed_globals(script)
    restart_scripts(script)


def _find_transient(agent: CustomAgent) -> set[Path]:
    """Trains several times from one state, to which it returns in the end."""
    data, state = _data(agent), walk_of(agent).state
    start = _copied(data)
    before = {path: value for path, (_, value) in pickle.loads(start).items()}

    def rewind(changed: Path = (), script: int = 0) -> None:
        walk_of(agent).write(state)
        changes = {changed: (data[changed].key, _another(before[changed]))} if changed else {}
        _put(agent, {**pickle.loads(start), **changes}, script)

    def after(step: Callable[[], Any], changed: Path = (), script: int = 0) -> tuple[Any, Any]:
        rewind(changed, script)
        answer, copies = step(), pickle.loads(_copied(_data(agent)))
        return answer, {path: copies.get(path, (None, None))[1] for path in data}

    def is_forgotten(path: Path) -> bool:
        """Whether training overwrites it, and the answers of `act` and `value` do not need it."""
        with contextlib.suppress(Exception):  # it cannot work with another value
            left = _distance(after(train, path)[1][path], usual[path])
            rewritten = _distance(acted[path], before[path]) > 0  # as a recurrent state is
            unused = rewritten or after(agent.answers, path)[0] == answers
            return unused and left <= 1e-3 * _distance(_another(before[path]), before[path])
        return False

    train = functools.partial(agent.train_once, agent.iteration_steps)
    (steps, usual), (_, other) = after(train), after(train, script=1)
    answers, acted = after(agent.answers)
    stored = {path for path in data if _is_appended_to(before[path], usual[path], steps)}
    stored |= {p for p, m in data.items() if m.is_history and _holds_experience(usual[p])}
    buffers = {path[:-1] for path in stored}
    networks = {
        p[:n] for p, m in agent.members().items() if is_weight(m.value) for n in range(len(p))
    }
    found, doubtful = set(stored), []
    for path, (owner, key, _, is_history) in data.items():
        in_buffer = networks and path[:-1] in buffers - networks
        is_position = path[:-1] in buffers and _POSITION.fullmatch(path[-1])
        of_episode = is_environment(owner) and key not in [k for *_, k in lasting_members(owner)]
        if in_buffer or is_position or of_episode or "seed" in path[-1]:
            found.add(path)
        elif not is_history and before[path] is not None:
            is_flag = isinstance(before[path], (bool, np.bool_)) and not is_torch(
                owner, "nn.Module"
            )
            doubtful += [path] * bool(is_flag or _distance(usual[path], other[path]))
    found.update(filter(is_forgotten, doubtful[:_MOST_EXPERIMENTS]))
    rewind()
    return found


class SavedAgent(CustomAgent):
    """It trains on a `Scripted` environment with the spaces of the recipe's."""

    scripted = True
    _transient: AbstractSet[Path] = frozenset()

    def _left_out(self) -> Members:
        found = _data(self).items()
        return {p: m for p, m in found if m.is_history or m.value is None or p in self._transient}

    def state_roots(self) -> Mapping[str, Any]:
        if not self.has("save"):
            raise Unsupported("save", f"{self.name} has no methods save() and restore()")
        self._skipped = {(id(m.owner), path[-1]) for path, m in self._left_out().items()}
        return {"self": self.object}

    def skip(self, owner: Any, name: str, value: Any) -> bool:
        return (id(owner), name) in self._skipped

    def settle(self) -> None:
        """The optimizers stand still meanwhile, or every change would spread to the weights."""
        held = [m.value for m in self.members().values() if is_torch(m.value, "optim.Optimizer")]
        usual = [(optimizer, optimizer.step) for optimizer in held]
        for optimizer in held:
            optimizer.step = lambda *_, **__: None
        self._transient = _find_transient(self)
        for optimizer, step in usual:
            optimizer.step = step
        shown = [(p, m.owner) for p, m in self._left_out().items() if m.value is not None]
        self.not_compared = [".".join(p) for p, owner in shown if not is_environment(owner)]

    def save(self, folder: pathlib.Path) -> None:
        (folder / _TRANSIENT).write_bytes(pickle.dumps(self._transient))
        (folder / "agent").mkdir(exist_ok=True)
        self.call("save", folder=folder / "agent")

    def restore(self, folder: pathlib.Path) -> None:
        self.call("restore", folder=folder / "agent")
        self._transient, self.has_updated = pickle.loads((folder / _TRANSIENT).read_bytes()), True

    def fixed_batch(self) -> bytes:
        return _copied(self._left_out())

    def update(self, batch: bytes) -> None:
        _put(self, pickle.loads(batch))
        self.train(self.iteration_steps)

"""Finds the members of a user's object that a checkpoint need not hold.

They are stored experience, logs and the episode under way. Most are found by experiment: the
object trains several times from one state, on scripted observations.
"""

from __future__ import annotations

import collections
import contextlib
import functools
import itertools
import numbers
import pickle
import re
from typing import Any, Callable, Iterable, Mapping

import cloudpickle
import numpy as np

from ..observe.checkpoints.members import is_environment, is_one_of, is_torch, lasting_members
from ..observe.checkpoints.next_update import seed_globals, walk_of
from ..observe.checkpoints.walk import Path
from ..observe.digest import as_array
from ..protocol import leaves
from .agent import CustomAgent
from .environments import restart_scripts
from .members import Members, is_array, is_weight, reseed

#: The names of a buffer's position, where its owner holds networks too.
_POSITION = re.compile(r"(.*_)?(ptr|pos|position|cursor|head|idx|index|size|full|filled|cntr)")
#: A name such as `frame_idx` ends alike, but counts the training's progress.
_PROGRESS = re.compile(r"step|frame|episode|update|iter|epoch|global")
_PRIORITY = re.compile(r"(.*_)?prio(s|rity|rities)?")
_PRIORITY_TREES = ("SegmentTree", "SumSegmentTree", "MinSegmentTree", "SumTree", "MinTree")
#: What the episode under way showed last. No experiment finds one that training sets only once.
_LAST_SEEN = re.compile(r"_?last_(original_|raw_)?(obs|observations?|episode_starts?)")
_LOGGERS = ("Logger", "BaseLogger", "SummaryWriter")
#: At most so many members get an experiment each. Any others count as lasting.
_MOST_EXPERIMENTS = 32


def _is_data(value: Any) -> bool:
    """Whether it is a number, an array, or a tuple of them that may end with a step's `info`."""
    if isinstance(value, tuple):
        parts = value[:-1] if value and _is_info(value[-1]) else value
        return bool(parts) and all(map(_is_data, parts))
    return (isinstance(value, (numbers.Real, np.bool_)) or is_array(value)) and not is_weight(value)


def _is_info(value: Any) -> bool:
    plain = (part is None or isinstance(part, str) or _is_data(part) for _, part in leaves(value))
    return type(value) is dict and all(plain)


def _numbers(value: Any) -> Any:
    parts = [as_array(part).ravel() for _, part in leaves(value) if _is_data(part)]
    return np.concatenate([[], *(part for part in parts if part.dtype != object)])


def _has_floats(value: Any) -> bool:
    return any(_is_data(part) and as_array(part).dtype.kind == "f" for _, part in leaves(value))


def _distance(one: Any, other: Any) -> float:
    one, other = _numbers(one), _numbers(other)
    return np.abs(one - other).max(initial=0) if one.shape == other.shape else np.inf


def _another(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _another(part) for key, part in value.items()}
    if isinstance(value, tuple):
        return tuple(map(_another, value))
    return value * 0 + int(not _numbers(value).any()) if _is_data(value) else value


def _is_appended_to(before: Any, after: Any, steps: int) -> bool:
    """Whether an array has changed only in one run of rows, as a ring buffer does."""
    if not (is_array(before) and is_array(after) and before.ndim and before.shape == after.shape):
        return False
    before, after = as_array(before), as_array(after)
    changed = (before != after) & (after == after)  # rows that are still empty may hold NaN
    rows = np.flatnonzero(changed.reshape(len(before), -1).any(axis=1))
    if not rows.size or len(before) < 1.25 * steps:
        return False
    return len(before) - np.diff(rows, append=rows[0] + len(before)).max() <= steps


def _holds_experience(history: Any) -> bool:
    """A log holds plain numbers."""
    return history is not None and not all(map(np.isscalar, itertools.islice(history, 1)))


def data_members(agent: CustomAgent) -> Members:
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


def pickled(chosen: Members) -> bytes:
    return cloudpickle.dumps({path: (m.key, m.value) for path, m in chosen.items()})


def _viewed_whole(values: Iterable[Any]) -> set[int]:
    """The ids of the arrays that are a view of all of another one, and of those others."""
    arrays = {id(value): value for value in values if is_array(value)}
    found = set()
    for view in arrays.values():
        base: Any = view.base if isinstance(view, np.ndarray) else view._base
        if id(base) in arrays and np.prod(base.shape) == np.prod(view.shape):
            found |= {id(view), id(base)}
    return found


def restart_with(agent: CustomAgent, values: Mapping[Path, Any], script: int = 0) -> None:
    """Sets these members, and restarts the environments and the generators."""
    held = {("self",): agent.object, **{path: m.value for path, m in agent.members().items()}}
    viewed = _viewed_whole(held.values())
    for path, (key, value) in values.items():
        owner, old = held.get(path[:-1]), held.get(path)  # type: Any, Any
        if isinstance(old, (list, collections.deque)) and type(old) is type(value):
            old.clear()  # in place, since another name may refer to it
            old.extend(value)
        elif id(old) in viewed and old.shape == getattr(value, "shape", None):
            old[...] = value
        elif isinstance(owner, (dict, list)):
            owner[key] = value
        elif not (owner is None or isinstance(owner, tuple)):
            object.__setattr__(owner, key, value)
    reseed(held.values(), script)
    seed_globals(script)
    restart_scripts(script)


def _is_table(value: Any) -> bool:
    """Whether it only groups values, as a dict or a batch does."""
    methods = ("__setitem__", "__contains__")
    return isinstance(value, tuple) or all(hasattr(type(value), name) for name in methods)


def _holder(path: Path, members: Members) -> Path:
    """The path of the object that holds this member, directly or in tables."""
    above = path[:-1]
    while above in members and _is_table(members[above].value):
        above = above[:-1]
    return above


def _positions(agent: CustomAgent, data: Members) -> set[Path]:
    """The members that are named like a buffer's position, and that training has changed."""
    named = (p for p in data if _POSITION.fullmatch(p[-1]) and not _PROGRESS.search(p[-1]))
    return {p for p in named if _distance(agent.initial_integers.get(p), data[p].value)}


def _is_priority(path: Path, holders: set[Path], members: Members) -> bool:
    """Whether it holds the priorities of stored experience, alone or in a tree."""
    if path[:-1] in holders:
        return bool(_PRIORITY.fullmatch(path[-1])) and _has_floats(members[path].value)
    return path[:-2] in holders and is_one_of(members[path].owner, _PRIORITY_TREES)


def _kept_with(stored: set[Path], positions: set[Path], members: Members) -> set[Path]:
    """The other members of the buffers that hold this stored experience."""
    owners = {path[:-1] for path in stored}
    networks = {p[:n] for p, m in members.items() if is_weight(m.value) for n in range(len(p))}
    # Without torch any array may be a weight, so no object is known to be a mere buffer.
    buffers = owners - networks if networks else set()
    # An object that holds its experience in a table may be a collector, whose floats are state.
    holders = {_holder(path, members) for path in stored}
    collectors = holders - networks if networks else set()
    return {
        path
        for path, member in members.items()
        if path[:-1] in buffers
        or (_holder(path, members) in collectors and not _has_floats(member.value))
        or _is_priority(path, holders, members)
        or (path[:-1] in owners and path in positions)
    }


def _is_transient_by_place(path: Path, members: Members) -> bool:
    """Whether it is a seed, or belongs to a logger or to an environment's episode."""
    owner, key = members[path][:2]
    of_episode = is_environment(owner) and key not in [k for *_, k in lasting_members(owner)]
    of_logger = any(is_one_of(members[path[:n]].value, _LOGGERS) for n in range(2, len(path)))
    return of_episode or of_logger or "seed" in path[-1]


def find_transient(agent: CustomAgent) -> tuple[set[Path], set[Path]]:
    """Trains several times from one state, to which it returns in the end.

    Also returns the lasting members that training changes and that `act` or `value` read.
    """
    members, data, state = agent.members(), data_members(agent), walk_of(agent).state
    start, positions = pickled(data), _positions(agent, data)
    before = {path: value for path, (_, value) in pickle.loads(start).items()}

    def rewind(changed: Path = (), script: int = 0) -> None:
        walk_of(agent).write(state)
        changes = {changed: (data[changed].key, _another(before[changed]))} if changed else {}
        restart_with(agent, {**pickle.loads(start), **changes}, script)

    def after(step: Callable[[], Any], changed: Path = (), script: int = 0) -> tuple[Any, Any]:
        rewind(changed, script)
        answer, copies = step(), pickle.loads(pickled(data_members(agent)))
        return answer, {path: copies.get(path, (None, None))[1] for path in data}

    @functools.cache
    def changes_answers(path: Path) -> bool:
        return bool(after(agent.answers, path)[0] != answers)

    def is_forgotten(path: Path) -> bool:
        """Whether training overwrites it, and the answers of `act` and `value` do not need it."""
        with contextlib.suppress(Exception):  # it cannot work with another value
            left = _distance(after(train, path)[1][path], usual[path])
            rewritten = _distance(acted[path], before[path]) > 0  # as a recurrent state is
            unused = rewritten or not changes_answers(path)
            return unused and left <= 1e-3 * _distance(_another(before[path]), before[path])
        return False

    def follows_a_schedule(path: Path) -> bool:
        return isinstance(before[path], float) and before[path] != usual[path] == other[path]

    def is_read(path: Path) -> bool:
        """Whether `act` or `value` read its floats, as they do a normaliser's."""
        if data[path].is_history or not _has_floats(before[path]):
            return False
        with contextlib.suppress(Exception):  # it cannot work with another value
            return changes_answers(path)
        return True

    def needs_experiment(path: Path) -> bool:
        owner, value = data[path].owner, before[path]
        if data[path].is_history or value is None:
            return False
        is_flag = isinstance(value, (bool, np.bool_)) and not is_torch(owner, "nn.Module")
        # A buffer that each rollout fills anew always ends at the same position.
        return bool(
            is_flag
            or (path in positions and isinstance(value, int))
            or _distance(usual[path], other[path])
        )

    train = functools.partial(agent.train_once, agent.iteration_steps)
    (steps, usual), (_, other) = after(train), after(train, script=1)
    answers, acted = after(agent.answers)
    stored = {path for path in data if _is_appended_to(before[path], usual[path], steps)}
    stored |= {p for p, m in data.items() if m.is_history and _holds_experience(usual[p])}
    likely = _kept_with(stored, positions, members) & data.keys()
    likely |= {path for path in data if _LAST_SEEN.fullmatch(path[-1])}
    found = set(stored)
    found.update(p for p in sorted(likely - stored) if not (follows_a_schedule(p) or is_read(p)))
    found.update(path for path in data if _is_transient_by_place(path, members))
    doubtful = [path for path in data if path not in found and needs_experiment(path)]
    found.update(filter(is_forgotten, doubtful[:_MOST_EXPERIMENTS]))
    changing = [p for p in data if p not in found and _distance(before[p], usual[p])]
    read = set(filter(is_read, changing[:_MOST_EXPERIMENTS]))
    rewind()
    return found, read

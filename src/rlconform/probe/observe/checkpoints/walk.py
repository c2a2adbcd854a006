"""Finds every number that some objects hold, by walking through them."""

from __future__ import annotations

import collections
import copy
import functools
import numbers
import sys
import types
from typing import Any, Dict, Iterator, Mapping, NamedTuple, Tuple

import numpy as np

from ...protocol.checkpoints import COEFFICIENTS, COUNTERS, REPLAY, WEIGHTS
from ...runtime.checkpoints import Cell, Network, Skip
from ..digest import as_array

Path = Tuple[str, ...]
#: Code, and the objects of these packages, are no state of a training.
_CODE = (type, types.ModuleType, types.FunctionType, types.MethodType)
_PLUMBING = {
    *("_thread", "threading", "queue", "concurrent", "asyncio", "logging", "_io", "weakref"),
    *("tensorflow", "keras", "tensorboardX", "pyarrow", "pandas", "gym", "gymnasium"),
}
#: Where a torch module keeps its members. They are left out of a path, as in `state_dict`.
_OF_A_MODULE = ("_parameters", "_buffers", "_modules")
_NAMES = (str, int, type(None))
ATTRIBUTE = "attribute"
#: A longer list of plain numbers, such as a buffer's priorities, counts as one value.
_LONG = 64


class Value(NamedTuple):
    part: str
    #: A copy.
    held: Any
    #: What holds it: WEIGHTS or COEFFICIENTS for a network's or an optimizer's own tables,
    #: ATTRIBUTE for a network's other members, and else nothing.
    holder: str = ""


State = Dict[Path, Value]


def _is(value: Any, name: str) -> bool:
    """Whether it is of one of torch's classes, such as "nn.Module"."""
    kind: Any = type(value)
    return _derives(kind, name)


@functools.lru_cache(maxsize=None)
def _derives(kind: type, name: str) -> bool:
    base: Any = sys.modules.get("torch")
    for part in name.split("."):
        base = getattr(base, part, None)
    return base is not None and issubclass(kind, base)


def _is_leaf(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "biuf"
    if isinstance(value, tuple) and value:  # as a whole, since its members cannot be set
        return all(
            isinstance(v, numbers.Real) or (_is(v, "Tensor") and not (v.dim() or v.requires_grad))
            for v in value
        )
    if isinstance(value, list):
        return len(value) > _LONG and set(map(type, value)) <= {int, float, np.float32, np.float64}
    return isinstance(value, (numbers.Real, Cell)) or _is(value, "Tensor")


def _is_nameless(value: Any) -> bool:
    """Whether its members have only a position."""
    if isinstance(value, (list, tuple)):
        return any(_is(member, "Tensor") for member in value[:1])
    keys = value if isinstance(value, dict) else ()
    return _is(value, "optim.Optimizer") or not all(isinstance(key, _NAMES) for key in keys)


def _members(owner: Any) -> Iterator[tuple[str, Any, Any]]:
    """Each member's name, and the container and key that it is found under."""
    if _is(owner, "optim.Optimizer"):  # it keeps its state under the parameters themselves
        weights = [weight for group in owner.param_groups for weight in group["params"]]
        for number, weight in enumerate(weights):
            if weight in owner.state:
                yield f"state[{number}]", owner.state, weight
        yield "param_groups", vars(owner), "param_groups"
    elif isinstance(owner, dict):
        for number, key in enumerate(list(owner)):
            yield str(key if isinstance(key, _NAMES) else number), owner, key
    elif isinstance(owner, (list, tuple, collections.deque)):
        yield from ((str(number), owner, number) for number in range(len(owner)))
    elif hasattr(owner, "__dict__"):
        own = vars(owner)
        for table in _OF_A_MODULE if _is(owner, "nn.Module") else ():
            yield from ((name, own[table], name) for name in own[table])
        yield from ((name, own, name) for name in sorted(own) if name not in _OF_A_MODULE)


def _part(path: Path, value: Any, inside: str) -> str:
    if path[0] == REPLAY:
        return REPLAY
    if isinstance(value, Cell):
        return value.part
    if inside == WEIGHTS:
        return WEIGHTS
    if isinstance(value, float) and value.is_integer() and value > 1 and not inside:
        return COUNTERS
    return COEFFICIENTS if as_array(value).dtype.kind == "f" else COUNTERS


def _inside(owner: Any, container: Any, inherited: str) -> str:
    """A value's `holder`."""
    if _is(owner, "optim.Optimizer"):
        return WEIGHTS if container is owner.state else COEFFICIENTS
    if _is(owner, "nn.Module"):
        registered = container is owner._parameters or container is owner._buffers
        return WEIGHTS if registered else ATTRIBUTE
    return inherited if inherited == ATTRIBUTE or isinstance(owner, (dict, list, tuple)) else ""


class Walk:
    """A value has the shortest path from the first root that leads to it."""

    def __init__(self, roots: Mapping[str, Any], skip: Skip) -> None:
        self.state: State = {}
        self._places: dict[Path, tuple[Any, Any]] = {}
        self._tables: dict[Path, Any] = {}
        networks = {name for name, root in roots.items() if isinstance(root, Network)}
        roots = {name: root.owner if name in networks else root for name, root in roots.items()}
        seen = {id(root): root for root in roots.values()}  # kept, so that no id is used again
        for name, root in roots.items():
            ahead: Any = collections.deque([((name,), root, "")])
            nameless: Any = collections.deque()  # last, so that a value gets a path that names it
            while ahead or nameless:
                above, owner, inherited = (ahead or nameless).popleft()
                if isinstance(owner, collections.defaultdict):
                    self._tables[above] = owner
                for member, container, key in _members(owner):
                    value, path = container[key], (*above, member)
                    if id(value) in seen or isinstance(value, (str, *_CODE)) or value is None:
                        continue
                    package = str(type(value).__module__).partition(".")[0]
                    if package in _PLUMBING or skip(owner, member, value):
                        continue
                    if not isinstance(value, (numbers.Real, tuple)):  # equal ones share an id
                        seen[id(value)] = value
                    inside = _inside(owner, container, inherited)
                    if not _is_leaf(value):
                        (nameless if _is_nameless(value) else ahead).append((path, value, inside))
                        continue
                    held = value.read() if isinstance(value, Cell) else value
                    held = held.detach().clone() if _is(held, "Tensor") else copy.copy(held)
                    if name in networks and _is(held, "Tensor"):
                        inside = inside or ATTRIBUTE
                    part = _part(path, value, inside)
                    self.state[path] = Value(part, held, WEIGHTS if part == WEIGHTS else inside)
                    self._places[path] = container, key

    def make_defaults(self, paths: Any) -> bool:
        """A table may make an entry only on its first use. Returns whether one was made."""
        made = False
        for path in set(paths) - set(self.state):
            for depth in range(1, len(path)):
                table = self._tables.get(path[:depth])
                if table is not None and path[depth] not in map(str, table):
                    made |= table[path[depth]] is not None
        return made

    def write(self, state: Mapping[Path, Value]) -> None:
        """Puts values back, wherever their places exist and can be changed."""
        for path, value in state.items():
            if path not in self._places or same(value, self.state[path]):
                continue
            container, key = self._places[path]
            present = container[key]
            if isinstance(present, Cell):
                if present.write:
                    present.write(value.held)
            elif _is(present, "Tensor") and _is(value.held, "Tensor"):
                present.data = value.held.clone()
            elif not isinstance(container, tuple):
                container[key] = copy.deepcopy(value.held)


def same(one: Value, other: Value | None) -> bool:
    """Equal numbers. Their types may differ, as when a float comes back as an array."""
    if other is None:
        return False
    first, second = (as_array(value.held).reshape(-1) for value in (one, other))
    equal = first.shape == second.shape
    return equal and bool(np.all((first == second) | ((first != first) & (second != second))))


def snapshot(roots: Mapping[str, Any], skip: Skip) -> State:
    return Walk(roots, skip).state

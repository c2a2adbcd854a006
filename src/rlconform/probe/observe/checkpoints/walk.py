"""Finds every number that some objects hold, by walking through them."""

from __future__ import annotations

import collections
import copy
import numbers
import types
from typing import Any, Dict, Mapping, NamedTuple, Tuple

import numpy as np

from ...protocol.checkpoints import COEFFICIENTS, COUNTERS, FROZEN, REPLAY, UNOPTIMISED, WEIGHTS
from ...runtime.agent import Accessor, NetworkRoot, Skip
from ..digest import as_array
from .members import (
    NAMES,
    is_environment,
    is_statistics,
    is_torch,
    lasting_members,
    members,
    optimised_by,
)

Path = Tuple[str, ...]
#: Code and the objects of these packages are not training state.
_CODE = (type, types.ModuleType, types.FunctionType, types.MethodType)
_STATELESS_PACKAGES = {
    *("_thread", "threading", "queue", "concurrent", "asyncio", "logging", "_io", "weakref"),
    *("tensorflow", "keras", "tensorboardX", "pyarrow", "pandas", "pathlib", "uuid"),
}
#: Of the objects of these packages, only running statistics are training state.
_OF_ENVIRONMENTS = ("gym", "gymnasium")
#: Equal values of these types may be one object, so their ids do not show what was visited.
_INTERNED = (numbers.Real, np.bool_, tuple)
ATTRIBUTE = "attribute"
#: A longer list of plain numbers, such as a buffer's priorities, counts as one value.
_LONG = 64


class Value(NamedTuple):
    part: str
    #: A copy of the number or array.
    held: Any
    #: What holds it: WEIGHTS or COEFFICIENTS for a network's or an optimizer's own tables,
    #: ATTRIBUTE for a network's other members, and else nothing.
    holder: str = ""
    #: For a tensor that no optimizer can train, why not: FROZEN or UNOPTIMISED.
    untrainable: str = ""


State = Dict[Path, Value]


def _is_leaf(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "biuf"
    if isinstance(value, tuple) and value:  # as a whole, since its members cannot be set
        return all(
            isinstance(v, numbers.Real)
            or (is_torch(v, "Tensor") and not (v.dim() or v.requires_grad))
            for v in value
        )
    if isinstance(value, list):
        return len(value) > _LONG and set(map(type, value)) <= {int, float, np.float32, np.float64}
    return isinstance(value, (numbers.Real, np.bool_, Accessor)) or is_torch(value, "Tensor")


def _is_nameless(value: Any) -> bool:
    """Whether its members have only a position."""
    if isinstance(value, (list, tuple)):
        return any(is_torch(member, "Tensor") for member in value[:1])
    keys = value if isinstance(value, dict) else ()
    return is_torch(value, "optim.Optimizer") or not all(isinstance(key, NAMES) for key in keys)


def _part(path: Path, value: Any, inside: str) -> str:
    if path[0] == REPLAY:
        return REPLAY
    if isinstance(value, Accessor):
        return value.part
    if inside == WEIGHTS:
        return WEIGHTS
    if isinstance(value, float) and value.is_integer() and value > 1 and not inside:
        return COUNTERS
    return COEFFICIENTS if as_array(value).dtype.kind == "f" else COUNTERS


def _inside(owner: Any, container: Any, inherited: str) -> str:
    """A value's `holder`."""
    if is_torch(owner, "optim.Optimizer"):
        return WEIGHTS if container is owner.state else COEFFICIENTS
    if is_torch(owner, "nn.Module"):
        registered = container is owner._parameters or container is owner._buffers
        return WEIGHTS if registered else ATTRIBUTE
    return inherited if inherited == ATTRIBUTE or isinstance(owner, (dict, list, tuple)) else ""


def is_left_out(owner: Any, member: str, value: Any, skip: Skip = lambda *_: False) -> bool:
    package = str(type(value).__module__).partition(".")[0]
    if isinstance(value, (str, *_CODE)) or value is None or package in _STATELESS_PACKAGES:
        return True
    if is_environment(value):  # its wrappers may hold statistics
        return False
    return (package in _OF_ENVIRONMENTS and not is_statistics(value)) or skip(owner, member, value)


class StateTree:
    """The numbers under some roots, each named by its shortest path from the first root to it."""

    def __init__(self, roots: Mapping[str, Any], skip: Skip) -> None:
        self.state: State = {}
        self._places: dict[Path, tuple[Any, Any]] = {}
        self._tables: dict[Path, Any] = {}
        networks = {name for name, root in roots.items() if isinstance(root, NetworkRoot)}
        roots = {name: root.owner if name in networks else root for name, root in roots.items()}
        seen = {id(root): root for root in roots.values()}  # kept, so that no id is used again
        optimised: set[int] = set()
        for name, root in roots.items():
            ahead: Any = collections.deque([((name,), root, "")])
            nameless: Any = collections.deque()  # last, so that a value gets a path that names it
            while ahead or nameless:
                above, owner, inherited = (ahead or nameless).popleft()
                if isinstance(owner, collections.defaultdict):
                    self._tables[above] = owner
                if is_torch(owner, "optim.Optimizer"):
                    optimised.update(map(id, optimised_by(owner)))
                find = lasting_members if is_environment(owner) and owner is not root else members
                for member, container, key in find(owner):
                    value, path = container[key], (*above, member)
                    if type(value) is collections.OrderedDict and not value:
                        continue  # each torch module has a dozen of them, for its hooks
                    if id(value) in seen or is_left_out(owner, member, value, skip):
                        continue
                    if not isinstance(value, _INTERNED):
                        seen[id(value)] = value
                    inside = _inside(owner, container, inherited)
                    if not _is_leaf(value):
                        (nameless if _is_nameless(value) else ahead).append((path, value, inside))
                        continue
                    held = value.read() if isinstance(value, Accessor) else value
                    is_tensor = is_torch(held, "Tensor")
                    held = held.detach().to("cpu", copy=True) if is_tensor else copy.copy(held)
                    if name in networks and is_tensor:
                        inside = inside or ATTRIBUTE
                    part = _part(path, value, inside)
                    self.state[path] = Value(part, held, WEIGHTS if part == WEIGHTS else inside)
                    self._places[path] = container, key
        for path, (container, key) in self._places.items():
            tensor = container[key]
            if is_torch(tensor, "Tensor") and not (
                tensor.requires_grad and id(tensor) in optimised
            ):
                why = UNOPTIMISED if tensor.requires_grad else FROZEN
                self.state[path] = self.state[path]._replace(untrainable=why)

    def make_defaults(self, paths: Any) -> bool:
        """Creates the missing entries of defaultdicts on these paths. Returns whether it did."""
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
            if isinstance(present, Accessor):
                if present.write:
                    present.write(value.held)
            elif is_torch(present, "Tensor") and is_torch(value.held, "Tensor"):
                _write_tensor(present, value.held)
            elif not isinstance(container, tuple):
                container[key] = copy.deepcopy(value.held)


def _write_tensor(present: Any, held: Any) -> None:
    """In place where it fits: a library may keep a second tensor that shares the memory."""
    kinds = [(tensor.shape, tensor.dtype) for tensor in (present, held)]
    if kinds[0] == kinds[1] and present.is_contiguous():
        present.data.copy_(held)
    else:
        present.data = held.to(present.device, copy=True)


def same(one: Value, other: Value | None) -> bool:
    """Equal numbers. Their types may differ, as when a float comes back as an array."""
    if other is None:
        return False
    first, second = (as_array(value.held).reshape(-1) for value in (one, other))
    equal = first.shape == second.shape
    return equal and bool(np.all((first == second) | ((first != first) & (second != second))))


def snapshot(roots: Mapping[str, Any], skip: Skip) -> State:
    return StateTree(roots, skip).state

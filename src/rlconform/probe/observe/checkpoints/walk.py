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
#: Values of these types, and the objects of these packages, are not training state.
_STATELESS_TYPES = (str, type(None), type, types.ModuleType, types.FunctionType, types.MethodType)
_STATELESS_PACKAGES = {
    *("_thread", "threading", "queue", "concurrent", "asyncio", "logging", "_io", "weakref"),
    *("tensorflow", "keras", "tensorboardX", "pyarrow", "pandas", "pathlib", "uuid"),
}
#: Of the objects of these packages, only running statistics are training state.
_GYM_PACKAGES = ("gym", "gymnasium")
#: Equal values of these types may be one object, so their ids do not show what was visited.
_INTERNED = (numbers.Real, np.bool_, tuple)
#: The `holder` of a network's member that is neither a parameter nor a buffer.
ATTRIBUTE = "attribute"
#: A longer list of plain numbers, such as a buffer's priorities, counts as one value.
_LONG = 64


class Value(NamedTuple):
    part: str
    #: A copy of the number or array.
    held: Any
    #: WEIGHTS for a parameter, a buffer or an optimizer's state, COEFFICIENTS for an optimizer's
    #: settings, ATTRIBUTE for a network's other members, and else empty.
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
    """Whether a path can name its members only by their position."""
    if isinstance(value, (list, tuple)):
        return any(is_torch(member, "Tensor") for member in value[:1])
    keys = value if isinstance(value, dict) else ()
    return is_torch(value, "optim.Optimizer") or not all(isinstance(key, NAMES) for key in keys)


def _part(path: Path, value: Any, holder: str) -> str:
    if path[0] == REPLAY:
        return REPLAY
    if isinstance(value, Accessor):
        return value.part
    if holder == WEIGHTS:
        return WEIGHTS
    if isinstance(value, float) and value.is_integer() and value > 1 and not holder:
        return COUNTERS
    return COEFFICIENTS if as_array(value).dtype.kind == "f" else COUNTERS


def _holder(owner: Any, container: Any, inherited: str) -> str:
    """The `holder` of a member of `owner`. `inherited` is that of `owner` itself."""
    if is_torch(owner, "optim.Optimizer"):
        return WEIGHTS if container is owner.state else COEFFICIENTS
    if is_torch(owner, "nn.Module"):
        registered = container is owner._parameters or container is owner._buffers
        return WEIGHTS if registered else ATTRIBUTE
    return inherited if inherited == ATTRIBUTE or isinstance(owner, (dict, list, tuple)) else ""


def is_left_out(owner: Any, member: str, value: Any, skip: Skip = lambda *_: False) -> bool:
    # This comes first for speed: each torch module has a dozen empty tables of hooks.
    if type(value) is collections.OrderedDict and not value:
        return True
    package = str(type(value).__module__).partition(".")[0]
    if isinstance(value, _STATELESS_TYPES) or package in _STATELESS_PACKAGES:
        return True
    if is_environment(value):  # its wrappers may hold statistics
        return False
    return (package in _GYM_PACKAGES and not is_statistics(value)) or skip(owner, member, value)


def _copy_of(leaf: Any) -> Any:
    held = leaf.read() if isinstance(leaf, Accessor) else leaf
    return held.detach().to("cpu", copy=True) if is_torch(held, "Tensor") else copy.copy(held)


class StateTree:
    """The numbers under some roots. Each has the shortest path from the first root that has it."""

    def __init__(self, roots: Mapping[str, Any], skip: Skip) -> None:
        self.state: State = {}
        #: The container and the key of each value, for `write`.
        self._places: dict[Path, tuple[Any, Any]] = {}
        self._defaultdicts: dict[Path, Any] = {}
        networks = {name for name, root in roots.items() if isinstance(root, NetworkRoot)}
        roots = {name: root.owner if name in networks else root for name, root in roots.items()}
        seen = {id(root): root for root in roots.values()}  # kept, so that no id is used again
        optimised: set[int] = set()
        for name, root in roots.items():
            named: Any = collections.deque([((name,), root, "")])
            nameless: Any = collections.deque()  # last, so that a value gets a path that names it
            while named or nameless:
                above, owner, inherited = (named or nameless).popleft()
                if isinstance(owner, collections.defaultdict):
                    self._defaultdicts[above] = owner
                if is_torch(owner, "optim.Optimizer"):
                    optimised.update(map(id, optimised_by(owner)))
                find = lasting_members if is_environment(owner) and owner is not root else members
                for member, container, key in find(owner):
                    value, path = container[key], (*above, member)
                    if id(value) in seen or is_left_out(owner, member, value, skip):
                        continue
                    if not isinstance(value, _INTERNED):
                        seen[id(value)] = value
                    holder = _holder(owner, container, inherited)
                    if not _is_leaf(value):
                        (nameless if _is_nameless(value) else named).append((path, value, holder))
                        continue
                    held = _copy_of(value)
                    if name in networks and is_torch(held, "Tensor"):
                        holder = holder or ATTRIBUTE
                    part = _part(path, value, holder)
                    self.state[path] = Value(part, held, WEIGHTS if part == WEIGHTS else holder)
                    self._places[path] = container, key
        self._mark_untrainable(optimised)

    def _mark_untrainable(self, optimised: set[int]) -> None:
        for path, (container, key) in self._places.items():
            held = container[key]
            if is_torch(held, "Tensor") and not (held.requires_grad and id(held) in optimised):
                why = UNOPTIMISED if held.requires_grad else FROZEN
                self.state[path] = self.state[path]._replace(untrainable=why)

    def make_defaults(self, paths: Any) -> bool:
        """Creates the missing entries of defaultdicts on these paths. Returns whether it did."""
        made = False
        for path in set(paths) - set(self.state):
            for depth in range(1, len(path)):
                table = self._defaultdicts.get(path[:depth])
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
    if present.shape == held.shape and present.dtype == held.dtype and present.is_contiguous():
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

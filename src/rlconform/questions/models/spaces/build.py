"""Turns the text of a space into the plain description that a probe builds it from."""

import math
import string
from collections.abc import Callable, Iterator
from typing import Any

from rlconform.probe import protocol
from rlconform.probe.protocol import Space, is_image
from rlconform.probe.protocol.layouts import flat
from rlconform.questions.models.spaces.syntax import Misplaced, Node, parse

#: The most numbers in one observation. A Discrete(n) counts as n.
MAX_SIZE = 4_000_000
MAX_LEAVES = 64
MAX_AXES = 8
_INTEGERS = {
    "bool": (0, 1),
    **{f"uint{bits}": (0, 2**bits - 1) for bits in (8, 16, 32, 64)},
    **{f"int{bits}": (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) for bits in (8, 16, 32, 64)},
}
_DTYPES = ("float16", "float32", "float64", *_INTEGERS)
_DTYPE_ALIASES = {"float": "float64", "double": "float64", "int": "int64", "bool_": "bool"}
_CONSTANTS = {"inf": math.inf, "Inf": math.inf, "infinity": math.inf, "pi": math.pi}
_CONSTANTS |= {"True": 1, "False": 0}
_CONVERSIONS = ("array", "asarray", "float", "int", *_DTYPES)


def parse_space(text: str) -> Space:
    """Takes what Gymnasium prints, and what people type in Python."""
    try:
        space = _space(parse(text))
        check_limits(space)
    except Misplaced as error:
        raise error.pointing_into(text) from None
    return space


def check_limits(space: Space) -> None:
    found = [leaf for _, leaf in leaves(space)]
    if len(found) > MAX_LEAVES:
        raise Misplaced(0, f"{len(found)} leaves are more than the limit of {MAX_LEAVES}")
    if sum(map(_size, found)) > MAX_SIZE:
        raise Misplaced(0, f"an observation holds more than the limit of {MAX_SIZE:,} numbers")


def leaves(space: Space, path: str = "obs") -> Iterator[tuple[str, Space]]:
    for keys, leaf in protocol.leaves(space, lambda part: part.get("spaces")):
        yield path + "".join(f"[{key!r}]" for key in keys), leaf


def has_image(space: Space) -> bool:
    return any(is_image(leaf) for _, leaf in leaves(space))


def _size(leaf: Space) -> int:
    if leaf["kind"] == "Box":
        return math.prod(leaf["shape"])
    if "of" in leaf:
        inside = [part for member in leaf["of"] if member for _, part in leaves(member)]
        return sum(map(_size, inside)) + leaf["options"].get("max_length", 0)
    return math.prod(flat(leaf["n"])) if leaf["kind"] == "MultiBinary" else sum(flat(leaf["n"]))


def _last_name(node: Node) -> str:
    return str(node.value).rpartition(".")[2]


def _space(node: Node) -> Space:
    if node.kind != "call" or _last_name(node) not in _BUILDERS:
        raise Misplaced(node.at, f"expected one of {', '.join(_BUILDERS)}, with its arguments")
    return {"kind": _last_name(node), **_BUILDERS[_last_name(node)](node)}


def _bind(node: Node, required: tuple[str, ...], optional: tuple[str, ...]) -> dict[str, Node]:
    names, kind = (*required, *optional), _last_name(node)
    if len(node.items) > len(names):
        raise Misplaced(node.items[len(names)].at, f"{kind} takes {', '.join(names)} and no more")
    bound = dict(zip(names, node.items, strict=False))
    for name, value in node.named.items():
        if name not in names or name in bound:
            raise Misplaced(value.at, f"{kind} takes {', '.join(names)}, once each, not {name!r}")
        bound[name] = value
    for name in required:
        if name not in bound:
            raise Misplaced(node.at, f"{kind} needs {name}")
    return {
        k: v for k, v in bound.items() if k in required or (v.kind, v.value) != ("name", "None")
    }


def _numbers(node: Node) -> Any:
    """A number or nested lists of them. Entries that NumPy printed as `...` are left out."""
    if node.kind == "number":
        return node.value
    if node.kind in ("+", "-"):
        return _scaled(_numbers(node.items[0]), -1 if node.kind == "-" else 1)
    if node.kind in ("name", "string") and _last_name(node).lstrip("-") in _CONSTANTS:
        return _CONSTANTS[_last_name(node).lstrip("-")] * (-1 if node.value[0] == "-" else 1)
    if node.kind == "group" and node.items and not node.named:
        return [_numbers(item) for item in node.items if item.kind != "..."]
    if node.kind == "call" and _last_name(node) in _CONVERSIONS and node.items:
        return _numbers(node.items[0])
    raise Misplaced(node.at, "expected a number or a list of numbers; names are not looked up")


def _scaled(value: Any, factor: int) -> Any:
    return [_scaled(item, factor) for item in value] if isinstance(value, list) else factor * value


def _shape_of(value: Any, node: Node) -> list[int]:
    if not isinstance(value, list):
        return []
    shapes = [_shape_of(item, node) for item in value]
    if not shapes or any(shape != shapes[0] for shape in shapes):
        raise Misplaced(node.at, "the rows of this array are empty or differ in length")
    return [len(value), *shapes[0]]


def _integers(node: Node, axes: range, least: float = 1) -> Any:
    value = _numbers(node)
    if len(_shape_of(value, node)) not in axes or _elided(node):
        wanted = "one whole number" if axes == range(1) else "a full list of whole numbers"
        raise Misplaced(node.at, f"expected {wanted}")
    if not all(isinstance(number, int) and number >= least for number in flat(value)):
        raise Misplaced(node.at, "expected whole numbers" + (" above zero" if least == 1 else ""))
    return value


def _elided(node: Node) -> bool:
    return node.kind == "..." or any(map(_elided, node.items))


def _dtype(node: Node) -> str:
    if node.kind == "call" and _last_name(node) == "dtype" and node.items:
        return _dtype(node.items[0])
    name = _DTYPE_ALIASES.get(_last_name(node), _last_name(node))
    if node.kind not in ("name", "string") or name not in _DTYPES:
        raise Misplaced(node.at, f"expected a dtype: {', '.join(_DTYPES)}")
    return name


def _bound(node: Node, widest: Callable[[list[float]], float]) -> tuple[Any, list[int]]:
    """A bound, and the shape it implies. One with entries left out becomes its widest value."""
    if node.kind == "-" and node.items[0].kind == "call":
        value, shape = _bound(node.items[0], widest)
        return _scaled(value, -1), shape
    if node.kind == "call" and _last_name(node) in ("zeros", "ones", "full") and node.items:
        fill = {"zeros": 0, "ones": 1}.get(_last_name(node))
        shape = flat(_integers(node.items[0], range(2)))
        return _numbers(node.items[:2][-1]) if fill is None else fill, shape
    value = _numbers(node)
    if _elided(node) and flat(value):
        return widest(flat(value)), []
    return value, _shape_of(value, node)


def _box(node: Node) -> Space:
    given = _bind(node, ("low", "high"), ("shape", "dtype", "seed"))
    (low, low_shape), (high, high_shape) = _bound(given["low"], min), _bound(given["high"], max)
    shape = low_shape or high_shape or [1]
    if "shape" in given:
        scalar = given["shape"].kind == "group" and not given["shape"].items
        shape = [] if scalar else flat(_integers(given["shape"], range(2)))
    if len(shape) > MAX_AXES:
        raise Misplaced(node.at, f"{len(shape)} axes are more than the limit of {MAX_AXES}")
    for end, implied in (("low", low_shape), ("high", high_shape)):
        if implied and implied != shape:
            raise Misplaced(given[end].at, f"{end} has shape {tuple(implied)}, not {tuple(shape)}")
    lows, highs = flat(low), flat(high)
    pairs = zip(lows, highs, strict=True) if len(lows) == len(highs) else [(max(lows), min(highs))]
    if any(least > most for least, most in pairs):
        raise Misplaced(given["low"].at, "low is above high")
    dtype = _dtype(given["dtype"]) if "dtype" in given else "float32"
    if dtype in _INTEGERS:
        least, most = _INTEGERS[dtype]
        low, high = least if low == -math.inf else low, most if high == math.inf else high
        if min(flat(low)) < least or max(flat(high)) > most:
            raise Misplaced(given["low"].at, f"the bounds do not fit {dtype}: {least} to {most}")
    return {"low": low, "high": high, "shape": shape, "dtype": dtype}


def _discrete(node: Node) -> Space:
    given = _bind(node, ("n",), ("seed", "start", "dtype"))
    start = _integers(given["start"], range(1), -math.inf) if "start" in given else 0
    return {"n": _integers(given["n"], range(1)), "start": start}


def _multi_discrete(node: Node) -> Space:
    given = _bind(node, ("nvec",), ("dtype", "seed", "start"))
    axes = range(1, MAX_AXES + 1)
    start = _integers(given["start"], axes, -math.inf) if "start" in given else 0
    return {"n": _integers(given["nvec"], axes), "start": start}


def _multi_binary(node: Node) -> Space:
    return {"n": _integers(_bind(node, ("n",), ("seed",))["n"], range(2))}


def _contents(node: Node) -> Node:
    """Unwraps a container's members from any brackets, `spaces=` and `OrderedDict(...)`."""
    inner = [*node.items, *node.named.values()]
    if len(inner) == 1 and set(node.named) <= {"spaces"}:
        wraps = inner[0].kind == "call" and _last_name(inner[0]) in ("OrderedDict", "dict")
        if wraps or (inner[0].kind == "group" and not _is_pair(inner[0])):
            return _contents(inner[0])
    if not inner:
        raise Misplaced(node.at, "expected at least one space inside")
    return node


def _is_pair(node: Node) -> bool:
    return node.kind == "group" and len(node.items) == 2 and node.items[0].kind == "string"


def _dict(node: Node) -> Space:
    contents = _contents(node)
    members = dict(contents.named)
    for pair in contents.items:
        if not _is_pair(pair) or pair.items[0].value in members:
            raise Misplaced(
                pair.at, "each member of a Dict needs a name of its own, as in a=Discrete(2)"
            )
        members[pair.items[0].value] = pair.items[1]
    return {"spaces": {key: _space(member) for key, member in members.items()}}


def _tuple(node: Node) -> Space:
    contents = _contents(node)
    for member in contents.named.values():
        raise Misplaced(member.at, "the members of a Tuple have no names")
    return {"spaces": [_space(member) for member in contents.items]}


def _sequence(node: Node) -> Space:
    given = _bind(node, ("space",), ("seed", "stack"))
    stacked = "stack" in given and _numbers(given["stack"])
    return {"of": [_space(given["space"])], "options": {"stack": True} if stacked else {}}


def _graph(node: Node) -> Space:
    given = _bind(node, ("node_space", "edge_space"), ("seed",))
    parts = [given["node_space"], given["edge_space"]]
    members = [None if part.value == "None" else _space(part) for part in parts]
    if members[0] is None or any(m and m["kind"] not in ("Box", "Discrete") for m in members):
        raise Misplaced(node.at, "a Graph's nodes and edges are each a Box or a Discrete")
    return {"of": members, "options": {}}


def _one_of(node: Node) -> Space:
    return {"of": _tuple(node)["spaces"], "options": {}}


def _text(node: Node) -> Space:
    """Gymnasium prints `Text(min, max)`, but its constructor takes `Text(max)`."""
    lengths = ("min_length", "max_length") if len(node.items) > 1 else ("max_length", "min_length")
    given = _bind(node, (), (*lengths, "charset", "seed"))
    if "max_length" not in given:
        raise Misplaced(node.at, "Text needs max_length")
    options = {name: _integers(given[name], range(1), 0) for name in lengths if name in given}
    if options.get("min_length", 1) > options["max_length"]:
        raise Misplaced(node.at, "min_length is above max_length")
    if charset := given.get("charset"):
        named = vars(string).get(_last_name(charset)) if charset.kind == "name" else charset.value
        if not (named and isinstance(named, str)):
            raise Misplaced(charset.at, "expected the characters, in quotes")
        options["charset"] = named
    return {"of": [], "options": options}


_BUILDERS: dict[str, Callable[[Node], Space]] = {
    "Box": _box,
    "Discrete": _discrete,
    "MultiDiscrete": _multi_discrete,
    "MultiBinary": _multi_binary,
    "Dict": _dict,
    "Tuple": _tuple,
    "Sequence": _sequence,
    "Graph": _graph,
    "Text": _text,
    "OneOf": _one_of,
}

"""Parses the strings that RL Baselines3 Zoo evaluates, such as "dict(activation_fn=nn.Tanh)"."""

import ast
import json
from typing import Any

from rlconform.core.errors import InputError

#: The names that the Zoo has imported where it evaluates a string.
_IMPORTED = {
    "nn": "torch.nn",
    "th": "torch",
    "np": "numpy",
    "gym": "gymnasium",
    "HerReplayBuffer": "stable_baselines3.HerReplayBuffer",
    "RMSpropTFLike": "stable_baselines3.common.sb2_compat.rmsprop_tf_like.RMSpropTFLike",
}
_MOST_REPEATS = 100


def located_name(where: str, name: Any) -> str:
    """`package.module.NAME` as `package.module:NAME`."""
    first, dot, rest = str(name).strip().partition(".")
    module, _, attribute = (_IMPORTED.get(first, first) + dot + rest).rpartition(".")
    if not all(word.isidentifier() for word in (*module.split("."), attribute)):
        raise InputError(f"{where} has {name!r}, which should be a name like package.module.NAME")
    return f"{module}:{attribute}"


def _value(where: str, node: ast.expr | None) -> Any:
    match node:
        case ast.Call(ast.Name("dict"), [], keywords) if all(each.arg for each in keywords):
            return {each.arg: _value(where, each.value) for each in keywords}
        case ast.Dict(keys, values) if all(isinstance(key, ast.Constant) for key in keys):
            return {_value(where, k): _value(where, v) for k, v in zip(keys, values, strict=True)}
        case ast.List(items) | ast.Tuple(items):
            return [_value(where, item) for item in items]
        case ast.BinOp(ast.List() as items, ast.Mult(), ast.Constant(int(count))):
            if count <= _MOST_REPEATS and all(isinstance(i, ast.Constant) for i in items.elts):
                return _value(where, items) * count
        case ast.Name() | ast.Attribute():
            return {"find": located_name(where, ast.unparse(node))}
    assert node
    try:
        return json.loads(json.dumps(ast.literal_eval(node)))
    except (ValueError, TypeError):
        raise InputError(
            f"{where} has {ast.unparse(node)!r}, but is never evaluated. It may hold dict(...), "
            "lists, plain values and names such as nn.ReLU"
        ) from None


def parsed(where: str, text: str) -> Any:
    """A class or a function becomes `{"find": NAME}`, which the probe imports."""
    try:
        return _value(where, ast.parse(text.strip(), mode="eval").body)
    except (SyntaxError, RecursionError, MemoryError) as error:
        reason = getattr(error, "msg", "it is nested too deeply")
        raise InputError(f"{where} is {text[:200]!r}, which does not parse: {reason}") from None

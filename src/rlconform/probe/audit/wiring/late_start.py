"""Finds the settings that put off the first update, so that the user can be told what to lower."""

from __future__ import annotations

import dataclasses
import re
import sys
from typing import Any, Iterator

from ...tracer.frames import callers, whose
from ...tracer.hooks import patch
from .. import facts
from .events import on

_WARM_UP = re.compile(
    r"(?i)_*(learn(ing)?_starts?|start_(time)?steps|start_(learning|training)|update_after"
    r"|(n_|num_)?(warm_?up|seed|random|burn_?in)(_(steps|frames))?(?<!seed)|init_random_frames"
    r"|initial_(exploration|collect)\w*|min_(buffer|replay|memory)\w*|replay_(start|initial)\w*)"
)
_ROLLOUT = re.compile(
    r"(?i)n(um)?_steps|steps?_per_(epoch|collect)|frames_per_batch|rollout\w*|horizon"
)
_flags: dict[str, str] = {}
_searched = False


def _argument_added(real: Any, parser: Any, action: Any) -> Any:
    if action.option_strings:
        _flags[action.dest] = max(action.option_strings, key=len)
    return real(parser, action)


def _settings() -> Iterator[tuple[str, Any, str]]:
    """The callers' variables and their members, each with its flag if it has one."""
    for frame in callers():
        scope = {**(frame.f_globals if whose(frame) == "user" else {}), **frame.f_locals}
        for name, value in scope.items():
            yield name, value, _flags.get(name, "")
            is_code = isinstance(value, (type, type(sys)))
            members = value if type(value) is dict else getattr(value, "__dict__", None)
            from_tyro = "tyro" in sys.modules and dataclasses.is_dataclass(value)
            for key, member in members.items() if isinstance(members, dict) and not is_code else ():
                if isinstance(key, str):
                    flag = "--" + key.replace("_", "-") if from_tyro else _flags.get(key, "")
                    yield key, member, flag


@on("acted")
def _search() -> None:
    global _searched
    if not _searched:
        _searched = True
        for name, value, flag in _settings():
            is_count = type(value) in (int, float) and value > 1
            if is_count and ((is_warm_up := _WARM_UP.fullmatch(name)) or _ROLLOUT.fullmatch(name)):
                facts.tell("delay", name=name, flag=flag, value=value, warm_up=bool(is_warm_up))


def install() -> None:
    patch("argparse", "_ActionsContainer._add_action", _argument_added)

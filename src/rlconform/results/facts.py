"""Chooses which of a probe's facts the result file keeps. An unexpected result keeps them all."""

import json
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any

from rlconform.core.verdict import Verdict

#: Under this key, shortened facts name the keys whose values are no longer complete.
SHORTENED = "shortened"
#: The most characters of JSON in one value, where nothing is wrong and where a known fault shows.
_MOST_IN_A_PASS, _MOST_IN_A_FAULT = 100, 5000
_TENSORS_KEPT = 3


def kept_facts(facts: Sequence[Mapping[str, Any]], verdict: Verdict) -> list[Mapping[str, Any]]:
    """Every key stays, with a value of its type. A long list, table or text becomes empty."""
    if verdict.is_red or not all(isinstance(one, Mapping) for one in facts):
        return list(facts)
    most = _MOST_IN_A_FAULT if verdict is Verdict.KNOWN_FAULT else _MOST_IN_A_PASS
    differing = _first_difference(facts) if verdict is Verdict.KNOWN_FAULT else {}
    kept: list[Mapping[str, Any]] = []
    for number, original in enumerate(facts):
        short = {key: _shortened(key, value, most) for key, value in original.items()}
        if number in differing:
            short["trace"] = differing[number]
        changed = [key for key in original if short[key] is not original[key]]
        kept.append(short | {SHORTENED: changed} if changed else original)
    return kept


def _shortened(key: str, value: Any, most: int) -> Any:
    if key == "error" and isinstance(value, dict) and "traceback" in value:
        return value | {"traceback": ""}  # the error's file and line remain
    if isinstance(value, list | dict | str) and len(json.dumps(value)) > most:
        return type(value)()
    return value


def _first_difference(facts: Sequence[Mapping[str, Any]]) -> dict[int, list[Any]]:
    """For the first run and the first that differs from it: the first event that differs."""
    traces = {n: one["trace"] for n, one in enumerate(facts) if _is_trace(one.get("trace"))}
    first = min(traces, default=0)
    for other, trace in traces.items():
        for pair in zip_longest(traces[first], trace):
            if pair[0] != pair[1]:
                ours, theirs = map(_tensors, pair)
                names = [n for n in ours | theirs if ours.get(n) != theirs.get(n)][:_TENSORS_KEPT]
                return {first: _only(pair[0], names), other: _only(pair[1], names)}
    return {}


def _is_trace(value: object) -> bool:
    """A team's own operation may use the key for something else."""
    return isinstance(value, list) and all(
        isinstance(event, dict) and isinstance(event.get("tensors"), dict) for event in value
    )


def _tensors(event: dict[str, Any] | None) -> dict[str, str]:
    return event["tensors"] if event else {}


def _only(event: dict[str, Any] | None, names: Sequence[str]) -> list[Any]:
    if event is None:
        return []
    return [event | {"tensors": {n: d for n, d in event["tensors"].items() if n in names}}]

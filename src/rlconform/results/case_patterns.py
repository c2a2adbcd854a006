"""Patterns of case IDs, as expectations and `diff --allow-lost` take them."""

import re
from collections.abc import Iterable

_BRACES = re.compile(r"\{([^{}]*)\}")


def expand(pattern: str) -> list[str]:
    """`{a,b}` gives one pattern for each choice."""
    if not (found := _BRACES.search(pattern)):
        return [pattern]
    head, tail = pattern[: found.start()], pattern[found.end() :]
    return [full for choice in found[1].split(",") for full in expand(head + choice.strip() + tail)]


def any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    """Use it with `fullmatch`. `*` matches anything, and a pattern may leave out the file."""
    expanded = [full for pattern in patterns for full in expand(pattern)]
    choices = "|".join(".*".join(map(re.escape, p.split("*"))) for p in expanded)
    return re.compile(f"(?:.*::)?(?:{choices or '(?!)'})")

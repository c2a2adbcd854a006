"""Patterns of case IDs, as expectations and `diff --allow-lost` take them."""

import re
from collections.abc import Iterable

from rlconform.core.errors import InputError

_BRACES = re.compile(r"\{([^{}]*)\}")
MOST_CHOICES = 10_000


def expand(pattern: str) -> list[str]:
    """`{a,b}` gives one pattern for each choice."""
    expanded, ahead = list[str](), [pattern]
    while ahead:
        if found := _BRACES.search(text := ahead.pop()):
            head, tail = text[: found.start()], text[found.end() :]
            ahead += [head + choice.strip() + tail for choice in reversed(found[1].split(","))]
        else:
            expanded.append(text)
        if len(expanded) > MOST_CHOICES:
            raise InputError(
                f"the pattern {pattern[:60]!r} stands for more than "
                f"{MOST_CHOICES:,} choices, which is the limit; use * in place of some {{a,b}}"
            )
    return expanded


def any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    """Use it with `fullmatch`. `*` matches anything, and a pattern may leave out the file."""
    expanded = [full for pattern in patterns for full in expand(pattern)]
    return re.compile(f"(?:.*::)?(?:{'|'.join(map(_regex, expanded)) or '(?!)'})")


def _regex(pattern: str) -> str:
    """Each part but the last is taken where it first occurs, so that many stars stay quick."""
    first, *others = map(re.escape, pattern.split("*"))
    return first + "".join(f"(?>.*?{part})" for part in others[:-1]) + ".*".join(["", *others[-1:]])

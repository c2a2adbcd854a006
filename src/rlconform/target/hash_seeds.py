"""Chooses hash seeds under which a set of given names has different orders.

Two fixed seeds would not do: about half of all two-name sets have the same order under both. The
orders are asked of the target itself, because Python's string hash differs between versions.
"""

import functools
import itertools
import json
import os
import subprocess
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

Group = tuple[str, ...]
#: Forty seeds fail to reorder a pair of names less than once in a thousand million times.
_CANDIDATES = range(1, 41)
#: Names that collide keep the order in which they were added, so both ways of adding are tried.
_ORDERS = """import json, sys
print(json.dumps([[list(set(g)), list(set(g[::-1]))] for g in json.load(sys.stdin)]))"""


@functools.cache
def _orders(python: Path, seed: int, groups: tuple[Group, ...]) -> list[list[list[str]]]:
    printed = subprocess.check_output(
        [python, "-S", "-c", _ORDERS],
        input=json.dumps(groups).encode(),
        env=os.environ | {"PYTHONHASHSEED": str(seed)},
        cwd=Path(__file__).parent,  # a folder of the user's might hold a json.py
    )
    return json.loads(printed)


def _never_reordered(python: Path, groups: tuple[Group, ...], seeds: Sequence[int]) -> set[Group]:
    """The groups that have one order under all these seeds, for some way of adding their names."""
    by_group = zip(groups, *(_orders(python, seed, groups) for seed in seeds), strict=True)
    return {
        group
        for group, *by_seed in by_group
        if any(all(order == orders[0] for order in orders) for orders in zip(*by_seed, strict=True))
    }


def reordering_seed(
    python: Path, names: Iterable[Sequence[str]], used: Sequence[int]
) -> int | None:
    """The seed that reorders the most of the groups that have one order under those `used`."""
    groups = tuple(sorted({tuple(group) for group in names if len(set(group)) > 1}))
    best, fewest = None, len(_never_reordered(python, groups, used)) if groups else 0
    for seed in _CANDIDATES:
        if not fewest:
            break
        if (alike := len(_never_reordered(python, groups, [*used, seed]))) < fewest:
            best, fewest = seed, alike
    return best


def more_seeds(python: Path, names: Collection[Sequence[str]], used: Sequence[int]) -> list[int]:
    """The seeds to add to those `used`, so that each group of names is seen in two orders."""
    seeds = list(used)
    while seed := reordering_seed(python, names, seeds):
        seeds.append(seed)
    return seeds[len(used) :]


@functools.cache
def twin_seeds(python: Path, names: Group) -> tuple[int, int]:
    """The lowest two seeds under which these names are ordered differently."""
    pairs = ((one, other) for other in _CANDIDATES for one in range(1, other))
    alike = functools.partial(_never_reordered, python, (names,))
    return next(itertools.filterfalse(alike, pairs), (1, 2))

"""Prints the rows that a file in fixtures/exact lacks for a pairwise covering of its options.

python tools/covering.py fixtures/exact/sb3.toml

Each algorithm meets each of its options. Any two options meet in some row if they may, and each is
in a row without the other. Rows are only ever added, so that no case changes its ID.
"""

import itertools
import random
import sys
from pathlib import Path
from typing import Any

from rlconform.core.tables import read_toml
from rlconform.questions.exact.rows import read_exact_file

SEED, TRIES = 0, 2000
Pairs = set[frozenset[str]]


def _fit(file: dict[str, Any], one: str, other: str) -> bool:
    first, second = file["options"][one], file["options"][other]
    excluded = other in first.get("not_with", ()) or one in second.get("not_with", ())
    return not excluded and first.get("group", one) != second.get("group", other)


def _pairs(algorithm: str, chosen: list[str], offered: list[str]) -> Pairs:
    together = itertools.combinations([algorithm, *chosen], 2)
    apart = ((one, f"no {other}") for one in chosen for other in offered if other not in chosen)
    return set(map(frozenset, [*together, *apart]))


def missing_rows(path: Path) -> list[tuple[str, str]]:
    file = read_exact_file(path, read_toml(path)["algorithms"])
    offered = {n: one["options"] for n, one in file["algorithms"].items() if one.get("options")}
    wanted: Pairs = set()
    for name, options in offered.items():
        for one, other in itertools.product(options, repeat=2):
            wanted |= _pairs(name, [one, other] if _fit(file, one, other) else [one], options)
    for name, options in offered.items():
        for row in file["algorithms"][name].get("covering", ()):
            wanted -= _pairs(name, row.split("+"), options)
    rng, rows = random.Random(SEED), []

    def candidate() -> tuple[str, list[str], list[str]]:
        name, chosen = rng.choice(list(offered)), list[str]()
        for option in rng.sample(offered[name], rng.randint(1, len(offered[name]))):
            chosen += [option] * all(_fit(file, option, other) for other in chosen)
        return name, sorted(chosen, key=offered[name].index), offered[name]

    while wanted:
        tried = [candidate() for _ in range(TRIES)]
        best = max(tried, key=lambda row: (len(_pairs(*row) & wanted), -len(row[1])))
        if covered := _pairs(*best) & wanted:
            wanted -= covered
            rows.append((best[0], "+".join(best[1])))
    return sorted(rows)


if __name__ == "__main__":
    for algorithm, rows in itertools.groupby(missing_rows(Path(sys.argv[1])), lambda row: row[0]):
        print(f"{algorithm}: covering += {[row for _, row in rows]}".replace("'", '"'))

"""The known faults of some versions, ranked, from the expectations alone."""

import functools
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.version import Version

from rlconform.core import paths
from rlconform.core.grouping import distinct, grouped
from rlconform.core.text import several
from rlconform.results.case_patterns import any_of, expand
from rlconform.results.expectations import CLASSES, Expectation, applicable

#: The codes of the failures that stop a training. After any other failure it goes on silently.
_CRASHES = re.compile(
    r"(raised|refused|hangs|too-large|reserves-too-little|undeclared-requirement)(:|$)"
)
#: The codes of a wrong figure in the logs, whichever suite finds it.
_FIGURES = re.compile(r"wrong-figure|wrong:(reported|smoothed)")
#: Among faults of one class and effect, wrong learning is the worst, and a wrong log the least.
_SUITES = ("learning", "updates", "experience", "checkpoints", "models", "reproducibility")


@dataclass(frozen=True)
class KnownFault:
    #: The fault's entries for the versions and the algorithm that were asked about.
    entries: Sequence[Expectation]
    #: Its entries for all versions.
    history: Sequence[Expectation]
    #: What it also needs of packages whose versions are not known, as in "without pillow".
    only: str = ""

    @property
    def first(self) -> Expectation:
        return self.entries[0]

    @property
    def effect(self) -> str:
        return "crash" if all(map(crashes, self.entries)) else "silent"

    @property
    def cause(self) -> str:
        return " ".join([self.first.reason, *distinct(entry.note for entry in self.entries)])

    @property
    def fix(self) -> str:
        return " Or: ".join(distinct(" ".join(entry.fix.split()) for entry in self.entries))

    @property
    def is_presumed(self) -> bool:
        """Whether it is known only from the tested versions beside an untested one."""
        return all(entry.known_on for entry in self.entries)

    @property
    def algorithms(self) -> list[str]:
        """Empty if the fault is in code that all algorithms share."""
        names = {name for e in self.entries for name in e.algorithms or map(_algorithm_in, e.cases)}
        return sorted(names) if all(map(_is_one_algorithm, names)) else []

    @property
    def script(self) -> Path:
        return paths.FAULT_SCRIPTS / f"{self.first.id}.py"

    @property
    def test_file(self) -> str:
        """The file of its first case, from the suites folder down. Empty unless just one fits."""
        test = any_of([self.first.cases[0].partition("[")[0]])
        files = {file for name, file in _test_files().items() if test.fullmatch(name)}
        return files.pop() if len(files) == 1 else ""

    @property
    def rank(self) -> tuple[int, bool, int]:
        """The worst sorts first."""
        suite = "events" if _FIGURES.match(self.first.code) else self.test_file.partition("/")[0]
        return (
            _place(self.first.fault_class, CLASSES),
            self.effect == "crash",
            _place(suite, _SUITES),
        )

    @property
    def versions(self) -> str:
        """As in "2.6.3, 2.40.0 to 2.61.0". Ranges that overlap are joined."""
        joined: list[tuple[Version, tuple[Version, bool]]] = []
        for first, end in self._ranges:
            if joined and first <= joined[-1][1][0]:
                joined[-1] = joined[-1][0], max(joined[-1][1], end)
            else:
                joined.append((first, end))
        return ", ".join(
            str(first) if first == last else f"{first} to {'' if is_included else 'before '}{last}"
            for first, (last, is_included) in joined
        )

    @property
    def gone_in(self) -> Version | None:
        """The release that ended it, if that is known, or else the newest tested one.

        None if the newest tested release has it. A tested version in between proves nothing,
        because its cell may lack what the fault needs.
        """
        last, is_included = max(end for _, end in self._ranges)
        newest = max(self.first.tested)
        return last if not is_included else newest if newest > last else None

    @property
    def _ranges(self) -> list[tuple[Version, tuple[Version, bool]]]:
        """Each has its first version, its last, and whether the last is included."""
        ranges = []
        for choice in (choice for e in self.history for choice in e.versions[e.package]):
            ends = sorted((Version(end.version), end.operator != "<") for end in choice)
            ranges.append((ends[0][0], ends[-1]))
        return sorted(ranges)


def crashes(entry: Expectation) -> bool:
    return all(map(_CRASHES.match, expand(entry.code)))


def every_fault(entries: Iterable[Expectation]) -> list[KnownFault]:
    """On any version, the worst first."""
    return _ranked(KnownFault(places, places) for places in _by_id(entries).values())


def current_faults(entries: Sequence[Expectation]) -> list[KnownFault]:
    """The faults of the newest tested release of each library."""
    newest = {entry.package: str(max(entry.tested)) for entry in entries}
    return faults_of(entries, newest, is_complete=False)


def faults_of(
    entries: Sequence[Expectation], versions: Mapping[str, str], *, is_complete: bool = True
) -> list[KnownFault]:
    """The worst first. Unless `versions` is complete, a package that it lacks may be installed."""
    history = _by_id(entries)
    asked = [entry for entry in entries if entry.package in versions]
    conditions = {e.key: "" if is_complete else _conditions(e, versions) for e in entries}
    if not is_complete:
        asked = [_without_conditions(entry, versions) for entry in asked]
    faults = []
    for name, places in _by_id(applicable(asked, versions)).items():
        # An entry that is only presumed counts where the fault has no other.
        places = [entry for entry in places if not entry.known_on] or places
        needs = [conditions[entry.key] for entry in places]
        only = ", or ".join(distinct(needs)) if all(needs) else ""
        faults.append(KnownFault(places, history[name], only))
    return _ranked(faults)


def touches(entry: Expectation, algorithm: str) -> bool:
    """Whether an algorithm of the entry's library has the fault."""
    if entry.algorithms:
        return bool(any_of(entry.algorithms).fullmatch(algorithm))
    return any(
        # With the name in place of a wildcard, the entry's exceptions can apply.
        entry.covers(pattern.replace("[*-", f"[{algorithm}-"))
        for pattern in entry.cases
        if (name := _algorithm_in(pattern)) == algorithm or not _is_one_algorithm(name)
    )


def _algorithm_in(pattern: str) -> str:
    """What a pattern of cases has in the place of the algorithm."""
    return pattern.partition("[")[2].removesuffix("]").partition("-")[0]


def _is_one_algorithm(name: str) -> bool:
    return name.isidentifier() and name[0].isupper() and name not in ("SB3", "Gymnasium")


def _conditions(entry: Expectation, known: Collection[str]) -> str:
    """What the entry needs of the packages that are not `known`, in words."""
    needed = [
        f"with {name}{' or '.join(map(str, choices))}"
        for name, choices in entry.versions.items()
        if name not in known
    ]
    return " and ".join([*needed, *(f"without {n}" for n in entry.without if n not in known)])


def _without_conditions(entry: Expectation, known: Collection[str]) -> Expectation:
    return replace(entry, versions={k: v for k, v in entry.versions.items() if k in known})


@functools.cache
def _test_files() -> dict[str, str]:
    return {
        name: file.relative_to(paths.SUITES).as_posix()
        for file in paths.SUITES.glob("*/test_*.py")
        for name in re.findall(r"(?m)^def (test_\w+)", file.read_text(encoding="utf-8"))
    }


def _by_id(entries: Iterable[Expectation]) -> dict[str, list[Expectation]]:
    return grouped(entries, lambda entry: entry.id)


def _ranked(faults: Iterable[KnownFault]) -> list[KnownFault]:
    return sorted(faults, key=lambda fault: fault.rank)


def _place(name: str, order: Sequence[str]) -> int:
    """A name that is not in `order` comes last."""
    return [*order, name].index(name)


def counted(faults: Collection[KnownFault]) -> str:
    """As in "3 bugs, 1 pitfall and 0 limits"."""
    classes = [fault.first.fault_class for fault in faults]
    *most, last = (several(classes.count(name), name) for name in CLASSES)
    return f"{', '.join(most)} and {last}"

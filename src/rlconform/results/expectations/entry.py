"""An expectation, and the cases and versions to which it applies."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from rlconform.core.verdict import Judgement, Verdict
from rlconform.results.case_patterns import any_of

#: The values of a fault's `class`, the worst first.
CLASSES = ("bug", "pitfall", "limit")


@dataclass(frozen=True)
class Expectation:
    """Where a fault or a refusal is seen: in some cases, on some versions."""

    #: The same for all the places where one fault is seen.
    id: str
    verdict: Verdict
    cases: tuple[str, ...]
    exceptions: tuple[str, ...]
    #: For each package, specifiers of which one must hold.
    versions: Mapping[str, tuple[SpecifierSet, ...]]
    without: tuple[str, ...]
    match: re.Pattern[str]
    reason: str
    fix: str
    link: str
    intermittent: bool
    #: A pattern of codes. It also matches the codes that have further parts.
    code: str = "*"
    evidence: re.Pattern[str] = re.compile("")
    #: The library's package, and the versions of it that the entry's file was tested against.
    package: str = "ray"
    tested: tuple[Version, ...] = ()
    #: The nearest tested versions that have this fault, where the target's is not listed.
    known_on: tuple[Version, ...] = ()
    #: On an untested version, the entry explains a failure and does not demand one.
    untested: bool = False
    #: The fault crashes the case before any other fault could show.
    hides_others: bool = False
    #: Its index among the fault's [[seen]] tables, and a remark about that table alone.
    sighting: int = 0
    note: str = ""
    #: The ids under which older result files may have recorded the fault.
    former_ids: tuple[str, ...] = ()
    #: What the names of its library's algorithms begin with. None if its file is no library's.
    prefix: str | None = None
    #: One of `CLASSES` or empty, and the address of the library's page or file that shows it.
    fault_class: str = ""
    source: str = ""
    #: The algorithms that have the fault, where its cases do not name just those. "*" is all.
    algorithms: tuple[str, ...] = ()

    @property
    def key(self) -> tuple[str, int]:
        return self.id, self.sighting

    @property
    def title(self) -> str:
        return title_of(self.reason)

    @property
    def cause(self) -> str:
        return f"{self.reason} {self.note}".strip()

    def holds_for(self, installed: Mapping[str, str]) -> bool:
        return not any(name in installed for name in self.without) and all(
            name in installed
            and any(s.contains(installed[name], prereleases=True) for s in choices)
            for name, choices in self.versions.items()
        )

    def carries_over(self, tested: Version, installed: Mapping[str, str]) -> bool:
        """Whether the fault is known on `tested`, and may also be in the installed version.

        A version limit that is not a tested version came from bisection, so it is exact and holds.
        """
        return self.holds_for({**installed, self.package: str(tested)}) and any(
            choice.contains(tested, prereleases=True)
            and all(
                end.contains(installed[self.package], prereleases=True)
                or end.version in map(str, self.tested)
                for end in choice
            )
            for choice in self.versions.get(self.package, ())
        )

    @cached_property
    def _patterns(self) -> tuple[re.Pattern[str], ...]:
        return tuple(map(any_of, (self.cases, _cases_with(self.prefix or ""), self.exceptions)))

    def covers(self, case: str) -> bool:
        listed, of_its_library, excepted = (pattern.fullmatch for pattern in self._patterns)
        return bool(listed(case) and of_its_library(case) and not excepted(case))

    def unmatched(self, cases: Sequence[str]) -> list[str]:
        return [p for p in self.cases if not any(map(any_of([p]).fullmatch, cases))]

    @property
    def is_demanded(self) -> bool:
        """Whether every case that the entry covers must show the fault."""
        return not (self.intermittent or self.untested or self.verdict is Verdict.NOT_RUN)

    def explains(self, judgement: Judgement) -> bool:
        """Whether it explains at least one symptom."""
        return bool(self.explained(judgement))

    def explained(self, judgement: Judgement) -> Sequence[Judgement]:
        """The symptoms that fit the entry. If only the whole judgement fits, all its symptoms."""
        symptoms = judgement.each_symptom()
        return list(filter(self._fits, symptoms)) or (symptoms if self._fits(judgement) else [])

    def has_code(self, code: str) -> bool:
        return bool(any_of([self.code, f"{self.code}:*"]).fullmatch(code))

    def _fits(self, judgement: Judgement) -> bool:
        if (self.verdict is Verdict.NOT_RUN) != (judgement.verdict is Verdict.NOT_RUN):
            return False
        if self.verdict is Verdict.UNSUPPORTED and judgement.verdict is not Verdict.UNSUPPORTED:
            return False
        return bool(
            self.has_code(judgement.code)
            and self.evidence.search(judgement.evidence)
            and self.match.search(judgement.text())
        )

    @property
    def signs(self) -> str:
        """What a failure must show, in words."""
        parts = [f"has the code {self.code}"] if self.code != "*" else []
        parts += [
            f"matches /{sign.pattern}/" for sign in (self.evidence, self.match) if sign.pattern
        ]
        return " and ".join(parts)


def title_of(reason: str) -> str:
    """The first sentence."""
    return reason.partition(". ")[0].rstrip(".") + "."


def _cases_with(prefix: str) -> tuple[str, ...]:
    """Patterns of the cases of a library: those of SB3_PPO, say, and those of SB3 as a whole."""
    return tuple(f"*[{prefix.rstrip('_')}{end}" for end in ("_*", "-*", "]")) if prefix else ("*",)


def confined(entries: Iterable[Expectation], prefixes: Collection[str]) -> list[Expectation]:
    """Keeps each library's entries off the cases of the other libraries, which have `prefixes`."""

    def others(own: str | None) -> Iterator[str]:
        for prefix in prefixes:
            if own is not None and prefix != own and prefix.startswith(own):
                yield from _cases_with(prefix)

    return [replace(e, exceptions=(*e.exceptions, *others(e.prefix))) for e in entries]


def nearest_tested(
    entries: Sequence[Expectation], installed: Mapping[str, str], package: str = "ray"
) -> list[Version]:
    """The tested versions on either side of the installed one. Empty if it is tested itself."""
    try:
        ours = Version(Version(installed[package]).public)
    except (KeyError, InvalidVersion):
        return []
    tested = sorted({v for entry in entries if entry.package == package for v in entry.tested})
    if ours in tested:
        return []
    return [v for v in tested if v < ours][-1:] + [v for v in tested if v > ours][:1]


def applicable(
    entries: Sequence[Expectation], installed: Mapping[str, str], *, strict: bool = False
) -> list[Expectation]:
    """The entries that hold for a target. An untested version gets those of its neighbours too."""
    packages = () if strict else {entry.package for entry in entries}
    neighbours = {package: nearest_tested(entries, installed, package) for package in packages}
    found = []
    for entry in entries:
        # A team's own entries apply as they are written.
        nearby = neighbours.get(entry.package, ()) if entry.tested else ()
        known_on = tuple(version for version in nearby if entry.carries_over(version, installed))
        if (is_listed := entry.holds_for(installed)) or known_on:
            known_on = () if is_listed else known_on
            found.append(replace(entry, known_on=known_on, untested=bool(nearby)))
    return found

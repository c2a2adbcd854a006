"""What rlconform knows apart from any run: its expectations, their scripts, and its spaces."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from rlconform.core import paths
from rlconform.core.grouping import distinct, grouped
from rlconform.core.tables import read_toml
from rlconform.core.verdict import Verdict
from rlconform.results.expectations import Expectation, confined, load_expectations
from rlconform.results.file import CaseResult, Results
from rlconform.results.report.case_ids import parse_case_id, prefix_of
from rlconform.results.tally import Tally, is_projects, recorded_faults, tally_of

_THREE_AXES = re.compile(r"\(\d+, \d+, \d+\)")


@dataclass(frozen=True)
class Catalogue:
    entries: Sequence[Expectation]
    #: Each kind of observation, with its space as Gymnasium prints it.
    spaces: Mapping[str, str]
    scripts: Path
    #: Each fault's title in the last result file that has it. A key holds whether the fault is a
    #: project's own, and its id.
    recorded: Mapping[tuple[bool, str], str] = field(default_factory=dict)
    #: The cases that the suites have for a file's stack, each with the changes that its row makes
    #: to the recipe. A quick run holds few of them.
    listed: Callable[[Results], Mapping[str, Mapping[str, Any]]] = lambda results: {}

    def reporting(self, files: Iterable[Results | None]) -> "Catalogue":
        """A copy that also knows the titles which these result files have recorded."""
        recorded = {
            (is_projects(case), id): title
            for results in filter(None, files)
            for case in results.cases.values()
            for id, title in recorded_faults(case).items()
        }
        return replace(self, recorded=recorded)

    @cached_property
    def _titles(self) -> dict[tuple[bool, str], str]:
        """One title for each fault, however often it has been reworded."""
        ours = {(False, id): e.title for e in self.faults for id in (e.id, *e.former_ids)}
        return {**self.recorded, **ours}

    @cached_property
    def faults(self) -> list[Expectation]:
        return [entry for entry in self.entries if entry.verdict is Verdict.KNOWN_FAULT]

    @cached_property
    def _by_title(self) -> dict[str, list[Expectation]]:
        return grouped(self.faults, lambda entry: entry.title)

    @cached_property
    def packages(self) -> list[str]:
        return distinct(map(package_of, self.entries))

    @cached_property
    def _by_prefix(self) -> dict[str, str]:
        """For each prefix of algorithms' names, the package that most of its entries are about."""
        named: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for entry in self.entries:
            algorithms = {parse_case_id(pattern).algorithm for pattern in entry.cases} - {""}
            for prefix in set(map(prefix_of, algorithms)):
                named[prefix][package_of(entry)] += 1
        return {prefix: counts.most_common(1)[0][0] for prefix, counts in named.items()}

    @cached_property
    def library_names(self) -> set[str]:
        """Names such as "SB3", which an ID has in place of an algorithm for a whole library."""
        usual = self._by_prefix.get("")
        return {prefix[:-1] for prefix, package in self._by_prefix.items() if package != usual}

    def library_of(self, case: str) -> str:
        """The package whose algorithm a case runs. Empty for our own trainers."""
        parsed = parse_case_id(case)
        if parsed.is_control:
            return ""
        name = parsed.algorithm
        prefix = f"{name}_" if name in self.library_names else prefix_of(name)
        return self._by_prefix.get(prefix) or self._by_prefix.get("", "")

    def entries_shown(self, case: CaseResult, versions: Mapping[str, str]) -> list[Expectation]:
        """Our entries whose faults the case shows. A project's own entries are not among them."""
        if not recorded_faults(case):
            return []
        titles = dict.fromkeys(self._titles_of(case))
        shown = [e for title in titles for e in self._by_title.get(title, ()) if e.covers(case.id)]
        # Where a fault is seen in one case on several versions, this version's entry is meant.
        here = {entry.id for entry in shown if entry.holds_for(versions)}
        shown = [entry for entry in shown if entry.id not in here or entry.holds_for(versions)]
        if shown and not case.faults:
            # Old files record one fault a case, though every entry that covered it had matched.
            shown += [
                entry
                for entry in self.faults
                if entry.covers(case.id) and entry.holds_for(versions) and not entry.intermittent
                if not case.code or entry.has_code(case.code)
            ]
        return shown

    def _titles_of(self, case: CaseResult) -> list[str]:
        recorded, is_own = recorded_faults(case), is_projects(case)
        return [self._titles.get((is_own, id), title) for id, title in recorded.items()]

    def _titles_shown(self, case: CaseResult, versions: Mapping[str, str]) -> list[str]:
        ours = [entry.title for entry in self.entries_shown(case, versions)]
        return [*ours, *self._titles_of(case)]

    def tally(self, results: Results, cases: Iterable[CaseResult] | None = None) -> Tally:
        """The distinct faults of a run, or of some of its cases."""
        chosen = results.cases.values() if cases is None else cases
        return tally_of(chosen, lambda case: self._titles_shown(case, results.versions))

    def script(self, entry: Expectation) -> str:
        """The script that reproduces the fault. Empty if it has none."""
        file = self.scripts / f"{entry.id}.py"
        return file.read_text(encoding="utf-8") if file.is_file() else ""

    def in_words(self, kind: str) -> str:
        """The family of a kind of observation, such as "an image in a Dict"."""
        space = self.spaces[kind]
        outermost = space.partition("(")[0]
        has_image = "image" in kind or _THREE_AXES.search(space)
        if outermost in ("Dict", "Tuple"):
            return f"an image in a {outermost}" if has_image else f"a {outermost} with no image"
        return "an image" if has_image else "numbers" if outermost == "Box" else "categories"


def package_of(entry: Expectation) -> str:
    """The library that has the fault is the one that the entry's versions name first."""
    return next(iter(entry.versions))


def load_catalogue(suites: Path = paths.SUITES) -> Catalogue:
    files = sorted(suites.glob("expectations*.toml"), key=lambda file: file.stem)
    entries = [entry for file in files for entry in load_expectations(file)]
    entries = confined(entries, {entry.prefix or "" for entry in entries})
    return Catalogue(
        entries=[entry for entry in entries if entry.verdict is not Verdict.NOT_RUN],
        spaces=read_toml(paths.FIXTURES / "spaces.toml"),
        scripts=paths.FAULT_SCRIPTS,
    )

"""Names the first release whose verdict on a case, or ratio in a benchmark, differs from GOOD's."""

import argparse
import contextlib
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version
from rich.console import Console

from rlconform.cli.output import print_json
from rlconform.core.errors import InputError
from rlconform.core.verdict import Verdict
from rlconform.results.bisection import Boundary, bisect
from rlconform.results.file import CaseResult, read_results
from rlconform.results.ratio_bisection import bisect_ratio
from rlconform.results.ratios import Speed
from rlconform.target import virtualenvs

_DEFAULT_STACK = ["ray[rllib]==2.61.0", "torch==2.13.0", "pillow"]
#: What is installed beside the package, unless that is the rest of the default stack.
_BESIDE = {"torch": ["numpy", "gymnasium"], "gymnasium": ["numpy", "torch==2.13.0"]}
#: Old releases of Ray do not import with a later pyarrow, and new ones do not install without one.
_WHERE_POSSIBLE = {"ray": ["pyarrow<21"]}
_DOES_NOT_IMPORT = "raised:import"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("package")
    parser.add_argument("good", help="the release to start from")
    parser.add_argument("bad", help="a release with another verdict or ratio")
    parser.add_argument("-k", dest="case", required=True, help="selects the case, as in pytest")
    parser.add_argument(
        "--with",
        dest="beside",
        action="append",
        default=[],
        metavar="REQUIREMENT",
        help="install this too, in place of the default of the same name",
    )
    parser.add_argument("--python", default="3.11", metavar="VERSION", help="default: %(default)s")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def _requirements(package: str, release: Version, beside: list[str]) -> list[str]:
    pinned = f"{package}{'[rllib]' * (package == 'ray')}=={release}"
    try:
        texts = [*_BESIDE.get(package, _DEFAULT_STACK), *beside, pinned]
        return list({canonicalize_name(Requirement(text).name): text for text in texts}.values())
    except InvalidRequirement as error:
        raise InputError(f"not a requirement: {error}") from None


def _install(package: str, release: Version, options: argparse.Namespace) -> Path:
    if caps := _WHERE_POSSIBLE.get(package):
        with contextlib.suppress(virtualenvs.InstallError):
            wanted = _requirements(package, release, [*caps, *options.beside])
            return virtualenvs.build(wanted, options.python)
    return virtualenvs.build(_requirements(package, release, options.beside), options.python)


def _run_case(environment: Path, case: str) -> list[CaseResult]:
    """The selected cases that ran."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "results.json")
        options = [
            f"--rl-python={environment}",
            f"--rl-results={file}",
            "--rl-diagnose=none",
            "--numprocesses=0",
            "-q",
            "-k",
            case,
        ]
        done = subprocess.run(
            [sys.executable, "-m", "rlconform", "check", *options], capture_output=True, text=True
        )
        if not (file.exists() and (cases := read_results(file).cases.values())):
            said = (done.stderr or done.stdout).strip().rpartition("\n")[2]
            raise virtualenvs.InstallError(f"-k selects no case, or RLlib does not import: {said}")
    ran = [case for case in cases if case.found is not Verdict.NOT_RUN]
    if not ran:
        raise virtualenvs.InstallError(next(iter(cases)).message)
    return ran


def _verdict(cases: Sequence[CaseResult]) -> str:
    """What the checks found, whatever the expectations say."""
    return ", ".join(f"{c.name} {c.observed.get('reading') or c.found.label}" for c in cases)


def _failed_import(cases: Sequence[CaseResult]) -> str:
    return next((case.message for case in cases if case.code == _DOES_NOT_IMPORT), "")


class _Trials:
    """Runs the selected cases on a release, and says on the terminal how that went."""

    def __init__(self, package: str, options: argparse.Namespace, console: Console) -> None:
        self.package, self.options, self.console = package, options, console
        self._ends: dict[Version, list[CaseResult]] = {}
        self._skips_failed_imports = False

    def run_ends(self, good: Version, bad: Version) -> list[list[CaseResult]]:
        """The results are kept, so that the search does not run the two ends again."""
        self._ends = {end: self._run(end) for end in (good, bad)}
        # A failed import says nothing of the case, unless it is what the ends differ in.
        self._skips_failed_imports = not any(map(_failed_import, self._ends.values()))
        return [self._ends[good], self._ends[bad]]

    def verdict(self, release: Version) -> str | None:
        return _verdict(self._run(release)) or None

    def speed(self, release: Version) -> Speed | None:
        cases = self._run(release)
        return Speed.within(cases[0].observed) if len(cases) == 1 else None

    def _run(self, release: Version) -> list[CaseResult]:
        """Returns an empty list if the release is skipped."""
        if release in self._ends:
            return self._ends.pop(release)
        name = f"{self.package} {release}"
        try:
            with self.console.status(f"{name}: installing") as status:
                environment = _install(self.package, release, self.options)
                status.update(f"{name}: running")
                cases = _run_case(environment, self.options.case)
            if self._skips_failed_imports and (problem := _failed_import(cases)):
                raise virtualenvs.InstallError(problem)
        except virtualenvs.InstallError as error:
            self.console.print(f"{name}: skipped: {error}")
            return []
        ratios = [f", {speed}" for case in cases if (speed := Speed.within(case.observed))]
        self.console.print(f"{name}: {_verdict(cases)}{''.join(ratios)}")
        return cases


def _only_ratios_can_differ(good: Sequence[CaseResult], bad: Sequence[CaseResult]) -> bool:
    """Whether the two ends ran a benchmark, and with the same verdict."""
    if _verdict(good) != _verdict(bad) or not any("reference" in c.observed for c in good):
        return False
    if len(good) > 1:
        raise InputError(
            f"the verdicts are the same at both ends, and to compare ratios -k should select one "
            f"benchmark, but it selects {len(good)} cases, such as {good[0].name}"
        )
    if "speed" not in good[0].observed:
        raise InputError("a ratio needs pytest-benchmark: pip install pytest-benchmark")
    return True


def _print_json(boundary: Boundary[Version], **more: object) -> None:
    print_json(
        "found",
        first_different=str(boundary.first_different),
        last_same=str(boundary.last_same),
        untested=list(map(str, boundary.untested)),
        before=boundary.before,
        after=boundary.after,
        **more,
    )


def _print(package: str, what: str, boundary: Boundary[Version]) -> None:
    first, last = boundary.first_different, boundary.last_same
    print(f"{package} {first} is the first release whose {what} differs.")
    print(f"  {last}: {boundary.before}\n  {first}: {boundary.after}")
    if untested := ", ".join(map(str, boundary.untested)):
        print(f"The change may be in {untested}, which could not be tested.")


def run(options: argparse.Namespace) -> int:
    package = str(canonicalize_name(options.package))
    good, bad = map(virtualenvs.parse_version, (options.good, options.bad))
    known = virtualenvs.releases(package, options.python)
    for end in (good, bad):
        if end not in known:
            raise InputError(f"{package} has no release {end} for Python {options.python}")
    between = sorted(
        (v for v in known if min(good, bad) <= v <= max(good, bad)), reverse=good > bad
    )
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    console.print(f"{len(between)} releases, about {2 + (len(between) - 2).bit_length()} to test")
    trials = _Trials(package, options, console)
    first, last = trials.run_ends(good, bad)
    if _only_ratios_can_differ(first, last):
        step = bisect_ratio(between, trials.speed)
        reference = first[0].observed["reference"]
        was, now = (f"{first[0].name} {s} times {reference}" for s in (step.before, step.after))
        boundary = replace(step.boundary, before=was, after=now)
        ratios = {"before": asdict(step.before), "after": asdict(step.after), "share": step.share}
        if options.json:
            _print_json(boundary, ratios=ratios)
        else:
            _print(package, "ratio", boundary)
            print(f"This step is {step.share:.0%} of the change from {good} to {bad}.")
    elif options.json:
        _print_json(bisect(between, trials.verdict))
    else:
        _print(package, "verdict", bisect(between, trials.verdict))
    return 0

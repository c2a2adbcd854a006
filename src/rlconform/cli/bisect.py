"""Names the first release whose verdict on a case differs from that of GOOD."""

import argparse
import contextlib
import subprocess
import sys
import tempfile
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version
from rich.console import Console

from rlconform.cli.output import print_json
from rlconform.core.errors import InputError
from rlconform.core.verdict import Verdict
from rlconform.results.bisection import bisect
from rlconform.results.file import read_results
from rlconform.target import virtualenvs

_DEFAULT_STACK = ["ray[rllib]==2.61.0", "torch==2.13.0", "pillow"]
#: What is installed beside the package, unless that is the rest of the default stack.
_BESIDE = {"torch": ["numpy", "gymnasium"], "gymnasium": ["numpy", "torch==2.13.0"]}
#: Old releases of Ray do not import with a later pyarrow, and new ones do not install without one.
_WHERE_POSSIBLE = {"ray": ["pyarrow<21"]}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("package")
    parser.add_argument("good", help="the release to start from")
    parser.add_argument("bad", help="a release with another verdict")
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
    own = f"{package}{'[rllib]' * (package == 'ray')}=={release}"
    try:
        texts = [*_BESIDE.get(package, _DEFAULT_STACK), *beside, own]
        return list({canonicalize_name(Requirement(text).name): text for text in texts}.values())
    except InvalidRequirement as error:
        raise InputError(f"not a requirement: {error}") from None


def _install(package: str, release: Version, options: argparse.Namespace) -> Path:
    if caps := _WHERE_POSSIBLE.get(package):
        with contextlib.suppress(virtualenvs.InstallError):
            wanted = _requirements(package, release, [*caps, *options.beside])
            return virtualenvs.build(wanted, options.python)
    return virtualenvs.build(_requirements(package, release, options.beside), options.python)


def _run_case(environment: Path, case: str) -> str:
    """What the checks found, whatever the expectations say."""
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
    return ", ".join(f"{c.name} {c.observed.get('reading') or c.found.label}" for c in ran)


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

    def verdict(release: Version) -> str | None:
        try:
            with console.status(f"{package} {release}: installing") as status:
                environment = _install(package, release, options)
                status.update(f"{package} {release}: running")
                found = _run_case(environment, options.case)
        except virtualenvs.InstallError as error:
            console.print(f"{package} {release}: skipped: {error}")
            return None
        console.print(f"{package} {release}: {found}")
        return found

    boundary = bisect(between, verdict)
    first, last = str(boundary.first_different), str(boundary.last_same)
    untested = list(map(str, boundary.untested))
    if options.json:
        verdicts = {"before": boundary.before, "after": boundary.after}
        print_json("found", first_different=first, last_same=last, untested=untested, **verdicts)
        return 0
    print(f"{package} {first} is the first release whose verdict differs.")
    print(f"  {last}: {boundary.before}\n  {first}: {boundary.after}")
    if untested:
        print(f"The change may be in {', '.join(untested)}, which could not be tested.")
    return 0

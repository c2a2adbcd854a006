"""Runs the quick cases on the last patch of every recent Ray minor. tox.ini sets the variables.

Each release gets a result file. A sweep that was stopped goes on with the releases that have no
complete one, so delete the files to start again. Other arguments go to pytest.

Releases run side by side, with one pytest worker each: every further worker would start its own
probes, which import the libraries and start Ray again.
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from rlconform.core.errors import InputError
from rlconform.results.file import Results, read_results
from rlconform.results.tally import tally_of
from rlconform.target import system
from rlconform.target.virtualenvs import InstallError, build, releases


def last_patches(every: list[Version], wanted: list[SpecifierSet]) -> list[Version]:
    """Of each minor that one of the `wanted` holds. `every` goes from the oldest to the newest."""
    fitting = (version for version in every if any(version in choice for choice in wanted))
    return list({version.release[:2]: version for version in fitting}.values())


def requirements(version: Version, table: str) -> Iterator[str]:
    """Bars part the rows of `table`. Each has a range of releases, and then what those need."""
    yield f"ray[rllib]=={version}"
    for releases_, *needed in filter(None, map(str.split, table.split("|"))):
        yield from needed if version in SpecifierSet(releases_) else ()


def finished(file: Path) -> Results | None:
    results = read_results(file) if file.exists() else None
    return results if results and results.complete else None


def sweep(version: Version, options: argparse.Namespace, words: list[str]) -> tuple[bool, str]:
    """Whether all is explained, and a line that says what was found."""
    file = options.results / f"ray-{version}.json"
    if options.install_only or not finished(file):
        needed = list(requirements(version, os.environ["RL_REQUIRES_BY_RELEASE"]))
        try:
            target = build(needed, os.environ["RL_PYTHON"], os.environ["RL_CUTOFF"])
        except InstallError as error:
            return True, f"does not install: {error}"
        if options.install_only:
            return True, str(target)
        pytest = [sys.executable, "-m", "pytest", "-q", "-n", "1", "-m", "quick and not control"]
        pytest += ["--rl-nightly", "--rl-strict", f"--rl-python={target}"]
        pytest += [f"--rl-results={file}", *words]
        done = subprocess.run(pytest, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        sys.stdout.buffer.write(f"\nRay {version}\n".encode() + done.stdout)
        sys.stdout.buffer.flush()
    if not (results := finished(file)):
        return False, "the run did not finish"
    tally = tally_of(list(results.cases.values()))
    return not (tally.unexpected or results.problems), " ".join([str(tally), *results.problems])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--results", type=Path, default=Path("results"), metavar="FOLDER")
    parser.add_argument("--only", type=SpecifierSet, default="", help="as in '>=2.50,<2.55'")
    parser.add_argument("--part", default="1/1", help="2/6 takes the second of every six releases")
    parser.add_argument(
        "--install-only", action="store_true", help="the step that needs a registry"
    )
    options, words = parser.parse_known_args()
    part, _, parts = options.part.partition("/")
    if not (part.isdecimal() and parts.isdecimal() and 1 <= int(part) <= int(parts)):
        parser.error(f"--part is {options.part!r}, but should be like 2/6")
    wanted = [SpecifierSet(text) for text in os.environ["RL_RELEASES"].split()]
    versions = last_patches(_releases(options), wanted)
    versions = [v for v in versions[int(part) - 1 :: int(parts)] if v in options.only]
    with ThreadPoolExecutor(system.workers_that_fit(os.cpu_count() or 1)) as threads:
        outcomes = threads.map(lambda version: sweep(version, options, words), versions)
        found = dict(zip(versions, outcomes, strict=True))
    for version, (_, line) in found.items():
        print(f"{version!s:<8} {line}")
    return int(not found or not all(is_explained for is_explained, _ in found.values()))


def _releases(options: argparse.Namespace) -> list[Version]:
    """The list is kept with the results, so that a sweep goes on as it began, and offline too."""
    kept = options.results / "ray-releases.txt"
    if not kept.exists():
        listed = releases("ray", os.environ["RL_PYTHON"])
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text("".join(f"{version}\n" for version in listed))
    return [Version(text) for text in kept.read_text().split()]


if __name__ == "__main__":
    try:
        sys.exit(main())
    except InputError as error:
        sys.exit(f"sweep: {error}")

"""Plants faults in the real libraries, one at a time, and counts those that the default run finds.

python tools/recall.py [ID...]

The faults are in tools/plants. To save time the likeliest cases of the default run go first, and a
fault's run ends once it is found. It exits 1 below the two goals.
"""

import argparse
import functools
import json
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, NotRequired, TypedDict

from rlconform.core.errors import InputError
from rlconform.core.tables import read_toml, validated
from rlconform.results.file import CaseResult, read_results

PLANTS = Path(__file__).with_name("plants")
FOUND_GOAL, NAMED_GOAL = 0.9, 0.8
#: The red cases that are read for a cause, as a user would read the first few.
MOST_FAILURES = 4
EXACT_SUITES = ("suites/updates", "suites/experience")
#: For the first word of a plant's id, the cases of its library.
LIBRARIES = {"sb3": "SB3", "gymnasium": "Gymnasium", "rllib": "not SB3 and not Gymnasium"}


class Plant(TypedDict):
    id: str
    what: str
    #: Where the library has recorded it as a fault of its own.
    source: NotRequired[str]
    module: str
    old: str
    new: NotRequired[str]
    #: A message that names the true cause matches this.
    cause: str
    #: For `-k`: the cases to try first.
    near: NotRequired[str]


class Outcome(NamedTuple):
    plant: Plant
    red: list[CaseResult]

    @property
    def naming(self) -> CaseResult | None:
        cause = re.compile(self.plant["cause"], re.IGNORECASE)
        return next((case for case in self.red if cause.search(case.message)), None)


def read_plants(path: Path) -> list[Plant]:
    plants = [validated(f"{path}, {one.get('id')}", one, Plant) for one in read_toml(path)["plant"]]
    for plant in plants:
        file = Path(sysconfig.get_path("purelib"), *plant["module"].split(".")).with_suffix(".py")
        if (count := file.read_text().count(plant["old"])) != 1:
            raise InputError(f"{path}, {plant['id']}: `old` is {count} times in {file}, not once")
    return plants


def red_cases(words: list[str], environment: Mapping[str, str]) -> list[CaseResult]:
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder, "results.json")
        command = [sys.executable, "-m", "pytest", f"--rl-results={results}", "--rl-diagnose=none"]
        done = subprocess.run([*command, *words], env=environment, capture_output=True, text=True)
        if done.returncode not in (0, 1):
            raise InputError(f"pytest {' '.join(words)} fails:\n{done.stdout}{done.stderr}")
        return [case for case in read_results(results).cases.values() if case.verdict.is_red]


def stages(plant: Plant, only_exact: bool) -> Iterator[list[str]]:
    """Parts of the default run. The last two together are all its cases of the plant's library."""
    library = LIBRARIES[plant["id"].partition("-")[0]]
    if "near" in plant:
        yield [*EXACT_SUITES, "-k", f"({library}) and ({plant['near']})"]
    yield [*EXACT_SUITES, "-k", library]
    if library != "Gymnasium" and not only_exact:
        yield ["-k", library, *(f"--ignore={suite}" for suite in EXACT_SUITES)]


def run(plant: Plant, only_exact: bool) -> Outcome:
    environment = {**os.environ, "PYTHONPATH": str(PLANTS / "hook")}
    environment["RLCONFORM_PLANT"] = json.dumps(plant)
    tries = (
        red_cases([*words, f"--maxfail={MOST_FAILURES}"], environment)
        for words in stages(plant, only_exact)
    )
    outcome = Outcome(plant, next(filter(None, tries), []))
    verdict = "named" if outcome.naming else "found" if outcome.red else "MISSED"
    shown = outcome.naming or next(iter(outcome.red), None)
    print(f"{verdict:<7}{plant['id']}: {shown.message if shown else plant['what']}", flush=True)
    return outcome


def summary(title: str, outcomes: list[Outcome]) -> tuple[float, float]:
    found, named = sum(bool(o.red) for o in outcomes), sum(bool(o.naming) for o in outcomes)
    real = sum("source" in outcome.plant for outcome in outcomes)
    print(f"{title}: {len(outcomes)} planted ({real} from history), {found} found, {named} named")
    return found / len(outcomes), named / len(outcomes)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ids", nargs="*", help="plant only these; `*` matches anything")
    parser.add_argument("--only-exact", action="store_true", help="try no other suite on a miss")
    options = parser.parse_args()
    patterns, tried = options.ids or ["*"], functools.partial(run, only_exact=options.only_exact)
    groups = {
        path.stem: [p for p in read_plants(path) if any(map(Path(p["id"]).match, patterns))]
        for path in sorted(PLANTS.glob("*.toml"))
    }
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        outcomes = {
            name: list(pool.map(tried, plants)) for name, plants in groups.items() if plants
        }
    if not (everything := [outcome for group in outcomes.values() for outcome in group]):
        raise InputError(f"no plant in {PLANTS} has such an id")
    # The control: with no plant, the case that found each one is not red.
    finders = {f"suites/{(o.naming or o.red[0]).id}" for o in everything if o.red}
    if finders and (wrong := red_cases(["-n", "auto", *sorted(finders)], os.environ)):
        raise InputError(f"{wrong[0].id} is red with no plant, so nothing can be counted")
    for name, group in outcomes.items():
        summary(name, group)
    found, named = summary("all", everything)
    return int(found < FOUND_GOAL or named < NAMED_GOAL)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except InputError as error:
        print(f"recall: {error}", file=sys.stderr)
        sys.exit(2)

"""`rlconform faults` against what real runs show.

The nightly workflow sets RLCONFORM_RESULT_FILES to the folder with the files of all cells. Without
it, the test makes one small file on the installed libraries.
"""

import os
from collections import defaultdict
from pathlib import Path

import pytest
from packaging.version import Version

from rlconform.core.verdict import Verdict
from rlconform.results.file import read_results
from rlconform.results.report.catalogue import load_catalogue

ENTRIES = load_catalogue().faults
LIBRARIES = {entry.package for entry in ENTRIES}
PACKAGES = {name for entry in ENTRIES for name in (*entry.versions, *entry.without)}
FAST = "Gymnasium-sync or (test_default_model and [SB3_PPO-dict_image_vector)"


@pytest.fixture(scope="module")
def runs(run_pytest, tmp_path_factory):
    if given := os.environ.get("RLCONFORM_RESULT_FILES"):
        found = [read_results(file) for file in sorted(Path(given).glob("*.json"))]
        found = [results for results in found if results.versions.keys() & LIBRARIES]
        assert len({results.cell for results in found}) >= 3
        return found
    file = tmp_path_factory.mktemp("results") / "installed.json"
    files = ["suites/experience/test_gymnasium.py", "suites/models/test_model_selection.py"]
    done = run_pytest(*files, "-k", FAST, f"--rl-results={file}")
    assert done.returncode == 0, done.stdout
    return [read_results(file)]


@pytest.fixture
def listed(cli):
    def ask(results, *words):
        pins = [f"{name}=={results.versions[name]}" for name in PACKAGES & results.versions.keys()]
        status, answer, _ = cli("faults", "--json", *words, *pins)
        assert status == 0
        return {fault["id"]: fault for fault in answer["faults"]}

    return ask


def shown(results):
    return {name for case in results.cases.values() for name in case.faults}


def test_every_fault_that_a_run_shows_is_listed(runs, listed):
    assert any(map(shown, runs))
    for results in runs:
        assert shown(results) - listed(results).keys() == set(), results.cell


def test_it_is_listed_for_the_algorithm_that_shows_it(runs, listed):
    asked = 0
    for results in runs:
        by_algorithm = defaultdict(set)
        for case in results.cases.values():
            name = case.name.partition("[")[2].removesuffix("]").partition("-")[0]
            if case.faults and name[:1].isupper() and name not in ("SB3", "Gymnasium"):
                by_algorithm[name].update(case.faults)
        for name, faults in by_algorithm.items():
            assert faults - listed(results, f"--algo={name}").keys() == set(), (results.cell, name)
        asked += len(by_algorithm)
    assert asked


def test_no_listed_fault_is_ruled_out_by_a_run(runs, listed):
    """A fault is ruled out if cases of it have run, and all of them pass. A race never is."""
    for results in runs:
        certain = {name for name, f in listed(results).items() if not (f["only"] or f["presumed"])}
        for name in certain - shown(results):
            places = [e for e in ENTRIES if e.id == name and e.holds_for(results.versions)]
            assert places, (results.cell, name)
            found = {
                case.found
                for case in results.cases.values()
                if any(place.covers(case.id) and not place.intermittent for place in places)
            }
            assert found - {Verdict.NOT_RUN} != {Verdict.PASS}, (results.cell, name)


def test_no_run_shows_a_fault_that_is_said_to_be_gone_by_then(runs, listed):
    gone = [fault for results in runs for fault in listed(results).values() if fault["gone_in"]]
    assert gone
    for results in runs:
        for fault in (fault for fault in gone if fault["id"] in shown(results)):
            version = Version(results.versions[fault["package"]])
            assert version < Version(fault["gone_in"]), (results.cell, fault["id"])

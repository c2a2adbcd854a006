"""One case, one question: no two cases give the same jobs to the same check."""

import json
from collections import defaultdict
from pathlib import Path

import pytest

from rlconform.core import paths
from rlconform.results.retired import why_retired

ADAPTERS = sorted(file.stem for file in (paths.FIXTURES / "recipes").glob("*.toml"))
COPY = """
from rlconform import jobs
from rlconform.questions.reproducibility.checks import check_same_seed
from rlconform.libraries.interface import recipe

def test_again(lab):
    check_same_seed("Again", lab.twins(jobs.training(recipe(lab.target, "{}"))))
"""


@pytest.mark.parametrize("adapter", ADAPTERS)
def test_no_two_cases_share_job_and_check(run_pytest, tmp_path, adapter):
    """One planted copy shows that a repeat would be seen."""
    copied = "SB3_PPO" if adapter == "sb3" else "PPO"
    (tmp_path / "test_copy.py").write_text(COPY.format(copied))
    listing, planted = tmp_path / "cases.json", Path(__file__).with_name("planted")
    variables = {"ADAPTER": adapter, "LISTING": str(listing), "PYTHONPATH": str(planted)}
    words = [
        "-p",
        "list_jobs",
        "--benchmark-disable",
        "--rl-nightly",
        "--tb=no",
        "-c",
        "pyproject.toml",
    ]
    run_pytest(*words, "suites", tmp_path / "test_copy.py", **variables)
    cases = json.loads(listing.read_text())
    assert len(cases) > 700
    assert [name for name, case in cases.items() if not case["checked"]] == []
    alike = defaultdict(list)
    for name, case in cases.items():
        alike[tuple(case["steps"])].append(name.partition("::")[2])
        assert not why_retired(name.removeprefix("suites/"), adapter)
    repeats = [sorted(names) for names in alike.values() if len(names) > 1]
    assert repeats == [["test_again", f"test_same_seed[{copied}-cpu]"]]

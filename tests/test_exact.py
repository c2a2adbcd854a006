"""The update and experience suites: their rows, their evidence, and faults that turn them red."""

import json
import re
import runpy
import subprocess
import sys

import pytest

from rlconform.core import paths
from rlconform.core.errors import InputError
from rlconform.libraries.interface import all_rows
from rlconform.probe.protocol import exact
from rlconform.questions.exact import checks
from rlconform.questions.exact.jobs import ExactJudge
from rlconform.questions.exact.quantities import QUANTITIES
from rlconform.questions.exact.rows import exact_rows
from rlconform.target.client import Options
from rlconform.target.pool import Job, ProbePool

TOOLS = paths.DATA / "tools"
slow = pytest.mark.slow


def tool(name):
    return runpy.run_path(str(TOOLS / name))


@pytest.mark.parametrize("name", ["sb3", "modules", "policies"])
def test_the_covering_is_complete(name):
    assert tool("covering.py")["missing_rows"](paths.FIXTURES / "exact" / f"{name}.toml") == []


def test_the_covering_tool_finds_what_is_missing(tmp_path):
    (file := tmp_path / "rows.toml").write_text(
        '[algorithms.A]\noptions = ["x", "y"]\ncovering = ["x", "y"]\n[options.x]\n[options.y]\n'
    )
    assert tool("covering.py")["missing_rows"](file) == [("A", "x+y")]


def test_a_misspelt_option_is_an_error(tmp_path):
    (file := tmp_path / "rows.toml").write_text(
        '[algorithms.A]\nquestions = ["steps"]\nrows = ["envz"]\n[options.envs]\n'
    )
    with pytest.raises(InputError, match="no option 'envz'; did you mean 'envs'"):
        exact_rows(file, ["A"], ["A"])


def test_every_quantity_of_the_probe_belongs_to_a_question():
    call = re.compile(r'(?:tally\.(?:compare|expect|mismatch|match)|_compare_mode)\(\s*"([^"]+)"')
    used = {name for file in paths.PROBE.rglob("*.py") for name in call.findall(file.read_text())}
    assert len(used) > 30
    assert used - set(QUANTITIES) == set()


def compared(quantity, *mistakes):
    wrong = [{"count": 1, "where": "", "found": "1", "right": "2", "mistake": m} for m in mistakes]
    return {"quantity": quantity, "count": 5, "error": 0.0, "mismatches": wrong}


def test_a_question_with_nothing_compared_does_not_pass():
    found = checks.check_comparisons("A", {"comparisons": [compared("learning rate")]}, "gradients")
    assert (found.verdict, found.lacks_evidence) == ("not-run", True)
    assert checks.check_comparisons("A", {"comparisons": []}).verdict == "not-run"


def test_each_mistake_is_a_symptom_of_its_own_question():
    facts = {"comparisons": [compared("gradient", "one", ""), compared("observation")]}
    symptoms = checks.check_comparisons("A", facts, "gradients").each_symptom()
    assert [symptom.evidence for symptom in symptoms] == ["one", "cause unknown: "]
    assert checks.check_comparisons("A", facts, "steps").verdict == "pass"


def test_settings_show_nothing_where_a_training_does_not_repeat():
    facts = {"repeats": False, "tried": {"lr": ("1 to 2", True)}, "unset": [], "errors": {}}
    assert checks.check_settings("A", facts, {}).verdict == "not-run"
    new = {**facts, "repeats": True, "unset": ["beta"]}
    assert checks.check_settings("A", new, {}).code == "not-covered"


@pytest.mark.parametrize(
    ("row", "mistakes"),
    [
        ("SB3_PPO-value_clip", "ratio|objective|the value is|learns|not standardised|gradient is"),
        ("SB3_TD3-plain", "target (action|takes)|noisy|next (action|value) comes|actor climbs"),
        ("SB3_SAC-plain", "squashing|entropy|target takes|actor climbs|sampled action|terminated"),
        (
            "SB3_DQN-envs+frame_stack+image+dropout+n_step",
            "discounted|mode|next action is (the|ch)",
        ),
    ],
)
def test_the_batches_make_each_term_matter(warm_lab, row, mistakes):
    request = ExactJudge(warm_lab).request(all_rows(warm_lab.target)["gradients_row"][row])
    errors = warm_lab.run(Job(exact.MEASURE_SENSITIVITY, request))["errors"]
    errors = {name: error for name, error in errors.items() if re.search(mistakes, name)}
    assert len(errors) >= 6
    assert [name for name, error in errors.items() if error < 10 * exact.TOLERANCE] == []


def test_every_plant_fits_the_installed_libraries():
    files = sorted((TOOLS / "plants").glob("*.toml"))
    plants = [plant for file in files for plant in tool("recall.py")["read_plants"](file)]
    assert len({plant["id"] for plant in plants}) == len(plants) >= 45
    assert sum("source" in plant for plant in plants) >= 30


def test_recall_finds_and_names_a_planted_fault():
    command = [sys.executable, TOOLS / "recall.py", "gymnasium-reset-step-reward"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=paths.DATA)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.endswith("all: 1 planted (0 from history), 1 found, 1 named\n")


@pytest.fixture
def planted(target, monkeypatch):
    """Probes in which a module's source is changed. A forked Ray worker would miss that."""
    probes = ProbePool(target, options=Options(cold=True))

    def plant(module, old, new):
        monkeypatch.setenv("PYTHONPATH", str(TOOLS / "plants" / "hook"))
        monkeypatch.setenv(
            "RLCONFORM_PLANT", json.dumps({"module": module, "old": old, "new": new})
        )
        return probes

    yield plant
    probes.close()


@slow
def test_learners_that_do_not_share_their_gradients_are_red(planted, target):
    module = "ray.rllib.core.learner.torch.torch_learner"
    probes = planted(module, "self.config.num_learners > 1", "False")
    found = ExactJudge(probes).two_learners(all_rows(target)["learners_row"]["BC"])
    assert (found.verdict, found.code) == ("fail", "wrong:gradient-of-two-learners"), found.text()


@slow
def test_an_import_that_nothing_requires_is_red(planted):
    probes = planted("ray.rllib.algorithms.ppo.ppo", "import logging", "import logging, hypothesis")
    found = checks.check_imports("RLlib", probes.run(Job(exact.IMPORT_RLLIB, {})))
    assert (found.code, found.evidence) == ("undeclared-requirement", "hypothesis"), found.text()

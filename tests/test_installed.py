"""rlconform as a team gets it: installed into a clean environment, and used from another folder."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import venv
from collections import Counter
from pathlib import Path

import pytest

from rlconform.results.file import read_results

ROOT = Path(__file__).parent.parent
UV = Path(sys.executable).with_name("uv")
STACK = f"--rl-python={sys.prefix}"
#: One fault of each kind: a file of the example, a text in it, and what replaces that.
FAULTS = [
    ("parking.py", "self.np_random.normal", "np.random.default_rng().normal"),
    ("parking.py", "shape = (SIDE, SIDE, 3)", "shape = (3, SIDE, SIDE)"),
    ("parking.py", "return picture", "return picture.transpose(2, 0, 1)"),
    ("train.py", "SummaryWriter(options.logs)", "SummaryWriter(options.logs, write_to_disk=False)"),
]
#: For examples/own_agent: a time limit taken for the end, a value that is left out of the
#: checkpoint, and a generator with no seed.
AGENT_FAULTS = {
    "* ~terminals": "* ~ends",
    ', "entropy_weight": ppo.entropy_weight': "",
    "default_rng(seed)": "default_rng()",
}


def run(*words, cwd=None):
    variables = {k: v for k, v in os.environ.items() if not k.startswith(("PYTEST_", "PYTHONPATH"))}
    return subprocess.run(words, cwd=cwd, env=variables, capture_output=True, text=True)


def uv(*words):
    """From uv's cache, which `make setup` has filled, and only then from a registry."""
    if run(UV, "--offline", *words).returncode:
        done = run(UV, *words)
        assert done.returncode == 0, done.stderr


@pytest.fixture(scope="module", params=["wheel", pytest.param("git", marks=pytest.mark.slow)])
def installed(request, tmp_path_factory):
    """The `bin` folder of the new environment. The source is gone by the time it is used."""
    folder = tmp_path_factory.mktemp(request.param)
    source = folder / "source"
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).stdout.splitlines():
        if (ROOT / name).exists():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, source / name, follow_symlinks=False)
    if request.param == "wheel":
        uv("build", "--wheel", "--out-dir", folder, source)
        (requirement,) = folder.glob("*.whl")
    else:
        for step in (
            "init",
            "add .",
            "-c user.name=test -c user.email=test@localhost commit -m it",
        ):
            assert run("git", *step.split(), cwd=source).returncode == 0
        requirement = f"git+{source.as_uri()}"
    uv("venv", "--python", sys.executable, folder / "env")
    uv("pip", "install", "--python", folder / "env", requirement)
    shutil.rmtree(source)
    return folder / "env" / "bin"


@pytest.fixture(scope="module")
def example(installed, tmp_path_factory):
    """A copy of the example project, which has been checked once into old.json."""
    folder = tmp_path_factory.mktemp("team") / "car park \u00e9"
    shutil.copytree(ROOT / "examples" / "parking", folder)
    (folder / "conftest.py").write_text("raise SystemExit('loaded')")
    done = run(installed / "rlconform", "check", STACK, "--rl-results", "old.json", cwd=folder)
    assert done.returncode == 0, done.stdout
    return folder


def test_the_install_is_whole_and_brings_no_stack(installed):
    (site,) = installed.parent.glob("lib/*/site-packages")
    for name in (
        "py.typed",
        "results/report/page.html",
        "remedies/mixed_encoder.py",
        "_data/fixtures/remedies/mixed_encoder.py",
    ):
        assert (site / "rlconform" / name).is_file()
    include = Path(run(installed / "rlconform", "include-dir").stdout.strip())
    assert include.is_relative_to(site)
    assert (include / "rlconform.hpp").is_file()
    assert not {"torch", "ray", "gymnasium", "pytest_benchmark"} & {p.name for p in site.iterdir()}


def test_faults_answers_without_the_libraries(installed):
    done = run(installed / "rlconform", "faults")
    assert (done.returncode, "name a version" in done.stderr) == (2, True)
    for words in (["ray==2.61.0"], [STACK]):
        done = run(installed / "rlconform", "faults", "--json", "--algo=SAC", *words)
        scripts = {f["id"]: Path(f["script"]) for f in json.loads(done.stdout)["faults"]}
        assert scripts["temperature-lost"].is_relative_to(installed.parent)
        assert all(script.is_file() for script in scripts.values())


def test_an_unrelated_pytest_run_is_as_it_was(installed, tmp_path):
    (tmp_path / "test_it.py").write_text("def test_it(): pass")
    printed = [
        re.sub(r"[\d.]+s", "", run(installed / "pytest", "-q", *off, cwd=tmp_path).stdout)
        for off in ([], ["-p", "no:pytest_rlconform"])
    ]
    assert "1 passed" in printed[0]
    assert printed[0] == printed[1]


def test_the_example_passes_in_all_its_suites(example):
    cases = read_results(example / "old.json").cases.values()
    passed = {case.suite for case in cases if case.verdict == "pass"}
    assert passed == {path.parent.name for path in ROOT.glob("suites/*/test_project.py")}
    cases = [case for case in cases if not case.name.endswith("-cuda]")]
    others = [(case.name, case.expectation) for case in cases if case.verdict != "pass"]
    assert others == [("test_training_logs[DQN-sensors]", "dqn-has-no-curves")]


@pytest.mark.slow  # CI runs it too
def test_the_example_with_agents_masks_and_its_own_config_passes(installed, tmp_path):
    folder = shutil.copytree(ROOT / "examples" / "nim", tmp_path / "nim")
    words = [installed / "rlconform", "check", STACK, "-n", "0", "--rl-results=out.json"]
    done = run(*words, cwd=folder)
    assert done.returncode == 0, done.stdout
    cases = {case.name: case for case in read_results(folder / "out.json").cases.values()}
    assert {case.verdict for name, case in cases.items() if "-cuda]" not in name} == {"pass"}
    model = cases["test_training_model[selfplay]"]
    assert "masked actions have no probability in exploration, inference, training" in model.message
    assert "it is frozen, and does not move" in model.message
    assert "train_batch_size_per_learner 8192 -> 64" in model.details["settings changed"]


def checked_agent(installed, folder, *words):
    words = ["check", STACK, "-n", "0", "--rl-results=out.json", *words]
    done = run(installed / "rlconform", *words, cwd=folder)
    assert (folder / "out.json").exists(), done.stdout
    return done.returncode, list(read_results(folder / "out.json").cases.values())


def test_the_example_with_its_own_agent_passes(installed, tmp_path):
    folder = shutil.copytree(ROOT / "examples" / "own_agent", tmp_path / "agent")
    status, cases = checked_agent(installed, folder)
    passed = Counter(case.suite for case in cases if case.verdict == "pass")
    assert status == 0
    assert passed == {"reproducibility": 5, "learning": 4, "checkpoints": 4, "experience": 1}
    others = {case.suite for case in cases if case.verdict != "pass"}
    assert others == {"events", "models", "benchmarks"}
    adapter = (folder / "my_ppo.py").read_text().partition("class Agent")[2].partition("\n\n\n")[0]
    assert 10 < len(adapter.splitlines()) < 40


def test_three_faults_in_that_agent_each_get_their_cause(installed, tmp_path):
    folder = shutil.copytree(ROOT / "examples" / "own_agent", tmp_path / "agent")
    text = (folder / "my_ppo.py").read_text()
    for old, new in AGENT_FAULTS.items():
        assert text.count(old) == 1
        text = text.replace(old, new)
    (folder / "my_ppo.py").write_text(text)
    chosen = "time_limit or next_update or training_repeats"
    status, cases = checked_agent(installed, folder, "-k", chosen)
    found = {case.suite: case for case in cases}
    assert (status, [case.verdict for case in cases]) == (1, ["fail"] * 3)
    assert found["learning"].message.endswith("0.50: a time limit is taken for the end.")
    cause = "Confirmed: it is the same once self.ppo.entropy_weight is put back."
    assert found["checkpoints"].cause == cause
    line = text.partition("default_rng()")[0].count("\n") + 1
    assert f"my_ppo.py:{line}" in found["reproducibility"].details["cause, confirmed"]


def test_a_planted_fault_of_each_kind_is_caught(installed, example, tmp_path):
    folder = shutil.copytree(example, tmp_path / "planted")
    for name, old, new in FAULTS:
        text = (folder / name).read_text()
        assert old in text
        (folder / name).write_text(text.replace(old, new))
    chosen = "(environment_repeats and sensors) or (training_model and PPO) or command_logs"
    command = installed / "rlconform"
    done = run(command, "check", STACK, "--rl-results=new.json", "-k", chosen, cwd=folder)
    assert done.returncode == 1, done.stdout
    found = {case.suite: case for case in read_results(folder / "new.json").cases.values()}
    assert {case.verdict for case in found.values()} == {"fail"}
    assert "parking.py:" in found["reproducibility"].details["cause, confirmed"]
    assert found["models"].message.startswith("misread")
    assert found["events"].message.startswith("no-event-file")

    changes = run(command, "diff", "old.json", "new.json", "--json", cwd=folder)
    kinds = [change["kind"] for change in json.loads(changes.stdout)["changes"]]
    assert (changes.returncode, kinds.count("newly failing")) == (1, 3)
    assert run(command, "report", "old.json", "new.json", "-o", "site", cwd=folder).returncode == 0
    assert "test_command_logs[reinforce]" in (folder / "site" / "index.html").read_text()


@pytest.mark.slow
def test_a_restore_that_loses_something_names_the_remedy_that_was_left_out(installed, tmp_path):
    folder = shutil.copytree(ROOT / "examples" / "parking", tmp_path / "parking")
    settings = folder / "pyproject.toml"
    settings.write_text(re.sub(r"(?m)^functions = .*\n", "", settings.read_text()))
    words = ["check", STACK, "-n", "0", "--rl-results=out.json", "-k", "restore and PPO"]
    run(installed / "rlconform", *words, cwd=folder)
    cases = read_results(folder / "out.json").cases.values()
    named = {case.name.split("-")[-1]: re.findall(r"= (\w+)\(", case.fix) for case in cases}
    assert named["weights]"] == ["send_restored_weights"]
    assert named["coefficients]"] == ["keep_learner_state"]


@pytest.mark.slow
def test_the_examples_gate_fails_for_an_upgrade_that_removes_ray(installed, example, tmp_path):
    """The workflow's own lines, but for the old stack's run, which the fixture has made."""
    folder = shutil.copytree(example, tmp_path / "upgrade")
    (folder / "results").mkdir()
    (folder / "old.json").rename(folder / "results/old.json")
    venv.create(folder / ".new", symlinks=True)
    (site,) = (folder / ".new").glob("lib/*/site-packages")
    for package in Path(sysconfig.get_path("purelib")).iterdir():
        if not re.fullmatch(r"ray(-.*)?", package.name):
            (site / package.name).symlink_to(package)
    workflow = (folder / ".github/workflows/upgrade.yml").read_text()
    lines = re.findall(
        r"(?m)^ +(?:- run: )?(rlconform (?:check .* \.new|report|diff) .*)", workflow
    )
    assert len(lines) == 3
    script = "\n".join([f'PATH="{installed}:$PATH"', *lines])
    done = run("bash", "-e", "-c", script, cwd=folder)
    assert done.returncode == 2, done.stdout
    assert "test_training_logs[PPO-camera]: ray is not installed" in done.stdout
    assert "--allow-lost" in done.stderr


@pytest.mark.slow
def test_the_readmes_commands(installed, example):
    """Each is run in the example's folder, and gives an answer: 0 or 1, and never 2."""
    lines = re.findall(r"(?m)^rlconform .*", (ROOT / "README.md").read_text())
    assert len(lines) >= 5
    for line in lines:
        _, name, *words = shlex.split(line, comments=True)
        words = [sys.executable if word == "python" else word for word in words]
        stack = [STACK] if name in ("check", "model", "faults") else []
        done = run(installed / "rlconform", name, *stack, *words, cwd=example)
        assert done.returncode in (0, 1), (line, done.stdout, done.stderr)
        assert "Traceback" not in done.stderr

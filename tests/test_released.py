"""Each release's suites, examples, module paths and files work, unchanged, with today's package."""

import ast
import importlib
import inspect
import io
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tomllib
from pathlib import Path

import pytest

from rlconform.results.expectations import load_expectations
from rlconform.results.file import read_results
from rlconform.results.retired import why_retired

ROOT = Path(__file__).parent.parent
FIRST, LATEST = "b02cc07", "bd45af8"
#: At least one row of each file, on the CPU. `test_flattened_model[PPO-nested]` is a retired one.
ROWS = {
    FIRST: """A2C-point-cpu] DDPG-actor-inference-1-cpu] test_libtorch_repeats[cpu] [PPO-cpu]
    test_libtorch_forward[actor-inference-1-cpu] test_rllib_forward[vector-inference-1-cpu]
    test_mixed_encoder[floor-1] test_sampled_step test_inference_mode test_batched_environments
    [PPO-train] [PPO-channels_first] [PPO-discrete] [PPO-nested] [PPO-discrete-prepared]
    [DQN-seeded_replay-cpu] test_same_seed[DQN-cpu]""",
    LATEST: """A2C-point-cpu] DDPG-actor-inference-1-cpu] test_libtorch_repeats[cpu]
    test_rllib_forward[vector-inference-1-cpu] test_mixed_encoder[floor-1] test_sampled_step
    test_restore_keeps[PPO-restore-weights] test_policy_acts_alone[SB3_PPO] [weights-A2C]
    [PPO-train] [numpy_float16] [PPO-unknown_key] [SB3_DQN-figures] [A2C-schedule]
    [DQN-nested] [IMPALA-dict_image_vector-mixed_encoder] test_whole_model[PPO-discrete]
    [PPO-channels_first] test_default_trains[CQL-lr] test_same_seed[DQN-cpu]""",
}
#: The files that have no case here: there is no project, and no library is missing.
WITHOUT_CASES = ("test_project.py", "test_libraries.py")


@pytest.fixture(scope="module")
def releases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    for commit in ROWS:
        archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True)
        assert archive.returncode == 0, "this test needs the history: git fetch --unshallow"
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(folder / commit, filter="data")
    return folder


@pytest.fixture(params=ROWS)
def released(request, releases):
    return releases / request.param


@pytest.fixture
def checkout(released, tmp_path):
    """Today's package and fixtures, under the release's suites/ and its expectations."""
    for name in ("src", "fixtures"):
        shutil.copytree(ROOT / name, tmp_path / name)
    for name in ("conftest.py", "pyproject.toml"):
        shutil.copy(released / name, tmp_path)
    shutil.copytree(released / "suites", tmp_path / "suites")
    return tmp_path


def check_example(released, checkout, name, *words):
    project = shutil.copytree(released / "examples" / name, checkout / name)
    variables = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")}
    done = subprocess.run(
        [sys.executable, "-m", "rlconform", "check", "-n", "0", "--rl-results=out.json", *words],
        cwd=project,
        env=variables | {"PYTHONPATH": str(checkout / "src")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    return read_results(project / "out.json").cases.values()


def test_every_old_module_of_the_driver_imports(released):
    package = released / "src"
    for file in (package / "rlconform").rglob("*.py"):
        parts = [
            part for part in file.relative_to(package).with_suffix("").parts if part != "__init__"
        ]
        if "probe" not in parts and "__main__" not in parts:
            importlib.import_module(".".join(parts))


def test_every_released_fixture_is_there(run_pytest, released):
    source = "".join(file.read_text() for file in (released / "src").rglob("*.py"))
    names = set(re.findall(r"@pytest.fixture.*\n *def (\w+)", source))
    listed = set(re.findall(r"(?m)^(\w+) ", run_pytest("--fixtures", "-q").stdout))
    assert len(names) > 5
    assert names - listed == set()


def test_every_name_that_the_released_suites_and_examples_use_is_there(released):
    files = [*released.glob("suites/*/*.py"), *released.glob("examples/**/*.py")]
    used = 0
    for file in [*files, released / "src/rlconform/api.py"]:
        nodes = list(ast.walk(ast.parse(file.read_text())))
        imported = {}
        for node in nodes:
            if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "rlconform":
                exec(ast.unparse(node), imported)
        for node in nodes:
            if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") in imported:
                assert hasattr(imported[node.value.id], node.attr), ast.unparse(node)
                used += 1
    assert used > 5


def released_signatures(released):
    """Today's function and its released arguments, for what the suites import and the judges do."""
    wanted = {
        "rlconform.libraries.tutor": {"Tutor"},
        "rlconform.libraries.round_trips": {"Traveller"},
        "rlconform.libraries.torch.learning": {"lesson_recipe"},
    }
    for file in released.glob("suites/*/*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("rlconform."):
                wanted.setdefault(node.module, set()).update(alias.name for alias in node.names)
    for module, names in wanted.items():
        file = released / "src" / f"{module.replace('.', '/')}.py"
        for node in ast.parse(file.read_text()).body if file.exists() else ():
            if getattr(node, "name", "") not in names:
                continue
            today = getattr(importlib.import_module(module), node.name)
            for part in node.body if isinstance(node, ast.ClassDef) else [node]:
                if isinstance(part, ast.FunctionDef) and not part.name.startswith("_"):
                    arguments = [a.arg for a in (*part.args.args, *part.args.kwonlyargs)]
                    yield today if part is node else getattr(today, part.name), arguments


def test_an_argument_keeps_its_released_name(released):
    class Reached(BaseException):
        pass

    def stop_on_entry(frame, event, _):
        if frame.f_code is inspect.unwrap(function).__code__:
            raise Reached(dict(frame.f_locals))

    renamed = 0
    for function, old in released_signatures(released):
        new = list(inspect.signature(function).parameters) if callable(function) else old
        if new[: len(old)] == old:
            continue
        renamed += 1
        tracer = sys.gettrace()
        sys.settrace(stop_on_entry)
        try:
            with pytest.raises(Reached) as reached, function(**{name: name for name in old}):
                pass
        finally:
            sys.settrace(tracer)
        assert [reached.value.args[0][name] for name in new[: len(old)]] == old
    assert renamed > 5


@pytest.mark.parametrize(
    "released", [pytest.param(FIRST, marks=pytest.mark.slow), LATEST], indirect=True
)
def test_the_released_suites_run(run_pytest, released, checkout):
    chosen = " or ".join(ROWS[released.name].split())
    words = ["--benchmark-disable", "--rl-results=out.json", "-k", chosen]
    done = run_pytest(*words, cwd=checkout, PYTHONPATH=str(checkout / "src"))
    assert done.returncode == 0, done.stdout
    cases = read_results(checkout / "out.json").cases.values()
    files = {f.relative_to(checkout / "suites").as_posix() for f in checkout.glob("suites/*/*.py")}
    ran = {case.id.partition("::")[0] for case in cases if case.verdict != "not-run"}
    assert ran == {file for file in files if not file.endswith(WITHOUT_CASES)}
    assert {case.verdict for case in cases} == {"pass", "known-fault", "unsupported"}


@pytest.mark.slow
@pytest.mark.parametrize("released", [LATEST], indirect=True)
def test_the_released_suites_keep_every_case_id(run_pytest, released, checkout):
    def collected(folder):
        done = run_pytest("--collect-only", "-q", cwd=folder, PYTHONPATH=str(folder / "src"))
        assert done.returncode == 0, done.stdout
        return {line for line in done.stdout.splitlines() if "::" in line}

    then = collected(released)
    assert len(then) > 1000
    for folder in (checkout, ROOT):
        # The case on lambda could not fail for the reason in its name, and `diff` says so.
        lost = then - collected(folder)
        assert {case for case in lost if "-lambda-" not in case} == set()
        assert all(why_retired(case.removeprefix("suites/"), "modules") for case in lost)


def test_the_released_expectations_load_whole(released):
    for file in released.rglob("expectations*.toml"):
        tables = tomllib.loads(file.read_text())
        entries = [*tables.get("fault", ()), *tables.get("unsupported", ())]
        reasons = [" ".join(entry.reason.split()) for entry in load_expectations(file)]
        assert sorted(reasons) == sorted(" ".join(entry["reason"].split()) for entry in entries)


def test_a_result_file_of_the_latest_release_is_reported_and_compared(
    run_pytest, cli, releases, tmp_path
):
    chosen = "test_trainer_repeats[A2C-point-cpu] or test_whole_model[SB3_PPO-discrete_from_5]"
    then, now = tmp_path / "then.json", tmp_path / "now.json"
    for folder, file in ((releases / LATEST, then), (ROOT, now)):
        words = [f"--rl-results={file}", "-k", chosen, "suites/models", "suites/reproducibility"]
        done = run_pytest(*words, cwd=folder, PYTHONPATH=str(folder / "src"))
        assert done.returncode == 0, done.stdout
    verdicts = [{name: c.verdict for name, c in read_results(f).cases.items()} for f in (then, now)]
    assert verdicts[0] == verdicts[1]
    assert set(verdicts[0].values()) == {"pass", "known-fault"}
    assert cli("diff", then, now)[0] == 0
    assert cli("report", then, now, "--out", tmp_path / "report")[0] == 0
    assert "discrete_from_5" in (tmp_path / "report/index.html").read_text()


@pytest.mark.parametrize("released", [LATEST], indirect=True)
def test_the_released_example_of_a_teams_case_runs(released, checkout):
    words = ["--rl-plugin", "plugin.py", "-k", "actions_repeat"]
    cases = check_example(released, checkout, "own_case", *words)
    assert sorted(case.verdict for case in cases) == ["known-fault", "pass"]


@pytest.mark.slow
def test_the_released_parking_example_runs(released, checkout):
    cases = check_example(released, checkout, "parking")
    assert len(cases) >= 14
    others = [(case.name, case.expectation) for case in cases if case.verdict != "pass"]
    assert others == [("test_training_logs[DQN-sensors]", "dqn-has-no-curves")]


@pytest.mark.slow
@pytest.mark.parametrize("released", [LATEST], indirect=True)
def test_the_released_nim_example_runs(released, checkout):
    assert {case.verdict for case in check_example(released, checkout, "nim")} == {"pass"}

"""The typed boundary between the driver and the probe, and the files that are validated."""

import ast
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest

from rlconform.core import paths
from rlconform.core.verdict import Decided, Verdict
from rlconform.probe import protocol
from rlconform.probe.protocol import checkpoints, learning, operations
from rlconform.target.pool import Job

ROOT = Path(__file__).parent.parent
OPERATIONS = {
    operation: operation.__orig_class__
    for module in (operations, learning, checkpoints)
    for operation in vars(module).values()
    if isinstance(operation, protocol.Operation)
}
#: A file, a text in it, and the misspelling that replaces it.
MISSPELLINGS = [
    ("questions/reproducibility/checks.py", 'run["streams"].values()', 'run["straems"].values()'),
    ("probe/observe/training.py", '"cut_short": cut_short', '"cut_shrot": cut_short'),
    ("questions/jobs.py", '"device": device', '"devise": device'),
    ("probe/observe/models.py", 'recipe["showing"]', 'recipe["shwoing"]'),
]
#: A file, and the method that is taken out of its class.
LEFT_OUT = {
    "probe/rllib/agent.py": "train",
    "probe/sb3/library.py": "build",
    "probe/torch/library.py": "act",
    "probe/rllib/modules.py": "write_dataset",
}


def mypy_errors(folder, files):
    command = [sys.executable, "-m", "mypy", f"--config-file={ROOT / 'pyproject.toml'}", *files]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout


@pytest.mark.parametrize("name", OPERATIONS)
def test_an_operations_function_takes_its_request_and_gives_its_answer(name):
    request, answer = get_args(OPERATIONS[name])
    module, function = protocol.FUNCTIONS[name].split(":")
    file = "runtime/agent" if module == "Backend" else module.replace(".", "/")
    body = ast.parse((paths.PROBE / f"{file}.py").read_text()).body
    keys = set(request.__annotations__)
    if module == "Backend":
        (body,) = [node.body for node in body if getattr(node, "name", "") == module]
        keys = keys - {"library"} | {"self"}
    (found,) = [node for node in body if getattr(node, "name", "") == function]
    arguments = {argument.arg for argument in found.args.args}
    assert arguments <= keys if request is protocol.BenchRequest else arguments == keys
    assert ast.unparse(found.returns) == answer.__name__


def test_mypy_rejects_a_misspelt_key_on_each_side(tmp_path):
    package = shutil.copytree(paths.PACKAGE, tmp_path / "src/rlconform")
    for file, right, wrong in MISSPELLINGS:
        text = (package / file).read_text()
        assert right in text
        (package / file).write_text(text.replace(right, wrong, 1))
    files = [package / file for file, _, _ in MISSPELLINGS]
    errors = mypy_errors(tmp_path, files)
    faulted = {line.partition(":")[0] for line in errors.splitlines() if ": error:" in line}
    assert faulted == {f"src/rlconform/{file}" for file, _, _ in MISSPELLINGS}, errors


def test_mypy_rejects_an_adapter_that_lacks_a_method(tmp_path):
    package = shutil.copytree(paths.PACKAGE, tmp_path / "src/rlconform")
    for file, method in LEFT_OUT.items():
        text = (package / file).read_text()
        (package / file).write_text(text.replace(f"def {method}(", f"def _{method}(", 1))
    errors = mypy_errors(tmp_path, [package / "probe"])
    assert set(re.findall(r'abstract class "(\w+)" with abstract attribute "(\w+)"', errors)) == {
        ("RllibAgent", "train"),
        ("Sb3Backend", "build"),
        ("TrainerAgent", "act"),
        ("ModuleAdapter", "write_dataset"),
    }, errors


def test_a_missing_capability_is_not_run_and_named(warm_lab):
    with pytest.raises(Decided) as raised:
        warm_lab.run(Job(protocol.SETTINGS, {"recipe": {"library": "torch"}}))
    assert raised.value.judgement.verdict is Verdict.NOT_RUN
    assert "no `settings`" in raised.value.judgement.message


def test_every_judgement_but_a_pass_has_a_code():
    lacking = [
        f"{file.name}:{node.lineno}"
        for file in paths.PACKAGE.rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.Call)
        and ast.unparse(node.func) == "Judgement"
        and ast.unparse(node.args[0]) != "Verdict.PASS"
        and "code" not in {keyword.arg for keyword in node.keywords}
    ]
    assert lacking == []

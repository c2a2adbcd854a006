"""`rlconform repro` on a libtorch program that knows nothing of it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from rlconform.api import InputError, check_reproducible

SOURCE = Path(__file__).resolve().parent / "native" / "ddpg.cpp"
FLAGS = "import json; from rlconform.probe.libtorch import flags; print(json.dumps(flags('cpu')))"
#: The program's argument -> the kind of cause, and the comment on the line to blame.
FAULTS = {
    "random-device": ("os-entropy", "random-device"),
    "urandom": ("os-entropy", "urandom"),
    "clock": ("clock", "clock"),
    "process-id": ("process-id", "process-id"),
    "unseeded": ("global-generator", "torch generator"),
    "seeded-late": ("seeded-late", "torch generator"),
    "heap": ("uninitialised-memory", "heap"),
    "empty": ("uninitialised-memory", "empty"),
    "addresses": ("addresses", None),
    "openmp": ("threads", "openmp"),
}


@pytest.fixture(scope="module")
def ddpg(tmp_path_factory):
    flags = json.loads(subprocess.check_output([sys.executable, "-c", FLAGS]))
    built = tmp_path_factory.mktemp("native") / "ddpg"
    options = ["-g1", "-w", "-fopenmp", *flags["compile"]]
    subprocess.run(["g++", *options, SOURCE, *flags["link"], "-o", built], check=True)
    return built


@pytest.mark.slow
@pytest.mark.parametrize("planted", FAULTS)
def test_the_cause_is_confirmed_and_no_other(ddpg, planted):
    kind, comment = FAULTS[planted]
    found = check_reproducible([ddpg, planted])
    assert [(cause.kind, cause.confirmed) for cause in found.causes] == [(kind, True)], str(found)
    if comment:
        assert found.causes[0].file == str(SOURCE)
        assert found.causes[0].source.endswith(f"// {comment}")


@pytest.mark.slow
@pytest.mark.parametrize(("planted", "confirmed"), [("brief-openmp", 1), ("std-thread", 0)])
def test_a_race_that_keeps_its_order_on_one_core_is_found(ddpg, planted, confirmed):
    core = str(min(os.sched_getaffinity(0)))
    found = check_reproducible(["taskset", "-c", core, ddpg, "orderly-threads", planted])
    assert {cause.kind for cause in found.causes} == {"threads"}, str(found)
    assert sum(cause.confirmed for cause in found.causes) == confirmed
    assert found.causes[-1].source.endswith(f"// {planted}")


@pytest.mark.slow
def test_the_repaired_twin_is_identical_behind_a_script(ddpg):
    found = check_reproducible(["sh", "-c", f'cd / && "{ddpg}" orderly-threads | cat'], runs=3)
    assert found.message == "The training is identical in 3 runs, over 32 optimizer steps."


@pytest.mark.slow
def test_a_python_launcher_with_its_own_torch_is_left_alone(ddpg):
    code = "import subprocess, sys, torch; torch.randn(99_999).exp(); subprocess.run(sys.argv[1])"
    found = check_reproducible([sys.executable, "-c", code, ddpg], steps=10)
    assert "over the first 10 optimizer steps" in found.message


@pytest.mark.slow
def test_without_debug_information_the_function_is_named(ddpg, tmp_path):
    subprocess.run(["strip", "--strip-debug", shutil.copy(ddpg, tmp_path)], check=True)
    (cause,) = check_reproducible(["./ddpg", "unseeded"]).causes
    assert (cause.file, cause.function) == (None, "Network::Network(int, int)")


@pytest.mark.slow
def test_a_missing_compiler_is_named(ddpg, tmp_path, monkeypatch):
    monkeypatch.setenv("RLCONFORM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("CXX", "no-such-compiler")
    assert "no-such-compiler was not found" in str(check_reproducible([ddpg]))


def test_a_static_program_is_named_as_such_and_harms_no_file(tmp_path):
    source = '#include <stdio.h>\nint main() { fopen("model.pt", "w"); puts("done"); }'
    subprocess.run(["gcc", "-static", "-xc", "-"], input=source, text=True, check=True)
    (tmp_path / "model.pt").write_text("a week of work")
    with pytest.raises(InputError, match=r"too little.*linked statically"):
        check_reproducible(["./a.out"])
    assert (tmp_path / "model.pt").read_text() == "a week of work"

"""A cause is confirmed only beyond chance, and a suspect is named only with evidence."""

import json
import re
import subprocess
import sys
import textwrap

import pytest

from rlconform.api import InputError, check_reproducible

slow = pytest.mark.slow
RACE = """
    import multiprocessing, random, time, walk
    name = f"run-{random.randrange(10**6)}-{time.time()}"
    def work(value):
        start.wait()
        time.sleep(open("/dev/urandom", "rb").read(1)[0] / 10_000)
        queue.put(value)
    context = multiprocessing.get_context("fork")
    queue, start = context.SimpleQueue(), context.Barrier(2)
    for value in (0, 1):
        context.Process(target=work, args=(value,)).start()
    walk.play(queue.get(), queue.get())
"""


@pytest.mark.parametrize("_", [0, *(pytest.param(n, marks=slow) for n in range(1, 30))])
def test_a_race_between_processes_confirms_no_bystander(program, _):
    found = check_reproducible(program(RACE), runs=20)
    assert [(c.kind, c.line, c.confirmed) for c in found.causes] == [("processes", 11, False)]


@slow
def test_shared_weights_are_reported_as_such(program):
    command = program("""
        import multiprocessing, time, tiny
        tiny.net.share_memory()
        def work(scale):
            for _ in range(20):
                time.sleep(open("/dev/urandom", "rb").read(1)[0] / 50_000)
                tiny.step(scale)
        for scale in (1, 2):
            multiprocessing.get_context("fork").Process(target=work, args=(scale,)).start()
    """)
    assert [cause.kind for cause in check_reproducible(command, runs=4).causes] == ["shared-memory"]


def test_only_what_was_drawn_from_is_a_suspect(program):
    command = program("""
        import numpy as np, random, walk
        idle, unused = np.random.default_rng(), random.Random()
        np.random.default_rng().random()
        walk.play(*open("/dev/urandom", "rb").read(8))
    """)
    found = check_reproducible(command)
    assert [(c.kind, c.line, c.confirmed) for c in found.causes] == [
        ("private-generator", 3, False)
    ]
    assert "Not examined: entropy and clocks read by native code or from /dev/urandom" in str(found)


@slow
def test_a_cause_with_two_values_is_still_confirmed(program, confirmed):
    command = program("import random, walk\nwalk.play(random.Random().randrange(2))")
    found = check_reproducible(command, runs=20)
    assert [cause.line for cause in found.causes] == [2]


@slow
def test_a_torch_generator_seeded_from_entropy(program, confirmed):
    command = program("""
        import torch, tiny
        noise = torch.Generator()
        noise.seed()
        tiny.step(torch.rand(1, generator=noise))
    """)
    found = check_reproducible(command)
    assert confirmed(found) == [("os-entropy", 3)]
    assert found.causes[0].source == "noise.seed()"


LIBRARY = {
    "clock": ("from time import time_ns", "self.value = time_ns() % 1000003"),
    "os-entropy": ("import secrets", "self.value = secrets.randbits(40)"),
    "process-id": ("import os", "self.value = os.getpid()"),
    "private-generator": (
        "import numpy",
        "value = self.value = numpy.random.default_rng().random()",
    ),
}


@pytest.fixture
def installed(tmp_path):
    def install(kind):
        (package := tmp_path / "site-packages" / "simulator").mkdir(parents=True)
        text = "{}\nclass World:\n    def __init__(self):\n        {}\n".format(*LIBRARY[kind])
        (package / "__init__.py").write_text(text)
        return {"PYTHONPATH": str(package.parent)}

    return install


@pytest.mark.parametrize(
    "kind", [pytest.param(k, marks=[slow] * (k != "private-generator")) for k in LIBRARY]
)
def test_a_fault_in_a_package_gets_a_fix_that_works_from_outside(program, installed, kind):
    start = "import itertools, random, unittest.mock, simulator, walk; seed = 1\n"
    line, variables = "walk.play(simulator.World().value)", installed(kind)
    (cause,) = check_reproducible(program(start + line), env=variables).causes
    assert (cause.kind, cause.confirmed, cause.line, cause.user_line) == (kind, True, 4, 2)
    assert cause.source == LIBRARY[kind][1]
    fix = re.search(r"with unittest.*", cause.fix)[0]
    assert check_reproducible(program(f"{start}{fix} {line}"), env=variables).identical


def test_a_package_can_count_as_the_users_own(program, installed, cli, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", installed("process-id")["PYTHONPATH"])
    command = program("import simulator, walk\nwalk.play(simulator.World().value)")
    _, answer, errors = cli("repro", "--json", "--own", "simulator", "--", *command)
    assert [(c["kind"], c["user_line"]) for c in answer["causes"]] == [("process-id", 4)]
    assert "installed packages" not in errors
    assert len(re.findall(r"(?m)^run-\d+: ", errors)) == answer["runs"]
    with pytest.raises(InputError, match="never imports simulater"):
        check_reproducible(command, own=["simulater"])


@slow
def test_a_notebook_is_traced_to_its_cell(tmp_path):
    sources = [
        "import gymnasium",
        "env = gymnasium.make('CartPole-v1')\nenv.reset()",
        "env.step(0)",
    ]
    empty = {"cell_type": "code", "execution_count": None, "metadata": {}, "outputs": []}
    cells = [empty | {"source": source} for source in sources]
    notebook = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    (tmp_path / "train.ipynb").write_text(text := json.dumps(notebook))
    words = ["-m", "nbconvert", "--execute", "--inplace", "train.ipynb"]
    (cause,) = check_reproducible([sys.executable, *words]).causes
    assert (cause.kind, cause.confirmed, cause.cell, cause.line) == ("environment", True, 2, 2)
    assert cause.source == "env.reset()"
    assert (tmp_path / "train.ipynb").read_text() == text


@slow
def test_the_kernel_pin_covers_attention(tmp_path):
    """This shows which switches are set. It runs no CUDA kernel."""
    from rlconform.questions.reproducibility.protocol import Plan

    Plan(pinning=True).write(tmp_path)
    code = """
        import torch
        from rlconform.probe.tracer import cuda
        torch.use_deterministic_algorithms(True, warn_only=True)
        cuda.install(), cuda.pin_kernels(torch)
        assert not torch.backends.cuda.flash_sdp_enabled()
        assert not torch.backends.cuda.mem_efficient_sdp_enabled()
        __import__("warnings").warn("Flash Attention defaults to a non-deterministic algorithm.")
    """
    variables = {"RLCONFORM_TRACE": str(tmp_path)}
    subprocess.run([sys.executable, "-c", textwrap.dedent(code)], env=variables, check=True)
    assert '"key": "Flash Attention"' in (tmp_path / "notes").read_text()


def test_a_step_in_the_capture_of_a_cuda_graph_is_left_alone(program, assert_reproducible):
    """With no GPU here, the program only claims a capture for its second step."""
    command = program("""
        import tiny, torch
        for capturing in (False, True, False):
            torch.cuda.is_initialized = torch.cuda.is_current_stream_capturing = lambda: capturing
            tiny.step()
    """)
    assert [warning.kind for warning in assert_reproducible(command).warnings] == ["cuda-graph"]

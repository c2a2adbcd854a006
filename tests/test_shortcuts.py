"""What a probe leaves out for speed changes nothing that a case could see."""

import contextlib
import subprocess
import sys

import pytest

from rlconform.probe.rllib import learner_threads
from rlconform.probe.runtime import shortcuts
from rlconform.target.client import Options, Probe

WORKER = """
import atexit, os, time
from pathlib import Path

def end_a_worker(folder):
    import psutil, ray
    from rlconform_probe.rllib import cluster

    @ray.remote
    class Writer:
        def write(self):
            import builtins
            builtins.left_open = open(Path(folder, "buffered"), "w")
            builtins.left_open.write("kept")
            atexit.register(Path(folder, "at-exit").write_text, "ran")
            return os.getpid()

    cluster.start()
    writer = Writer.remote()
    process = psutil.Process(ray.get(writer.write.remote()))
    writer.__ray_terminate__.remote()
    process.wait(60)
    return {file.name: file.read_text() for file in Path(folder).iterdir()}

def connector():
    from ray.rllib.connectors import connector_v2
    from ray.rllib.connectors.module_to_env import NormalizeAndClipActions

    made = NormalizeAndClipActions(normalize_actions=False, clip_actions=True)
    stack = connector_v2.inspect.stack()
    return {"kept": made.get_ctor_args_and_kwargs()[1], "caller": stack[0].function}
"""

PROGRAM = """
import dis, traceback, torch
from rlconform.probe.runtime import shortcuts

def seeded():
    torch.manual_seed(1)
    return torch.rand(3).tolist()

usual = seeded()
assert torch.cuda.traceback.format_stack()
shortcuts.take()
assert not torch.cuda.traceback.format_stack()
assert seeded() == usual
assert traceback.format_stack()

from ray._private import function_manager
function_manager.dis.dis(seeded)
print("by the user")
dis.dis(seeded)
"""


@pytest.fixture
def ask(target, tmp_path):
    (file := tmp_path / "operations.py").write_text(WORKER)

    def run(function, cold=False, **arguments):
        with contextlib.closing(Probe(target.python, options=Options(cold=cold))) as probe:
            return probe.ask(f"{file}:{function}", **arguments)["facts"]

    return run


@pytest.mark.parametrize("cold", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_forked_worker_ends_as_a_new_interpreter_does(ask, tmp_path, cold):
    (folder := tmp_path / "written").mkdir()
    assert ask("end_a_worker", cold, folder=str(folder)) == {"buffered": "kept", "at-exit": "ran"}


def test_a_connector_still_finds_its_arguments(ask):
    found = ask("connector")
    assert found["caller"] == "connector"
    assert found["kept"].items() >= {"normalize_actions": False, "clip_actions": True}.items()


def test_only_the_named_importer_is_spared():
    output = subprocess.check_output([sys.executable, "-c", PROGRAM], text=True)
    by_ray, _, by_user = output.partition("by the user")
    assert (by_ray, "manual_seed" in by_user) == ("", True)


def test_a_learner_thread_in_the_longer_sleep_counts_as_resting():
    assert shortcuts.sleep.__code__.co_name in learner_threads._WAITING

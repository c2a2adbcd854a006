"""A probe's shortcuts spare one importer some work, and change nothing else."""

import subprocess
import sys

from rlconform.probe.rllib import learner_threads
from rlconform.probe.runtime import shortcuts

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


def test_only_the_named_importer_is_spared():
    output = subprocess.check_output([sys.executable, "-c", PROGRAM], text=True)
    by_ray, _, by_user = output.partition("by the user")
    assert (by_ray, "manual_seed" in by_user) == ("", True)


def test_a_learner_thread_in_the_longer_sleep_counts_as_resting():
    assert shortcuts.sleep.__code__.co_name in learner_threads._WAITING

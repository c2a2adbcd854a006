"""The tape judges a script on JAX.

JAX has an interpreter of its own, which `make slow` installs, since RLlib imports it if it can.
"""

import runpy
from pathlib import Path

import pytest

from rlconform.api import check_sound

plant = runpy.run_path(str(Path(__file__).with_name("planting.py")))["plant"]
_PYTHON = Path(__file__).parents[2] / ".venv" / "jax" / "bin" / "python"
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not _PYTHON.exists(), reason="`make slow` installs JAX"),
]


@pytest.mark.parametrize(
    ("edits", "kinds"),
    [
        ([], []),
        ([("float(terminated)", "float(terminated or truncated)")], ["time-limit-is-end"]),
        ([(" * (1 - ends)", "")], ["bootstraps-after-end"]),
        ([("error**2 - log_probs", "error**2 + log_probs")], ["wrong-direction"]),
    ],
    ids=["sound", "either flag", "no mask", "wrong sign"],
)
def test_only_the_planted_fault_is_found(bytecode, tmp_path, monkeypatch, edits, kinds):
    monkeypatch.chdir(tmp_path)
    found = check_sound([_PYTHON, plant("jax_actor_critic", tmp_path, *edits)])
    assert ([one.kind for one in found.findings], found.warnings) == (kinds, []), str(found)
    assert {"time-limit-is-end", "wrong-direction"} <= {one.kind for one in found.checked}
    assert "no-gradient" in {one.kind for one in found.not_checked}

import os
import runpy
import sys
import tempfile
import textwrap
from pathlib import Path

import pytest

_CORPUS = runpy.run_path(str(Path(__file__).with_name("corpus.py")))
#: The rest of the corpus belongs to the nightly run.
_QUICK = ("default_rng", "network before the seed")
#: A learner with no torch, which starts in a fraction of the time. `play` takes its numbers.
_WALK = """\
import gymnasium

class Walk(gymnasium.Env):
    def reset(self, **options):
        return 0.0, {}

    def step(self, action):
        return action, 0.0, False, False, {}

def play(*numbers):
    env = Walk()
    env.reset(seed=1)
    for number in numbers:
        env.step(float(number))
"""
_TINY = """\
import torch

torch.set_num_threads(1)
torch.manual_seed(0)
{plain}
net = torch.nn.Linear(4, 2)
optimizer = Plain(net.parameters())

def step(scale=1.0, through=lambda x: x):
    net.zero_grad()
    net(through(scale * torch.randn(8, 4))).square().mean().backward()
    optimizer.step()
"""


@pytest.fixture(autouse=True)
def own_folders(tmp_path, tmp_path_factory, monkeypatch):
    """Commands in one folder take turns, and a killed one leaves copies in the state folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))


@pytest.fixture
def program(tmp_path):
    """Writes train.py, which may import `walk` or `tiny`, and returns its command."""

    def write(text):
        (tmp_path / "walk.py").write_text(_WALK)
        (tmp_path / "tiny.py").write_text(_TINY.format(plain=_CORPUS["PLAIN"]))
        (tmp_path / "train.py").write_text(textwrap.dedent(text).lstrip("\n"))
        return [sys.executable, "train.py"]

    return write


@pytest.fixture
def confirmed():
    return lambda found: [(cause.kind, cause.line) for cause in found.causes if cause.confirmed]


@pytest.fixture
def script(tmp_path):
    return lambda **slots: _CORPUS["write_script"](tmp_path, slots)


def pytest_generate_tests(metafunc):
    rows = _CORPUS["CORPUS"]

    def marked(name, value):
        return pytest.param(value, id=name, marks=[] if name in _QUICK else [pytest.mark.slow])

    if "fault" in metafunc.fixturenames:
        metafunc.parametrize("fault", [marked(name, row[:2]) for name, row in rows.items()])
    if "repair" in metafunc.fixturenames:  # many faults have the same repair: the sound script
        distinct = {repr(row[2]): (name, row[2]) for name, row in reversed(rows.items())}
        metafunc.parametrize("repair", [marked(*pair) for pair in distinct.values()])


@pytest.fixture
def ordinary_user():
    """Words to put before a command, so that file permissions bind it even where we are root."""
    return ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []


@pytest.fixture
def state_on_other_disk(monkeypatch):
    """The file guard cannot link a file into such a state folder, and must copy it."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        monkeypatch.setenv("XDG_STATE_HOME", folder)
        yield Path(folder)

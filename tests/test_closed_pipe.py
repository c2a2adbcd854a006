"""Behind `| head`, a command prints no error, and its exit status is still its verdict."""

import os
import subprocess
import sys

import pytest


@pytest.mark.parametrize("buffering", [[], ["-u"]], ids=["buffered", "unbuffered"])
@pytest.mark.parametrize(
    ("words", "status"),
    [
        (["events", "."], 1),
        (["events", ".", "--json"], 1),
        (["events", "--help"], 0),
        (["include-dir"], 0),
        pytest.param(["check", "--collect-only", "-q"], 0, marks=pytest.mark.slow),
        pytest.param(
            ["model", "--algo", "SB3_PPO", "--space", "Discrete(3)"], 0, marks=pytest.mark.slow
        ),
    ],
    ids=str,
)
def test_a_closed_pipe_changes_nothing(tmp_path, monkeypatch, buffering, words, status):
    for name in ("PYTHONUNBUFFERED", "PYTEST_XDIST_WORKER"):  # with the second, a plugin warns
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "events.out.tfevents.1.host").write_text("no record, and longer than a header")
    reading, writing = os.pipe()
    os.close(reading)
    code = "import sys; from rlconform.cli import main; sys.exit(main())"
    command = [sys.executable, *buffering, "-c", code, *words]
    done = subprocess.run(command, cwd=tmp_path, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (status, b"")

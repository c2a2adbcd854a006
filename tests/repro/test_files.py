"""`rlconform repro` leaves the user's files as they were, and starts every run from the same."""

import os
import re
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from rlconform.api import InputError, check_reproducible
from rlconform.target.guard import files

REPRO = [sys.executable, "-m", "rlconform", "repro"]
RESULT = "echo loss 0.12345"
CHANGES = {
    "truncate": "echo new > model.pt",
    "append": "echo new >> model.pt",
    "remove": "rm model.pt",
    "rename away": "mv model.pt old.pt; echo new >> old.pt",
    "rename over": "echo new > draft; mv draft model.pt",
    "through a link": "echo new > latest",
    "replace a link": "ln -sf logs latest",
    "through a new hard link": "ln model.pt other; echo new > other; rm other",
    "remove a tree": "rm -r logs",
    "rotate a tree": "mv logs logs.old; mkdir logs; echo new > logs/a.csv; rm logs.old/a.csv",
    "a file for a folder": "rm -r logs model.pt; echo new > logs; mkdir model.pt",
    "a link for a folder": "mkdir new; touch new/a.csv; rm -r new; ln -s logs new",
    "move into a folder": "mv model.pt logs",
    "mode": "chmod 400 model.pt",
    "from another folder": "cd logs/deep && echo new > ../../model.pt",
}
QUICK = ("truncate", "rename over", "through a link", "rotate a tree", "a link for a folder")


def contents(folder):
    def content(path):
        if path.is_symlink():
            return path.readlink()
        found = path.stat()
        return path.is_file() and (path.read_bytes(), found.st_mode, found.st_mtime_ns)

    return {path: content(path) for path in folder.rglob("*")}


@pytest.fixture
def work(tmp_path):
    (tmp_path / "logs" / "deep").mkdir(parents=True)
    for name in ("model.pt", "logs/a.csv", "logs/deep/b.csv"):
        (tmp_path / name).write_text(f"a week of {name}")
    (tmp_path / "latest").symlink_to("model.pt")
    return tmp_path


@pytest.mark.parametrize(
    "change", [pytest.param(c, marks=[pytest.mark.slow] * (c not in QUICK)) for c in CHANGES]
)
def test_what_existed_is_put_back(work, change):
    before = contents(work)
    state = "ls -R | cksum; cat model.pt logs/a.csv"
    assert check_reproducible(["sh", "-c", f"{state}; {CHANGES[change]}; {RESULT}"]).identical
    assert before.items() <= contents(work).items()


PYTHON_CHANGES = """
    import os, shutil, torch, tiny
    tiny.step()
    torch.save(tiny.net.state_dict(), "model.pt")
    open("logs/a.csv", "w").close()
    os.rename("logs/a.csv", "a.old")
    shutil.rmtree("logs")
"""


@pytest.mark.parametrize("unwatched", ["", "this is not Linux"])
def test_python_and_torch_save_harm_nothing(work, program, cli, monkeypatch, unwatched):
    if unwatched:
        monkeypatch.setattr(files, "why_calls_are_unwatched", lambda: unwatched)
    command = program(PYTHON_CHANGES)
    before = contents(work)
    status, printed, errors = cli("repro", "--", *command)
    assert status == 0
    assert before.items() <= contents(work).items()
    assert "put back: logs/a.csv, logs/deep/b.csv, model.pt" in printed
    assert errors.startswith("System calls cannot be watched") == bool(unwatched)


@pytest.fixture
def midway(work, wait_for):
    """`rlconform repro`, once its first run has written over model.pt."""
    driver = psutil.Popen(
        [*REPRO, "--", "sh", "-c", "echo new > model.pt; sleep 600"],
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_for(lambda: (work / "model.pt").read_text() == "new\n")
    return driver


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_puts_files_back(work, midway, number):
    midway.send_signal(number)
    midway.send_signal(number)
    assert "No two runs had been compared" in midway.communicate()[0]
    assert midway.returncode == 128 + number
    assert (work / "model.pt").read_text() == "a week of model.pt"


def test_after_sigkill_the_next_run_says_where_the_original_is(work, midway, all_end, cli):
    started = midway.children(recursive=True)
    midway.kill()
    midway.communicate()
    all_end(started)
    (work / "model.pt").write_text("newer")
    errors = cli("repro", "--", "sh", "-c", RESULT)[2]
    original = Path(re.search(r"The original is (.+); move", errors)[1])
    assert original.read_text() == "a week of model.pt"
    assert (work / "model.pt").read_text() == "newer"
    shutil.move(original, work / "model.pt")
    assert "original" not in cli("repro", "--", "sh", "-c", RESULT)[2]


def test_a_timeout_puts_files_back(work):
    with pytest.raises(InputError, match="not done"):
        check_reproducible(["sh", "-c", "rm model.pt; sleep 600"], timeout=1)
    assert (work / "model.pt").read_text() == "a week of model.pt"


def test_a_file_that_cannot_be_saved_is_not_changed(work):
    (work / "model.pt").write_bytes(content := os.urandom(200_000))
    done = subprocess.run(
        [*REPRO, "--", "sh", "-c", f"echo new > model.pt; {RESULT}"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
    )
    assert (done.returncode, (work / "model.pt").read_bytes()) == (2, content)
    assert "no copy of that file could be saved" in done.stderr


def test_a_file_that_another_program_is_writing_is_left_to_it(work, cli):
    with (work / "model.pt").open("a"):
        status, printed, errors = cli("repro", "--", "sh", "-c", f"echo new >> model.pt; {RESULT}")
    assert (status, printed) == (2, "")
    assert errors.startswith(f"{work / 'model.pt'} cannot be protected while another program")
    original = re.search(r"another program is writing it. The original is (.+)\.", errors)[1]
    (work / "model.pt").write_text("a week of model.pt")
    assert cli("repro", "--", "sh", "-c", RESULT)[0] == 0  # which leaves that copy where it is
    assert Path(original).read_text() == "a week of model.pt"


def test_no_run_reads_what_an_earlier_one_cached(program, confirmed, tmp_path):
    command = program("""
        import os, random, walk
        if not os.path.exists("cache"):
            open("cache", "w").write(str(random.Random().random()))
        walk.play(open("cache").read())
    """)
    assert confirmed(check_reproducible(command)) == [("private-generator", 3)]
    assert not (tmp_path / "cache").exists()


def test_a_program_that_resumes_is_identical_with_a_note(program, tmp_path):
    command = program("""
        import pathlib, walk
        saved = pathlib.Path("checkpoint")
        start = int(saved.read_text()) if saved.exists() else 0
        walk.play(start)
        saved.write_text(str(start + 1))
    """)
    for _ in range(2):  # with no checkpoint, and then with the one that the first left
        found = check_reproducible(command)
        assert found.identical
        assert "reads a file that it writes: checkpoint" in str(found)
        assert (tmp_path / "checkpoint").read_text() == "1"


def test_every_run_gets_the_same_input(program):
    command = program("""
        import random, sys, walk
        walk.play(len(sys.stdin.read()) // 300_000 * random.Random().random())
    """)
    for size, status in ((300_000, 1), (299_999, 0)):
        done = subprocess.run([*REPRO, "--", *command], input=b"x" * size, capture_output=True)
        assert done.returncode == status
        assert (b"no seed, train.py:2" in done.stdout) == bool(status)


def test_an_input_that_never_ends_holds_nothing_up():
    with subprocess.Popen([*REPRO, "--", "sh", "-c", RESULT], stdin=subprocess.PIPE) as driver:
        assert driver.wait(120) == 0

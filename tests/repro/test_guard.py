"""The file guard, with databases, links, other commands, other mounts, signals and small disks."""

import contextlib
import json
import os
import re
import runpy
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

from rlconform.target.guard import files, restore

REPRO = [sys.executable, "-m", "rlconform", "repro", "--compare", "-", "--"]
RESULT = "echo loss 0.12345"
_EXAMPLE = runpy.run_path(str(Path(__file__).with_name("guard_example.py")))
snapshot, differences = _EXAMPLE["snapshot"], _EXAMPLE["differences"]
slow = pytest.mark.slow


def shell(text):
    return ["sh", "-ec", f"{text}; {RESULT}"]


def python(text):
    return [sys.executable, "-c", f"print('loss 0.12345', flush=True)\n{text}"]


def start(command, before=(), **options):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen([*before, *REPRO, *command], text=True, **streams, **options)


def repro(command, before=()):
    driver = start(command, before)
    printed = driver.communicate(timeout=120)[0]
    return driver.returncode, printed


@pytest.fixture
def unshare():
    words = ["unshare", "-m" if os.geteuid() == 0 else "-Urm"]
    if subprocess.run([*words, "true"]).returncode:
        pytest.skip("this system allows no mount namespace")
    return words


@pytest.fixture
def small_state(unshare):
    mount = 'mount -t tmpfs -o size=200k none "$XDG_STATE_HOME"; exec "$@"'
    return [*unshare, "sh", "-ec", mount, "sh"]


#: It ends with its connection open, as a pool's worker does.
LOGS_ROWS = """
import os, sqlite3
db = sqlite3.connect("{name}", isolation_level=None)
db.executescript("pragma journal_mode={mode}; pragma synchronous=off; pragma cache_size=1; {begin}")
for row in range({rows}):
    db.execute("insert into log values (?)", ["x" * 2000])
os._exit(0)
"""
DATABASES = {
    "wal": {},
    "only the wal changes": {"rows": 3},
    "a wal existed": {"first": "wal", "closed": False},
    "behind a link": {"name": "link.db"},
    "hot rollback journal": {"mode": "delete", "first": "delete", "begin": "begin"},
    "without seccomp": {"unwatched": True},
}


@pytest.mark.parametrize(
    "case", [pytest.param(c, marks=[slow] * (c != "only the wal changes")) for c in DATABASES]
)
def test_a_database_keeps_its_own_rows(tmp_path, cli, monkeypatch, case):
    row = {"name": "db/study.db", "mode": "wal", "first": "wal", "rows": 3000, "begin": ""}
    row |= DATABASES[case]
    if "unwatched" in row:
        monkeypatch.setattr(files, "why_calls_are_unwatched", lambda: "this is not Linux")
    (tmp_path / "db").mkdir()
    (tmp_path / "link.db").symlink_to("db/study.db")
    script = f"pragma journal_mode={row['first']}; create table log(x); insert into log values (1)"
    ending = "os._exit(0)" if "closed" in row else "db.close()"
    make = f"import os, sqlite3; db = sqlite3.connect('db/study.db'); db.executescript({script!r})"
    subprocess.run(python(f"{make}; {ending}"), check=True, capture_output=True)
    before = snapshot(tmp_path)
    status, printed, _ = cli("repro", "--compare", "-", "--", *python(LOGS_ROWS.format(**row)))
    assert (status, differences(before, snapshot(tmp_path))) == (0, [])
    if "closed" not in row:
        assert list(Path(re.search(r"Moved aside to (\S+):", printed)[1]).rglob("study.db-*"))
    with contextlib.closing(sqlite3.connect("db/study.db")) as db:
        assert db.execute("select * from log").fetchall() == [(1,)]


def test_new_files_stay_unless_they_may_belong_to_an_old_one(tmp_path, cli):
    (tmp_path / "store").mkdir()
    for name in ("data.bin", "store/head"):
        (tmp_path / name).write_text("old")
    aside, stay = ["data.idx", ".data.bin.swp", "store/part7"], ["plot.png", "store/{run}.csv"]
    changes = f"echo new | tee data.bin store/head {' '.join(aside + stay)}"
    assert cli("repro", "--", *shell(changes))[0] == 0
    left = {str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*") if path.is_file()}
    assert left == {"data.bin", "store/head", "plot.png", "store/run-1.csv", "store/run-2.csv"}


@pytest.mark.parametrize("where", ["state_on_other_disk", pytest.param("tmp_path", marks=slow)])
def test_hard_links_stay_joined_and_hold_the_original(tmp_path, cli, request, where):
    request.getfixturevalue(where)
    (tmp_path / "ckpt.pt").write_text("a week")
    for name in ("latest.pt", "backup.pt"):
        os.link("ckpt.pt", name)
    before = snapshot(tmp_path)
    changes = "echo new > ckpt.pt; rm latest.pt; ln ckpt.pt latest.pt; rm ckpt.pt"
    assert "put back: ckpt.pt, latest.pt." in cli("repro", "--", *shell(changes))[1]
    assert differences(before, snapshot(tmp_path)) == []


@slow
def test_an_old_file_among_the_outputs_stays_there_as_a_copy(tmp_path, cli):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/a.csv").write_text("old\n")
    assert cli("repro", "--", *shell("mv logs {run}; echo new >> {run}/a.csv"))[0] == 0
    texts = [(tmp_path / name / "a.csv").read_text() for name in ("logs", "run-1", "run-2")]
    assert texts == ["old\n", "old\nnew\n", "old\nnew\n"]


@slow
def test_sigterm_to_a_caller_with_no_handler_puts_files_back(tmp_path, wait_for):
    (model := tmp_path / "model.pt").write_text("a week")
    command = shell("echo new > model.pt; sleep 600")
    caller = subprocess.Popen(
        python(f"from rlconform import api; api.check_reproducible({command})")
    )
    wait_for(lambda: model.read_text() == "new\n")
    caller.terminate()
    assert (caller.wait(120), model.read_text()) == (-signal.SIGTERM, "a week")


def test_a_restore_that_goes_wrong_is_not_called_put_back(tmp_path, cli, monkeypatch):
    (tmp_path / "model.pt").write_text("a week")
    monkeypatch.setattr(restore.shared.copies, "copy_bytes", lambda *_: None)
    status, printed, errors = cli("repro", "--", *shell("echo spoilt > model.pt"))
    assert (status, printed) == (2, "")
    assert (
        Path(re.search(r"bytes differ. The original is (.+)\.", errors)[1]).read_text() == "a week"
    )


def test_copies_from_an_earlier_version_are_reported_and_kept(tmp_path, cli):
    journal = Path(os.environ["XDG_STATE_HOME"], "rlconform/originals/run-x/journal-1")
    journal.mkdir(parents=True)
    (copy := journal / "model.pt").write_text("a week")
    entry = {"path": str(tmp_path / "model.pt"), "was": "file", "content": str(copy)}
    (journal / "0.json").write_text(json.dumps(entry))
    for text, reported in (("spoilt", True), ("a week", False)):
        (tmp_path / "model.pt").write_text(text)
        said = []
        files.FileGuard(tmp_path, {}, said.append).finish(lambda *_: True)
        assert (f"The original is {copy}" in "".join(said)) == reported
        assert copy.read_text() == "a week"


#: It calls the C library itself, so nothing repeats a call that fails.
TIMER = """
import ctypes, signal
libc = ctypes.CDLL(None)
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.0005, 0.0005)
for _ in range(300):
    assert libc.close(libc.creat(b"ckpt.tmp", 0o644)) == libc.rename(b"ckpt.tmp", b"ckpt") == 0
signal.setitimer(signal.ITIMER_REAL, 0)
"""
IGNORED_SIGNAL = """
import ctypes, select, subprocess
child, poll = subprocess.Popen(["sleep", "0.1"]), select.epoll()
assert ctypes.CDLL(None).epoll_wait(poll.fileno(), ctypes.create_string_buffer(64), 1, 300) == 0
"""


@pytest.mark.parametrize(
    "code", [TIMER, pytest.param(IGNORED_SIGNAL, marks=slow)], ids=["timer", "ignored signal"]
)
def test_a_signal_interrupts_no_call(cli, code):
    status, _, errors = cli("repro", "--compare", "-", "--", *python(code))
    assert status == 0, errors


@slow
def test_many_files_cost_two_looks_at_other_programs_a_run(tmp_path, cli, monkeypatch):
    for number in range(200):
        (tmp_path / f"{number}.txt").write_text("old")
    looks, real = [], files.system.inodes_open_for_writing
    monkeypatch.setattr(files.system, "inodes_open_for_writing", lambda: looks.append(1) or real())
    assert "195 more" in cli("repro", "--", *shell("echo new | tee *.txt"))[1]
    assert len(looks) == 4


@slow
def test_two_commands_in_different_folders_share_files(tmp_path):
    for name in ("a.csv", "b.csv"):
        (tmp_path / name).write_text("old\n")
    drivers = []
    for one, other in ("ab", "ba"):
        (tmp_path / one).mkdir()
        changes = f"echo 1 >> ../{one}.csv; sleep 1.5; echo 2 >> ../{other}.csv; cat ../*.csv"
        drivers.append(start(shell(changes), cwd=tmp_path / one))
    printed = "".join(driver.communicate(timeout=120)[0] for driver in drivers)
    assert [driver.returncode for driver in drivers] == [0, 0], printed
    assert "Waiting for another" in printed
    assert (tmp_path / "a.csv").read_text() == (tmp_path / "b.csv").read_text() == "old\n"


@slow
def test_a_file_behind_a_bind_mount_is_put_back(tmp_path, unshare):
    for name in ("data", "mnt"):
        (tmp_path / name).mkdir()
    (tmp_path / "data/model.pt").write_text("a week")
    (tmp_path / "latest").symlink_to(tmp_path / "mnt/model.pt")
    before = snapshot(tmp_path)
    changes = "mount -n --bind data mnt; echo new > latest; cd mnt; mv model.pt old; rm old"
    status, printed = repro([*unshare, *shell(changes)])
    assert (status, differences(before, snapshot(tmp_path))) == (0, [])
    assert "put back: data/model.pt" in printed


@slow
def test_a_file_on_a_mount_that_we_cannot_reach_is_not_changed(tmp_path, unshare):
    for name in ("lower", "upper", "work", "mnt"):
        (tmp_path / name).mkdir()
    (tmp_path / "upper/model.pt").write_text("a week")
    mount = "mount -n -t overlay -o lowerdir=lower,upperdir=upper,workdir=work none mnt"
    status, printed = repro([*unshare, *shell(f"{mount}; echo new > mnt/model.pt")])
    assert (status, (tmp_path / "upper/model.pt").read_text()) == (2, "a week")
    assert "on a mount that only the command has" in printed


@slow
def test_a_socket_and_a_read_only_folder_break_no_later_run(tmp_path, ordinary_user):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/a.csv").write_text("a week")
    before = snapshot(tmp_path / "logs")
    code = """if True:
        import os, socket
        socket.socket(socket.AF_UNIX).bind("logs/socket")
        os.remove("logs/a.csv"), os.mkdir("new"), open("new/b.csv", "x")
        os.chmod("logs", 0o555), os.chmod("new", 0o555)"""
    status, printed = repro(shell(f"{sys.executable} -c '{code}'"), ordinary_user)
    assert (status, differences(before, snapshot(tmp_path / "logs"))) == (0, []), printed
    assert os.access("new/b.csv", os.F_OK) and (tmp_path / "logs").stat().st_mode & 0o200


@slow
@pytest.mark.parametrize("change", ["echo new > buffer", "rm buffer", "fallocate -l 9M buffer"])
def test_a_sparse_file_stays_sparse(tmp_path, small_state, change):
    with (tmp_path / "buffer").open("wb") as file:
        file.seek(50_000_000)
        file.write(b"end")
    before = snapshot(tmp_path)
    assert repro(shell(change), small_state)[0] == 0
    assert differences(before, snapshot(tmp_path)) == []
    assert (tmp_path / "buffer").stat().st_blocks < 100


@slow
def test_outputs_outlast_a_small_state_folder(tmp_path, small_state):
    changes = "ls -A; mkdir {run}; head -c 1000000 /dev/urandom > {run}/model.pt"
    assert repro(shell(changes), small_state)[0] == 0
    assert [path.stat().st_size for path in tmp_path.glob("*/model.pt")] == [1_000_000] * 2


@slow
def test_a_full_state_folder_stops_the_run_first(tmp_path, small_state):
    (tmp_path / "model.pt").write_bytes(content := os.urandom(1_000_000))
    status, printed = repro(shell("echo new > model.pt"), small_state)
    assert (status, (tmp_path / "model.pt").read_bytes() == content) == (2, True)
    assert "No space left" in printed


@slow
@pytest.mark.parametrize("moment", ["copy", "restore"])
def test_a_signal_during_long_work_harms_nothing(tmp_path, wait_for, moment):
    size, model = 1 << 30, tmp_path / "model.pt"
    with model.open("wb") as file:
        file.writelines([b"week" * (1 << 18)] * (size >> 20))
    driver = start(shell("echo new > model.pt; sleep 1"))
    if moment == "copy":
        wait_for(lambda: list(Path(os.environ["XDG_STATE_HOME"]).rglob("copy-*")))
    else:
        wait_for(lambda: model.stat().st_size <= 4)
        wait_for(lambda: model.stat().st_size > 4)
    driver.terminate()
    printed = driver.communicate(timeout=120)[0]
    assert driver.returncode == 128 + signal.SIGTERM, printed
    assert "not implemented" not in printed
    assert model.read_bytes().count(b"week") == size // 4
    model.unlink()


@slow
def test_slow_work_on_the_files_is_reported(tmp_path, cli, monkeypatch):
    monkeypatch.setattr(files, "_QUIET_SECONDS", 0)
    (tmp_path / "model.pt").write_text("a week")
    assert "Putting the files back" in cli("repro", "--", *shell("echo new > model.pt"))[2]


TOOLS = {
    "git": "cd repo; echo new >> a; git commit -qam new; git checkout -qb b; git gc -q",
    "tar": "tar cf all.tar repo; tar xf all.tar; rm all.tar",
    "shelve": f"{sys.executable} -c \"import shelve; shelve.open('shelf')['b'] = 2\"",
}


@slow
@pytest.mark.parametrize("tool", TOOLS)
def test_everyday_tools_harm_nothing(tmp_path, tool):
    make = (
        "git init -q repo; cd repo; git config user.name a; git config user.email a@b; echo 1 > a;"
        f"git add a; git commit -qm old; cd ..; {TOOLS['shelve'].replace('= 2', '= 1')}"
    )
    subprocess.run(shell(make), check=True, capture_output=True)
    before = snapshot(tmp_path)
    status, printed = repro(shell(TOOLS[tool]))
    assert (status, differences(before, snapshot(tmp_path))) == (0, []), printed

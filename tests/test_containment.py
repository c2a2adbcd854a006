"""A probe talks to loopback only, fails alone, and outlives nothing."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest

from rlconform.core.verdict import Decided
from rlconform.libraries.interface import recipe
from rlconform.libraries.torch import jobs as torch_jobs
from rlconform.questions import jobs
from rlconform.target import system
from rlconform.target.pool import ProbePool
from rlconform.target.sandbox import Contained

ROOT = Path(__file__).parent.parent
RUNNERS_CASE = "suites/reproducibility/test_rllib.py::test_same_seed_with_runners[PPO-cpu]"


def has_its_own_network(process):
    return Path(f"/proc/{process.pid}/ns/net").readlink() != Path("/proc/self/ns/net").readlink()


@pytest.fixture
def own_lab(target):
    with contextlib.closing(ProbePool(target)) as lab:
        yield lab


@pytest.mark.parametrize(
    ("code", "verdict", "message"),
    [
        ("import os; print('dying', flush=True); os.kill(os.getpid(), 9)", "crash", "signal 9"),
        (
            "import time; print('x' * 5_000_000, 'dying', flush=True); time.sleep(600)",
            "timeout",
            "no answer",
        ),
    ],
)
def test_a_lost_probe_fails_its_own_case_only(own_lab, tmp_path, code, verdict, message):
    sound = torch_jobs.trainer(own_lab.target, "A2C", "point")
    before = own_lab.run(sound)
    (tmp_path / "lost.py").write_text(code)
    own_lab.timeout = 3
    with pytest.raises(Decided, match=message) as lost:
        own_lab.run(sound.but(path=str(tmp_path / "lost.py")))
    assert lost.value.judgement.verdict == verdict
    assert lost.value.judgement.details["last output"].endswith("dying")
    own_lab.timeout = 300
    assert own_lab.run(sound) == before


@pytest.mark.slow
def test_a_probe_whose_raylet_died_is_replaced(own_lab, all_end):
    job = jobs.training(recipe(own_lab.target, "PPO"))
    older = set(psutil.Process().children(recursive=True))
    before = own_lab.run(job)
    started = set(psutil.Process().children(recursive=True)) - older
    (raylet,) = [process for process in started if process.name() == "raylet"]
    assert has_its_own_network(raylet) is system.allows_namespaces()
    assert raylet.environ()["HOME"] != os.environ["HOME"]
    (supervisor,) = [process for process in started if process.ppid() == os.getpid()]
    raylet.kill()
    all_end(started - {supervisor})  # it keeps the log until the driver lets go
    with contextlib.suppress(Decided):  # the supervisor may not have told of the end yet
        own_lab.run(job)
    assert own_lab.run(job) == before
    all_end([supervisor])


def test_ray_runs_on_loopback_where_the_id_map_is_refused(own_lab, tmp_path, monkeypatch):
    source, shim = ROOT / "tests/planted/refuse_id_map.c", tmp_path / "refuse.so"
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", shim], check=True)
    monkeypatch.setenv("LD_PRELOAD", str(shim))
    assert not system.allows_namespaces()
    older = set(psutil.Process().children(recursive=True))
    assert own_lab.run(jobs.training(recipe(own_lab.target, "PPO")))["trace"]
    started = set(psutil.Process().children(recursive=True)) - older
    (raylet,) = [process for process in started if process.name() == "raylet"]
    assert not has_its_own_network(raylet)
    assert "--node_ip_address=127.0.0.1" in raylet.cmdline()
    assert Path(raylet.environ()["HOME"], "ray_bootstrap_config.yaml").exists()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_nothing_outlives_the_driver(how, wait_for, all_end):
    driver = psutil.Popen(
        [sys.executable, "-m", "pytest", "-n", "1", RUNNERS_CASE],
        cwd=ROOT,
        stdout=subprocess.DEVNULL,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )

    def raylet():
        with contextlib.suppress(psutil.NoSuchProcess):
            return next((p for p in driver.children(recursive=True) if p.name() == "raylet"), None)

    scratch = Path(wait_for(raylet).cwd())
    started = driver.children(recursive=True)
    if how == signal.SIGINT:
        os.killpg(driver.pid, how)  # as a terminal does
    else:
        driver.kill()
    driver.wait()
    all_end(started)
    assert not scratch.exists()


@pytest.mark.slow
def test_a_normal_run_connects_to_loopback_only(tmp_path):
    assert shutil.which("strace"), "this test watches system calls with strace"
    case = "suites/events/test_event_files.py::test_metrics_logged[PPO-tune]"
    watch = [
        "strace",
        "-f",
        "--seccomp-bpf",
        "-e",
        "trace=connect,sendto",
        "-o",
        tmp_path / "calls",
    ]
    done = subprocess.run(
        [*watch, sys.executable, "-m", "pytest", case], cwd=ROOT, capture_output=True
    )
    assert done.returncode == 0, done.stdout
    calls = (tmp_path / "calls").read_text()
    addresses = set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', calls))
    assert addresses
    assert addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


def test_closing_ends_though_a_signal_has_interrupted_a_poll():
    def interrupt_once_locked(frame, event, function):
        if event == "c_return" and function.__name__ == "acquire":
            raise KeyboardInterrupt

    box = Contained()
    box.start(["sleep", "600"], os.environ, cwd=box.scratch, loopback=False, piped=False)
    with pytest.raises(KeyboardInterrupt):
        sys.setprofile(interrupt_once_locked)
        box.status()
    closing = threading.Thread(target=box.close, daemon=True)
    closing.start()
    closing.join(60)
    assert not closing.is_alive() and not box.scratch.exists()

"""What can befall a run. Each ends with a true verdict or one clear error, and loses nothing."""

import contextlib
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from rlconform.core import paths
from rlconform.results.file import read_results

ROOT = Path(__file__).parent.parent
CHECK = [sys.executable, "-m", "rlconform", "check"]
ENVIRONMENTS = """
import os, pathlib, time
from gymnasium.envs.classic_control import CartPoleEnv

class Waiting(CartPoleEnv):
    def step(self, action):
        here = pathlib.Path(__file__).parent
        if not (here / "go").exists():
            (here / "draft").write_text(str(os.getpid()))
            (here / "draft").replace(here / "waiting")
        while not (here / "go").exists():
            time.sleep(0.05)
        return super().step(action)

class Loud(CartPoleEnv):
    def step(self, action):
        print('{"rlconform": 1}', "x" * 100_000)
        return super().step(action)

class Hoarding(CartPoleEnv):
    def step(self, action):
        with open(os.path.join(os.environ["TMPDIR"], "hoard"), "ab") as file:
            file.write(bytes(2**20))
        return super().step(action)
"""
PLAYED = ["-k", "test_observations_in_space"]


@pytest.fixture
def project(tmp_path):
    """Makes a project of a sound environment, one of the classes above, and another sound one."""

    def make(middle, more="", folder=tmp_path):
        (folder / "envs.py").write_text(ENVIRONMENTS)
        (folder / "pyproject.toml").write_text(
            f'[tool.rlconform.environments]\nfirst = "CartPole-v1"\nodd = "envs.py:{middle}"\n'
            f'last = "CartPole-v1"\n{more}'
        )
        return folder

    return make


@pytest.fixture
def waiting(project, wait_for):
    """Starts a run, and returns it with its probe once the second case is under way."""
    started = []

    def start(*words, more=""):
        folder = project("Waiting", more)
        driver = psutil.Popen(
            [*CHECK, "--rl-results=out.json", *words],
            cwd=folder,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        started.append(driver)
        wait_for((folder / "waiting").exists)
        return driver, psutil.Process(int((folder / "waiting").read_text()))

    yield start
    for driver in started:
        with contextlib.suppress(psutil.NoSuchProcess):
            driver.kill()


def verdicts(folder, name="out.json"):
    results = read_results(folder / name)
    found = {case.name.partition("[")[2][:-1]: case.verdict for case in results.cases.values()}
    return found, results.complete


ALL_PASS = ({"first": "pass", "odd": "pass", "last": "pass"}, True)


def check(folder, *words, before=(), **variables):
    command = [*before, *CHECK, "-n0", *words]
    env = os.environ | variables
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=300)


def with_mounts(*lines):
    """The words that run a command after these shell lines, in a mount namespace of its own."""
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode:
        assert not os.environ.get("CI"), "CI must allow user namespaces"
        pytest.skip("this kernel allows no mount namespace")
    return ["unshare", "-rm", "sh", "-ec", "\n".join([*lines, '"$@"']), "sh"]


@pytest.mark.parametrize("victim", ["probe", "worker"])
def test_a_killed_process_costs_its_own_case(waiting, all_end, tmp_path, victim):
    driver, probe = waiting("-n1", *PLAYED)
    family = driver.children(recursive=True)
    (probe if victim == "probe" else probe.parent().parent()).kill()
    driver.communicate()
    assert driver.returncode == 1
    assert verdicts(tmp_path) == ({"first": "pass", "odd": "crash", "last": "pass"}, True)
    all_end(family)


@pytest.mark.slow
def test_a_killed_raylet_is_named(waiting, all_end, tmp_path):
    algorithm = '[tool.rlconform.algorithms.PPO]\nenvironments = ["odd"]'
    driver, _ = waiting("-n0", "-k", "test_training_repeats", more=algorithm)
    family = driver.children(recursive=True)
    next(process for process in family if process.name() == "raylet").kill()
    printed, _ = driver.communicate(timeout=120)
    assert verdicts(tmp_path) == ({"PPO-odd": "crash"}, True)
    assert "Ray's raylet has died" in printed
    all_end(family)


@pytest.mark.parametrize("workers", ["-n0", "-n1"])
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_keeps_its_verdicts(waiting, all_end, wait_for, tmp_path, how, workers):
    driver, _ = waiting(workers, *PLAYED)
    family = driver.children(recursive=True)
    folders = [Path(p.cmdline()[4]) for p in family if "supervisor.py" in "".join(p.cmdline()[3:4])]
    wait_for(lambda: verdicts(tmp_path)[0])
    (os.killpg if how == signal.SIGINT else os.kill)(driver.pid, how)
    driver.communicate()
    assert verdicts(tmp_path) == ({"first": "pass"}, False)
    all_end(family)
    assert len(folders) == 2
    assert not any(folder.exists() for folder in folders)


def test_two_runs_at_once(waiting, tmp_path):
    driver, _ = waiting("-n0", *PLAYED)
    beside = check(tmp_path, "-k", "observations and last", "--rl-results=other.json")
    assert (beside.returncode, verdicts(tmp_path, "other.json")) == (0, ({"last": "pass"}, True))
    clash = check(tmp_path, "--rl-results=out.json")
    assert (clash.returncode, "another run is writing this file" in clash.stderr) == (4, True)
    (tmp_path / "go").touch()
    driver.communicate()
    assert verdicts(tmp_path) == ALL_PASS


def test_a_target_that_prints_megabytes(project):
    folder = project("Loud")
    done = check(folder, *PLAYED, "--rl-results=out.json")
    assert verdicts(folder) == ALL_PASS
    assert len(done.stdout + done.stderr) < 5000


@pytest.mark.parametrize("name", ["long" * 40, "caf\u00e9 au lait"], ids=["long", "accents"])
@pytest.mark.slow
def test_ray_starts_under_an_awkward_temp_path(project, tmp_path, name):
    (folder := tmp_path / name).mkdir()
    project("Loud", '[tool.rlconform.algorithms.PPO]\nenvironments = ["first"]', folder)
    done = check(folder, "-k", "test_training_logs", TMPDIR=str(folder))
    assert done.returncode == 0, done.stdout
    assert not list(folder.glob("rlc*"))


def test_a_full_temp_disk_stops_the_run_and_blames_no_library(project, tmp_path):
    folder = project("Hoarding")
    mounts = with_mounts("mount -t tmpfs -o size=20m none /mnt")
    done = check(folder, *PLAYED, "--rl-results=out.json", before=mounts, TMPDIR="/mnt")
    assert (done.returncode, "the disk that holds /mnt is full" in done.stdout) == (2, True)
    assert "Traceback" not in done.stdout + done.stderr
    assert verdicts(folder) == ({"first": "pass", "odd": "not-run"}, False)


def test_results_that_do_not_fit_their_disk_go_elsewhere(project, tmp_path):
    folder = project("Loud")
    mounts = with_mounts("mount -t tmpfs -o size=8k none /mnt")
    done = check(folder, *PLAYED, "--rl-results=/mnt/out.json", before=mounts, TMPDIR=str(folder))
    (spare,) = folder.glob("rlconform-*-out.json")
    assert done.returncode == 1
    assert f"No space left on device. The results are in {spare}." in done.stdout
    assert verdicts(folder, spare.name) == ALL_PASS


@pytest.mark.slow
def test_a_read_only_checkout_project_and_cache(project, tmp_path):
    (folder := tmp_path / "project").mkdir()
    project("Loud", folder=folder)
    quoted = [shlex.quote(str(path)) for path in (ROOT, folder)]
    mounts = with_mounts(*(f"mount --bind -o ro {path} {path}" for path in quoted), 'cd "$PWD"')
    cache = {"RLCONFORM_CACHE": str(folder / "cache")}
    done = check(folder, *PLAYED, f"--rl-results={tmp_path}/out.json", before=mounts, **cache)
    assert (done.returncode, verdicts(tmp_path)) == (0, ALL_PASS)
    refused = check(folder, "--rl-results=out.json", before=mounts)
    assert (refused.returncode, "cannot write: Read-only" in refused.stderr) == (4, True)


@pytest.mark.slow
def test_the_users_own_ray_is_left_alone(project, run_contained):
    folder = project("Loud", '[tool.rlconform.algorithms.PPO]\nenvironments = ["first"]')
    script = f"""
import os, subprocess, ray
context = ray.init(num_cpus=1, include_dashboard=False, object_store_memory=10**8)

@ray.remote
class Keeper:
    def pid(self):
        return os.getpid()

keeper = Keeper.remote()
state = lambda: (ray.get(keeper.pid.remote()), len(ray.nodes()), len(ray._private.state.jobs()))
before = state()
variables = dict(os.environ, RAY_ADDRESS=context.address_info["address"])
words = {[*CHECK, "-n0", "-k", "test_training_logs"]!r}
subprocess.run(words, cwd={str(folder)!r}, env=variables, check=True)
print("untouched" if state() == before else "touched")
"""
    cache = str(paths.cache_dir(""))
    assert run_contained("-c", script, RLCONFORM_CACHE=cache).split()[-1] == "untouched"

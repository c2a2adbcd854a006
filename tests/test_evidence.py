"""What a run can show: its digests, its hash seeds, its time limit and its device."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from rlconform.core import paths
from rlconform.libraries.interface import recipe
from rlconform.probe.observe.digest import digest
from rlconform.project.config import Environment
from rlconform.project.trainings import episodes
from rlconform.questions import jobs
from rlconform.questions.environments.checks import check_environment_repeats
from rlconform.questions.models.spaces.build import parse_space
from rlconform.questions.reproducibility.checks import check_same_seed
from rlconform.results.expectations import applicable, load_expectations, settle
from rlconform.target.hash_seeds import more_seeds, twin_seeds
from rlconform.target.pool import PLAYERS, ProbePool

PYTHON = Path(sys.executable)
IN_SET_ORDER = """
from gymnasium.envs.classic_control import CartPoleEnv

class Env(CartPoleEnv):
    def reset(self, **options):
        observation, info = super().reset(**options)
        drawn = dict((name, self.np_random.random()) for name in {%r, %r})
        return observation * drawn[min(drawn)], info
"""


def order(names, seed):
    code = f"print(list(set({list(names)!r})))"
    variables = os.environ | {"PYTHONHASHSEED": str(seed)}
    return subprocess.check_output([PYTHON, "-S", "-c", code], env=variables)


@pytest.mark.parametrize("wrap", [lambda a: {"cam": a}, lambda a: (a, 1), lambda a: [{"a": (a,)}]])
def test_one_pixel_changes_the_digest_of_a_nested_observation(wrap):
    dark, lit = np.zeros((2, 84, 84, 3))
    lit[40, 40, 1] = 1
    assert digest(wrap(dark)) == digest(wrap(dark.copy())) != digest(wrap(lit))


def test_a_runners_stream_takes_a_tuple(warm_lab):
    space = parse_space("Tuple(Box(0, 1, (4,)), Discrete(3))")
    shown = {"env": "envs.Showing", "env_config": {"space": space, "actions": "discrete"}}
    plan = recipe(warm_lab.target, "PPO", **shown, wrap=[])
    plan["config"] = plan["config"] | plan["flattening"]
    (stream,) = warm_lab.run(jobs.training(plan))["streams"].values()
    assert len({event["tensors"]["observation"] for event in stream}) == len(stream) > 1


def test_the_twins_order_the_players_differently():
    for names in (PLAYERS, PLAYERS[::-1]):
        assert len({order(names, seed) for seed in twin_seeds(PYTHON, PLAYERS)}) == 2


def test_names_that_the_twins_order_alike_get_another_run(warm_lab, tmp_path):
    seeds = twin_seeds(PYTHON, PLAYERS)
    pairs = ((f"a{n}", f"b{n}") for n in range(100))
    names = next(p for p in pairs if len({order(q, s) for s in seeds for q in (p, p[::-1])}) == 1)
    assert more_seeds(PYTHON, [PLAYERS], seeds) == []
    (tmp_path / "own.py").write_text(IN_SET_ORDER % names)
    runs = warm_lab.twins(
        episodes(warm_lab, Environment("it", f"{tmp_path}/own.py:Env", {}, tmp_path), 7)
    )
    found = check_environment_repeats("It", runs)
    assert runs[0] == runs[1]
    assert (found.verdict, "walks a set" in found.cause) == ("fail", True)


@pytest.mark.slow
def test_our_own_time_limit_is_never_appos_race(target, warm_lab):
    job = jobs.training(recipe(target, "APPO"))
    with contextlib.closing(ProbePool(target, timeout=0.001)) as hasty:
        hasty._probe(0)  # it takes its patience from the time limit as it starts
        hasty.timeout = 300
        cut = hasty.run(job)
    entries = applicable(load_expectations(paths.SUITES / "expectations.toml"), target.versions)
    judged = check_same_seed("APPO", [warm_lab.run(job), cut])
    found, entry = settle("test_same_seed[APPO-cpu]", judged, entries)
    assert (found.verdict in ("not-run", "timeout"), entry) == (True, None)


def test_environments_are_checked_without_rays_packages(target, tmp_path, monkeypatch):
    for name in ("ray", "tree"):
        (tmp_path / f"{name}.py").write_text(f"raise ModuleNotFoundError(name={name!r})")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with contextlib.closing(ProbePool(target)) as lab:
        runs = lab.twins(episodes(lab, Environment("it", "CartPole-v1", {}, tmp_path), 7))
    assert check_environment_repeats("It", runs).verdict == "pass"


def test_a_kernel_that_cannot_run_is_quoted():
    code = """
from rlconform.probe.runtime.devices import launch_kernel
from rlconform.probe.runtime.exceptions import Missing
launch_kernel("cpu")
try:
    launch_kernel("cuda")
except Missing as missing:
    print(missing.name, missing)
"""
    variables = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    printed = subprocess.check_output([PYTHON, "-c", code], env=variables, text=True)
    assert printed.startswith("cuda torch cannot run a kernel on the GPU: ")
    assert "CUDA" in printed

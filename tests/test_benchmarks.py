"""The benchmarks on real models: floors, pytest-benchmark's files, and the gate's wiring."""

import json
from pathlib import Path

import pytest

from rlconform.core import paths
from rlconform.core.verdict import Decided
from rlconform.libraries.rllib import jobs as rllib_jobs
from rlconform.libraries.torch import jobs as torch_jobs
from rlconform.questions.speed.checks import check_speed
from rlconform.results.file import read_results

CASE = "suites/benchmarks/test_forward.py::test_libtorch_forward[critic-inference-1-cpu]"
RLLIB = "suites/benchmarks/test_forward.py::test_rllib_forward[vector-inference-1-cpu]"
PLANTED = """
import ddpg, torch

class Trainer(ddpg.Trainer):
    def build(self):
        nets = super().build()
        critic, real, calls = nets["critic"], nets["critic"].forward, []
        def forward(*inputs):
            calls.append(1)
            return {expression}
        critic.forward = forward
        return nets
"""


@pytest.fixture
def planted(warm_lab, tmp_path):
    def judged(expression):
        (tmp_path / "planted.py").write_text(PLANTED.format(expression=expression))
        what = {"network": "critic", "mode": "inference", "batch": 4, "device": "cpu", "seconds": 0}
        job = torch_jobs.trainer_forward(warm_lab.target, tmp_path / "planted.py", **what)
        return check_speed("It", "its floor", [warm_lab.run(job)])

    return judged


def test_a_floor_needs_every_step_to_be_a_layer(planted):
    assert planted("real(*inputs)").verdict == "pass"
    with pytest.raises(Decided, match="no bare network"):
        planted("real(*inputs) * 2")


def test_a_floor_whose_outputs_differ_fails(planted):
    judged = planted("(real(*inputs), critic.layers[-1].bias.add_(1))[0]")
    assert (judged.verdict, "should equal it" in judged.message) == ("fail", True)


def test_compiling_leaves_later_cases_their_checks_of_distributions(planted):
    """torch.compile turns them off for the process, and they are part of what is timed."""
    compiling = "torch.compile(lambda: None, backend='eager')() or real(*inputs)"
    assert planted(compiling).verdict == "pass"
    with pytest.raises(Decided, match="Expected parameter scale"):
        planted("torch.distributions.Normal(0.0, -1.0) and real(*inputs)")


def test_a_bare_network_leaves_out_wasted_work(run_contained):
    script = f"""
import runpy, torch
module = runpy.run_path({str(paths.PROBE / "bench" / "bare_network.py")!r})
used, wasted, x = torch.nn.Linear(2, 2), torch.nn.Linear(2, 2), torch.rand(3, 2)
both = torch.nn.ModuleList([used, wasted])
bare, _, _ = module["bare_network_of"](both, lambda: [wasted(x), used(x), used(x)][-1:], [x])
used.register_forward_hook(lambda *_: print("used"))
wasted.register_forward_hook(lambda *_: print("wasted"))
bare()
"""
    assert run_contained("-c", script).split() == ["used"]


def test_the_split_of_a_step_is_whole(warm_lab):
    job = rllib_jobs.rllib_benchmark(warm_lab.target, "sampled_step", seconds=0)
    shares = warm_lab.run(job)["shares"]
    parts = ["environment", "connectors", "forward", "action distribution", "bookkeeping"]
    assert list(shares) == parts
    assert min(shares.values()) > 0
    assert sum(shares.values()) == pytest.approx(1)


@pytest.mark.slow
def test_pytest_benchmark_saves_and_compares_the_probes_times(run_pytest, tmp_path):
    storage, results = f"--benchmark-storage={tmp_path}", tmp_path / "results.json"
    done = run_pytest(CASE, storage, "--benchmark-save=first", f"--rl-results={results}")
    assert done.returncode == 0, done.stdout
    (saved,) = json.loads(next(tmp_path.rglob("0001_first.json")).read_text())["benchmarks"]
    (speed,) = read_results(results).speeds().values()
    assert saved["stats"]["median"] * 1e6 == pytest.approx(speed.median_us, rel=0.5)
    assert saved["extra_info"]["speed"]["ratio"] == speed.ratio

    # A baseline that no noise can reach, from another machine.
    stored = json.loads(results.read_text())
    unreachable = dict.fromkeys(("ratio", "low", "high"), 0.01) | {"hardware": "an abacus"}
    stored["cases"][0]["observed"]["speed"] |= unreachable
    (tmp_path / "baseline.json").write_text(json.dumps(stored))
    done = run_pytest(
        CASE, storage, "--benchmark-compare", "--rl-baseline", tmp_path / "baseline.json"
    )
    assert done.returncode == 1
    for text in ("(0001_first)", "(NOW)", "slower: The libtorch", "other hardware: an abacus"):
        assert text in done.stdout


@pytest.mark.parametrize("way", ["-n1", "-pno:benchmark"])
def test_a_benchmark_that_cannot_be_measured_runs_once(run_pytest, tmp_path, way):
    results = tmp_path / "results.json"
    done = run_pytest(CASE, way, f"--rl-results={results}")
    assert (done.returncode, "Warning" in done.stdout + done.stderr) == (0, False)
    (case,) = read_results(results).cases.values()
    assert (case.verdict, "speed" in case.observed) == ("pass", False)
    refused = run_pytest(CASE, f"--rl-baseline={results}")
    assert (refused.returncode, "it holds no ratio" in refused.stderr) == (4, True)


@pytest.mark.slow
def test_a_planted_slowdown_reaches_the_gate_and_diff(run_pytest, cli, tmp_path):
    old, new = tmp_path / "old.json", tmp_path / "new.json"
    assert run_pytest(RLLIB, f"--rl-results={old}").returncode == 0
    plant = {"PYTHONPATH": str(Path(__file__).parent / "planted/slower"), "PLANTED_SLOWDOWN": "9"}
    done = run_pytest(RLLIB, f"--rl-results={new}", f"--rl-baseline={old}", **plant)
    assert (done.returncode, "slower: RLlib's vector model" in done.stdout) == (1, True)
    assert cli("diff", old, new)[0] == 1

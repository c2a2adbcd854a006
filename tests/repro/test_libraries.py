"""`rlconform repro` on libtorch, RLlib and Stable-Baselines3."""

import sys
from pathlib import Path

import pytest

from rlconform.api import check_reproducible
from rlconform.libraries.torch.native import build_ddpg

SB3 = """
import sys, stable_baselines3 as sb3
name, seed = sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else None
budget = dict(n_steps=64, n_epochs=2) if name == "PPO" else dict(learning_starts=16, batch_size=16)
model = getattr(sb3, name)("MlpPolicy", "Pendulum-v1", seed=seed, device="cpu", **budget)
model.learn(128 if name == "PPO" else 40)
"""
RLLIB_SAC = """
import ray
from ray.rllib.algorithms.sac import SACConfig

ray.init(num_cpus=1, include_dashboard=False, object_store_memory=200_000_000)
config = SACConfig().environment("Pendulum-v1").debugging(seed=7)
config.training(num_steps_sampled_before_learning_starts=16, train_batch_size_per_learner=16)
config.reporting(min_time_s_per_iteration=0, min_sample_timesteps_per_iteration=24)
config.build_algo().train()
"""


@pytest.mark.parametrize("flags", [[], pytest.param(["deterministic"], marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("variant", "stage", "kinds"),
    [
        ("none", None, []),
        ("network-first", "initial weights", ["seeded-late"]),
        ("time-seed", "environment reset", ["clock"]),
        ("random-device", "gradients", ["os-entropy"]),
    ],
)
def test_libtorch_faults_are_caught_at_their_stage(warm_lab, variant, stage, kinds, flags):
    command = [build_ddpg(warm_lab, "cpu"), "7", "9999", "cpu", variant, *flags]
    found = check_reproducible(command, steps=10)
    assert found.verdict == ("diverged" if stage else "identical")
    assert (found.first_divergence or {}).get("stage") == stage
    assert [cause.kind for cause in found.causes if cause.confirmed] == kinds


def test_include_dir_holds_the_header(cli):
    with open(cli("include-dir")[1].strip() + "/rlconform.hpp") as header:  # noqa: PTH123
        assert "class Trace" in header.read()


@pytest.mark.slow
def test_rllib_sac_is_traced_to_its_replay_buffer(tmp_path):
    (tmp_path / "sac.py").write_text(RLLIB_SAC)
    found = check_reproducible([sys.executable, tmp_path / "sac.py"], contain=True)
    (cause,) = [cause for cause in found.causes if cause.confirmed]
    assert cause.file.endswith("rllib/utils/replay_buffers/episode_replay_buffer.py")
    assert (cause.line, cause.user_line) == (176, 9)


@pytest.mark.slow
def test_a_tuner_is_followed_to_the_line_in_its_remote_environment():
    script = Path(__file__).resolve().with_name("tuner.py")
    found = check_reproducible([sys.executable, script, "3"], contain=True)
    (cause,) = found.causes
    assert (cause.kind, cause.confirmed, cause.file) == ("private-generator", True, str(script))
    assert cause.source.endswith("# here")
    assert found.first_divergence["text"].startswith("environment step 1 of a worker")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["PPO", "SAC", "TD3"])
def test_stable_baselines(tmp_path, name):
    (tmp_path / "train.py").write_text(SB3)
    command = [sys.executable, tmp_path / "train.py", name]
    assert check_reproducible([*command, "1"]).identical
    found = check_reproducible(command)
    kinds = {cause.kind for cause in found.causes if cause.confirmed}
    assert kinds == {"global-generator", "environment"} | ({"space"} if name != "PPO" else set())

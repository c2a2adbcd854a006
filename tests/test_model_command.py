"""`rlconform model` on the real default stack."""

import pytest

from rlconform.core import paths

MIXED = "Dict(cam=Box(0,255,(3,42,42),uint8), gear=Discrete(5))"
ENV = """
import gymnasium as gym, numpy as np
class Grey(gym.Env):
    def __init__(self, config):
        self.observation_space = gym.spaces.Box(0, 255, (30, 50), np.uint8)
        self.action_space = gym.spaces.Discrete(7)
"""
#: The reward needs both parts: the lit half of the image, and whether the gear inverts it.
LEARNING = """
import sys, tempfile, gymnasium as gym, numpy as np, ray, torch
from ray.rllib.algorithms.algorithm import Algorithm
from ray.rllib.algorithms.ppo import PPOConfig
from mixed_encoder import use_mixed_encoder

class Both(gym.Env):
    action_space = gym.spaces.Discrete(2)
    observation_space = gym.spaces.Dict(
        cam=gym.spaces.Box(0, 255, (3, 12, 12), np.uint8), gear=gym.spaces.Discrete(2))
    def __init__(self, config=None): pass
    def show(self, half, gear):
        self.answer, cam = half ^ gear, np.zeros((3, 12, 12), np.uint8)
        cam[:, 6 * half : 6 * half + 6] = 255
        return {"cam": cam, "gear": gear}
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.show(*self.np_random.integers(2, size=2)), {}
    def step(self, action):
        reward = float(action == self.answer)
        return self.show(0, 0), reward, True, False, {}

def logits(algorithm):
    shown = [Both().show(half, gear) for half in (0, 1) for gear in (0, 1)]
    batch = {key: torch.as_tensor(np.array([one[key] for one in shown])) for key in shown[0]}
    return algorithm.get_module().forward_inference({"obs": batch})["action_dist_inputs"]

ray.init(num_cpus=1, include_dashboard=False, object_store_memory=200_000_000)
config = PPOConfig().environment(Both).env_runners(num_env_runners=0).debugging(seed=1)
config.training(train_batch_size_per_learner=256, minibatch_size=64, num_epochs=6, lr=1e-3)
algorithm = use_mixed_encoder(config).build_algo()
for _ in range(12):
    algorithm.train()
right = logits(algorithm).softmax(1)[range(4), [0, 1, 1, 0]]
assert right.min() > 0.9, right
restored = Algorithm.from_checkpoint(algorithm.save_to_path(tempfile.mkdtemp()))
assert torch.equal(logits(restored), logits(algorithm))
"""


def test_algorithms_are_compared_with_their_settings(cli):
    algorithms = ["--algo", "ppo", "--algo", "Dqn"]
    status, answer, _ = cli(
        "model", *algorithms, "--env", "CartPole-v1", "--config", "fcnet_hiddens=[8]", "--json"
    )
    ppo, dqn = answer["algorithms"]
    assert (status, answer["verdict"], answer["fix"]) == (0, "ok", None)
    assert ppo["parameters"] == 2 * (4 * 8 + 8) + (8 * 2 + 2) + (8 + 1)
    assert (dqn["algorithm"], dqn["leaves"][0]["encoder"]) == ("DQN", "MLP")


def test_a_mixed_space_keeps_its_cnn_and_the_script_trains(cli, tmp_path, run_contained):
    script = tmp_path / "train.py"
    budget = ["--config", "train_batch_size_per_learner=8", "--config", "minibatch_size=8"]
    status, printed, _ = cli("model", "--algo", "PPO", "--space", MIXED, "--fix", script, *budget)
    assert status == 1
    assert "PPO: unsupported" in printed
    assert "Fix, built and trained: Use the mixed encoder" in printed
    assert "obs['cam']  Box (3, 42, 42) uint8 -> CNN: ok" in printed
    assert "obs['gear']  Discrete -> one-hot: ok" in printed
    assert "import rlconform" not in script.read_text()
    assert "iteration 1:" in run_contained(script, 1)


@pytest.mark.slow
def test_an_environment_from_a_file(cli, tmp_path):
    (tmp_path / "env.py").write_text(ENV)
    _, answer, _ = cli("model", "--algo", "DQN", "--env", f"{tmp_path}/env.py:Grey", "--json")
    assert (answer["verdict"], answer["fixed"]["verdict"]) == ("unsupported", "ok")
    assert "conv_filters" in answer["fix"]


@pytest.mark.slow
def test_the_mixed_encoder_learns_from_both_parts_and_is_restored(tmp_path, run_contained):
    (tmp_path / "learn.py").write_text(LEARNING + "print('learned')")
    remedies = str(paths.FIXTURES / "remedies")
    printed = run_contained(tmp_path / "learn.py", PYTHONPATH=remedies, OMP_NUM_THREADS="1")
    assert "learned" in printed


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--space", "Box(0, 1, (4,)"], "never closed"),
        (["--space", "Discrete(2)", "--config", "lr"], "write KEY=VALUE"),
        (["--space", "Discrete(2)", "--config", "conv_filters=[open(1)]"], "plain values"),
        (["--space", "Discrete(2)", "--fix", __file__], "exists already"),
        (["--env", "absent.py:Env"], "no such file"),
        (["--space", "Discrete(2)", "--config", "use_ltsm=true"], "did you mean 'use_lstm'"),
        (["--space", "Discrete(2)", "--algo", "IMPALLA"], "did you mean 'IMPALA'"),
    ],
)
def test_bad_input(cli, words, message):
    status, _, errors = cli("model", "--algo", "PPO", *words)
    assert status == 2
    assert message in errors

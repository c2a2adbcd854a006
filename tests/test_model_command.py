"""`rlconform model` on the real default stack."""

import subprocess
import sys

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
TEAM = """
import gymnasium as gym, numpy as np, torch
from ray import tune
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.connectors.connector_v2 import ConnectorV2
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.multi_agent_env import make_multi_agent

class Maze(gym.Env):
    action_space = gym.spaces.Discrete(3)
    observation_space = gym.spaces.Dict(
        action_mask=gym.spaces.Box(0, 1, (3,), np.uint8),
        view=gym.spaces.Box(0, 255, (3, 9, 9), np.uint8))
    def __init__(self, config): pass
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.step(0)[0], {}
    def step(self, action):
        assert action != 1, "illegal action"
        view = self.np_random.integers(256, size=(3, 9, 9), dtype=np.uint8)
        seen = {"action_mask": np.uint8([1, 0, 1]), "view": view}
        return seen, 1.0, bool(self.np_random.random() < 0.1), False, {}

class Marking(ConnectorV2):
    def __call__(self, *, batch, rl_module, **kwargs):
        for module in rl_module.values():
            module.marked = True
        return batch

class Looking(TorchRLModule, ValueFunctionAPI):
    def setup(self):  # it expects floats, with the channels last
        self.net = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 9), torch.nn.Flatten())
    def out(self, batch):
        return self.net(batch["obs"]["view"].permute(0, 3, 1, 2))
    def _forward(self, batch, **kwargs):
        logits = self.out(batch)[:, :3].masked_fill(batch["obs"]["action_mask"] != 1, -1e9)
        return {"action_dist_inputs": logits}
    def _forward_exploration(self, batch, **kwargs):
        assert self.marked, "the connector is gone"
        return super()._forward_exploration(batch)
    def compute_values(self, batch, embeddings=None):
        return self.out(batch)[:, 3]

SIDES = ["left", "right"]
tune.register_env("maze", Maze)
config = (
    PPOConfig()
    .environment(make_multi_agent(Maze), env_config={"num_agents": 2}, disable_env_checking=True)
    .env_runners(num_env_runners=0, env_to_module_connector=lambda *_: Marking())
    .training(train_batch_size_per_learner=128, num_epochs=1)
    .rl_module(rl_module_spec=RLModuleSpec(module_class=Looking))
    .multi_agent(policies=SIDES, policy_mapping_fn=lambda a, *_, **__: SIDES[a])
)
"""
SAVING = """
import sys, gymnasium as gym, ray
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.connectors.env_to_module import MeanStdFilter

ray.init(num_cpus=1, include_dashboard=False, object_store_memory=200_000_000)
ray.tune.register_env("known_only_here", lambda config: gym.make("CartPole-v1"))
config = PPOConfig().environment("known_only_here").training(train_batch_size_per_learner=128)
config.env_runners(num_env_runners=0, env_to_module_connector=lambda *_: MeanStdFilter())
algorithm = config.build_algo()
algorithm.train()
algorithm.save_to_path(sys.argv[1] + "/good")
for parameter in algorithm.learner_group._learner.module["default_policy"].pi.parameters():
    parameter.data.fill_(float("nan"))
algorithm.save_to_path(sys.argv[1] + "/bad")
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


def assert_can_be_kept(script, run_contained, **variables):
    """It is plain code, and its training leaves an event file."""
    text = script.read_text()
    assert not [word for word in ("rlconform", "runpy", "sys.path", "/tmp") if word in text]
    ruff = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", script]
    for rules in ([], ["--select=E,F,W,I,B,UP,SIM,RUF,C4", "--line-length=100"]):
        done = subprocess.run([*ruff, *rules], capture_output=True, text=True, cwd=script.parent)
        assert done.returncode == 0, done.stdout
    tidy = [sys.executable, "-m", "ruff", "format", "--isolated", "--no-cache", "--diff", script]
    done = subprocess.run(tidy, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    (script.parent / "run.py").write_text(
        f"import glob, {script.stem}\n{script.stem}.main(1)\n"
        "print(len(glob.glob('results/*/*/events.out.tfevents.*')), 'event file')"
    )
    printed = run_contained(script.parent / "run.py", OMP_NUM_THREADS="1", **variables)
    assert "iteration 1:" in printed
    assert "1 event file" in printed


@pytest.mark.slow
def test_algorithms_are_compared_with_their_settings(cli):
    algorithms = ["--algo", "ppo", "--algo", "Dqn"]
    status, answer, _ = cli(
        "model", *algorithms, "--env", "CartPole-v1", "--config", "fcnet_hiddens=[8]", "--json"
    )
    ppo, dqn = answer["algorithms"]
    assert (status, answer["verdict"], answer["fix"]) == (0, "ok", None)
    assert ppo["parameters"] == 2 * (4 * 8 + 8) + (8 * 2 + 2) + (8 + 1)
    assert (dqn["algorithm"], dqn["leaves"][0]["encoder"]) == ("DQN", "MLP")


@pytest.mark.slow
def test_a_mixed_space_keeps_its_cnn_and_the_script_trains(cli, tmp_path, run_contained):
    script = tmp_path / "train.py"
    budget = ["--config", "train_batch_size_per_learner=8", "--config", "minibatch_size=8"]
    status, printed, _ = cli("model", "--algo", "PPO", "--space", MIXED, "--fix", script, *budget)
    assert status == 1
    assert "PPO: unsupported" in printed
    assert "Fix, built and trained: Use the mixed encoder" in printed
    assert "obs['cam']  Box (3, 42, 42) uint8 -> CNN: ok" in printed
    assert "obs['gear']  Discrete -> one-hot: ok" in printed
    assert "actor" in printed and "critic" in printed
    assert_can_be_kept(script, run_contained)


@pytest.mark.slow
def test_an_environment_from_a_file(cli, tmp_path):
    (tmp_path / "env.py").write_text(ENV)
    _, answer, _ = cli("model", "--algo", "DQN", "--env", f"{tmp_path}/env.py:Grey", "--json")
    assert (answer["verdict"], answer["fixed"]["verdict"]) == ("unsupported", "ok")
    assert "conv_filters" in answer["fix"]


@pytest.fixture
def team(tmp_path, monkeypatch):
    (tmp_path / "team").mkdir()
    (tmp_path / "team/__init__.py").touch()
    (tmp_path / "team/setup.py").write_text(TEAM)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.slow
def test_a_fix_keeps_the_module_the_mask_and_the_connector(cli, team, run_contained):
    status, answer, _ = cli("model", "--algo", "team.setup:config", "--fix", "train.py", "--json")
    fixed = answer["fixed"]
    assert (status, answer["verdict"], fixed["verdict"]) == (1, "crash", "ok")
    assert fixed["model"] == "left: Looking, right: Looking"
    assert [leaf["encoder"] for leaf in fixed["policies"]["left"]["leaves"]] == ["mask", "CNN"]
    assert "from team.setup import config as own_config" in (team / "train.py").read_text()
    assert_can_be_kept(team / "train.py", run_contained)


@pytest.mark.slow
def test_a_default_module_gets_a_memory_and_the_mask(cli, team, run_contained):
    settings = ["use_lstm=true", "train_batch_size_per_learner=64", "minibatch_size=64"]
    words = [word for setting in settings for word in ("--config", setting)]
    env = ["--import", "team.setup", "--env", "maze"]
    _, answer, _ = cli("model", "--algo", "PPO", *env, *words, "--fix", "train.py", "--json")
    assert "masked actions have no probability" in answer["fixed"]["message"]
    assert "recurrent" in [layer[0] for layer in answer["fixed"]["leaves"][1]["route"]]
    assert_can_be_kept(team / "train.py", run_contained)


@pytest.mark.slow
def test_a_checkpoint_is_judged_with_its_weights_and_only_read(cli, team, run_contained):
    (team / "save.py").write_text(SAVING)
    run_contained(team / "save.py", team, OMP_NUM_THREADS="1")

    def files():
        return {file: file.read_bytes() for file in team.rglob("*") if file.is_file()}

    before, module = files(), "good/learner_group/learner/rl_module/default_policy"
    _, answer, _ = cli("model", "--checkpoint", "good", "--algo", module, "--algo", "bad", "--json")
    assert "algorithms" in answer, answer
    verdicts = [(each["verdict"], each["code"]) for each in answer["algorithms"]]
    assert verdicts == [("ok", ""), ("faulty", "not-finite:inference"), ("ok", "")]
    assert "one with its spaces stood in" in answer["algorithms"][2]["notes"][0]
    assert files() == before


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
        (["--space", "Discrete(2)", "--layout", "CWHH"], "is no layout"),
        (["--env", "CartPole-v1", "--actions", "Discrete(2)"], "goes with --space"),
        (["--space", "Discrete(2)", "--checkpoint", paths.FIXTURES], "is no checkpoint"),
        (["--space", "Discrete(2)", "--algo", "absent.yaml"], "no such file"),
        ([], "needs --space or --env"),
        (["--space", "Discrete(2)", "--algo", "IMPALLA"], "did you mean 'IMPALA'"),
    ],
)
def test_bad_input(cli, words, message):
    status, _, errors = cli("model", "--algo", "PPO", *words)
    assert status == 2
    assert message in errors

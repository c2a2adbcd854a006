"""Each planted fault in a real trainer turns a reproducibility check red."""

import contextlib

import pytest

from rlconform.core.verdict import Decided
from rlconform.libraries.interface import recipe
from rlconform.libraries.torch import jobs as torch_jobs
from rlconform.probe.protocol import TRAINER_RETURNS
from rlconform.questions import jobs
from rlconform.questions.reproducibility import checks
from rlconform.questions.reproducibility.diagnosis import diagnosed
from rlconform.target.client import Options
from rlconform.target.pool import Job, ProbePool

HEAD = """
import os, numpy as np, torch, ddpg
class Trainer(ddpg.Trainer):
"""
UNSEEDED_REPLAY = """
    def replay(self):
        kept, self.rng = self.rng, np.random.default_rng()
        batch = super().replay()
        self.rng = kept
        return batch
"""
NOT_REPEATING = {
    "torch is never seeded": (
        """
    def seed(self, seed):
        self.rng = np.random.default_rng(seed)
""",
        'initial weights, tensor "actor.layers.0.weight"',
    ),
    "the noise has no seed": (
        """
    def seed(self, seed):
        super().seed(seed)
        self.rng = np.random.default_rng()
""",
        'environment step 1, tensor "action"',
    ),
    "the environment has no seed": (
        """
    def build(self):
        del self.env.rng
        self.observation, _ = self.env.reset()
        return super().build()
""",
        'environment step 1, tensor "observation"',
    ),
    "the replay has no seed": (UNSEEDED_REPLAY, 'gradients 1, tensor "critic.layers.0.weight"'),
    "the order of a set": (
        """
    def build(self):
        torch.rand(1 + list({f"part {n}" for n in range(50)}).index("part 0"))
        return super().build()
""",
        "initial weights",
    ),
    "one bit, late": (
        """
    def learn(self):
        super().learn()
        if self.steps == 70:
            weights = dict(self.nets["actor"].named_parameters(prefix="actor"))
            flip = int(os.environ["PYTHONHASHSEED"]) % 2
            weights["actor.layers.2.bias"].data.view(torch.int32)[0] ^= flip
            self.observe("optimizer step", weights, 79)
""",
        'optimizer step 79, tensor "actor.layers.2.bias"',
    ),
}


@pytest.fixture
def planted(warm_lab, tmp_path):
    def job(body):
        (tmp_path / "planted.py").write_text(HEAD + body)
        return torch_jobs.trainer(warm_lab.target, tmp_path / "planted.py", "point")

    return job


@pytest.mark.parametrize("fault", NOT_REPEATING)
def test_divergence_is_located(warm_lab, planted, fault):
    body, where = NOT_REPEATING[fault]
    # Twins that have just run the same seeded case must not hide the fault.
    for twin in (0, 1):
        warm_lab.run(torch_jobs.trainer(warm_lab.target, "A2C", "point"), twin=twin)
    judgement = checks.check_same_seed("DDPG", warm_lab.twins(planted(body)))
    assert judgement.verdict == "fail"
    assert "but should be identical" in judgement.message
    assert judgement.details["first difference"].startswith(where)


def test_an_ignored_seed_is_found(warm_lab, planted):
    job = planted("""
    def __init__(self, env, seed, *args, **kwargs):
        super().__init__(env, 0, *args, **kwargs)
""")
    judgement = checks.check_other_seed("DDPG", warm_lab.each([job, job.but(seed=8)]))
    assert judgement.message == "DDPG trains the same with seeds 7 and 8, but should differ."


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("    def learning_rates(self): return dict(actor=0, critic=0)", "weights never moved"),
        ("    def train(self, until): pass", "left an empty trace"),
    ],
)
def test_doing_nothing_never_passes(warm_lab, planted, body, message):
    judgement = checks.check_same_seed("DDPG", warm_lab.twins(planted(body)))
    assert judgement.verdict == "fail"
    assert message in judgement.message


def test_a_checkpoint_without_its_optimizers_is_found(warm_lab, planted):
    job = planted("""
    def restore(self, path):
        super().restore(path)
        for optimizer in self.optimizers.values():
            optimizer.state.clear()
""")
    before = warm_lab.run(job.but(steps=45, save=True))
    after = warm_lab.run(job.but(resume=before["checkpoint"]), twin=1)
    judgement = checks.check_resume("DDPG", warm_lab.run(job), before, after)
    assert "resumed from a checkpoint, differs at optimizer step 29" in judgement.message


def test_an_operation_with_no_deterministic_form_is_named(warm_lab, planted):
    job = planted("    def learn(self): torch.zeros(2).put_(torch.tensor([0, 0]), torch.ones(2))")
    with pytest.raises(Decided, match="The operation put_ has no deterministic form"):
        warm_lab.run(job)


@pytest.mark.parametrize(
    ("seed", "message"),
    [
        ("seed and 1", "runners 1 and 2 draw the same starts"),
        ("None", "runner 1 differs from its twin"),
    ],
)
def test_faulty_env_runner_streams_are_found(warm_lab, tmp_path, seed, message):
    (tmp_path / "env.py").write_text(f"""
import gymnasium as gym
class Env(gym.Wrapper):
    def __init__(self, config): super().__init__(gym.make("CartPole-v1"))
    def reset(self, seed=None, options=None): return self.env.reset(seed={seed})
""")
    plan = recipe(warm_lab.target, "PPO", runners=2, env=f"{tmp_path / 'env.py'}:Env")
    judgement = checks.check_runner_streams("PPO", warm_lab.twins(jobs.training(plan)), 2)
    assert judgement.verdict == "fail"
    assert message in judgement.message


@pytest.mark.slow
def test_a_case_gives_the_same_facts_warm_and_alone(warm_lab):
    cases = [
        jobs.training(recipe(warm_lab.target, "PPO", runners=2)),
        torch_jobs.trainer(warm_lab.target, "SAC", "pixels"),
        jobs.model(recipe(warm_lab.target, "DQN"), jobs.spaces()["image_42_grey"]),
    ]
    warm = [warm_lab.run(job) for job in cases]
    assert [warm_lab.run(job) for job in reversed(cases)] == warm[::-1]
    for job, facts in zip(cases, warm, strict=True):
        with contextlib.closing(ProbePool(warm_lab.target, options=Options(cold=True))) as fresh:
            assert fresh.run(job) == facts


@pytest.mark.slow
def test_a_failing_case_gets_its_cause(warm_lab, planted):
    job = planted(UNSEEDED_REPLAY)
    judgement = diagnosed(checks.check_same_seed("DDPG", warm_lab.twins(job)), warm_lab, job)
    assert "a generator is made with no seed" in judgement.details["cause, confirmed"]
    assert "planted.py:6" in judgement.details["cause, confirmed"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["DDPG", "TD3", "SAC", "A2C", "PPO"])
def test_trainer_beats_a_random_policy(warm_lab, name):
    path = torch_jobs.trainer(warm_lab.target, name, "point").arguments["path"]
    steps = 3000 if name in ("A2C", "PPO") else 1200
    returns = warm_lab.run(
        Job(TRAINER_RETURNS, {"path": path, "env": "point", "seed": 1, "steps": steps})
    )
    assert returns["random"] < -10
    assert returns["trained"] > returns["random"] / 2

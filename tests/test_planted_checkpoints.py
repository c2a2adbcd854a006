"""Each fault planted in a real trainer's checkpoint turns the right case red."""

import pytest

from rlconform.libraries.torch.library import checkpoint_recipe
from rlconform.questions.checkpoints.checks import QUESTIONS, REPLAY
from rlconform.questions.checkpoints.jobs import CheckpointJudge
from rlconform.questions.jobs import SEED

HEAD = """
import copy, torch, ddpg
class Trainer(ddpg.Trainer):
    def restore(self, path):
        fresh = copy.deepcopy(self)
        super().restore(path)
"""
ADAPTIVE = """
    weight = 1.0
    def build(self):
        self.weight, self.tables = 1.0, {}
        return super().build()
    def minimise(self, name, loss):
        super().minimise(name, loss + self.weight * self.nets[name].layers[0].weight.square().sum())
        self.weight *= 0.99
"""
#: The planted code, the cases that turn red, and a path that the first must name.
FAULTS = {
    "target network": (
        '        self.nets["slow_critic"].load_state_dict(self.nets["critic"].state_dict())',
        ["weights", "next_update"],
        "nets.slow_critic.layers.0.weight",
    ),
    "optimizer": (
        '        self.optimizers["actor"].state.clear()',
        ["weights", "next_update"],
        "trainer.optimizers.actor.state[0]",
    ),
    "a coefficient that no list knows": (
        ADAPTIVE,
        ["coefficients", "next_update"],
        "trainer.weight",
    ),
    "a counter": ("        self.updates = 0", ["counters"], "trainer.updates is 0, but should be"),
    "the step of a schedule": (
        "        self.steps = 1",
        ["counters", "next_update"],
        "trainer.steps",
    ),
    "the replay": ("        del self.memory[-5:]", ["replay"], "replay."),
    "state that is no number": (
        """        self.mode = "restored"
    mode = "new"
    def minimise(self, name, loss):
        super().minimise(name, -loss if self.mode == "restored" else loss)
""",
        ["next_update"],
        "next update differs",
    ),
    "nothing, beside a cache": (
        """
    def learn(self):
        super().learn()
        self.nets["actor"].last_output = torch.rand(3)
""",
        [],
        "",
    ),
}


@pytest.fixture
def planted(warm_lab, tmp_path):
    (tmp_path / "memo").mkdir()
    usual, warm_lab.memo = warm_lab.memo, tmp_path / "memo"

    def plant(body):
        (tmp_path / "planted.py").write_text(HEAD + body)
        plan = checkpoint_recipe(warm_lab.target, str(tmp_path / "planted.py"))
        return CheckpointJudge(warm_lab, tmp_path), plan

    yield plant
    warm_lab.memo = usual


@pytest.mark.parametrize("fault", FAULTS)
def test_a_loss_is_found_and_named(planted, fault):
    body, red, words = FAULTS[fault]
    checkpoint_judge, plan = planted(body)
    found = {q: checkpoint_judge.keeps("DDPG", plan, "restore", q) for q in (*QUESTIONS, REPLAY)}
    assert [question for question in found if found[question].verdict != "pass"] == red
    assert not red or words in found[red[0]].text()
    if fault == "a coefficient that no list knows":
        assert (
            found["next_update"].cause
            == "Confirmed: it is the same once trainer.weight is put back."
        )


def test_a_policy_that_lacks_its_filter_acts_otherwise(planted):
    checkpoint_judge, plan = planted("""        self.shift = 0
    shift = 0.5
    def act(self, observation, explore):
        return super().act(observation - self.shift, explore)
""")
    assert checkpoint_judge.acts_standalone("DDPG", plan).code == "acts-otherwise"


@pytest.mark.parametrize(
    ("varies_from", "shift", "wanted"),
    [
        (1, 0, ("pass", "")),
        (1, 0.5, ("fail", "acts-otherwise")),
        (9, 0, ("not-run", "no-evidence")),
    ],
)
def test_a_policy_of_one_action_gives_way_to_another_seed(planted, varies_from, shift, wanted):
    checkpoint_judge, plan = planted(f"""        self.shift = 0
    shift = {shift}
    def act(self, observation, explore):
        varies = explore or torch.initial_seed() >= {SEED + varies_from}
        return super().act(observation - self.shift, explore) * varies
""")
    found = checkpoint_judge.acts_standalone("DDPG", plan)
    assert (found.verdict, found.code) == wanted

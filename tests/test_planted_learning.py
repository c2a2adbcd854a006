"""Each fault planted in a real trainer turns the right learning case red, and is named."""

from dataclasses import replace

import pytest

from rlconform.libraries.torch.library import TRAINERS, rows
from rlconform.questions.learning.jobs import LearningJudge

VALUE_QUESTIONS = ("discounting", "termination", "time_limit")
#: Changes each batch before the trainer learns from it.
BATCH = """
    def stack(self, steps):
        b = super().stack(steps)
        limited = (b.ended * (1 - b.terminated))[:, None]
        return b._replace({})
"""
NEXT_START = """
    def end_episode(self):
        super().end_episode()
        last = self.memory[-1]
        if {}:
            self.memory[-1] = last._replace(following=self.observation, terminated=False)
"""
#: For each fault: the row, the planted code, the case that turns red, and the words that name it.
WRONG_VALUES = {
    "no discount": (
        "DQN-values",
        "gamma = property(lambda _: 1.0)",
        "discounting",
        "not discounted",
    ),
    "squared discount": ("DQN-values", "gamma = property(lambda _: 0.25)", "discounting", "twice"),
    "frozen target": (
        "DQN-values",
        """
    def learn(self):
        kept = [(w, w.clone()) for w in self.nets.parameters() if not w.requires_grad]
        super().learn()
        for weight, before in kept:
            weight.copy_(before)
""",
        "discounting",
        "the target network is never updated.",
    ),
    "discounted reward": (
        "DQN-values",
        BATCH.format("reward=b.reward / 2"),
        "discounting",
        "the reward itself is discounted",
    ),
    "every step terminal": (
        "DQN-values",
        BATCH.format("terminated=torch.ones_like(b.ended)"),
        "discounting",
        "no value is carried back",
    ),
    "never terminal": (
        "DQN-values",
        BATCH.format("terminated=0 * b.ended"),
        "termination",
        "it bootstraps after a termination",
    ),
    "episodes joined": (
        "DQN-values",
        NEXT_START.format("last.terminated"),
        "termination",
        "runs on into the next",
    ),
    "done for terminated": (
        "A2C-values",
        BATCH.format("terminated=b.ended"),
        "time_limit",
        "V(A) is 0.00, but should be 0.50: a time limit is taken for the end",
    ),
    "observation after the reset": (
        "DQN-values",
        NEXT_START.format("not last.terminated"),
        "time_limit",
        "the next episode's first observation",
    ),
    "observation before the step": (
        "DQN-values",
        BATCH.format("following=torch.where(limited > 0, b.observation, b.following)"),
        "time_limit",
        "the observation before the last",
    ),
    "no bootstrap at the cut": (
        "A2C-fragments",
        BATCH.format("terminated=torch.tensor([0.0, 1.0])"),
        "fragment_end",
        "taken for the end of the episode",
    ),
    "stale bootstrap at the cut": (
        "A2C-fragments",
        BATCH.format("following=b.observation[[1, 1]]"),
        "fragment_end",
        "the observation before the last",
    ),
    "n-step discount": (
        "DQN-n_step",
        """
    def stretch(self, start):
        return super().stretch(start)[0], self.gamma
""",
        "discounting",
        "discounted only once",
    ),
    "n-step skips the ends": (
        "DQN-n_step",
        """
    def draw_start(self):
        while True:
            start = super().draw_start()
            if not any(step.ended for step in self.memory[start : start + 2]):
                return start
""",
        "termination",
        "no update ever trains B or N",
    ),
    "no entropy in the target": (
        "SAC-entropy",
        """
    def draw(self, observation):
        action, log_prob = super().draw(observation)
        in_target = not torch.is_grad_enabled() and len(observation) == 32
        return action, 0 * log_prob if in_target else log_prob
""",
        "discounting",
        "the entropy bonus is left out",
    ),
}
#: The row, the learning_judge's method, the planted code, and the code and words of the failure.
OTHER_FAULTS = {
    "scaled by the upper bound": (
        "DDPG-box",
        "actions",
        "def _scaled(self, action): return action * self.env.action_space.high",
        "action-outside-space",
        "not fitted to its bounds",
    ),
    "never scaled": (
        "DDPG-box",
        "actions",
        "def _scaled(self, action): return action",
        "wrong-action",
        "not scaled from -1 and 1",
    ),
    "blind": (
        "PPO-discrete",
        "actions",
        "def tensor(self, values): return (t := super().tensor(values)) * (t.shape[-1:] != (7,))",
        "wrong-action",
        "one action whatever it observes",
    ),
    "minimises the reward": (
        "DQN-discrete",
        "actions",
        BATCH.format("reward=-b.reward"),
        "wrong-action",
        "never takes the best action",
    ),
    "state kept between episodes": (
        "Recurrent-memory",
        "memory",
        """
    def carried(self, state, ended):
        return tuple(part.detach() for part in state) if ended and state else state
""",
        "memory-leaks",
        "lasts into the next episode",
    ),
    "state dropped": (
        "Recurrent-memory",
        "memory",
        "def carried(self, state, ended): return None",
        "memory-lost",
        "no memory is carried",
    ),
    "last reward not counted": (
        "A2C-figures",
        "figures",
        "def end_episode(self): self.rewards[-1] = 0; super().end_episode()",
        "wrong-figure:mean-return",
        "reports -1 for the mean return, but should report 15.5",
    ),
    "schedule ignored": (
        "A2C-schedule",
        "schedule",
        "last_learning_step = property(lambda _: None)",
        "setting-ignored:schedule",
        "does not reach the optimizer",
    ),
    "no clipping": (
        "A2C-clipping",
        "clipping",
        "gradient_limit = property(lambda _: None)",
        "setting-ignored:clipping",
        "not clipped",
    ),
}
ARGUMENTS = ("value", "action", "memory", "figure", "schedule", "clipping")
ROWS = {name: row for kind in ARGUMENTS for name, row in rows(f"{kind}_row").items()}


@pytest.fixture
def coach(warm_lab, tmp_path):
    (tmp_path / "memo").mkdir()
    usual, warm_lab.memo = warm_lab.memo, tmp_path / "memo"
    yield LearningJudge(warm_lab, make_recipe=TRAINERS.learning_recipe)
    warm_lab.memo = usual


@pytest.fixture
def planted(tmp_path):
    def study(row, body, **changes):
        usual = next(study for name, study in ROWS.items() if f"{name}-".startswith(f"{row}-"))
        base, file = usual.algorithm.lower(), tmp_path / "planted.py"
        body = body if body.startswith("\n") else f"    {body}\n"
        file.write_text(f"import torch, {base}\nclass Trainer({base}.Trainer):\n{body}")
        # A planted property must not be replaced by the row's own setting.
        config = {k: v for k, v in usual.changes["config"].items() if f"{k} = property" not in body}
        usual = replace(usual, changes={**usual.changes, "config": config})
        return replace(usual, algorithm=str(file), **changes)

    return study


@pytest.mark.parametrize("fault", WRONG_VALUES)
def test_a_wrong_value_is_named(coach, planted, fault):
    row, body, question, words = WRONG_VALUES[fault]
    study = planted(row, body)
    found = coach.values(replace(study, question=question))
    assert (found.verdict, words in found.message) == ("fail", True), found.text()
    if question in VALUE_QUESTIONS and "trains" not in words:
        others = [replace(study, question=other) for other in VALUE_QUESTIONS if other != question]
        assert [coach.values(other).verdict for other in others].count("fail") == 0


@pytest.mark.parametrize("fault", OTHER_FAULTS)
def test_another_fault_is_named(coach, planted, fault):
    row, method, body, code, words = OTHER_FAULTS[fault]
    steps = {"actions": 1000, "memory": 1500}.get(method, 64)
    found = getattr(coach, method)(planted(row, body, steps=steps))
    assert (found.verdict, found.code, words in found.message) == ("fail", code, True), found.text()


@pytest.mark.parametrize(
    ("row", "method", "rate"), [("A2C-values", "values", 0.03), ("A2C-discrete", "actions", 2)]
)
def test_a_training_that_has_not_settled_is_no_pass_and_no_fault(coach, planted, row, method, rate):
    study = planted(row, f"rate_factor = property(lambda _: {rate})", steps=640)
    found = getattr(coach, method)(study)
    assert (found.verdict, found.code) == ("not-run", "not-settled"), found.text()


@pytest.mark.parametrize(
    ("row", "method"),
    [
        ("A2C-values", "values"),
        ("A2C-discrete", "actions"),
        ("DDPG-box", "actions"),
        ("Recurrent-memory", "memory"),
    ],
)
@pytest.mark.parametrize("rate", [0, 0.0001])
def test_a_training_that_learns_nothing_fails(coach, planted, row, method, rate):
    found = getattr(coach, method)(
        planted(row, f"rate_factor = property(lambda _: {rate})", steps=640)
    )
    assert found.verdict == "fail", found.text()


def test_a_critic_that_is_never_trained_fails(coach, planted):
    found = coach.values(planted("A2C-values", "def learn(self): pass", steps=64))
    assert (found.verdict, found.code) == ("fail", "no-evidence:discounting")


def test_a_hang_is_a_timeout_that_names_its_loop(coach, planted):
    body = WRONG_VALUES["n-step skips the ends"][1].replace("start + 2", "start + 40")
    found = coach.values(planted("DQN-n_step", body.replace("not any", "start < 0 and any")))
    assert (found.verdict, found.code) == ("timeout", "hangs")
    assert found.evidence.endswith("planted.py:draw_start")
    assert coach.figures(ROWS["A2C-figures"]).verdict == "pass"  # the probe lives on

"""A class of the user's: sound ones pass, and each planted fault gets its own line."""

from pathlib import Path

import pytest

from rlconform.project.config import load_project
from rlconform.project.trainings import judged, learns
from rlconform.questions import jobs
from rlconform.questions.checkpoints.checks import _next_update
from rlconform.questions.checkpoints.jobs import CheckpointJudge
from rlconform.questions.reproducibility.checks import check_same_seed

LINEAR = Path(__file__).parent / "planted/linear_agent.py"
LAYERED = Path(__file__).parent / "planted/layered_agent.py"
PPO = Path(__file__).parent.parent / "examples/own_agent/my_ppo.py"
PROJECT = """[tool.rlconform]
environments.world = "{env}"
algorithms.it = {{ agent = "mine.py:Agent", config = {config} }}
"""
VALUES = ("discounting", "termination", "time_limit")


@pytest.fixture
def ask(warm_probes, tmp_path):
    """Judges one question about a file, after replacing some of its texts."""

    def judge(question, changes=(), file=LINEAR, env="CartPole-v1", config="{}"):
        text = file.read_text()
        for old, new in dict(changes).items():
            assert old in text
            text = text.replace(old, new)
        (tmp_path / "mine.py").write_text(text)
        (tmp_path / "pyproject.toml").write_text(PROJECT.format(env=env, config=config))
        training = load_project(tmp_path).agents["it-world"]

        def run(plan):
            if question == "repeats":
                return check_same_seed("it", warm_probes.twins(jobs.training(plan.recipe)))
            if question in (*VALUES, "actions"):
                return learns(warm_probes, training, 7, question * (question in VALUES))
            return CheckpointJudge(warm_probes, tmp_path).keeps("it", plan.recipe, "", question)

        return judged(warm_probes, training, run)

    return judge


@pytest.mark.parametrize("question", ["repeats", "time_limit", "actions", "coefficients"])
def test_a_class_without_torch_passes(ask, question):
    found = ask(question, config="{ rate = 0.1 }")
    assert found.verdict == "pass", found.text()


def test_a_pass_names_the_members_that_it_has_not_compared(ask):
    found = ask("counters")
    assert found.message == "it keeps its counters: 1 values compared."
    assert found.details["notes"].endswith(": self.age, self.observation, self.rows, self.size")


def test_a_count_of_steps_is_not_taken_for_a_buffers_position(ask):
    found = ask("counters", {"self.steps": "self.frame_idx", ', "steps"': ""})
    assert "self.frame_idx is 0, but should be 256" in found.message


@pytest.mark.parametrize("question", ["coefficients", "counters", "next_update"])
def test_buffers_and_logs_inside_other_objects_need_not_be_restored(ask, question):
    found = ask(question, file=LAYERED)
    assert found.verdict == "pass", found.text()


@pytest.mark.parametrize(
    ("question", "left_out", "line"),
    [
        ("coefficients", "self.memory.beta = beta", "self.memory.beta is 0.4, but should be 0.404"),
        ("counters", "self.update_index = update_index", "self.update_index is 0, but should be 4"),
    ],
)
def test_a_schedule_or_a_counter_beside_them_must_be(ask, question, left_out, line):
    found = ask(question, {left_out: "pass"}, LAYERED)
    assert found.verdict == "fail"
    assert line in found.message


@pytest.mark.parametrize(
    ("store", "rows", "read"),
    [
        ("self.kept = []", "self.kept", "- self.collector.shift"),
        ("self.kept = {'seen': []}", "self.kept['seen']", ""),
    ],
)
def test_so_must_a_running_mean_in_a_collector_that_stores_experience(ask, store, rows, read):
    changes = {
        "torch.zeros(ROLLOUT), 0": f"torch.zeros(ROLLOUT), 0; self.shift = torch.zeros(4); {store}",
        "memory.add(": f"{rows}.append(seen); self.shift += torch.tensor(seen) / 99; memory.add(",
        "as_tensor(observation)": f"as_tensor(observation) {read}",
    }
    assert "self.collector.shift is [0, ...]" in ask("coefficients", changes, LAYERED).message


PRIORITISED = {
    "class Memory": "class SumTree:\n    pass\n\n\nclass Memory",
    "0, 0.4": "0, 0.4; self.max_priority, self.sums = 1.0, SumTree(); "
    "self.sums.nodes = torch.ones(9)",
    "self.rows += 1": "self.rows += 1; self.sums.nodes += abs(float(row['seen'][0])); "
    "self.max_priority += abs(float(row['seen'][1]))",
}


def test_priorities_need_not_be_restored(ask):
    found = ask("coefficients", PRIORITISED, LAYERED)
    assert found.verdict == "pass", found.text()


def test_a_schedule_that_is_named_like_a_priority_must_be(ask):
    changes = PRIORITISED | {"self.memory.beta = beta": "pass", ".beta": ".beta_priority"}
    assert "self.memory.beta_priority is 0.4" in ask("coefficients", changes, LAYERED).message


def _unsaved(name, once, reader):
    """A member that starts as None, that training takes from an observation, and save omits."""
    assignment = f"self.{name} = torch.tensor(self.collector.result[0])"
    if once:
        assignment = f"if self.{name} is None: {assignment}"
    readers = {
        "nothing": {},
        "act": {"as_tensor(observation)": f"as_tensor(observation) - 100 * self.{name}"},
        "loss": {"self.net(seen)": f"self.net(seen - self.{name})"},
    }
    return readers[reader] | {
        "Linear(4, 2), 0": f"Linear(4, 2), 0; self.{name} = None",
        "self.logger = Logger()": f"self.logger = Logger()\n        {assignment}",
    }


@pytest.mark.parametrize(
    ("name", "once", "reader"),
    [
        ("shift", True, "act"),
        ("shift", True, "loss"),
        ("shift", False, "act"),
        ("last_obs", True, "act"),
    ],
)
def test_a_value_that_starts_as_none_must_be_restored(ask, name, once, reader):
    found = ask("coefficients", _unsaved(name, once, reader), LAYERED)
    assert f"self.{name} is missing, but should be" in found.message


@pytest.mark.parametrize(
    ("name", "once", "reader"),
    [("shift", False, "nothing"), ("shift", False, "loss"), ("last_obs", True, "nothing")],
)
def test_unless_it_is_made_anew_before_use_or_is_the_last_observation(ask, name, once, reader):
    found = ask("coefficients", _unsaved(name, once, reader), LAYERED)
    assert found.verdict == "pass", found.text()


def test_a_difference_with_no_lost_value_has_no_confirmed_cause():
    facts = {"saved": {}, "lost": [], "update": {"differs": "self.net.weight", "mended": True}}
    assert _next_update("it", facts).cause.startswith("Unknown")


@pytest.mark.parametrize(
    ("question", "old", "new", "line"),
    [
        ("repeats", "class Agent", "class Other", "mine.py has no class Agent"),
        ("repeats", "def act", "def play", "Agent has no method act(), but should have."),
        ("repeats", "def restore", "def load", "Agent has no method restore()"),
        ("repeats", "seed, gamma, rate", "seed, rate", "name 'gamma' is not defined"),
        ("repeats", "train(self, steps)", "train(self)", "Agent.train() cannot take (steps)"),
        ("repeats", "range(steps)", "range(0)", "takes 0 steps"),
        ("repeats", "range(steps)", "range(self.steps, steps)", "at least 1024 more"),
        ("repeats", "return self.best(observation)", "return 2", "2, but should return an action"),
        ("actions", "return self.best(observation)", "return 0.5", "an action in Discrete(3)"),
        ("actions", "return self.best(observation)", "1 / 0", "the act method raises an error"),
        ("discounting", "observation).max()", "observation)", "but should return one number."),
        ("counters", '"agent.pkl").read', '"other.pkl").read', "the restore method raises"),
        ("actions", ").argmax()", ").argmin()", "it never takes the best action"),
        ("termination", "(1 - row[2])", "1", "it bootstraps after a termination"),
        ("coefficients", '"epsilon", ', "", "self.epsilon is 1, but should be 0.97"),
        ("coefficients", '"table", ', "", "self.table is"),
        ("counters", ', "steps"', "", "self.steps is 0, but should be 256"),
        ("repeats", "reset(seed=seed)", "reset()", "differs from its twin"),
    ],
)
def test_a_fault_gets_one_line(ask, question, old, new, line):
    found = ask(question, {old: new})
    assert found.verdict.is_red
    assert line in found.message
    assert "\n" not in found.message


@pytest.mark.parametrize(
    ("question", "changes", "env", "needs"),
    [
        ("discounting", {"def value": "def worth"}, "CartPole-v1", "value"),
        ("weights", {"def save": "def dump", "def restore": "def load"}, "CartPole-v1", "save"),
        ("actions", {"self.env.observation_space.shape[0]": "4"}, "CartPole-v1", "spaces"),
        ("actions", {}, "FrozenLake-v1", "spaces"),
    ],
)
def test_a_missing_capability_is_named(ask, question, changes, env, needs):
    found = ask(question, changes, env=env)
    assert (found.verdict, found.needs) == ("not-run", needs)


def test_a_class_writes_nothing_into_the_project(ask, tmp_path):
    writes = {"CAPACITY = 5000": 'CAPACITY = 5000\nopen("pyproject.toml", "w").close()'}
    assert ask("repeats", writes).verdict == "pass"
    assert "mine.py:Agent" in (tmp_path / "pyproject.toml").read_text()


def test_a_generator_in_the_module_starts_anew_in_each_run(ask, warm_probes):
    shared = {"np.random.default_rng(seed)": "RNG", "5000": "5000\nRNG = np.random.default_rng(0)"}
    assert ask("actions", shared).verdict == "pass"  # only the first probe has drawn from it
    assert ask("repeats", shared).verdict == "pass"


_NORMALISED = {
    "self.returns: list": "self.shift = np.zeros(inputs)\n        self.returns: list",
    "torch.as_tensor(observations)": "(torch.as_tensor(observations) - torch.tensor(self.shift))",
    "self.entropy_weight *=": (
        "self.shift = rollout[0].mean(0).numpy()\n        self.entropy_weight *="
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("question", "changes", "line"),
    [
        ("weights", {"self.ppo.optimizer.load_state_dict(optimizer)": ""}, "optimizer.state[0]"),
        # Each rollout overwrites it, as it does the last observation, but the policy reads it.
        ("coefficients", _NORMALISED, "self.ppo.shift is"),
        ("actions", {"value_loss - gain": "value_loss + gain"}, "never takes the best action"),
        ("actions", {"self.optimizer.step()": "pass"}, "changes no weight"),
        ("discounting", {"self.gamma * self.values": "self.values"}, "V(C"),
    ],
)
def test_a_fault_in_the_example_is_red(ask, question, changes, line):
    found = ask(question, changes, PPO)
    assert found.verdict == "fail"
    assert line in found.message

"""`[tool.rlconform]`, and the checks of a project's environments."""

import pytest

from rlconform.cli.check import pytest_arguments
from rlconform.core import paths
from rlconform.core.errors import InputError
from rlconform.project.config import Environment, find_project, load_project
from rlconform.project.trainings import episodes, training_recipe
from rlconform.questions.environments.checks import check_environment_repeats, check_observations

CONFIG = """[tool.rlconform.environments]
pole = "CartPole-v1"
own = { source = "own.py:Env", config = { size = 3 } }

[tool.rlconform.algorithms.PPO]
config = { lr = 0.1, seed = 3, num_env_runners = 1, model = { fcnet_hiddens = [8] } }

[tool.rlconform.commands]
train = "python train.py --name 'a b' $(x)"
"""
ENVIRONMENT = """
import gymnasium as gym, numpy as np

class Env(gym.Env):
    def __init__(self, size):
        box = gym.spaces.Box(0, 1, (size,), np.float32)
        self.observation_space = gym.spaces.Dict(place=box)
        self.action_space = gym.spaces.Discrete(2)
        self.buffer, self.age = np.zeros(size, np.float32), 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.buffer[:] = self.np_random.random()
        {reset}
        return dict(place=self.buffer), dict()

    def step(self, action):
        self.age += 1
        self.buffer[:] = self.np_random.random()
        {step}
        return dict(place=self.buffer), 0.0, False, False, dict()
"""


@pytest.fixture
def project(tmp_path):
    def write(text=CONFIG, encoding="utf-8"):
        (tmp_path / "own.py").touch()
        (tmp_path / "pyproject.toml").write_bytes(text.encode(encoding))
        return load_project(find_project(tmp_path))

    return write


def test_the_config(project, tmp_path):
    found = project()
    assert list(found.trainings) == ["PPO-pole", "PPO-own"]
    assert found.environments["own"].source == f"{tmp_path}/own.py:Env"
    assert found.commands["train"].words == ["python", "train.py", "--name", "a b", "$(x)"]
    for encoding in ("utf-8-sig", "utf-16"):
        assert project(CONFIG.replace("\n", "\r\n"), encoding) == found


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (".environments]", ".enviroments]", "did you mean 'environments'"),
        ("rlconform.commands", "rlconfrom.commands", "did you mean 'rlconform'"),
        ("source =", "sorce =", "did you mean 'source'"),
        ("config = { lr", 'environments = ["poles"]\nconfig = { lr', "did you mean 'pole'"),
        ("config = { lr", 'logs_through = "Tun"\nconfig = { lr', "did you mean 'tune'"),
        ("config = { lr", 'agent = "Mine"\nconfig = { lr', "should be FILE.py:CLASS or"),
        ("config = { lr", 'agent = "a:B"\nsource = "a:b"\nconfig = { lr', "source is for a lib"),
        ("lr = 0.1", 'env = "x"', "env belongs under"),
        ("own.py:Env", "gone.py:Env", "there is no file"),
        ("own.py:Env", "own.py", "as in own.py:NAME"),
        ("pole =", "my-pole =", "only letters, digits and _"),
        ("size = 3", "size = 2026-01-01", "a date"),
        ("$(x)", "&& true", "no shell reads it"),
        ("$(x)", "'", "cannot be split"),
        ('train = "', 'train.runs = 1\ntrain.run = "', "runs should be at least 2"),
        ('train = "', 'train.allow = ["no-grad"]\ntrain.run = "', "did you mean 'no-gradient'"),
        ('"CartPole-v1"', "CartPole", "not valid TOML"),
        ("[tool.rlconform.env", "[tool.rlconform]\nformat = 2\n[tool.rlconform.env", "is newer"),
        (CONFIG, "[tool.rlconform]", "nothing can run"),
    ],
)
def test_a_mistake_gets_one_line(project, old, new, message):
    with pytest.raises(InputError, match=message) as raised:
        project(CONFIG.replace(old, new))
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize("text", ["[tool.ruff]", "tool = 1", "not TOML, and not ours"])
def test_other_pyproject_files_are_no_project(tmp_path, text):
    (tmp_path / "pyproject.toml").write_text(text)
    assert find_project(tmp_path) is None


@pytest.mark.parametrize(
    ("words", "found"),
    [
        ([], True),
        (["suites/events"], True),
        (["suites/events/test_project.py::test_command_logs[train]"], True),
        (["suites/benchmarks"], False),
        (["suites/events/test_event_files.py"], False),
        (["--rl-project", "none"], False),
    ],
)
def test_check_finds_the_project_from_a_subfolder(project, tmp_path, monkeypatch, words, found):
    project()
    (tmp_path / "deep").mkdir()
    monkeypatch.chdir(tmp_path / "deep")
    assert ("--rl-project=../pyproject.toml" in pytest_arguments(words)) is found


def test_settings_reach_the_recipe_and_a_wrong_one_is_named(project, warm_probes):
    recipe = training_recipe(warm_probes, project().trainings["PPO-pole"])
    assert (recipe["runners"], recipe["config"]["lr"]) == (1, 0.1)
    assert recipe["config"]["_model_config"] == {"fcnet_hiddens": [8]}
    assert "seed" not in recipe["config"]
    usual = project(CONFIG.replace("num_env_runners = 1, ", "")).trainings["PPO-pole"]
    assert training_recipe(warm_probes, usual)["runners"] == 2
    wrong = project(CONFIG.replace("lr =", "gama =")).trainings["PPO-pole"]
    with pytest.raises(InputError, match="did you mean 'gamma'"):
        training_recipe(warm_probes, wrong)


@pytest.mark.parametrize(
    ("reset", "step", "difference", "stray"),
    [
        ("", "", None, None),
        ("self.buffer[0] = np.random.rand()", "", "seeded reset 1", None),
        # Later steps overwrite the buffer, and would hide this from a check that kept it.
        ("", "if self.age == 5: self.buffer[0] = np.random.rand()", "step 5", None),
        ("self.buffer[0] = np.random.default_rng(seed).random()", "", "unseeded reset 1", None),
        ("", "if self.age == 9: self.buffer[1] = 2", None, "At step 9 of own, obs['place'] has"),
        ("return dict(place=np.zeros(3)), dict()", "", None, "float64 of shape (3,)"),
        ("return dict(), dict()", "", None, "obs has the keys []"),
    ],
)
def test_planted_environments(warm_probes, tmp_path, reset, step, difference, stray):
    (tmp_path / "own.py").write_text(ENVIRONMENT.format(reset=reset, step=step))
    environment = Environment("own", f"{tmp_path}/own.py:Env", {"size": 3}, tmp_path)
    runs = warm_probes.twins(episodes(warm_probes, environment, 7))
    repeats, inside = check_environment_repeats("own", runs), check_observations("own", runs[0])
    assert repeats.verdict == ("fail" if difference else "pass")
    assert not difference or f"at {difference}," in repeats.message
    assert inside.verdict == ("fail" if stray else "pass")
    assert not stray or stray in inside.message


@pytest.mark.parametrize("source", ["CartPole-v1", "gymnasium:CartPole-v1", "in_src:Env"])
def test_the_ways_to_name_an_environment(warm_probes, tmp_path, source):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/in_src.py").write_text(
        "from gymnasium.envs.classic_control import CartPoleEnv as Env"
    )
    run = warm_probes.run(episodes(warm_probes, Environment("it", source, {}, tmp_path), 7))
    assert len(run["trace"]) > 200


def test_the_manuals_example_is_a_part_of_the_example_project(project, tmp_path):
    (tmp_path / "parking.py").touch()
    shown = (paths.DATA / "docs/project.md").read_text().split("```toml")[1].split("```")[0]
    assert list(project(shown).trainings) == ["PPO-camera"]
    whole = (paths.DATA / "examples/parking/pyproject.toml").read_text()
    assert set(shown.splitlines()) <= set(whole.splitlines())

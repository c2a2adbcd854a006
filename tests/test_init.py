"""`rlconform init` writes a table that loads, and never changes what is there."""

from pathlib import Path

import pytest

from rlconform.project.config import load_project

CODE = """
raise SystemExit("init runs none of this")

config = PPOConfig()

def make_model(env): ...

class Base:
    def act(self, observation): ...

class Agent(Base):
    def train(self, steps): ...

class World(gym.Env): ...

class Network(nn.Module): ...
"""
ZOO = "CartPole-v1: {policy: MlpPolicy}\nAcrobot-v1: {policy: MlpPolicy}"
FILE = Path("pyproject.toml")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "src/pkg").mkdir(parents=True)
    for name, text in {"mine.py": CODE, "src/pkg/rl.py": CODE, "ppo.yml": ZOO}.items():
        (tmp_path / name).write_text(text)
    return tmp_path


@pytest.mark.parametrize(
    ("words", "key", "value", "environment"),
    [
        ("mine.py:config", "source", "mine.py:config", "mine.py:config"),
        ("mine.py:make_model --env Acrobot-v1", "source", "mine.py:make_model", "Acrobot-v1"),
        ("pkg.rl:Agent", "agent", "pkg.rl:Agent", "CartPole-v1"),
        ("./mine.py:Agent mine.py:World", "agent", "mine.py:Agent", "mine.py:World"),
        ("--agent other:Agent", "agent", "other:Agent", "CartPole-v1"),
        ("--env pkg.rl:World SB3_PPO", "algorithm", "SB3_PPO", "pkg.rl:World"),
        ("ppo.yml:Acrobot-v1 --algorithm SB3_A2C", "algorithm", "SB3_A2C", "ppo.yml:Acrobot-v1"),
    ],
)
def test_what_it_is_given_becomes_a_training(cli, folder, words, key, value, environment):
    assert cli("init", *words.split())[0] == 0
    (training,) = load_project(folder).trainings.values()
    assert getattr(training, key).removeprefix(f"{folder}/") == value
    assert training.environment.source.removeprefix(f"{folder}/") == environment


@pytest.mark.parametrize("before", [[], ["mine.py:config"], ["--env", "Acrobot-v1"]])
def test_a_command_keeps_its_words(cli, folder, before):
    words = ["python", "mine.py", "--env", 'a "b" \\ é', "--", "{logs}"]
    assert cli("init", *before, "--", *words)[0] == 0
    assert load_project(folder).commands["mine"].words == words


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_it_appends_and_keeps_every_byte(cli, folder, encoding):
    FILE.write_bytes(old := '[project]\r\nname = "é"  # no line ending'.encode(encoding))
    assert cli("init", "mine.py:config")[0] == 0
    assert FILE.read_bytes().startswith(old)
    assert "\n" not in FILE.read_bytes().decode(encoding).replace("\r\n", "")
    assert list(load_project(folder).trainings) == ["config"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[tool.rlconform.commands]\na = "python a.py"', "already"),
        ("[tool.rlconfrom]", "already"),
        ("tool = { ruff = {} }", "cannot take the table"),
        ("[project", "not valid TOML"),
    ],
)
def test_it_never_overwrites(cli, text, message):
    FILE.write_text(text)
    status, _, errors = cli("init", "mine.py:config")
    assert (status, message in errors, FILE.read_text()) == (2, True, text)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "name what to check"),
        ("absent.py:config", "there is no file"),
        ("mine.py", "as in mine.py:NAME"),
        ("mine.py:confg", "did you mean 'config'"),
        ("mine.py:make_model", "name one with --env"),
        ("mine.py:Network", "no agent with the methods train and act"),
        ("python mine.py", "-- COMMAND"),
        ("ppo.yml", "it has 2 entries"),
        ("PPO --env absent.py:World", "there is no file"),
    ],
)
def test_bad_input_writes_nothing(cli, words, message):
    status, _, errors = cli("init", *words.split())
    assert (status, message in errors, FILE.exists()) == (2, True, False), errors

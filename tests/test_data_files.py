"""A mistake in a library's recipes or rows is an error that names the file and the key."""

import re
import shutil
import sys
from pathlib import Path

import pytest

from rlconform.core import paths
from rlconform.core.errors import InputError
from rlconform.libraries.interface import all_rows
from rlconform.target.interpreter import Target

RAY = Target(Path(), {"ray": "2.61.0"}, {"adapter": "modules", "algorithms": ["PPO", "IMPALA"]})
KINDS = ("recipes", "learning", "checkpoints")
#: A kind of file, a text in it, the mistake that replaces it, and the error.
MISSPELT = [
    ("recipes", "threaded = true", "treaded = true", r"algorithms.IMPALA\]: .* mean 'threaded'"),
    ("recipes", 'like = "IMPALA"', 'like = "IMPALLA"', "did you mean 'IMPALA'"),
    ("recipes", "threaded = true", 'like = "APPO"', "like leads back to"),
    ("recipes", "changes.restores", "changes.restore", "did you mean 'restores'"),
    ("recipes", "changes = { remedies", "changes = { remedys", "encoders.* mean 'remedies'"),
    ("recipes", "[[seed_remedy]]", "[[seed_remedies]]", "did you mean 'seed_remedy'"),
    ("recipes", "layouts =", "layout =", "did you mean 'layouts'"),
    ("recipes", 'algorithms = ["PPO"', 'algorithms = ["PPPO"', "algorithms has .* mean 'PPO'"),
    ("learning", "tasks =", "taks =", r"algorithms.PPO\]: .* mean 'tasks'"),
    ("learning", '"runners"', '"runers"', "nightly has .* mean 'runners'"),
    ("learning", "in.walks.steps", "in.walk.steps", "in has .* mean 'walks'"),
    ("learning", "in.walks.steps", "in.walks.step", r"PPO.in.walks\]: .* mean 'steps'"),
    ("learning", "[algorithms.IQL]", "[algorithms.IQLL]", "did you mean 'IQL'"),
    ("learning", "[[remedy]]", "[[remedies]]", "did you mean 'remedy'"),
    ("learning", '["IMPALA", "APPO"]', '["IMPALA", "APO"]', "remedy number 1.* mean 'APPO'"),
    ("checkpoints", "\nways =", "\nway =", "trip number 1.* mean 'ways'"),
    ("checkpoints", "[[alone]]", "[[alon]]", "did you mean 'alone'"),
    ("checkpoints", 'but = ["DreamerV3"', 'but = ["Dreamer3"', "but has .* mean 'DreamerV3'"),
    ("checkpoints", '["weights"]', '["weight"]', "questions has .* mean 'weights'"),
    ("checkpoints", "{ runners = 2", "{ runers = 2", "did you mean 'runners'"),
    ("checkpoints", "\nways =", "\n# ways =", "trip number 1.* ways or nightly"),
]
MISTYPED = [
    ("recipes", "runs = 4", 'runs = "4"', "runs should be a whole number"),
    ("learning", "in.walks.steps = 1280", "in.walks = 1280", "should be a table"),
    ("checkpoints", 'algorithms = ["PPO"]', 'algorithms = "PPO"', "algorithms should be a list"),
]


@pytest.fixture
def assert_refused(tmp_path, monkeypatch):
    def check(kind, right, wrong, message):
        for name in KINDS:
            shutil.copytree(paths.FIXTURES / name, tmp_path / name)
        shutil.copy(paths.FIXTURES / "benchmarks.toml", tmp_path)
        monkeypatch.setattr(paths, "FIXTURES", tmp_path)
        file = tmp_path / kind / "modules.toml"
        assert right in file.read_text()
        file.write_text(file.read_text().replace(right, wrong, 1))
        with pytest.raises(InputError, match=f"^{re.escape(str(file))}.*{message}"):
            all_rows(RAY)

    return check


@pytest.mark.parametrize("mistake", [*MISSPELT, *MISTYPED], ids=lambda mistake: mistake[2])
def test_a_mistake_is_an_error(assert_refused, mistake):
    assert_refused(*mistake)


@pytest.mark.parametrize("mistake", MISSPELT[::4], ids=lambda mistake: mistake[2])
def test_keys_and_names_are_checked_without_msgspec(assert_refused, monkeypatch, mistake):
    monkeypatch.setitem(sys.modules, "msgspec", None)
    assert_refused(*mistake)


@pytest.mark.parametrize("adapter", ["modules", "policies", "trainers", "sb3"])
def test_our_files_have_no_mistake(adapter):
    library, package = ("sb3", "stable-baselines3") if adapter == "sb3" else ("rllib", "ray")
    name = "SB3_PPO" if adapter == "sb3" else "PPO"
    registry = {"adapter": adapter, "algorithms": [name]}
    rows = all_rows(Target(Path(), {package: "1"}).with_registry(library, registry))
    assert rows["value_row"] and rows["restore_row"]

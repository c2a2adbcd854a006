"""The rows and recipes of the learning and checkpoint suites for our own trainers."""

from pathlib import Path

from rlconform.core import paths
from rlconform.probe.protocol import Recipe
from rlconform.questions.learning.probe_environments import Study, lesson_for
from rlconform.questions.learning.rows import studies
from rlconform.target.interpreter import Target

TRAINERS = ("A2C", "PPO", "DQN", "DDPG", "TD3", "SAC", "Recurrent")


def rows(argument: str) -> dict[str, Study]:
    return studies("torch", TRAINERS, argument)


def lesson_recipe(target: Target, study: Study, changes: Recipe) -> Recipe:
    """A study's algorithm is one of TRAINERS, or the absolute path of a file like theirs."""
    target.require("torch", "numpy")
    path = Path(study.algorithm)
    if not path.is_absolute():
        path = paths.FIXTURES / "trainers" / f"{study.algorithm.lower()}.py"
    lesson = lesson_for(study.lesson, changes.get("actions"))
    return Recipe(
        library="torch",
        algorithm=str(path),
        config=changes["config"],
        env_config={**lesson, **changes.get("env_config", {})},
        offline=False,
        threaded=False,
        runners=0,
    )


def checkpoint_recipe(target: Target, trainer: str) -> Recipe:
    """With a learning rate that falls, so that there is a schedule to lose."""
    study = Study(trainer, "discrete" if trainer == "DQN" else "box")
    return lesson_recipe(target, study, {"config": {"last_learning_step": 1000}})

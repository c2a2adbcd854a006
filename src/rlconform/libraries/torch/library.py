"""Our own trainers, as the suites on learning, updates and checkpoints see them.

They are not among `libraries()`: their names have no prefix, and their cases have their own files.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rlconform.core import paths
from rlconform.core.moved import OLD_ARGUMENTS
from rlconform.libraries.interface import Library
from rlconform.libraries.torch.jobs import trainer_file
from rlconform.probe.protocol import Recipe
from rlconform.questions.exact.rows import ExactRow
from rlconform.questions.learning.probe_environments import environment_for
from rlconform.questions.learning.rows import LearningRow
from rlconform.target.interpreter import Target

_NAMES = ("A2C", "PPO", "DQN", "DDPG", "TD3", "SAC", "Recurrent")


class Trainers(Library):
    NAME, TITLE, PACKAGE, PREFIX = "torch", "our own trainers", "torch", ""

    def algorithms(self, target: Target) -> Sequence[str]:
        return _NAMES

    covered = algorithms

    def data_file(self, target: Target, kind: str) -> Path | None:
        return paths.FIXTURES / kind / "torch.toml" if kind in ("learning", "exact") else None

    def learning_recipe(self, target: Target, row: LearningRow, changes: Recipe) -> Recipe:
        """The row's algorithm may be the absolute path of a file like those of our trainers."""
        target.require("torch", "numpy")
        environment = environment_for(row.environment, changes.get("actions"))
        return Recipe(
            library=self.NAME,
            algorithm=str(trainer_file(row.algorithm)),
            config=changes["config"],
            env_config={**environment, **changes.get("env_config", {})},
            device=changes.get("device", "cpu"),
            offline=False,
            threaded=False,
            runners=0,
        )

    def exact_recipe(self, target: Target, row: ExactRow) -> Recipe:
        target.require("torch", "numpy")
        file = str(trainer_file(row.algorithm))
        return Recipe(library=self.NAME, algorithm=file, config={}) | row.changes


TRAINERS = Trainers()


def rows(argument: str) -> dict[str, Any]:
    """The same for every target, so a suite can ask before it knows the target."""
    return dict(TRAINERS.rows(Target(Path(), {}))[OLD_ARGUMENTS.get(argument, argument)])


def checkpoint_recipe(target: Target, trainer: str) -> Recipe:
    """With a learning rate that falls, so that there is a schedule to lose."""
    row = LearningRow(trainer, "discrete" if trainer == "DQN" else "box")
    return TRAINERS.learning_recipe(target, row, {"config": {"last_learning_step": 1000}})

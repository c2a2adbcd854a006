"""The base of a library whose algorithms are agent classes, as docs/project.md describes them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from rlconform.core.errors import InputError
from rlconform.core.verdict import Judgement
from rlconform.libraries.custom.learning import judge_agent
from rlconform.libraries.data_files import case_name
from rlconform.libraries.interface import Library, Rows
from rlconform.libraries.recipes import Recipes, read_recipes
from rlconform.probe.protocol import Recipe
from rlconform.questions.checkpoints.checks import QUESTIONS
from rlconform.questions.checkpoints.rows import CheckpointRow
from rlconform.questions.learning.probe_environments import ENVIRONMENTS
from rlconform.questions.learning.rows import LearningRow
from rlconform.questions.models.setting_values import located
from rlconform.target.interpreter import Target
from rlconform.target.pool import ProbePool


class AgentLibrary(Library):
    """Its recipes list its algorithms. A case is "not run" if the class lacks a method for it."""

    RECIPES: ClassVar[Path]

    def __init__(self) -> None:
        found = read_recipes(self.RECIPES, "custom")
        recipes = {name: self._located(name, recipe) for name, recipe in found.algorithms.items()}
        self._recipes = replace(found, algorithms=recipes)

    def _located(self, name: str, recipe: Recipe) -> Recipe:
        """Checks a recipe. The path of its class may be relative to the file of recipes."""
        where = f"{self.RECIPES}, [algorithms.{name}]"
        if not (name.startswith(f"{self.PREFIX}_") and name.isidentifier()):
            raise InputError(f"{where}: the name should be one word that begins {self.PREFIX}_")
        if ":" not in recipe.get("agent", ""):
            raise InputError(f"{where}: agent should be package.module:CLASS or FILE.py:CLASS")
        if recipe["actions"] not in ("discrete", "continuous"):
            raise InputError(f"{where}: actions should be 'discrete' or 'continuous'")
        return recipe | {"agent": located(recipe["agent"], self.RECIPES.parent)}

    def algorithms(self, target: Target) -> Sequence[str]:
        return list(self._recipes.algorithms)

    def data_file(self, target: Target, kind: str) -> Path | None:
        return self.RECIPES if kind == "recipes" else None

    def recipes(self, target: Target) -> Recipes:
        return self._recipes

    def require(self, target: Target) -> None:
        target.require(self.PACKAGE, "gymnasium")

    def rows(self, target: Target) -> Rows:
        names = self.algorithms(target)
        return super().rows(target) | {
            "value_row": {
                case_name(name, "values", q): LearningRow(
                    name, "values", question=q, judge=self._judge
                )
                for name in names
                for q in ENVIRONMENTS["values"].questions
            },
            "action_row": {
                name: LearningRow(name, "discrete", judge=self._judge) for name in names
            },
            "restore_row": {
                case_name(name, "restore", question): CheckpointRow(name, "restore", question)
                for name in names
                for question in QUESTIONS
            },
        }

    def _judge(self, probes: ProbePool, row: LearningRow, seed: int) -> Judgement:
        """No budget has been tuned for these classes, so each is judged like a project's own."""
        recipe = self.recipe(probes.target, row.algorithm)
        actions = "discrete" if recipe["actions"] == "discrete" else "unit_box"
        return judge_agent(probes, recipe, seed, actions, row.question)

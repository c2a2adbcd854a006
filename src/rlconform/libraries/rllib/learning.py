"""The rows and recipes of the learning suite for RLlib."""

from rlconform.core.tables import merged
from rlconform.libraries.rllib import recipes
from rlconform.probe.protocol import Recipe
from rlconform.questions.learning.probe_environments import LESSON_ENV, Study, lesson_for
from rlconform.questions.learning.rows import studies
from rlconform.target.interpreter import Target


def rows(target: Target, argument: str) -> dict[str, Study]:
    if "adapter" not in target.rllib:
        return {}
    return studies(target.rllib["adapter"], recipes.algorithms(target), argument)


def lesson_recipe(target: Target, study: Study, changes: Recipe) -> Recipe:
    usual = recipes.recipe(target, study.algorithm)
    lesson = lesson_for(study.lesson, changes.get("actions", usual["actions"]))
    setting: Recipe = {"env": LESSON_ENV}
    if "second" in lesson:
        setting = {"env": "learning_envs.TwoLessons", "config": usual["multi_agent"]}
        setting.update(recipes.MULTI_AGENT["policy_each"])
    recipe = recipes.recipe(target, study.algorithm, **dict(merged(setting, changes)))
    return {**recipe, "env_config": {**lesson, **changes.get("env_config", {})}}

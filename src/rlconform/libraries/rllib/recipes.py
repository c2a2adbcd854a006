"""Recipes with two agents, which only RLlib has."""

from rlconform.libraries.interface import recipe
from rlconform.probe.protocol import Recipe
from rlconform.target.interpreter import Target

#: Two agents in rock-paper-scissors, as changes to a recipe.
MULTI_AGENT: dict[str, Recipe] = {
    "shared_policy": {"policies": ["shared"], "mapping": "multi_agent.shared_policy"},
    "policy_each": {"policies": ["left", "right"], "mapping": "multi_agent.own_policy"},
}


def require_rllib(target: Target) -> None:
    target.require_library("rllib", "RLlib")


def two_agents(recipe: Recipe, layout: str) -> Recipe:
    """The changes that give a recipe two agents."""
    env: Recipe = {
        "env": "multi_agent.RockPaperScissors",
        "env_config": {"actions": recipe["actions"]},
    }
    return {**env, "config": recipe["multi_agent"], **MULTI_AGENT[layout]}


def multi_agent_recipe(target: Target, algorithm: str, layout: str) -> Recipe:
    return recipe(target, algorithm, **dict(two_agents(recipe(target, algorithm), layout)))

"""Two learners that share a batch should step as one learner does on all of it."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np

from ...envs.numbered_gym import NumberedEnv
from ...observe.exact.tally import Tally
from ...protocol import Recipe
from ...protocol.exact import Comparisons
from ...runtime.exceptions import stage
from .. import cluster
from .building import config_of
from .offline import random_episodes, update

_STEPS = 24


def _gradients(learner: Any) -> dict[str, Any]:
    """After one step, Adam's first moment is a tenth of the gradient."""
    names = {
        id(weight): name
        for name, weight in learner.module["default_policy"].unwrapped().named_parameters()
    }
    return {
        names[id(weight)]: 10 * state["exp_avg"].numpy()
        for _, optimizer in learner.get_optimizers_for_module("default_policy")
        for weight, state in optimizer.state.items()
        if id(weight) in names
    }


def compare(recipe: Recipe, seed: int) -> Comparisons:
    cluster.start()
    env, tally, found = NumberedEnv(recipe["env_config"]), Tally(), []
    spaces = {"default_policy": (env.observation_space, env.action_space)}
    episodes = random_episodes(env, np.random.default_rng(seed), _STEPS)
    # Single steps, so that the two learners get equal shares.
    steps = [episode[n : n + 1] for episode in episodes for n in range(len(episode))][:_STEPS]
    for number, step in enumerate(steps):
        step.id_ = str(number)
    weights = None
    for count in (0, 2):
        config = config_of(recipe, seed).learners(num_learners=count)
        with stage("build"):
            group = config.build_learner_group(spaces=spaces)
        try:
            weights = weights or copy.deepcopy(group.get_weights())
            group.set_weights(weights)
            with stage("training step"):
                update(group, episodes=copy.deepcopy(steps), timesteps={})
            results = group.foreach_learner(_gradients)
            found.append([one.get() if hasattr(one, "ok") else one for one in results])
        finally:
            group.shutdown()
    of_one, of_two = found
    for number, gradients in enumerate(of_two, 1):
        for name, right in of_one[0].items():
            size = np.abs(right).max() or 1
            where = f"{name} on learner {number}, as a share of its largest entry"
            tally.compare("gradient of two learners", where, gradients[name] / size, right / size)
    return tally.facts()

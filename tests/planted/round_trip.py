"""A probe operation that uses a library through the agent interface only."""

import tempfile
from pathlib import Path

from rlconform_probe.observe.digest import digest
from rlconform_probe.runtime.library import backend_of
from rlconform_probe.runtime.named import find


def round_trip(recipe):
    backend, env = backend_of(recipe), find(recipe["env"])(recipe["env_config"])
    observations = [env.observation_space.sample().clip(-1, 1) for _ in range(20)]

    def seen(agent):
        actions = [agent.act(observation).tolist() for observation in observations]
        legal = all(map(env.action_space.contains, actions))
        return {"weights": digest(agent.weights()), "actions": actions, "legal": legal}

    with backend.build(recipe, seed=1) as agent:
        agent.train(agent.iteration_steps)
        saved = seen(agent)
        agent.save(checkpoint := Path(tempfile.mkdtemp()))
    with backend.build(recipe, seed=2) as agent:
        fresh = seen(agent)
        agent.restore(checkpoint)
        return {"saved": saved, "fresh": fresh, "restored": seen(agent)}

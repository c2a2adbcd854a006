"""Training several policies does not repeat (cell ray16-tf)."""

import hashlib
import os
import subprocess
import sys

import numpy as np
import ray
import ray.rllib
import tree
from ray.rllib.env.multi_agent_env import make_multi_agent
from ray.tune.registry import get_trainable_cls

Env = make_multi_agent("CartPole-v1")


def configure(**more):
    ray.init(num_cpus=8, include_dashboard=False)
    algorithm = get_trainable_cls("PPO")
    settings = {
        "train_batch_size": 64,
        "rollout_fragment_length": 32,
        "num_workers": 0,
        "num_gpus": 0,
        "framework": "tf",
    }
    settings.update(env="CartPole-v1", seed=7, **more)
    env, names = Env({}), ["left", "right"]
    policies = dict.fromkeys(names, (None, env.observation_space, env.action_space, {}))
    Env.seed = lambda self, seed: [agent.seed(seed) for agent in self.agents]
    multiagent = {"policies": policies, "policy_mapping_fn": lambda agent, *_, **__: names[agent]}
    settings.update(env=Env, env_config={"num_agents": 2}, multiagent=multiagent)
    budget = {
        "min_iter_time_s": 0,
        "timesteps_per_iteration": 0,
        "log_sys_usage": False,
        "learning_starts": 0,
        "buffer_size": 200,
        "noise_size": 5000000,
        "sgd_minibatch_size": 16,
        "num_sgd_iter": 1,
    }
    return algorithm, {
        **{k: v for k, v in budget.items() if k in algorithm._default_config},
        **settings,
    }


if sys.argv[1:]:
    algorithm, config = configure()
    trained = algorithm(config=config)
    results = [trained.train() for _ in range(3)]
    weights = tree.flatten(trained.get_weights())
    print("weights", hashlib.sha1(b"".join(np.asarray(w).tobytes() for w in weights)).hexdigest())
    trained.stop()
else:  # the same seed in two processes should print the same line
    for number in "12":
        variables = {**os.environ, "PYTHONHASHSEED": number}
        subprocess.run([sys.executable, __file__, "once"], env=variables, check=True)

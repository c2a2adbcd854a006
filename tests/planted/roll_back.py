"""Rolls an algorithm back within one long episode, twice from one state, and trains on."""

import json
import sys
import tempfile

import ray
from ray import tune
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.algorithms.sac import SACConfig
from ray.rllib.env.multi_agent_env import make_multi_agent

sys.path.insert(0, sys.argv[1])
from remedies.learner_state import keep_learner_state
from remedies.restores import keep_replay_buffer


def off_policy(kind):
    config = SACConfig().environment("Pendulum-v1").rl_module(model_config={"fcnet_hiddens": [8]})
    if kind.startswith("MultiAgent"):
        tune.register_env("two", lambda _: make_multi_agent("Pendulum-v1")({"num_agents": 2}))
        config.environment("two").multi_agent(
            policies={"p"}, policy_mapping_fn=lambda *_, **__: "p"
        )
    config.env_runners(rollout_fragment_length=10).reporting(min_sample_timesteps_per_iteration=20)
    return config.training(
        replay_buffer_config={"type": kind, "capacity": 90, "alpha": 0.6, "beta": 0.4},
        num_steps_sampled_before_learning_starts=30,
        train_batch_size_per_learner=8,
    )


def built(config):
    config.env_runners(num_env_runners=0).reporting(min_time_s_per_iteration=0)
    return keep_replay_buffer(keep_learner_state(config)).build()


def stored(algorithm):
    buffer = algorithm.local_replay_buffer
    return [sum(map(len, buffer.episodes)), len(buffer._indices)]


def train(algorithm, iterations):
    for _ in range(iterations):
        algorithm.train()


if __name__ == "__main__":
    ray.init(num_cpus=2, include_dashboard=False)
    found = {}
    for kind in sys.argv[2:]:
        algorithm = built(off_policy(kind))
        train(algorithm, 1)  # it has not begun to learn
        state, sizes = algorithm.get_state(), [stored(algorithm)]
        for iterations in (2, 2):
            train(algorithm, iterations)
            algorithm.set_state(state)
            sizes.append(stored(algorithm))
        train(algorithm, 4)  # until the restored episode has been evicted
        found[kind] = sizes
    config = PPOConfig().environment("CartPole-v1")
    # Every update exceeds this target, so the coefficient is sure to move.
    ppo = built(config.training(train_batch_size_per_learner=128, kl_target=1e-9))
    folder, coefficients = ppo.save_to_path(tempfile.mkdtemp()), []
    for act in (lambda: train(ppo, 2), lambda: ppo.restore_from_path(folder)):
        act()
        table = ppo.learner_group._learner.curr_kl_coeffs_per_module
        coefficients.append(round(table["default_policy"].item(), 6))
    print(json.dumps({"stored": found, "kl": coefficients}))

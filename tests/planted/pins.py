"""Each function changes an RLlib config so that one source of variation is held still."""

import gymnasium as gym
import numpy as np
from ray.rllib.algorithms.callbacks import DefaultCallbacks


def _after_building(*changes):
    class Pin(DefaultCallbacks):
        def on_algorithm_init(self, *, algorithm, **kwargs):
            for change in changes:
                change(algorithm)

    return lambda config: config.callbacks(Pin)


def _seed_appo_buffer(algorithm):
    algorithm.learner_group._learner._learner_thread_in_queue._rng = np.random.default_rng(0)


def _seed_replay(algorithm):
    """DreamerV3 makes its buffer after the callback, so this waits for the first step."""
    step, rng = algorithm.training_step, np.random.default_rng(0)

    def seeded_step():
        algorithm.replay_buffer.rng = rng
        return step()

    algorithm.training_step = seeded_step


def _seed_actions(algorithm):
    algorithm.env_runner.env.action_space.seed(0)


appo_buffer = _after_building(_seed_appo_buffer)
dreamer_replay = _after_building(_seed_replay)
dreamer_actions = _after_building(_seed_actions)
dreamer_both = _after_building(_seed_replay, _seed_actions)
policy_actions = _after_building(lambda algorithm: algorithm.get_policy().action_space.seed(0))


def seeded_cartpole(config):
    env = gym.make("CartPole-v1")
    env.reset(seed=config.worker_index)
    return env

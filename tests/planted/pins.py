"""Each function changes an RLlib config so that one source of variation is held still."""

import numpy as np
from ray.rllib.algorithms.callbacks import DefaultCallbacks


def _after_building(change):
    class Pin(DefaultCallbacks):
        def on_algorithm_init(self, *, algorithm, **kwargs):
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


appo_buffer = _after_building(_seed_appo_buffer)
dreamer_replay = _after_building(_seed_replay)

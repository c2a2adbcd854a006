"""Target networks are in training mode, so dropout and batch norm act in them (cell default)."""

from ray.rllib.algorithms.dqn import DQNConfig

config = DQNConfig().environment("CartPole-v1").training(num_steps_sampled_before_learning_starts=0)
algorithm, modes = config.reporting(min_sample_timesteps_per_iteration=8).build(), set()
for _, target in algorithm.learner_group._learner.module[
    "default_policy"
].get_target_network_pairs():
    target.register_forward_hook(lambda network, *_: modes.add(network.training))
algorithm.train()
print("training mode in the target networks:", modes, "and should be {False}")

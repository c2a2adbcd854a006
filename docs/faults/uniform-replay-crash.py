"""DQN crashes with EpisodeReplayBuffer (cell ray240)."""

from ray.rllib.algorithms.dqn import DQNConfig

config = DQNConfig().environment("CartPole-v1").training(num_steps_sampled_before_learning_starts=0)
config.training(
    replay_buffer_config={"type": "EpisodeReplayBuffer", "capacity": 100}
).build().train()

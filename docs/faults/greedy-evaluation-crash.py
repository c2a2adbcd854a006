"""PPO's RLModule crashes when it evaluates without exploring (cell ray26)."""

from ray.rllib.algorithms.ppo import PPOConfig

config = PPOConfig().environment("CartPole-v1").rollouts(num_rollout_workers=0).framework("torch")
config.evaluation(evaluation_interval=1, evaluation_config={"explore": False}).build().evaluate()

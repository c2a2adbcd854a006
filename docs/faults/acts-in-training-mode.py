"""Modules sample in training mode, so dropout stays on (cell ray249)."""

from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner

runner = SingleAgentEnvRunner(
    config=PPOConfig().environment("CartPole-v1").env_runners(num_env_runners=0)
)
modes = set()
runner.module.pi.register_forward_hook(lambda layer, *_: modes.add(layer.training))
runner.sample(num_timesteps=4)
print("training mode while sampling:", modes, "and should be {False}")

"""An agent's time limit becomes a termination if another agent has terminated (cell default)."""

import gymnasium as gym
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.env.multi_agent_env import MultiAgentEnv
from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner

SPACE = gym.spaces.Box(-1, 1, (3,))


class Env(MultiAgentEnv):
    """Agent a gets 1 and terminates. Agent b gets 1 twice, and is then truncated."""

    def __init__(self, config=None):
        self.agents = self.possible_agents = ["a", "b"]
        self.observation_spaces = dict.fromkeys("ab", SPACE)
        self.action_spaces = dict.fromkeys("ab", gym.spaces.Discrete(2))
        super().__init__()

    def reset(self, *, seed=None, options=None):
        self.age = 0
        return {name: SPACE.sample() for name in "ab"}, {}

    def step(self, actions):
        self.age += 1
        seen, rewards = {name: SPACE.sample() for name in actions}, dict.fromkeys(actions, 1.0)
        if self.age == 1:
            return seen, rewards, {"a": True, "__all__": False}, {"__all__": False}, {}
        return seen, rewards, {"__all__": False}, {"b": True, "__all__": True}, {}


config = (
    PPOConfig()
    .environment(Env)
    .env_runners(num_env_runners=0)
    .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
)
(episode,) = MultiAgentEnvRunner(config=config).sample(num_episodes=1)
print("b is terminated:", episode.agent_episodes["b"].is_terminated, "and should be False")

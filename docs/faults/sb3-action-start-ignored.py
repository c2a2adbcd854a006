"""The start of a Discrete action space is ignored (cell sb3-newest)."""

import gymnasium as gym
from stable_baselines3 import PPO

given = set()


class Env(gym.Env):
    observation_space = gym.spaces.Box(-1, 1, (4,))
    action_space = gym.spaces.Discrete(3, start=5)

    def reset(self, *, seed=None, options=None):
        return self.observation_space.sample(), {}

    def step(self, action):
        given.add(int(action))
        return self.observation_space.sample(), 1.0, False, False, {}


PPO("MlpPolicy", Env(), n_steps=64).learn(64)
print(f"{Env.action_space} was given {sorted(given)}")

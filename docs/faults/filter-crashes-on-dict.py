"""MeanStdFilter crashes on a Dict (cell default)."""

import gymnasium as gym
from ray.rllib.connectors.env_to_module import MeanStdFilter
from ray.rllib.env.single_agent_episode import SingleAgentEpisode

space = gym.spaces.Dict(position=gym.spaces.Box(-1, 1, (3,)), speed=gym.spaces.Box(-1, 1, (2,)))
connector = MeanStdFilter()
connector.input_observation_space = space
connector(rl_module=None, batch={}, episodes=[SingleAgentEpisode(observations=[space.sample()])])

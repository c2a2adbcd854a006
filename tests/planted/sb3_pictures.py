"""Prints for each case whether MixedExtractor's first convolution gets the environment's picture.

A case has a shape, a dtype, the true layout, and the extractor's arguments or a script of `--fix`.
"""

import ast
import json
import re
import runpy
import sys

import gymnasium as gym
import numpy as np
from stable_baselines3 import PPO

MixedExtractor = runpy.run_path(sys.argv[1])["MixedExtractor"]


class Camera(gym.Env):
    action_space = gym.spaces.Discrete(2)

    def __init__(self, shape, dtype):
        image = gym.spaces.Box(0, 255 if dtype == "uint8" else 1, tuple(shape), np.dtype(dtype))
        self.observation_space = gym.spaces.Dict(cam=image)


def model_for(env, given):
    if given == "docstring":
        given = {"layouts": ast.literal_eval(re.search(r"\{.*?\}", MixedExtractor.__doc__)[0])}
    if isinstance(given, str):
        return runpy.run_path(given)["main"](64)
    settings = {"features_extractor_class": MixedExtractor, "features_extractor_kwargs": given}
    return PPO("MultiInputPolicy", env, n_steps=64, policy_kwargs={**settings, "ortho_init": False})


def gets_the_picture(shape, dtype, layout, given):
    env, seen = Camera(shape, dtype), []
    model, observation = model_for(env, given), env.observation_space.sample()
    first = model.policy.features_extractor.images[0].cnn[0]
    first.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0][0].numpy()))
    model.predict(observation)
    picture = observation["cam"].transpose([layout.index(axis) for axis in "CHW"])
    picture = picture / (255 if dtype == "uint8" else 1)
    return seen[0].shape == picture.shape and np.allclose(seen[0], picture)


print(json.dumps([gets_the_picture(*case) for case in json.loads(sys.argv[2])]))

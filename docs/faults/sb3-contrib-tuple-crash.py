"""MaskablePPO and RecurrentPPO crash on a Tuple observation (cell sb3-newest)."""

import gymnasium as gym
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import PPO

for algorithm, policy in [
    (PPO, "MultiInputPolicy"),
    (MaskablePPO, "MultiInputPolicy"),
    (RecurrentPPO, "MultiInputLstmPolicy"),
]:
    try:
        algorithm(policy, gym.make("Blackjack-v1"))
    except (AttributeError, NotImplementedError) as error:
        print(f"{algorithm.__name__}: {error!r}")

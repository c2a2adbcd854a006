"""The installed Gymnasium, or the Gym before it."""

try:
    import gymnasium as gym
except ImportError:
    import gym

    OLD_GYM = True
else:
    OLD_GYM = False

__all__ = ["OLD_GYM", "gym"]

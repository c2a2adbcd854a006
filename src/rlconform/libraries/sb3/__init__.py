"""Turns recipes of Stable-Baselines3 into jobs."""

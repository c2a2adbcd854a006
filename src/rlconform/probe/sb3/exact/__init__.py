"""Stable-Baselines3 in the update and experience suites."""

"""All that knows Stable-Baselines3."""

"""Examines each RLModule of a setup: its routes, its forward passes and its training."""

"""A conformance suite for reinforcement-learning stacks."""

from rlconform.core import moved

moved.install()

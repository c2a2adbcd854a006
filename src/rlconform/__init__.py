"""A conformance suite for reinforcement-learning stacks."""

"""Trains an algorithm on a probe environment, and reads what it has learnt."""

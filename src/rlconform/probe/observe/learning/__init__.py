"""Trains an algorithm on a lesson, and reads what it has learnt."""

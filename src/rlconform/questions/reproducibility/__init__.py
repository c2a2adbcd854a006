"""Finds where, and why, two runs of a user's command first differ."""

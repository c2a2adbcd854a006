"""A library of two algorithms. rlconform imports this file, so it imports nothing heavy."""

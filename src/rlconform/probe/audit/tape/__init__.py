"""Runs twins of the user's script on a tape: an environment that plays fixed, short episodes."""

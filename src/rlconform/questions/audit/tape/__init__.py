"""Compares twins of a script on a tape: an environment that plays fixed, short episodes."""

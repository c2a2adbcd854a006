"""Saves an algorithm, restores it in another process, and finds what that has changed."""

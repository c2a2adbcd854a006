"""Runs a class of the user's, which has the methods that docs/project.md lists."""

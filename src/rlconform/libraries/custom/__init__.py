"""A class of the user's as an algorithm. docs/project.md lists its methods."""

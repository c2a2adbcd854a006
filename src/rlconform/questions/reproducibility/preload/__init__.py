"""Traces an unmodified libtorch program, through a library that the loader puts in first."""

"""Runs our own torch trainers, and says how to compile against libtorch."""

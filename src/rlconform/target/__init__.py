"""The interpreter under test: its virtualenv, its pool of probes, and their sandbox."""

from rlconform.core import moved

__getattr__ = moved.attributes_of(__name__)

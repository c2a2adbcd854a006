"""The earlier path of seeded.py, which users' copies of fixtures/ import."""

from .seeded import *  # noqa: F403

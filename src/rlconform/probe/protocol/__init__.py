"""What the driver may ask of a probe, and the facts that come back. Both sides import this folder.

All of it travels as JSON.
"""

# ruff: noqa: F403

from .facts import *
from .layouts import is_image as is_image
from .operations import *
from .recipes import *
from .spaces import *

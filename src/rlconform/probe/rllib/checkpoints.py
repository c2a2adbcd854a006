"""RLlib in the checkpoint suite. runtime/checkpoints.py describes each function."""

from .restoring.alone import act_alone
from .restoring.users import load
from .restoring.ways import new, restored

__all__ = ["act_alone", "load", "new", "restored"]

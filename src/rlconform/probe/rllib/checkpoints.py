"""RLlib in the checkpoint suite. runtime/checkpoints.py describes each function."""

from .restoring.alone import act_alone
from .restoring.ways import load, new, restored

__all__ = ["act_alone", "load", "new", "restored"]

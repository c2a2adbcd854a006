"""RLlib in the checkpoint suite. runtime/checkpoints.py describes each function."""

from .restoring.methods import new, restored
from .restoring.standalone_policy import act_alone
from .restoring.user_checkpoints import load

__all__ = ["act_alone", "load", "new", "restored"]

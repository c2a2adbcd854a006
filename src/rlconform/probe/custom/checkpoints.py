"""Saves and restores a user's object.

Its transient members are not compared. They make up the fixed batch instead, so that both
processes train on from the same ones.
"""

from __future__ import annotations

import pathlib
import pickle
from typing import AbstractSet, Any, Mapping

from ..observe.checkpoints.members import is_environment, is_torch
from ..observe.checkpoints.walk import Path
from ..runtime.agent import Unsupported
from .agent import CustomAgent
from .members import Members
from .transient import data_members, find_transient, pickled, restart_with

_TRANSIENT = "transient.pkl"


class SavedAgent(CustomAgent):
    """It trains on a `Scripted` environment with the spaces of the recipe's."""

    scripted = True
    _transient: AbstractSet[Path] = frozenset()

    def _left_out(self) -> Members:
        found = data_members(self).items()
        return {p: m for p, m in found if m.is_history or m.value is None or p in self._transient}

    def state_roots(self) -> Mapping[str, Any]:
        if not self.has("save"):
            raise Unsupported("save", f"{self.name} has no methods save() and restore()")
        self._skipped = {(id(m.owner), path[-1]) for path, m in self._left_out().items()}
        return {"self": self.object}

    def skip(self, owner: Any, name: str, value: Any) -> bool:
        return (id(owner), name) in self._skipped

    def settle(self) -> None:
        """The optimizers stand still meanwhile, or every change would spread to the weights."""
        held = [m.value for m in self.members().values() if is_torch(m.value, "optim.Optimizer")]
        usual = [(optimizer, optimizer.step) for optimizer in held]
        for optimizer in held:
            optimizer.step = lambda *_, **__: None
        self._transient, self.read_when_acting = find_transient(self)
        for optimizer, step in usual:
            optimizer.step = step
        shown = [(p, m.owner) for p, m in self._left_out().items() if m.value is not None]
        self.not_compared = [".".join(p) for p, owner in shown if not is_environment(owner)]

    def save(self, folder: pathlib.Path) -> None:
        (folder / _TRANSIENT).write_bytes(pickle.dumps((self._transient, self.read_when_acting)))
        (folder / "agent").mkdir(exist_ok=True)
        self.call("save", folder=folder / "agent")

    def restore(self, folder: pathlib.Path) -> None:
        self.call("restore", folder=folder / "agent")
        self._transient, self.read_when_acting = pickle.loads((folder / _TRANSIENT).read_bytes())
        self.has_updated = True

    def fixed_batch(self) -> bytes:
        return pickled(self._left_out())

    def update(self, batch: bytes) -> None:
        restart_with(self, pickle.loads(batch))
        self.train(self.iteration_steps)

"""What the checkpoint suite asks of a library, in the module `checkpoints` of its folder."""

from __future__ import annotations

import importlib
from pathlib import Path
from typing import Any, Callable, ContextManager, Mapping, NamedTuple, Protocol

from ..protocol.checkpoints import Saved, Subject

#: The name of the root that is the local env runner.
RUNNER = "env_runner"
#: Whether an owner's member, with this name and value, is no state of the training.
Skip = Callable[[Any, str, Any], bool]


class Cannot(Exception):
    """An experiment does not apply to this algorithm. The text says why."""


class Cell:
    """Stands for a value that only its library can reach, such as a TensorFlow variable."""

    def __init__(
        self, part: str, read: Callable[[], Any], write: Callable[[Any], None] | None = None
    ) -> None:
        self.part, self.read, self.write = part, read, write


class Network(NamedTuple):
    """A root that is no torch module, but like one keeps its last outputs and losses as tensors."""

    owner: Any


class Trainee(Protocol):
    """An algorithm that is to be saved, or has been restored."""

    name: str
    #: It samples or learns beside its `train`, so that an iteration has no fixed size.
    asynchronous: bool

    def skip(self, owner: Any, name: str, value: Any) -> bool:
        """A `Skip`."""

    def roots(self) -> Mapping[str, Any]:
        """Where the walk starts, in order. The root "replay" holds stored experience."""

    def elsewhere(self, read: Callable[[Mapping[str, Any], Skip], Any]) -> list[Any]:
        """The answers of `read` for the roots of each remote runner."""

    def train(self) -> int | None:
        """One iteration. Returns the sampled steps that it reports."""

    def rest(self) -> None:
        """Lets the work in other threads end, and gives every runner the latest weights."""

    def save(self, folder: Path) -> None:
        """Writes all that the library's ways to restore need."""

    def fixed_batch(self) -> Any:
        """A batch to learn from, which can be pickled."""

    def update(self, batch: Any) -> None: ...

    def act(self, steps: int) -> list[tuple[Any, Any]]:
        """Samples with no exploration. Returns what the environment showed and was given."""


class Keeper(Protocol):
    def new(self, subject: Subject, seed: int, folder: Path) -> ContextManager[Trainee]: ...

    def load(self, trainee: Trainee, subject: Subject, folder: Path) -> Saved:
        """Restores the user's own checkpoint, and says what it is."""

    def restored(
        self, subject: Subject, seed: int, folder: Path, way: str
    ) -> ContextManager[Trainee]: ...

    def act_alone(self, subject: Subject, folder: Path, observations: list[Any]) -> list[Any]:
        """The best actions of the saved policy, loaded with no algorithm around it."""


def keeper_of(subject: Subject) -> Keeper:
    module: Any = importlib.import_module(f"..{subject['library']}.checkpoints", __package__)
    return module

"""The one interface between the experiments and whatever they train.

An `Agent` must train and act, and a `Backend` must build agents. Every other method is an optional
capability. A case that needs one that is absent is "not run", with the capability's name.
"""

from __future__ import annotations

import contextlib
import dataclasses
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, Callable, Container, ContextManager, Iterator, Mapping, NamedTuple, Sequence

from ..protocol import Fitted, Logs, Model, Recipe, Registry, SettingNames
from ..protocol.checkpoints import Saved, Subject
from ..protocol.scripted import Remedies, Script
from ..protocol.setups import Own, Source
from .exceptions import Missing, stage

#: The name of the state root that is the local env runner.
RUNNER = "env_runner"
#: Takes an object, and a member's name and value. True if the member is no state of the training.
Skip = Callable[[Any, str, Any], bool]


class Unsupported(Missing):
    """An agent or its backend lacks a capability that the case needs."""

    def __init__(self, capability: str, reason: str = "") -> None:
        reason = reason or f"the agent has no `{capability}`"
        super().__init__(capability, reason, f"Implement `{capability}` to run this case.")


@dataclasses.dataclass
class Accessor:
    """Stands for a value that only its library can reach, such as a TensorFlow variable."""

    part: str
    read: Callable[[], Any]
    write: Callable[[Any], None] | None = None


class NetworkRoot(NamedTuple):
    """A state root that is no torch module, but like one may hold its last outputs as tensors."""

    owner: Any


class Sampler(NamedTuple):
    """An algorithm's own path from an environment to its model, with no learner or cluster."""

    model: str
    parameters: int
    #: Starts an episode and acts once. Returns the model's output, where the library keeps it.
    act: Callable[[], Any]
    stop: Callable[[], None]
    framework: str
    #: Uses up an observation that was fetched before the one to be shown.
    flush: Callable[[], Any] = lambda: None


class Agent(ABC):
    """An algorithm that has been built. Where it has several policies, they count from 0."""

    #: The algorithm's name in messages.
    name: str
    #: The `steps` that an experiment passes to `train` between two readings.
    iteration_steps = 16
    #: It samples or learns in the background, so an iteration has no fixed size.
    asynchronous = False
    #: Its optimizers step in another process.
    learns_remotely = False
    #: Groups of names that the library may keep in a set, whose order depends on their hashes.
    hashed_names: Sequence[list[str]] = ()
    #: The members that `skip` leaves out, where the user should be told of them.
    not_compared: Sequence[str] = ()
    #: The paths of values that acting reads. They are state even if each update overwrites them.
    read_when_acting: Container[tuple[str, ...]] = ()

    @abstractmethod
    def train(self, steps: int) -> int:
        """Take at least `steps` more steps of the environment, and at least one iteration.

        Returns its own count of the steps since training began, or 0 if it keeps none.
        """

    @abstractmethod
    def act(self, observation: Any) -> Any:
        """The best action for an observation that needs no preprocessing."""

    def value(self, observations: Any, policy: int) -> tuple[Any, Any]:
        """For a batch: the critic's values, and the entropy bonus that its targets add to them."""
        raise Unsupported("value")

    def figures(self) -> dict[str, float]:
        """What it reported after the last iteration, named as in `Figures`."""
        raise Unsupported("figures")

    def weights(self) -> dict[str, Any]:
        """The tensors that training changes, by name. For torch, the live parameters."""
        raise Unsupported("weights")

    def policy_weights(self, policy: int) -> dict[str, Any]:
        """The weights of one policy, with those of its target networks."""
        return self.weights()

    def is_target(self, name: str) -> bool:
        """Whether the weight with this name belongs to a target network."""
        return "target" in name

    def save(self, folder: Path) -> None:
        """Write all that any of the library's restore methods needs."""
        raise Unsupported("save")

    def restore(self, folder: Path) -> None:
        raise Unsupported("restore")

    def restore_with_experience(self, folder: Path, batch: bytes) -> None:
        """Restore as if its replay buffer had been saved too. `batch` is `fixed_batch`'s pickle."""
        raise Unsupported("restore_with_experience")

    def load_user_checkpoint(self, subject: Subject, folder: Path) -> Saved:
        """Restore a checkpoint that the user's own training wrote, and describe it."""
        raise Unsupported("load_user_checkpoint")

    def state_roots(self) -> Mapping[str, Any]:
        """The objects that hold its state, in order. The root "replay" holds stored experience."""
        raise Unsupported("state_roots")

    def skip(self, owner: Any, name: str, value: Any) -> bool:
        """The `Skip` for a walk from these roots."""
        return False

    def remote_states(self, read: Callable[[Mapping[str, Any], Skip], Any]) -> list[Any]:
        """What `read` returns for the state roots of each remote runner."""
        return []

    def settle(self) -> None:
        """Let the work in other threads end, and give every runner the latest weights."""
        return None

    def record_batches(self) -> None:
        """Called before the training, if `fixed_batch` may be called after it."""
        return None

    def fixed_batch(self) -> Any:
        """A batch for `update`, which can be pickled."""
        raise Unsupported("update")

    def update(self, batch: Any) -> None:
        """Make one update on this batch."""
        raise Unsupported("update")

    def play(self, steps: int) -> list[tuple[Any, Any]]:
        """Sample with no exploration. Returns each observation with the action that followed."""
        raise Unsupported("play")


class Backend(ABC):
    """A library of algorithms. The `library.py` in its folder of the probe has one as `BACKEND`."""

    @abstractmethod
    def build(
        self, recipe: Recipe, seed: int, device: str = "cpu", streams: str | None = None
    ) -> ContextManager[Agent]:
        """With `streams`, each environment records its first steps in that folder."""

    def build_offline(
        self, recipe: Recipe, seed: int, episodes: list[dict[str, Any]]
    ) -> ContextManager[Agent]:
        """An agent that learns from these episodes, and not from its environment."""
        raise Unsupported("build_offline")

    def build_to_watch(self, recipe: Recipe, seed: int) -> ContextManager[Any]:
        """A `Training` of observe/exact, for the update and experience suites."""
        raise Unsupported("build_to_watch")

    def build_to_script(self, recipe: Recipe, seed: int, script: Script) -> ContextManager[Any]:
        """A `Learning` of observe/scripted, for the cases on a user's own training."""
        raise Unsupported("build_to_script")

    def missing_remedies(self, recipe: Recipe) -> Remedies:
        """The remedies that a user config needs on this version, and has not got."""
        return {"missing": []}

    def numeric_settings(self, recipe: Recipe) -> dict[str, float | None]:
        """The settings of the update that take a number, from the library's own signature."""
        raise Unsupported("numeric_settings")

    def registry(self) -> Registry:
        """The algorithms of the installed version."""
        raise Unsupported("registry")

    def settings(self, recipe: Recipe) -> SettingNames:
        raise Unsupported("settings")

    def sampler(self, recipe: Recipe, seed: int) -> Sampler:
        raise Unsupported("sampler")

    def log(self, recipe: Recipe, via: str, iterations: int, late_metric: str) -> Logs:
        """Train as a user would, with logging. The last iteration brings a new metric."""
        raise Unsupported("log")

    def read_source(self, own: Own) -> Source:
        """Which algorithm and environment a user config or a checkpoint is for."""
        raise Unsupported("read_source")

    def fit(self, recipe: Recipe) -> Fitted:
        """What our budget makes of a user config."""
        raise Unsupported("fit")

    def examine(self, recipe: Recipe, train: bool, most_parameters: int) -> Model:
        """Each model of a user config, on the user's environment."""
        raise Unsupported("examine")

    def build_to_save(self, subject: Subject, seed: int, folder: Path) -> ContextManager[Agent]:
        """A new agent, whose checkpoint will be written to `folder`."""
        return self.build(subject["recipe"], seed)

    @contextlib.contextmanager
    def restored(self, subject: Subject, seed: int, folder: Path, method: str) -> Iterator[Agent]:
        """The saved agent. It is built with another seed, so that it shares nothing by chance."""
        with self.build_to_save(subject, seed + 1, folder) as agent:
            with stage("restore"):
                agent.restore(folder)
            yield agent

    def act_standalone(self, subject: Subject, folder: Path, observations: list[Any]) -> list[Any]:
        """The best actions of the saved policy, loaded as it would be for serving."""
        with self.build_to_save(subject, 0, folder) as agent:
            agent.restore(folder)
            return [agent.act(observation) for observation in observations]

"""The seam between the experiments and a library of algorithms.

A library is a folder of the probe whose `library.py` has the functions of `Library`.
"""

from __future__ import annotations

import importlib
import importlib.util
from typing import Any, Callable, ContextManager, NamedTuple, Protocol

from ..protocol import LIBRARIES, Fitted, Logs, Model, Recipe, Registry, SettingNames
from ..protocol.setups import Own, Source


class Agent(Protocol):
    """An algorithm that has been built."""

    #: Groups of names that the library may keep in a set.
    names: list[list[str]]
    #: Its optimizers step in another process.
    learns_remotely: bool

    def train(self) -> None:
        """One iteration."""

    def weights(self) -> dict[str, Any]:
        """The tensors that training changes, by name. For torch, the live parameters."""

    def act(self, observation: Any) -> Any:
        """The policy's best action for an observation that needs no preprocessing."""

    def save(self, folder: str) -> str:
        """Write a checkpoint into an empty folder, and return what `restore` takes."""

    def restore(self, checkpoint: str) -> None: ...


class Sampler(NamedTuple):
    """An algorithm's own way from an environment to its model, with no learner or cluster."""

    model: str
    parameters: int
    #: Starts an episode and acts once. Returns the model's output, where the library keeps it.
    act: Callable[[], Any]
    stop: Callable[[], None]
    framework: str
    #: Uses up an observation that was fetched before the one to be shown.
    flush: Callable[[], Any] = lambda: None


class Library(Protocol):
    def registry(self) -> Registry:
        """Its algorithms."""

    def settings(self, recipe: Recipe) -> SettingNames: ...

    def build(
        self, recipe: Recipe, seed: int, device: str = "cpu", streams: str | None = None
    ) -> ContextManager[Agent]:
        """With `streams`, each environment records its first steps in that folder."""

    def sampler(self, recipe: Recipe, seed: int) -> Sampler: ...

    def log(self, recipe: Recipe, via: str, iterations: int, late_metric: str) -> Logs:
        """Train as a user would, with logging. The last iteration brings a new metric."""

    def read_source(self, own: Own) -> Source:
        """What a config of the user's, or a checkpoint, is for."""

    def fit(self, recipe: Recipe) -> Fitted:
        """What our budget makes of a user's setup."""

    def examine_whole(self, recipe: Recipe, train: bool, most_parameters: int) -> Model:
        """Each model of a setup, on its own environment."""


class Host(Protocol):
    """What a library adds to environments: its `environments.py`. Importing that is cheap."""

    def context(self, config: Any) -> Any:
        """An environment's config, as the library hands it to a constructor."""

    def creator(self, name: str) -> Callable[[Any], Any] | None:
        """The function behind a name that the library knows."""

    def adopted(self, made: Any) -> Any:
        """The environment that the library makes of this object, or else the object."""

    def agents(self, env: Any) -> list[Any] | None:
        """The agents that an environment declares. None if it has no more than Gymnasium's one."""

    def spaces(self, env: Any, agent: Any) -> tuple[Any, Any]:
        """One agent's observation and action space."""

    def check_agents(self, env: Any) -> str:
        """Run the library's checker for several agents, and return its name."""


def hosts() -> list[Host]:
    """Those of the libraries that are installed."""
    names = [name for name, package in LIBRARIES.items() if importlib.util.find_spec(package)]
    found: Any = [importlib.import_module(f"..{name}.environments", __package__) for name in names]
    return found


def library_named(name: str) -> Library:
    module: Any = importlib.import_module(f"..{name}.library", __package__)
    return module


def library_of(recipe: Recipe) -> Library:
    return library_named(recipe["library"])


def registry(library: str = "rllib") -> Registry:
    return library_named(library).registry()


def settings(recipe: Recipe) -> SettingNames:
    return library_of(recipe).settings(recipe)


def log(recipe: Recipe, via: str, iterations: int, late_metric: str) -> Logs:
    return library_of(recipe).log(recipe, via, iterations, late_metric)


def read_source(library: str, own: Own) -> Source:
    return library_named(library).read_source(own)


def fit(recipe: Recipe) -> Fitted:
    return library_of(recipe).fit(recipe)


def examine_whole(recipe: Recipe, train: bool, most_parameters: int) -> Model:
    return library_of(recipe).examine_whole(recipe, train, most_parameters)

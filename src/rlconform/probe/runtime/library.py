"""The seam between the experiments and a library of algorithms.

A library is a folder of the probe whose `library.py` has the functions of `Library`.
"""

from __future__ import annotations

import importlib
from typing import Any, Callable, ContextManager, NamedTuple, Protocol

from ..protocol import Logs, Recipe, Registry, SettingNames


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

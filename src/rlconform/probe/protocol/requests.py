"""What the driver sends: the keyword arguments of an operation's function."""

from __future__ import annotations

from typing import TypedDict

from .recipes import Recipe
from .setups import Own
from .spaces import Settings, Space


class NoRequest(TypedDict):
    pass


class LibraryRequest(TypedDict):
    library: str


class DeviceRequest(TypedDict):
    device: str


class RecipeRequest(TypedDict):
    recipe: Recipe


class SeededRequest(RecipeRequest):
    seed: int


class TrainingRequest(SeededRequest, DeviceRequest):
    pass


class LoggingRequest(RecipeRequest):
    via: str
    iterations: int
    late_metric: str


class NumberRequest(TypedDict):
    #: The type that holds each value.
    kind: str
    key: str
    values: list[float]


class ModelRequest(RecipeRequest):
    space: Space
    train: bool
    most_parameters: int


class WholeRequest(RecipeRequest):
    train: bool
    most_parameters: int


class SourceRequest(LibraryRequest):
    own: Own


class _Env(TypedDict):
    name: str
    folder: str
    config: Settings


class EnvRequest(_Env, total=False):
    imports: list[str]
    layouts: dict[str, str]


class PlayRequest(EnvRequest):
    seed: int


class ReturnsRequest(TypedDict):
    path: str
    env: str
    seed: int
    steps: int


class TrainerRequest(ReturnsRequest, DeviceRequest, total=False):
    save: bool
    resume: str


class BenchRequest(TypedDict, total=False):
    """Each benchmark takes some of these."""

    seconds: float
    device: str
    batch: int
    mode: str
    recipe: Recipe
    path: str
    network: str
    way: str
    environments: int
    space: Space
    against: str

"""Stable-Baselines3 behind the probe's seam. runtime/library.py describes each function."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Any, Iterator

from ..protocol import Recipe, Registry, SettingNames
from ..runtime.library import Agent, Sampler
from . import algorithms, networks
from .building import AROUND, Built, built
from .iterations import iterate
from .logs import log
from .models import examine_whole
from .survey import fit, read_source

__all__ = [
    "build",
    "examine_whole",
    "fit",
    "log",
    "read_source",
    "registry",
    "sampler",
    "settings",
]


class _Agent:
    learns_remotely = False

    def __init__(self, made: Built) -> None:
        self.model, self._horizon = made.model, made.around["n_timesteps"]
        self.names: list[list[str]] = []

    def train(self) -> None:
        iterate(self.model, self._horizon)

    def weights(self) -> dict[str, Any]:
        return networks.weights(self.model)

    def act(self, observation: Any) -> Any:
        return networks.best_action(self.model, observation)

    def save(self, folder: str) -> str:
        self.model.save(file := str(Path(folder, "model.zip")))
        return file

    def restore(self, checkpoint: str) -> None:
        self.model.set_parameters(checkpoint)


def registry() -> Registry:
    return {"adapter": "sb3", "algorithms": sorted(algorithms.registry())}


def settings(recipe: Recipe) -> SettingNames:
    cls = algorithms.registry()[recipe["algorithm"]]
    own = {**algorithms.defaults(cls), **AROUND}
    kinds = {bool: ["truth"], int: ["whole"], float: ["number"]}
    return {
        "algorithm": sorted(own),
        "model": sorted(
            {key for p in cls.policy_aliases.values() for key in algorithms.defaults(p)}
        ),
        "model_table": "policy_kwargs",
        "framework": "torch",
        "default_runners": 0,
        "kinds": {key: kinds[type(v)] for key, v in own.items() if type(v) in kinds},
        "words": {"policy": sorted(cls.policy_aliases)},
    }


@contextlib.contextmanager
def build(
    recipe: Recipe, seed: int, device: str = "cpu", streams: str | None = None
) -> Iterator[Agent]:
    with built(recipe, seed, device, streams) as made:
        yield _Agent(made)


def sampler(recipe: Recipe, seed: int) -> Sampler:
    stack = contextlib.ExitStack()
    model = stack.enter_context(built(recipe, seed)).model

    def act() -> None:
        networks.best_action(model, model.env.reset())

    return Sampler(type(model.policy).__name__, networks.size(model), act, stack.close, "torch")

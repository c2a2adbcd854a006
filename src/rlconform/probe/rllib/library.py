"""RLlib behind the probe's seam. runtime/library.py describes each function."""

from __future__ import annotations

import contextlib
import sys
import tempfile
from typing import Any, Iterator

from ..protocol import Fitted, Logs, Model, Recipe, Registry, SettingNames
from ..protocol.setups import Own, Source
from ..runtime.exceptions import stage
from ..runtime.library import Agent, Sampler
from . import cluster
from .building import adapter, built


class _Agent:
    def __init__(self, algorithm: Any, config: Any) -> None:
        self.algorithm = algorithm
        self.names = adapter().names_in_play(config)
        self.learns_remotely = adapter().learns_remotely(algorithm)

    def train(self) -> None:
        self.algorithm.train()

    def weights(self) -> dict[str, Any]:
        return adapter().weights(self.algorithm)

    def act(self, observation: Any) -> Any:
        return adapter().best_action(self.algorithm, observation)

    def save(self, folder: str) -> str:
        return adapter().save(self.algorithm, folder)

    def restore(self, checkpoint: str) -> None:
        self.algorithm.restore(checkpoint)


def registry() -> Registry:
    return {
        "adapter": adapter().name,
        "algorithms": sorted(filter(adapter().is_offered, adapter().registry())),
        "needs_namespace": adapter().needs_namespace,
    }


def settings(recipe: Recipe) -> SettingNames:
    from .setting_types import kinds_and_words

    own, model = adapter().setting_names(recipe)
    if recipe.get("own", {}).get("source"):  # the user's config class may have more
        from .user_config import source_config

        config = source_config(adapter(), recipe["own"], recipe["algorithm"])
        own = [*own, *vars(type(config)())] if hasattr(config, "algo_class") else own
    kinds, words = kinds_and_words(adapter(), recipe["algorithm"])
    return {
        "algorithm": sorted(own),
        "model": sorted(model),
        "model_table": adapter().model_table,
        "framework": adapter().framework(recipe),
        "default_runners": adapter().default_runners(recipe),
        "kinds": kinds,
        "words": words,
    }


def read_source(own: Own) -> Source:
    from .survey import read_source

    return read_source(adapter(), own)


def fit(recipe: Recipe) -> Fitted:
    from .survey import fit

    return fit(adapter(), recipe)


def examine_whole(recipe: Recipe, train: bool, most_parameters: int) -> Model:
    from .models.examine import examine

    return examine(recipe, train, most_parameters)


@contextlib.contextmanager
def build(
    recipe: Recipe, seed: int, device: str = "cpu", streams: str | None = None
) -> Iterator[Agent]:
    config = adapter().configure(recipe, seed, device, streams)
    with built(recipe, config) as algorithm:
        yield _Agent(algorithm, config)


def sampler(recipe: Recipe, seed: int) -> Sampler:
    config = adapter().configure(recipe, seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)  # not every algorithm's sampler does, and facts must repeat
    return adapter().sampler(recipe, config)


def log(recipe: Recipe, via: str, iterations: int, late_metric: str) -> Logs:
    """`via` is "tune" or "train"."""

    def add_late_metric(self: Any, *, result: dict[str, Any], **_: Any) -> None:
        if result["training_iteration"] >= iterations:
            result[late_metric] = result["training_iteration"] / 7

    recipe = {**recipe, "config": {**recipe["config"], **recipe["evaluation"]}}
    config = adapter().with_callback(adapter().configure(recipe, seed=0), add_late_metric)
    if via == "tune":
        cluster.start()
        with stage("Tune run"):
            folder = adapter().tune(recipe["algorithm"], config, iterations, tempfile.mkdtemp())
    else:
        with built(recipe, config) as algorithm, stage("training step"):
            folder = algorithm.logdir
            for _ in range(iterations):
                algorithm.train()
    return {"folder": str(folder)}

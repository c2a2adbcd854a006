"""RLlib as a backend.

The modules that need Gym or torch are imported where they are used, so that `registry` can report
a package that the target lacks.
"""

from __future__ import annotations

import contextlib
import sys
import tempfile
from pathlib import Path
from typing import Any, ContextManager, Iterator

from rlconform.remedies.applying import missing_from

from ..protocol import Fitted, Logs, Model, Recipe, Registry, SettingNames
from ..protocol.scripted import Remedies, Script
from ..protocol.setups import Own, Source
from ..runtime.agent import Agent, Backend, Sampler
from ..runtime.exceptions import Missing, stage
from ..runtime.named import find
from . import cluster
from .agent import RllibAgent
from .building import adapter, built, configure
from .restoring import methods, standalone_policy


class RllibBackend(Backend):
    build_to_save = staticmethod(methods.build_to_save)
    restored = staticmethod(methods.restored)
    act_standalone = staticmethod(standalone_policy.act_standalone)

    def registry(self) -> Registry:
        return {
            "adapter": adapter().name,
            "algorithms": sorted(filter(adapter().is_offered, adapter().registry())),
            "needs_namespace": adapter().needs_namespace,
        }

    def settings(self, recipe: Recipe) -> SettingNames:
        from .setting_types import kinds_and_words

        names, model = adapter().setting_names(recipe)
        if recipe.get("own", {}).get("source"):  # the user's config class may have more
            from .user_config import source_config

            config = source_config(adapter(), recipe["own"], recipe["algorithm"])
            names = [*names, *vars(type(config)())] if hasattr(config, "algo_class") else names
        kinds, words = kinds_and_words(adapter(), recipe["algorithm"])
        return {
            "algorithm": sorted(names),
            "model": sorted(model),
            "model_table": adapter().model_table,
            "framework": adapter().framework(recipe),
            "kinds": kinds,
            "words": words,
        }

    def read_source(self, own: Own) -> Source:
        from .survey import read_source

        return read_source(adapter(), own)

    def fit(self, recipe: Recipe) -> Fitted:
        from .survey import fit

        return fit(adapter(), recipe)

    def examine(self, recipe: Recipe, train: bool, most_parameters: int) -> Model:
        from .models.examine import examine

        return examine(recipe, train, most_parameters)

    @contextlib.contextmanager
    def build(
        self, recipe: Recipe, seed: int, device: str = "cpu", streams: str | None = None
    ) -> Iterator[Agent]:
        config = configure(recipe, seed, device, streams)
        with built(recipe, config) as algorithm:
            agent = RllibAgent(algorithm, recipe.get("policies"))
            agent.hashed_names = adapter().policy_names(config)
            yield agent

    def build_offline(
        self, recipe: Recipe, seed: int, episodes: list[dict[str, Any]]
    ) -> ContextManager[Agent]:
        env = find(recipe["env"])(recipe["env_config"])
        reading = adapter().write_dataset(env, episodes, Path(tempfile.mkdtemp()))
        config = {**recipe["config"], **reading}
        return self.build({**recipe, "offline": False, "config": config}, seed)

    def build_to_watch(self, recipe: Recipe, seed: int) -> ContextManager[Any]:
        from .exact.building import build_to_watch

        return build_to_watch(recipe, seed)

    def build_to_script(self, recipe: Recipe, seed: int, script: Script) -> ContextManager[Any]:
        if adapter().name != "modules":
            raise Missing(
                "learning", "this Ray has no env runners to follow", "Use Ray 2.40 or later."
            )
        from .scripted import build_to_script

        return build_to_script(recipe, seed, script)

    def missing_remedies(self, recipe: Recipe) -> Remedies:
        from .user_config import as_written

        found = missing_from(as_written(adapter(), recipe).config)
        return {
            "missing": [{"name": r.name, "mends": r.mends, "faults": [*r.faults]} for r in found]
        }

    def numeric_settings(self, recipe: Recipe) -> dict[str, float | None]:
        from .exact.building import numeric_settings

        return numeric_settings(recipe)

    def sampler(self, recipe: Recipe, seed: int) -> Sampler:
        config = configure(recipe, seed)
        if torch := sys.modules.get("torch"):
            torch.manual_seed(seed)  # not every algorithm's sampler does, and facts must repeat
        return adapter().sampler(recipe, config)

    def log(self, recipe: Recipe, via: str, iterations: int, late_metric: str) -> Logs:
        """`via` is "tune" or "train"."""

        def add_late_metric(self: Any, *, result: dict[str, Any], **_: Any) -> None:
            if result["training_iteration"] >= iterations:
                result[late_metric] = result["training_iteration"] / 7

        recipe = {**recipe, "config": {**recipe["config"], **recipe["evaluation"]}}
        config = adapter().with_callback(configure(recipe, seed=0), add_late_metric)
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


BACKEND = RllibBackend()

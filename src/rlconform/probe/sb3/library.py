"""Stable-Baselines3 as a backend."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Iterator

from ..protocol import Recipe, Registry, SettingNames
from ..protocol.checkpoints import Subject
from ..runtime.agent import Agent, Backend, Sampler
from . import algorithms, checkpoints, logs, models, networks, survey
from .agent import Sb3Agent
from .building import RUN_SETTINGS, built
from .exact.building import build_to_watch, numeric_settings
from .scripted import build_to_script


class Sb3Backend(Backend):
    log = staticmethod(logs.log)
    read_source = staticmethod(survey.read_source)
    build_to_watch = staticmethod(build_to_watch)
    build_to_script = staticmethod(build_to_script)
    numeric_settings = staticmethod(numeric_settings)
    fit = staticmethod(survey.fit)
    examine = staticmethod(models.examine)
    act_standalone = staticmethod(checkpoints.act_standalone)

    def registry(self) -> Registry:
        return {"adapter": "sb3", "algorithms": sorted(algorithms.registry())}

    def settings(self, recipe: Recipe) -> SettingNames:
        cls = algorithms.registry()[recipe["algorithm"]]
        usual = {**algorithms.defaults(cls), **RUN_SETTINGS}
        kinds = {bool: ["truth"], int: ["whole"], float: ["number"]}
        return {
            "algorithm": sorted(usual),
            "model": sorted(
                {key for p in cls.policy_aliases.values() for key in algorithms.defaults(p)}
            ),
            "model_table": "policy_kwargs",
            "framework": "torch",
            "kinds": {key: kinds[type(v)] for key, v in usual.items() if type(v) in kinds},
            "words": {"policy": sorted(cls.policy_aliases)},
        }

    @contextlib.contextmanager
    def build(
        self, recipe: Recipe, seed: int, device: str = "cpu", streams: str | None = None
    ) -> Iterator[Agent]:
        with built(recipe, seed, device, streams) as made:
            yield Sb3Agent(made)

    def sampler(self, recipe: Recipe, seed: int) -> Sampler:
        stack = contextlib.ExitStack()
        model = stack.enter_context(built(recipe, seed)).model

        def act() -> None:
            networks.best_action(model, model.env.reset())

        return Sampler(type(model.policy).__name__, networks.size(model), act, stack.close, "torch")

    @contextlib.contextmanager
    def build_to_save(self, subject: Subject, seed: int, folder: Path) -> Iterator[Agent]:
        with built(checkpoints.recipe_of(subject), seed) as made:
            if "checkpoint" in subject:  # only its settings are wanted so far
                vars(made.model).update(num_timesteps=0, _n_updates=0, _episode_num=0)
                made.model._setup_model()
            yield Sb3Agent(made)


BACKEND = Sb3Backend()

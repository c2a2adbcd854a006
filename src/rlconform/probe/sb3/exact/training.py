"""What all algorithms of Stable-Baselines3 share in a watched training."""

from __future__ import annotations

import tempfile
from typing import Any, Sequence

import numpy as np

from ...envs.numbered import Step, StepLog, by_copy, by_episode, for_evaluation, mapped
from ...observe.exact.preprocessing import changed, with_frames
from ...observe.exact.tally import Tally
from ...observe.exact.training import Evaluation, Training
from ...observe.rules.rule import Batch
from ...protocol import Recipe, Settings
from ...runtime.named import find
from .. import algorithms, vectors
from .normalising import Normaliser

_EVALUATED_EPISODES = 5


class Sb3Training(Training):
    def __init__(self, recipe: Recipe, model: Any, settings: Settings) -> None:
        """`settings` come from the recipe and the signature's defaults, never from the model."""
        self.recipe, self.model, self.settings = recipe, model, settings
        self.log, self.modules = StepLog(recipe["env_config"]), [model.policy]
        self.copies = recipe["runners"] or settings["n_envs"]
        self.total = settings["n_timesteps"] * self.copies

    def now(self, setting: str) -> Any:
        """The setting's value now. A schedule takes the share of the training that is left."""
        value = self.settings[setting]
        return value(1 - len(self.log.steps()) / self.total) if callable(value) else value

    def rate(self, optimizer: str) -> float:
        return self.now("learning_rate")

    def normaliser(self, steps: list[Step]) -> Normaliser | None:
        settings = self.settings["normalize"]
        return Normaliser(settings, self.log.script, steps) if settings else None

    def shaped(self, steps: list[Step]) -> list[Step]:
        """A policy gets an image's channels first, and its frames are stacked along them."""
        if self.log.script.config.get("observations") == "channels_first":
            steps = changed(steps, lambda image: image.transpose(1, 2, 0))
        if self.settings["frame_stack"]:
            steps = with_frames(steps, self.settings["frame_stack"])
        is_image = np.ndim(steps[0].observation) == 3
        return changed(steps, lambda image: image.transpose(2, 0, 1)) if is_image else steps

    def as_acted(self, steps: list[Step]) -> list[Step]:
        normaliser = self.normaliser(steps)
        return self.shaped(normaliser.as_acted if normaliser else steps)

    def evaluate(self) -> Evaluation:
        """With the callback, on environments of its own, as the manual sets them up."""
        masked = algorithms.takes_masks(type(self.model))
        callback = (
            "sb3_contrib.common.maskable.callbacks:MaskableEvalCallback"
            if masked
            else "stable_baselines3.common.callbacks:EvalCallback"
        )
        normalize = self.settings["normalize"]
        settings = {**self.settings, "n_envs": self.copies}
        settings["normalize"] = normalize and {**normalize, "training": False, "norm_reward": False}
        with tempfile.TemporaryDirectory() as folder:
            config = for_evaluation(self.recipe["env_config"], folder)
            env = vectors.make(
                {**self.recipe, "env_config": config, "runners": 0}, settings, masked
            )
            options = {"n_eval_episodes": _EVALUATED_EPISODES, "eval_freq": 1, "verbose": 0}
            evaluation = find(callback)(env, **options)
            evaluation.init_callback(self.model)
            evaluation.on_step()
            steps = StepLog(config).steps()
        # Each copy plays its share of the episodes, so that short ones do not count more.
        episodes = [
            episode
            for number, copy in enumerate(by_copy(steps))
            for episode in by_episode(copy)[: (_EVALUATED_EPISODES + number) // self.copies]
        ]
        steps = [step for episode in episodes for step in episode]
        right = sum(step.reward for step in steps) / _EVALUATED_EPISODES
        if normaliser := self.normaliser(self.log.steps()):
            steps = normaliser.applied(steps)
        return Evaluation(self.shaped(steps), evaluation.last_mean_reward, right)

    def compare_more(self, tally: Tally, batches: Sequence[Batch]) -> None:
        steps, reported = self.log.steps(), self.model.ep_info_buffer
        episodes = [episode for episode in by_episode(steps) if episode[-1].ended]
        returns = sorted(sum(step.reward for step in episode) for episode in episodes)
        tally.compare("reported returns", "", sorted(info["r"] for info in reported), returns)
        lengths = sorted(map(len, episodes))
        tally.compare("reported lengths", "", sorted(info["l"] for info in reported), lengths)
        tally.compare("reported number of steps", "", self.model.num_timesteps, len(steps))
        if normaliser := self.normaliser(steps):
            kept = self.model.get_vec_normalize_env()
            for name, found, right in (
                ("observations", kept.obs_rms, normaliser.observations),
                ("returns", kept.ret_rms, normaliser.returns),
            ):
                found = mapped(lambda s: np.r_[s.count, s.mean, s.var], found)
                right = mapped(lambda s: np.r_[s.count, s.mean, s.variance], right)
                tally.compare("statistics", f"the {name} (count, means, variances)", found, right)

"""A2C, PPO and the two PPOs of sb3-contrib, with the rules that their settings describe."""

from __future__ import annotations

import math
from typing import Any, Callable, Iterator

import numpy as np

from ...envs.numbered import mapped
from ...observe.rules.advantages import GAE
from ...observe.rules.policy_gradient import A2C, PPO
from ...observe.rules.rule import Batch, Rule
from ...protocol import Recipe, Settings
from . import networks
from .training import Sb3Training


def _sequences(samples: Any, is_real: Any) -> Iterator[tuple[int, Any]]:
    states = samples.lstm_states
    count = states.pi[0].shape[1]
    rows = zip(is_real.reshape(count, -1), samples.episode_starts.reshape(count, -1))
    for n, (real, starts) in enumerate(rows):
        state: Any = [[part[:, n : n + 1] for part in lstm] for lstm in states]
        cuts = sorted({0, int(real.sum()), *starts[real].nonzero()[:, 0].tolist()})
        for start, end in zip(cuts, cuts[1:]):
            yield end - start, None if starts[start] else state


def _batch(samples: Any) -> Batch:
    is_real = samples.mask > 0 if hasattr(samples, "mask") else slice(None)
    return Batch(
        observations=mapped(lambda part: part[is_real], samples.observations),
        actions=samples.actions[is_real],
        advantages=samples.advantages[is_real],
        value_targets=samples.returns[is_real],
        old_log_prob=samples.old_log_prob[is_real],
        old_values=samples.old_values[is_real],
        masks=getattr(samples, "action_masks", None),
        sequences=list(_sequences(samples, is_real)) if hasattr(samples, "mask") else None,
    )


class OnPolicyTraining(Sb3Training):
    def __init__(self, recipe: Recipe, model: Any, settings: Settings) -> None:
        super().__init__(recipe, model, settings)
        self.networks = networks.on_policy(model.policy, settings)
        self.optimizers = {"policy": model.policy.optimizer}
        self.gae = GAE(gamma=settings["gamma"], lam=settings["gae_lambda"])
        epochs = settings.get("n_epochs", 1)
        self.uses = None if settings.get("target_kl") else range(epochs, epochs + 1)

    def run(self, before_update: Callable[[Batch], None]) -> None:
        get = self.model.rollout_buffer.get

        def watched(*given: Any, **options: Any) -> Iterator[Any]:
            for samples in get(*given, **options):
                before_update(_batch(samples))
                yield samples

        self.model.rollout_buffer.get = watched
        self.model.learn(self.total)

    def rule(self) -> Rule:
        settings = self.settings
        shared = {
            "value_weight": settings["vf_coef"],
            "entropy_weight": settings["ent_coef"],
            "standardises": settings["normalize_advantage"],
            "gradient_limit": settings["max_grad_norm"],
        }
        if "clip_range" not in settings:
            return A2C(**shared)
        value_step_limit = self.now("clip_range_vf") or math.inf
        return PPO(clip=self.now("clip_range"), value_step_limit=value_step_limit, **shared)

    def to_environment(self, action: Any) -> Any:
        space = self.model.action_space
        return np.clip(action, space.low, space.high) if hasattr(space, "high") else action

"""Builds a setup on its own environment, trains it, and gathers the facts of its policy."""

from __future__ import annotations

import contextlib
import copy
import functools
from typing import Any

import numpy as np
import torch

from ..observe.digest import as_array, digests, nan_in
from ..observe.examination import ActorCritic, Network, no_behaviour_yet, trained_layers
from ..observe.gradients import Gradients, weighted_layers
from ..observe.layers import Call, torch_calls
from ..observe.models import model_facts
from ..observe.modes import (
    WithoutDropout,
    dropout_in,
    log_prob_difference,
    note_gap,
    without_training_noise,
)
from ..protocol import Model, Recipe
from ..protocol.layouts import name_of
from ..protocol.setups import EXAMINATION, Behaviour
from ..runtime.exceptions import stage
from . import networks
from .building import Built, built
from .iterations import iterate
from .watch import VecWatch

_ITERATIONS = 3


def _compare_with_training(model: Any, facts: Behaviour) -> None:
    """Compares a rollout's log-probabilities with those that an update will compute for it."""
    policy, batch = model.policy, next(copy.deepcopy(model.rollout_buffer).get(None))
    actions = batch.actions if model.action_space.shape else batch.actions.long().flatten()
    names = ("action_masks", "lstm_states", "episode_starts")
    more = {name: getattr(batch, name) for name in names if hasattr(batch, name)}
    policy.set_training_mode(True)
    with without_training_noise(policy) as facts["held_still"], torch.no_grad():
        again = policy.evaluate_actions(batch.observations, actions, **more)[1]
    policy.set_training_mode(False)
    gaps = log_prob_difference(again, batch.old_log_prob) * getattr(batch, "mask", 1)
    size = gaps.abs().nan_to_num(1e30).max().item()
    note_gap(facts, "exploration", "training", ("log-probability", size))


def _predict(policy: Any, shown: Any, seed: int = 0) -> tuple[list[Call], Any]:
    def act() -> Any:
        torch.manual_seed(seed)
        return networks.best_action(policy, shown)

    calls, action = torch_calls(act)
    # A discrete or saturated action hides a small change, which the last layer shows.
    return calls, np.concatenate([np.ravel(action), *(c.returned.ravel() for c in calls[-1:])])


class _Examination:
    def __init__(self, made: Built, recipe: Recipe, facts: Model) -> None:
        self.model, self.policy, self.facts = made.model, made.model.policy, facts
        self.horizon, self.layouts = made.around["n_timesteps"], recipe.get("layouts", {})
        self.watch = VecWatch(self.model, self.layouts)
        self.behaviour = facts["behaviour"] = self.watch.facts
        self.behaviour.update(no_behaviour_yet("sb3"))
        self.behaviour["shared_targets"] = networks.separate_targets(self.model)
        layers = weighted_layers(self.policy).items()
        self.layers = {name: weights for name, weights in layers if not networks.is_target(name)}
        self.gradients = Gradients()

    def train(self) -> None:
        def after_rollout() -> None:
            if hasattr(self.model, "rollout_buffer") and not self.behaviour["gaps"]:
                with stage(EXAMINATION):
                    _compare_with_training(self.model, self.behaviour)

        before = digests(networks.weights(self.model))
        weights = [weight for layer in self.layers.values() for weight in layer]
        try:
            with self.gradients.watching(weights), stage("training step"):
                for _ in range(_ITERATIONS):
                    iterate(self.model, self.horizon, after_rollout)
        finally:
            self.behaviour["not_finite"] = ["gradient"] if self.gradients.not_finite else []
        self.facts["trained"] = digests(networks.weights(self.model)) != before
        self.facts["nan_in"] = nan_in(networks.weights(self.model))
        self.behaviour.update({"trainable": True, "moved": bool(self.facts["trained"])})

    def _actor(self, observation: Any) -> tuple[list[Call], Any]:
        return _predict(self.policy, self.watch.through_wrappers(self.model.env, observation))

    def _value(self, observation: Any) -> Any:
        shown = self.watch.through_wrappers(self.model.env, observation)
        return networks.critic(self.policy, self.policy.obs_to_tensor(shown)[0])

    def _critic(self, observation: Any) -> tuple[list[Call], Any]:
        calls, value = torch_calls(lambda: self._value(observation))
        return calls, as_array(value)

    def follow(self) -> None:
        """Follows each leaf through the actor and the critic, and lists the layers they use."""
        if normalizer := self.model.get_vec_normalize_env():
            normalizer.training = False
        self.policy.set_training_mode(False)
        watch, roles = self.watch, {"actor": Network(self.policy, self._actor)}
        shown = watch.through_wrappers(self.model.env, watch.observations[-1])
        twice = [networks.best_action(self.policy, shown) for _ in range(2)]
        self.behaviour["inference_varies"] = not np.array_equal(*twice, equal_nan=True)
        if (value := self._value(watch.observations[-1])) is not None:
            roles["critic"] = Network(self.policy, self._critic)
        actor_critic = ActorCritic(roles, watch.observations)
        if (mask := watch.masks.keys) is not None:
            self.behaviour["mask"] = name_of(mask)
        self.facts["leaves"] = actor_critic.leaves(watch.env.observation_space, self.layouts, mask)
        if self.facts["trained"] is None:
            return
        if trains_critic := value is not None and vars(self.model).get("vf_coef") != 0:
            self.behaviour["critic_learns"] = value.requires_grad
        layers, feeds = self.behaviour["layers"], actor_critic.feeding_layers()
        layers += trained_layers(self.layers, feeds, self.gradients, trains_critic)
        layers += actor_critic.unregistered(list(self.policy.parameters()))


def examine(recipe: Recipe, train: bool, most_parameters: int) -> Model:
    with model_facts() as facts, built(recipe, seed=0) as made:
        facts["model"] = type(made.model.policy).__name__
        facts["parameters"] = networks.size(made.model)
        examination = _Examination(made, recipe, facts)
        with stage("first step"):
            networks.best_action(made.model, first := made.model.env.reset())
        with stage(EXAMINATION), torch.random.fork_rng([]):
            predict = functools.partial(_predict, made.model.policy, first)
            dropout = facts["behaviour"]["dropout"] = dropout_in(lambda seed: predict(seed)[1])
        made.model._last_obs = None  # so that `learn` starts an episode of its own
        # Switch such a dropout off, so that it cannot cause the other experiments' findings.
        with WithoutDropout() if dropout else contextlib.nullcontext():
            if train and networks.size(made.model) <= most_parameters:
                examination.train()
            with stage(EXAMINATION):
                examination.follow()
    return facts

"""Builds a setup on its own environment, trains it, and gathers the facts of its policy."""

from __future__ import annotations

import copy
from typing import Any, Callable, Mapping

import numpy as np
import torch

from ..envs.spaces import space_leaves
from ..observe.digest import as_array, digests, nan_in
from ..observe.gradients import Gradients, feeding, unregistered, weighted_layers
from ..observe.layers import Call, torch_calls
from ..observe.modes import held_still
from ..observe.routing import Experiment, describe
from ..observe.training import OutOfTime
from ..protocol import Leaf, Model, Recipe
from ..protocol.layouts import MASK, name_of
from ..protocol.setups import EXAMINATION, Behaviour, Layer
from ..runtime.exceptions import Missing, stage
from ..runtime.exceptions import describe as describe_error
from . import networks
from .building import Built, built
from .iterations import iterate
from .watch import Watch

_ITERATIONS = 3


def _compare_with_training(model: Any, facts: Behaviour) -> None:
    """A rollout's log-probabilities against those that an update will compute for it."""
    policy, batch = model.policy, next(copy.deepcopy(model.rollout_buffer).get(None))
    actions = batch.actions if model.action_space.shape else batch.actions.long().flatten()
    names = ("action_masks", "lstm_states", "episode_starts")
    more = {name: getattr(batch, name) for name in names if hasattr(batch, name)}
    policy.set_training_mode(True)
    with held_still(policy) as facts["held_still"], torch.no_grad():
        again = policy.evaluate_actions(batch.observations, actions, **more)[1]
    policy.set_training_mode(False)
    gaps = (again - batch.old_log_prob) / again.abs().clamp(1, 1e3) * getattr(batch, "mask", 1)
    size = min(gaps.abs().nan_to_num(1e30).max().item(), 1e30)
    facts["gaps"].append(
        {"one": "exploration", "other": "training", "measure": "log-probability", "size": size}
    )


class _Examination:
    def __init__(self, made: Built, recipe: Recipe, facts: Model) -> None:
        self.model, self.policy, self.facts = made.model, made.model.policy, facts
        self.horizon, self.layouts = made.around["n_timesteps"], recipe.get("layouts", {})
        self.watch = Watch(self.model, self.layouts)
        self.behaviour = facts["behaviour"] = self.watch.facts
        self.behaviour.update({"gaps": [], "masked": {}, "not_finite": [], "layers": []})
        self.behaviour["is_policy"] = self.behaviour["acted"] = True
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
        shown = self.watch.showing(self.model.env, observation)
        calls, action = torch_calls(lambda: networks.best_action(self.policy, shown))
        # A discrete or saturated action hides a small change, which the last layer shows.
        return calls, np.concatenate([np.ravel(action), *(c.returned.ravel() for c in calls[-1:])])

    def _value(self, observation: Any) -> Any:
        shown = self.watch.showing(self.model.env, observation)
        return networks.critic(self.policy, self.policy.obs_to_tensor(shown)[0])

    def _critic(self, observation: Any) -> tuple[list[Call], Any]:
        calls, value = torch_calls(lambda: self._value(observation))
        return calls, as_array(value)

    def _leaves(self, passes: Mapping[str, Callable[[Any], Any]]) -> list[Leaf]:
        space, mask = self.watch.env.observation_space, self.watch.masks.keys
        names = {layer: name for name, layer in self.policy.named_modules()}
        experiments = {
            role: Experiment(forward, space, self.layouts, self.watch.seen, names)
            for role, forward in passes.items()
        }
        found: list[Leaf] = []
        for keys, leaf in space_leaves(space):
            if keys == mask:
                found.append({**describe(keys, leaf), "entry": None, "layout": MASK})
                found[-1]["changes_output"], self.behaviour["mask"] = False, name_of(keys)
                continue
            found.append(experiments["actor"].follow(keys, leaf))
            if "critic" in experiments:
                found[-1]["critic"] = experiments["critic"].follow(keys, leaf)
        return found

    def follow(self) -> None:
        if normalizer := self.model.get_vec_normalize_env():
            normalizer.training = False
        self.policy.set_training_mode(False)
        base, passes = self.watch.seen[-1], {"actor": self._actor}
        shown = self.watch.showing(self.model.env, base)
        twice = [networks.best_action(self.policy, shown) for _ in range(2)]
        self.behaviour["inference_varies"] = not np.array_equal(*twice, equal_nan=True)
        if (value := self._value(base)) is not None:
            passes["critic"] = self._critic
        self.facts["leaves"] = self._leaves(passes)
        if self.facts["trained"] is None:
            return
        if value is not None and vars(self.model).get("vf_coef") != 0:
            self.behaviour["critic_learns"] = value.requires_grad
        self._note_layers({role: (lambda run=run: run(base)[1]) for role, run in passes.items()})

    def _note_layers(self, outputs: dict[str, Any]) -> None:
        feeds = {role: feeding(self.policy, output) for role, output in outputs.items()}
        noted = self.behaviour["layers"]
        for name, weights in self.layers.items():
            roles = [role for role, names in feeds.items() if name in names]
            if roles != ["critic"] or "critic_learns" in self.behaviour:
                reached = self.gradients.reached(weights)
                noted.append(Layer(name=name, feeds=roles, gradient=reached, registered=True))
        for role, output in outputs.items():
            for name in unregistered(self.policy.parameters(), output):
                noted.append(Layer(name=name, feeds=[role], gradient=False, registered=False))


def examine_whole(recipe: Recipe, train: bool, most_parameters: int) -> Model:
    """An error from the library is one more fact, beside all that was seen before it."""
    facts = Model(model=None, parameters=None, leaves=[], trained=None)
    try:
        with built(recipe, seed=0) as made:
            facts["model"] = type(made.model.policy).__name__
            facts["parameters"] = networks.size(made.model)
            examination = _Examination(made, recipe, facts)
            with stage("first step"):
                networks.best_action(made.model, made.model.env.reset())
            made.model._last_obs = None  # so that `learn` starts an episode of its own
            if train and networks.size(made.model) <= most_parameters:
                examination.train()
            with stage(EXAMINATION):
                examination.follow()
    except Missing:
        raise
    except OutOfTime:
        facts["cut_short"] = True
    except Exception as error:
        facts["error"] = describe_error(error)
    return facts

"""Trains a built algorithm briefly, and notes what each of its modules goes through."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from typing import Any, Callable
from unittest.mock import patch

import torch

from ...observe.digest import digests
from ...observe.gradients import Gradients, weighted_layers
from ...observe.training import train_until
from ...protocol import Recipe
from ...runtime.exceptions import stage
from ..agent import RllibAgent
from .passes import SOLE_POLICY, copied

#: Several updates are needed: a layer gets no gradient while the next layer's weights are zero.
_ROUNDS, _UPDATES = 6, 8


def note_agents(runner: Any) -> dict[str, list[Any]]:
    """Returns a table that, as the runner samples, gathers the agents that each policy acts for."""
    agents: dict[str, list[Any]] = defaultdict(list)
    sample = runner.sample

    def noting(*args: Any, **kwargs: Any) -> Any:
        with contextlib.nullcontext() if agents else stage("first step"):
            episodes = sample(*args, **kwargs)
        for episode in episodes:
            for agent, part in getattr(episode, "agent_episodes", {None: episode}).items():
                policy = SOLE_POLICY if agent is None else part.module_id
                if len(part) and agent not in agents[policy]:
                    agents[policy].append(agent)
        return episodes

    runner.sample = noting
    return agents


def _targets(module: Any) -> set[int]:
    """The ids of the target networks' parameters."""
    with contextlib.suppress(AttributeError):
        pairs = module.get_target_network_pairs()
        return {id(p) for _, target in pairs for p in target.parameters()}
    return set()


class WatchedTraining:
    def __init__(self, algorithm: Any) -> None:
        self.algorithm, self.learner = algorithm, algorithm.learner_group._learner
        modules = self.learner.module
        self.modules = {name: module.unwrapped() for name, module in modules.items()}
        self.layers = {
            name: {
                layer: parameters
                for layer, parameters in weighted_layers(module).items()
                if id(parameters[0]) not in _targets(module)
            }
            for name, module in self.modules.items()
            if hasattr(module, "named_parameters")
        }
        self.gradients, self.updates = Gradients(), 0
        self.initial_digests = {name: digests(layers) for name, layers in self.layers.items()}
        self.initial_state = self.state()
        #: The batches of the first update, and the latest one of each module.
        self.first: dict[str, Any] = {}
        self.latest: dict[str, Any] = {}
        forward = modules.forward_train

        def noting(batch: Any, **options: Any) -> Any:
            self.latest.update(copied(batch))
            if not self.updates:
                self.first = dict(self.latest)
            self.updates += 1
            return forward(batch, **options)

        modules.forward_train = noting

    def state(self) -> dict[str, Any]:
        return {name: copied(self.modules[name].state_dict()) for name in self.layers}

    def moved(self, name: str) -> bool:
        return name in self.layers and digests(self.layers[name]) != self.initial_digests[name]

    def is_trainable(self, name: str) -> bool:
        try:
            return name in self.latest or bool(self.learner.should_module_be_updated(name))
        except Exception:  # the user's function needs a batch, and has accepted none so far
            return False

    def _reached_by_loss(self, name: str, config: Any) -> set[str]:
        """The layers that the learner's loss on its latest batch gives a gradient."""
        batch, layers = copied(self.latest[name]), self.layers[name]
        outputs = self.modules[name].forward_train(batch)
        loss = self.learner.compute_loss_for_module(
            module_id=name, config=config, batch=batch, fwd_out=outputs
        )
        each = [(layer, weight) for layer in layers for weight in layers[layer]]
        found = torch.autograd.grad(loss, [weight for _, weight in each], allow_unused=True)
        return {x for (x, _), grad in zip(each, found) if grad is not None and grad.any()}

    def behind_value_clip(self, name: str) -> tuple[float, set[str]]:
        """The module's value clip, and the layers that get a gradient only once it is lifted."""
        config = self.learner.config.get_config_for_module(name)
        # If the experiment fails, the clip is not named as a cause.
        with contextlib.suppress(Exception), contextlib.ExitStack() as stack:
            clip, usual = float(config.vf_clip_param), self._reached_by_loss(name, config)
            for each in (config, self.learner.config):
                stack.enter_context(patch.dict(vars(each), vf_clip_param=float("inf")))
            return clip, self._reached_by_loss(name, config) - usual
        return 0.0, set()

    def _all_learn(self) -> bool:
        return all(
            self.moved(name) and all(map(self.gradients.reached, layers.values()))
            for name, layers in self.layers.items()
            if layers and self.is_trainable(name)
        )

    def run(self, recipe: Recipe, reraise: Callable[[], None]) -> None:
        """Trains until every layer has had a gradient, or enough iterations have made an update."""
        rounds, counted = 0, 0
        most = 1 if recipe["own"].get("full_size") else _ROUNDS

        def enough() -> bool:
            nonlocal rounds, counted
            with stage("training step"):
                reraise()
            rounds, counted = rounds + (self.updates > counted), self.updates
            tried = rounds >= most and self.updates >= _UPDATES
            return self.updates > 0 and (tried or self._all_learn())

        parameters = [p for layers in self.layers.values() for ps in layers.values() for p in ps]
        with self.gradients.watching(parameters):
            train_until(RllibAgent(self.algorithm), recipe, enough)

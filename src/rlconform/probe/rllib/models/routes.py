"""Follows each leaf of an agent's observation through its actor and its critic."""

from __future__ import annotations

from typing import Any, Mapping

import numpy as np
import torch

from ...envs.spaces import draw
from ...observe.digest import as_array, digest
from ...observe.examination import ActorCritic, Network
from ...observe.layers import Call, torch_calls
from ...observe.modes import without_training_noise
from ...protocol import Leaf
from ...protocol.setups import Behaviour
from ...runtime.exceptions import in_one_line
from .passes import INPUTS, AgentModule, copied, evaluating, value_of


class Routes(ActorCritic):
    """`trainable` is the module as a learner has it. An env runner's may lack the critic."""

    def __init__(self, acting: AgentModule, trainable: Any) -> None:
        self.acting, self.trainable = acting, trainable
        examples = acting.examples or [draw(acting.space, np.random.RandomState(0))]
        if (legal := acting.masks.within(examples[-1])) is not None:
            # Allow every action, or the mask would hide a change in some logits.
            examples = [*examples, acting.masks.written(examples[-1], legal | True)]
        #: What the critic raises on a single observation. It may need a learner's whole batch.
        self.critic_error = ""
        try:
            self.has_critic = trainable is not None and self._critic(examples[-1])[1] is not None
        except Exception as error:
            self.has_critic, self.critic_error = False, in_one_line(error)
        networks = {"actor": Network(acting.module, self._actor)}
        if self.has_critic:
            networks["critic"] = Network(trainable, self._critic)
        super().__init__(networks, examples)
        #: The layers whose calls are left out of the actor's route.
        self._critic_only: set[Any] = set()
        self.feeds = self.feeding_layers()

    def _actor(self, observation: Any) -> tuple[list[Call], Any]:
        batch = self.acting.batch(observation)
        calls, outputs = torch_calls(lambda: self.acting.forward("inference", batch))
        calls = [call for call in calls if call.layer not in self._critic_only]
        if INPUTS in outputs:
            return calls, as_array(outputs[INPUTS])
        if hasattr(self.acting.module, "compute_q_values"):  # an argmax would hide a small change
            with torch.no_grad():
                q_values = self.acting.module.compute_q_values(copied(batch))["qf_preds"]
            return calls, as_array(q_values)
        return calls, calls[-1].returned if calls else np.zeros(1)

    def _critic(self, observation: Any) -> tuple[list[Call], Any]:
        batch = self.acting.batch(observation)
        with evaluating(self.trainable):
            calls, value = torch_calls(lambda: value_of(self.trainable, batch))
        return calls, None if value is None else as_array(value)

    def critic_learns(self) -> bool:
        with evaluating(self.trainable):
            batch = self.acting.batch(self.examples[-1])
            return bool(value_of(self.trainable, batch).requires_grad)

    def critic_on(self, batch: dict[str, Any]) -> Behaviour:
        """Runs the critic on a batch of the learner's, with the observations in two orders."""
        rolled = torch.utils._pytree.tree_map(lambda part: part.roll(1, 0), batch["obs"])
        with without_training_noise(self.trainable):
            usual, other = (
                value_of(self.trainable, {**batch, "obs": o}) for o in (batch["obs"], rolled)
            )
        facts = Behaviour(critic_learns=usual.requires_grad)
        if digest(rolled) != digest(batch["obs"]):
            facts["critic_reads"] = not torch.equal(usual, other)
        return facts

    def routed_leaves(self, layouts: Mapping[str, str]) -> list[Leaf]:
        """A module may run both encoders in either pass, so each route omits the other's layers."""
        actor, critic = self.feeds["actor"], self.feeds.get("critic", set())
        layers = self.acting.module.named_modules()
        self._critic_only = {layer for name, layer in layers if name in critic - actor}
        found = self.leaves(self.acting.space, layouts, self.acting.masks.keys)
        for leaf in (each["critic"] for each in found if "critic" in each):
            names = leaf.get("layers", [])
            if kept := [n for n, name in enumerate(names) if name not in actor - critic]:
                leaf["route"] = [leaf["route"][n] for n in kept]
                leaf["layers"] = [names[n] for n in kept]
        return found

"""Follows each leaf of an agent's observation through its actor and its critic."""

from __future__ import annotations

import functools
from typing import Any, Mapping

import numpy as np
import torch

from ...envs.spaces import draw, space_leaves
from ...observe.digest import as_array, digest
from ...observe.gradients import feeding, unregistered
from ...observe.layers import Call, torch_calls
from ...observe.modes import held_still
from ...observe.routing import Experiment, describe
from ...protocol import Leaf
from ...protocol.layouts import MASK
from ...protocol.setups import Behaviour
from ...runtime.exceptions import in_one_line
from .passes import INPUTS, Seat, copied, evaluating, value_of


class Routes:
    """`whole` is the policy's module with the parts that only training needs."""

    def __init__(self, seat: Seat, whole: Any, layouts: Mapping[str, str]) -> None:
        self.seat, self.whole, self.layouts = seat, whole, layouts
        self.examples = seat.examples or [draw(seat.space, np.random.RandomState(0))]
        masks = seat.watch.agents.masks(seat.agent)
        if (legal := masks.within(self.examples[-1])) is not None:  # so that every logit shows
            self.examples = [*self.examples, masks.written(self.examples[-1], legal | True)]
        self.base = self.examples[-1]
        #: Why the critic takes no single observation. It may need what only a learner's batch has.
        self.critic_error = ""
        try:
            self.has_critic = whole is not None and self._critic(self.base)[1] is not None
        except Exception as error:
            self.has_critic, self.critic_error = False, in_one_line(error)
        self.feeds = {"actor": feeding(seat.module, lambda: self._actor(self.base, set())[1])}
        if self.has_critic:
            self.feeds["critic"] = feeding(whole, lambda: self._critic(self.base)[1])
        # A module may run its critic's encoder while it acts, and drop the result.
        idle = self.feeds.get("critic", set()) - self.feeds["actor"]
        self._idle = {layer for name, layer in seat.module.named_modules() if name in idle}

    def _actor(self, observation: Any, idle: set[Any]) -> tuple[list[Call], Any]:
        batch = self.seat.batch(observation)
        calls, outputs = torch_calls(lambda: self.seat.forward("inference", batch))
        calls = [call for call in calls if call.layer not in idle]
        if INPUTS in outputs:
            return calls, as_array(outputs[INPUTS])
        if hasattr(self.seat.module, "compute_q_values"):  # its action hides a small change
            with torch.no_grad():
                return calls, as_array(self.seat.module.compute_q_values(copied(batch))["qf_preds"])
        return calls, calls[-1].returned if calls else np.zeros(1)

    def _critic(self, observation: Any) -> tuple[list[Call], Any]:
        batch = self.seat.batch(observation)
        with evaluating(self.whole):
            calls, value = torch_calls(lambda: value_of(self.whole, batch))
        return calls, None if value is None else as_array(value)

    def critic_learns(self) -> bool:
        with evaluating(self.whole):
            return bool(value_of(self.whole, self.seat.batch(self.base)).requires_grad)

    def critic_on(self, batch: dict[str, Any]) -> Behaviour:
        """Runs the critic on a batch of the learner's, with the observations in two orders."""
        rolled = torch.utils._pytree.tree_map(lambda part: part.roll(1, 0), batch["obs"])
        with held_still(self.whole):
            usual, other = (
                value_of(self.whole, {**batch, "obs": o}) for o in (batch["obs"], rolled)
            )
        facts = Behaviour(critic_learns=usual.requires_grad)
        if digest(rolled) != digest(batch["obs"]):
            facts["critic_reads"] = not torch.equal(usual, other)
        return facts

    def unregistered(self, known: list[Any]) -> dict[str, list[str]]:
        """For each layer that no module lists, what it feeds."""
        found: dict[str, list[str]] = {}
        passes = {"actor": lambda: self._actor(self.base, set())}
        if self.has_critic:
            passes["critic"] = lambda: self._critic(self.base)
        for role, run in passes.items():
            for name in unregistered(known, run):
                found.setdefault(name, []).append(role)
        return found

    def _experiment(self, forward: Any, module: Any) -> Experiment:
        names = {layer: name for name, layer in module.named_modules()}
        return Experiment(forward, self.seat.space, self.layouts, self.examples, names)

    def leaves(self) -> list[Leaf]:
        actor = self._experiment(functools.partial(self._actor, idle=self._idle), self.seat.module)
        critic = self._experiment(self._critic, self.whole) if self.has_critic else None
        mask = self.seat.watch.agents.masks(self.seat.agent).keys
        found: list[Leaf] = []
        for keys, space in space_leaves(self.seat.space):
            if mask is not None and keys[: len(mask)] == mask:
                leaf: Leaf = {**describe(keys, space), "entry": None, "layout": MASK}
                found.append({**leaf, "changes_output": False})
                continue
            leaf = actor.follow(keys, space)
            if critic:
                leaf["critic"] = self._to_the_critic(critic.follow(keys, space))
            found.append(leaf)
        return found

    def _to_the_critic(self, leaf: Leaf) -> Leaf:
        """Without the actor's layers, which a module may run along with the critic's."""
        idle = self.feeds["actor"] - self.feeds["critic"]
        kept = [n for n, name in enumerate(leaf.get("layers", ())) if name not in idle]
        if kept:
            leaf["route"] = [leaf["route"][n] for n in kept]
            leaf["layers"] = [leaf["layers"][n] for n in kept]
        return leaf

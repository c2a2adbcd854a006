"""Trains a user's setup on one script."""

from __future__ import annotations

import collections
import hashlib
import itertools
import json
import sys
from typing import Any, Callable

import torch

from ...envs.scripted import ScriptedEnv, ScriptedLog, is_continuous
from ...protocol import Recipe
from ...protocol.scripted import AGAINST, FOR, WIDE, Script, Trained
from ...protocol.setups import EXAMINATION
from ...runtime.exceptions import Missing, stage, watching_threads
from ...runtime.library import backend_of
from ..digest import digests
from ..training import time_limit
from . import density
from .learning import Learning

#: The least learning rate while a direction is sought, which shows sooner at a higher one.
_RATE = 1e-3
_EXPLOITED_STEPS = 64


def _targets(learning: Learning, first: dict[str, str], last: dict[str, str]) -> dict[str, bool]:
    """For each target matrix whose source has changed, whether it has changed too.

    `first` and `last` are digests. A target's source is the weight that it was equal to at first.
    """
    is_target = learning.agent.is_target
    moved = {first[name] for name in first if not is_target(name) and first[name] != last.get(name)}
    matrices = {name for name, weight in learning.agent.weights().items() if weight.ndim > 1}
    following = sorted(name for name in matrices if is_target(name) and first.get(name) in moved)
    return {name: first[name] != last[name] for name in following}


def _iterate(learning: Learning, script: Script, log: ScriptedLog) -> int:
    """Trains as long as the script says. Returns the most steps that one optimizer has made."""
    updates: collections.Counter[int] = collections.Counter({0: 0})

    def before_step(optimizer: Any, *_: Any) -> None:
        updates[id(optimizer)] += 1
        for group in optimizer.param_groups if script["rewards"] in (FOR, AGAINST) else ():
            group["lr"] = max(group["lr"], _RATE)

    is_late = time_limit()
    register = getattr(sys.modules["torch.optim.optimizer"], "register_optimizer_step_pre_hook", 0)
    if not callable(register):
        raise Missing("torch", "only torch 2.0 and later show each update", "Upgrade torch.")
    with register(before_step), watching_threads() as reraise:
        for number in itertools.count():
            has_enough = (
                len(log.steps) >= script["steps"] and max(updates.values()) >= script["updates"]
            )
            if has_enough and number > 1:  # a target may follow only in the next rollout
                break
            if is_late():
                reason = f"its optimizers make only {max(updates.values())} updates in the time"
                raise Missing("time", reason, "Raise --rl-timeout.")
            with stage("training step"):
                learning.iterate(log)
                reraise()
    return max(updates.values())


def train(
    recipe: Recipe, seed: int, script: Script, on_step: Callable[[], None] = lambda: None
) -> Trained:
    with backend_of(recipe).build_to_script(recipe, seed, script) as learning:
        parts, log = learning.own_parts(), ScriptedLog(on_step)
        for name in script.get("stock", ()):
            parts[name]()
        envs = [
            ScriptedEnv(env, number, script, seed, log, learning.n_step - 1, learning.ticket_key)
            for number, env in enumerate(learning.envs)
        ]
        first = dict(digests(learning.agent.weights()))
        updates = _iterate(learning, script, log)
        with stage(EXAMINATION):
            last, agents = dict(digests(learning.agent.weights())), envs[0].agents
            facts = Trained(
                algorithm=learning.agent.name,
                steps=log.steps,
                rows=learning.rows(log),
                updates=updates,
                gamma=learning.gamma,
                bootstraps=learning.bootstraps and learning.gamma > 0,
                continuous=all(is_continuous(agents.spaces(name)[1]) for name in agents.names),
                finals_changed=log.finals_changed,
                weights=hashlib.sha1(json.dumps(last, sort_keys=True).encode()).hexdigest(),
                own_parts=list(parts),
            )
            if learning.target_period:
                facts["target_period"] = learning.target_period
                facts["targets"] = _targets(learning, first, last)
            if script["rewards"] in (FOR, AGAINST):
                learning.exploit(_EXPLOITED_STEPS)
            elif script["rewards"] != WIDE:  # large rewards may have saturated the policy
                with torch.no_grad():
                    drawn = learning.draw_actions(density.DRAWS)
                if found := drawn and density.compare(*drawn):
                    facts["density"] = found
    return facts

"""Trains a user's class on the probe environments, with its own hyperparameters."""

from dataclasses import replace

from rlconform.core.verdict import Judgement, Verdict, not_run
from rlconform.libraries.custom.recipes import agent_outcome
from rlconform.probe.protocol import EnvSpaces, Recipe, Space
from rlconform.probe.protocol.learning import (
    GAMMA,
    LEARN_OFFLINE,
    LEARN_VALUES,
    LearningRequest,
    Task,
)
from rlconform.questions import jobs
from rlconform.questions.learning.checks.actions import check_actions
from rlconform.questions.learning.checks.values import check_values
from rlconform.questions.learning.probe_environments import ENVIRONMENTS, PROBE_ENV
from rlconform.target.pool import Job, ProbePool

_VALUE_BUDGETS, _ACTION_BUDGET = (4000, 16000, 64000), 16000
_UNITS = "value() should be in the environment's units: undo any scaling of rewards or returns."


def _request(recipe: Recipe, task: Task, gamma: float, seed: int, steps: int) -> LearningRequest:
    config = {**recipe["config"], "gamma": gamma}
    changes = Recipe(env=PROBE_ENV, env_config=dict(task), config=config)
    return LearningRequest(recipe=recipe | changes, seed=seed, steps=steps)


def _judge_values(
    probes: ProbePool, recipe: Recipe, seed: int, actions: str, question: str
) -> Judgement:
    """Trains on larger and larger budgets, since a slow target network keeps values wrong too.

    A failure stands at once only if that cannot explain it. Any other must last through the
    largest budget.
    """
    name, task = recipe["algorithm"], ENVIRONMENTS["values"].config | {"actions": actions}
    for steps in _VALUE_BUDGETS:
        (facts,) = probes.each([Job(LEARN_VALUES, _request(recipe, task, GAMMA, seed, steps))])
        found = check_values(name, task, facts, question)
        bootstraps = check_values(name, task, facts, "discounting").verdict is Verdict.PASS
        is_named = found.code.startswith("wrong-value") and bool(found.fix)
        stands = is_named and (bootstraps or question == "termination")
        if found.verdict is Verdict.PASS or stands or facts["cut_short"] or "stall" in facts:
            break
    return replace(found, fix=found.fix or _UNITS) if found.verdict is Verdict.FAIL else found


def _judge_actions(probes: ProbePool, recipe: Recipe, seed: int, actions: str) -> Judgement:
    """Judges `act`. With one seed, an untrained policy would be right by chance too often."""
    task = ENVIRONMENTS["discrete"].config | {"actions": actions}
    for each in (seed, seed + 1):
        request = _request(recipe, task, 0.1, each, _ACTION_BUDGET)
        (facts,) = probes.each([Job(LEARN_OFFLINE, request)])
        found = check_actions(recipe["algorithm"], task, facts)
        if found.verdict is not Verdict.PASS:
            break
    return found


def judge_agent(
    probes: ProbePool, recipe: Recipe, seed: int, actions: str, question: str
) -> Judgement:
    """Judges the values, or with no `question` the actions.

    `actions` is a probe environment's kind of action space.
    """
    if question:
        return agent_outcome(lambda: _judge_values(probes, recipe, seed, actions, question))
    return agent_outcome(lambda: _judge_actions(probes, recipe, seed, actions))


def _actions_like(space: Space) -> str | None:
    """The kind of probe actions that is most like `space`.

    A class that was written for bounds around zero need not handle any others.
    """
    import numpy as np

    if space["kind"] == "Box":
        return "unit_box" if np.all(np.negative(space["low"]) == space["high"]) else "box"
    return {"Discrete": "discrete", "MultiDiscrete": "multi_discrete"}.get(space["kind"])


def judge_learning(
    probes: ProbePool, recipe: Recipe, spaces: EnvSpaces, seed: int, question: str
) -> Judgement:
    """`spaces` are those of the recipe's environment. With no `question`, judges the actions."""
    seen, actions = spaces["space"]["kind"], _actions_like(spaces["actions"])
    if seen != "Box" or not actions:
        kinds = f"{seen} observations and {spaces['actions']['kind']} actions"
        raise not_run("spaces", f"no probe environment has {kinds}")
    found = judge_agent(probes, recipe, seed, actions, question)
    if found.code not in ("raised:__init__-method", "raised:train-method"):
        return found
    probes.each([jobs.training(recipe)])  # raises if it fails on its own environment too
    reason = (
        f"{recipe['algorithm']} trains on its own environment, but not on ours: {found.evidence}"
    )
    fix = f"Take every size from the environment's spaces. See {found.details['raised at']}."
    raise not_run("spaces", reason, fix)

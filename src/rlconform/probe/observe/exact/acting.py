"""Runs the networks over the environments' steps, as they should have been run for acting."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np
import torch

from ...envs.numbered import Step, by_episode
from ..rules.distributions import Gaussian
from .recording import Recording, stacked
from .rows import Found
from .tally import Tally
from .training import Evaluation

#: The mean square of so many standard normal numbers lies within these bounds.
_LEAST_DRAWS, _MEAN_SQUARES = 48, (0.3, 2.5)
_LOST = "the stored state is that of an episode's start"


class Acted(NamedTuple):
    """What the networks give for one step."""

    step: Step
    #: The number of its rollout, and the weights that acted in that rollout.
    rollout: int
    weights: dict[str, Any]
    #: The inputs of the policy's distribution.
    inputs: Any
    value: Any
    next_value: Any


@torch.no_grad()
def act_again(
    recording: Recording, rollouts: list[tuple[list[Step], dict[str, Any]]], training: bool = False
) -> dict[Any, Acted]:
    """Each rollout has its steps and its weights. A recurrent state lasts for one episode."""
    acted: dict[Any, Acted] = {}
    states: dict[Any, Any] = {}
    outputs = recording.training.networks.outputs
    for number, (steps, weights) in enumerate(rollouts):
        recording.load(weights, training)
        for piece in by_episode([step for step in steps if step.observation is not None]):
            episode = piece[0].key[:2]
            now = outputs(stacked([step.observation for step in piece]), states.get(episode))
            states[episode] = now.state
            values = [None] * (len(piece) + 1)
            if now.values is not None:
                following = piece[-1].following
                last = now if following is None else outputs(stacked([following]), now.state)
                values = [*now.values.tolist(), *last.values.tolist()]
            for n, step in enumerate(piece):
                inputs = now.inputs[n : n + 1]
                acted[step.key] = Acted(step, number, weights, inputs, values[n], values[n + 1])
    return acted


def rollouts_of(recording: Recording) -> list[tuple[list[Step], dict[str, Any]]]:
    """The steps of each rollout, which ends where an update begins, and the weights that acted."""
    steps, rollouts, start = recording.training.as_acted(recording.steps), [], 0
    for update in recording.updates[: 1 if recording.training.asynchronous else None]:
        if update.taken > start:
            rollouts.append((steps[start : update.taken], update.inherited))
            start = update.taken
    return rollouts


def _policy(recording: Recording, acted: Acted) -> Any:
    masks = None if acted.step.mask.all() else torch.as_tensor(acted.step.mask)[None]
    return recording.training.networks.distribution(acted.inputs, masks)


def compare_acting(
    recording: Recording, found: Found, acted: dict[Any, Acted], tally: Tally
) -> None:
    training = recording.training
    for step in recording.steps:
        _compare_mode("mode for acting", step, tally)
        _compare_legal(step, recording, tally)
    for one in acted.values():
        if not hasattr(policy := _policy(recording, one), "action"):
            break
        if (right := training.explored(one.step, policy.action[0].numpy())) is not None:
            right = training.to_environment(right)
            tally.compare("action with its noise", one.step.place, one.step.action, right)
    _compare_log_probs(recording, found, acted, tally)
    _compare_stored_states(recording, found, acted, tally)


def _compare_log_probs(
    recording: Recording, found: Found, acted: dict[Any, Acted], tally: Tally
) -> None:
    deviations = {}
    for update, steps in zip(recording.updates, found):
        batch = update.batch
        for row, step in enumerate(steps if batch.old_log_prob is not None else ()):
            if step and step.key in acted and step.key not in deviations:
                policy, action = _policy(recording, acted[step.key]), batch.actions[row : row + 1]
                stored, right = batch.old_log_prob[row], policy.log_prob(action)
                usual = functools.partial(_with_no_state, recording, acted[step.key], action)
                tally.compare("stored log-probability", step.place, stored, right, usual)
                is_gaussian = isinstance(policy, Gaussian)
                deviations[step.key] = policy.standardised(action)[0] if is_gaussian else None
    _compare_spread([one for one in deviations.values() if one is not None], tally)


@torch.no_grad()
def _with_no_state(recording: Recording, acted: Acted, action: Any) -> dict[str, Any]:
    recording.load(acted.weights, training=False)
    inputs = recording.training.networks.outputs(stacked([acted.step.observation]), None).inputs
    log_prob = _policy(recording, acted._replace(inputs=inputs)).log_prob(action)
    return {"the recurrent state is reset within an episode": log_prob}


def _compare_mode(quantity: str, step: Step, tally: Tally) -> None:
    if step.training_mode is not None:
        mistake = "dropout and batch norm are switched on"
        tally.expect(quantity, not step.training_mode, step.place, "training", "eval", mistake)


def _compare_legal(step: Step, recording: Recording, tally: Tally) -> None:
    if not step.mask.all():
        sizes = np.reshape(recording.training.log.script.actions["n"], -1)
        is_legal = step.mask[np.cumsum(sizes) - sizes + np.asarray(step.action, int)].all()
        tally.expect("masked action", is_legal, step.place, step.action, "a legal one")


def _compare_spread(deviations: list[Any], tally: Tally) -> None:
    """The actions are drawn from the policy, and each with noise of its own."""
    if len(deviations) * 2 < _LEAST_DRAWS:
        return
    rows = torch.stack(deviations)
    spread, (least, most) = float((rows**2).mean()), _MEAN_SQUARES
    found = f"{spread**0.5:.2g} times the policy's"
    tally.expect("spread of the actions", least < spread < most, "", found, "the policy's")
    # `recording_draws` clamps larger draws, so those may be equal without any fault.
    unclamped = rows[(rows.abs() < 1.9).all(1)]
    equal = int((torch.pdist(unclamped) < 1e-5).sum())
    tally.expect("acting noise", equal == 0, "", f"the same in {equal} pairs of steps", "their own")


@torch.no_grad()
def _compare_stored_states(
    recording: Recording, found: Found, acted: dict[Any, Acted], tally: Tally
) -> None:
    """From the state that the batch holds, the weights that acted give the same policy again."""
    networks = recording.training.networks
    for update, steps in zip(recording.updates, found):
        start = 0
        for length, state in update.batch.sequences or ():
            piece, start = steps[start : start + length], start + length
            again = [acted[step.key] for step in piece if step and step.key in acted]
            if again and piece[0] and len({one.rollout for one in again}) == 1:
                recording.load(again[0].weights, training=False)
                seen = stacked([one.step.observation for one in again])
                outputs, anew = networks.outputs(seen, state), networks.outputs(seen, None)
                for n, one in enumerate(again):
                    for name, at, right in (("policy", 0, one.inputs), ("value", 1, one.value)):
                        quantity, usual = f"{name} from the stored state", {_LOST: anew[at][n]}
                        tally.compare(quantity, one.step.place, outputs[at][n], right, usual)


def compare_evaluation(recording: Recording, evaluation: Evaluation, tally: Tally) -> None:
    tally.compare("evaluation's mean return", "", evaluation.reported, evaluation.right)
    for step in evaluation.steps:
        _compare_mode("mode for evaluation", step, tally)
    to_environment = recording.training.to_environment
    for one in act_again(recording, [(evaluation.steps, recording.final)]).values():
        policy = _policy(recording, one)
        right = to_environment(policy.mode()[0].numpy())

        def usual(policy: Any = policy, one: Acted = one) -> dict[str, Any]:
            if hasattr(policy, "gaussian"):
                mean = policy.gaussian.mean[0].numpy()
                return {"the mean is not squashed by tanh": to_environment(mean)}
            unmasked = recording.training.networks.distribution(one.inputs, None)
            return {"the action masks are not applied": unmasked.mode()[0].numpy()}

        tally.compare("evaluation's action", one.step.place, one.step.action, right, usual)

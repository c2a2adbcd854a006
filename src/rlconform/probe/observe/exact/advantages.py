"""Compares the advantages and value targets in the batches with those of the true steps."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

from ...envs.numbered import by_copy
from ...protocol.exact import TOLERANCE
from ..rules.advantages import GAE, Valued
from .acting import Acted, act_again
from .explaining import explain
from .recording import Recording
from .rows import Found
from .tally import Tally, error_of


class _Rollout:
    """Called with some mistakes, it gives the error that is left in its value targets."""

    def __init__(self, gae: GAE, stored: dict[Any, Any], acted: dict[Any, Acted]) -> None:
        self._gae, self._sequences, self.steps = gae, [], []
        for steps in by_copy(sorted((acted[key].step for key in stored), key=lambda s: s.key)):
            self.steps += steps
            self._sequences.append([self._valued(acted, step, step is steps[-1]) for step in steps])
        self.values = np.array([acted[step.key].value for step in self.steps])
        self.targets, self.advantages = np.array([stored[step.key] for step in self.steps]).T

    @staticmethod
    def _valued(acted: dict[Any, Acted], step: Any, is_last: bool) -> Valued:
        own, start = acted[step.key], acted.get((step.copy, step.episode + 1, 0))
        next_start = start.value if start and step.ended else own.next_value
        ending, values = (step.terminated, step.truncated), (own.value, own.next_value, next_start)
        later = acted.get((step.copy, step.episode, step.number + 1))
        return Valued(step.reward, *ending, *values, is_last, bool(later and later.step.terminated))

    def right(self, mistakes: Sequence[str]) -> Any:
        gae = self._gae.with_mistakes(mistakes)
        return self.values + np.concatenate([gae.advantages(steps) for steps in self._sequences])

    def __call__(self, mistakes: Sequence[str]) -> float:
        return error_of(self.targets, self.right(mistakes))

    def difference(self, mistakes: Sequence[str]) -> tuple[str, float, float]:
        """The last step that is wrong, since its error runs back to the earlier ones."""
        right = self.right(mistakes)
        last = np.flatnonzero(~(np.abs(self.targets - right) <= TOLERANCE * np.abs(right).max()))
        at = last[-1] if len(last) else 0
        return self.steps[at].place, self.targets[at], right[at]


def compare_advantages(
    recording: Recording, found: Found, acted: dict[Any, Acted], tally: Tally
) -> None:
    if not (gae := recording.training.gae):
        return
    stored: dict[int, dict[Any, Any]] = {}
    for update, steps in zip(recording.updates, found):
        batch = update.batch
        for row, step in enumerate(steps):
            if step and step.key in acted:
                advantage = np.nan if batch.advantages is None else float(batch.advantages[row])
                numbers = float(batch.value_targets[row]), advantage
                stored.setdefault(update.taken, {})[step.key] = numbers
                if batch.old_values is not None:
                    value = acted[step.key].value
                    tally.compare("stored value", step.place, batch.old_values[row], value)
    if recording.training.steps_ahead:
        acted = _bootstrapped_later(recording, stored, acted)
    rollouts = [_Rollout(gae, rows, acted) for rows in stored.values()]
    mistakes, unexplained = explain(rollouts, GAE.MISTAKES, most=3)
    for mistake in mistakes:
        others = [other for other in mistakes if other != mistake]
        shown_by = max(rollouts, key=lambda rollout: rollout(others))
        tally.mismatch("value target", *shown_by.difference(others), mistake)
    if unexplained:
        tally.mismatch("value target", *unexplained.difference(mistakes))
    for number, rollout in enumerate(rollouts, 1):
        if rollout(()) <= TOLERANCE:
            tally.match("value target", rollout(()))
        if recording.updates[0].batch.advantages is not None:
            is_standardised = recording.training.standardises_rollout
            _compare_scale(rollout, is_standardised, f"rollout {number}", tally)


def _bootstrapped_later(
    recording: Recording, stored: dict[int, dict[Any, Any]], acted: dict[Any, Acted]
) -> dict[Any, Acted]:
    """A step that was taken ahead has its next value from the weights of the next rollout."""
    weights = {update.taken: update.inherited for update in reversed(recording.updates)}
    rollouts = [([acted[key].step for key in rows], weights[at]) for at, rows in stored.items()]
    later = act_again(recording, rollouts)
    return {key: acted[key]._replace(next_value=one.next_value) for key, one in later.items()}


def _compare_scale(rollout: _Rollout, standardised: bool, where: str, tally: Tally) -> None:
    found, plain = rollout.advantages, rollout.targets - rollout.values
    if not standardised:
        usual = {"the value is not taken off": rollout.targets}
        return tally.compare("advantages", where, found, plain, usual)

    def usual_scales() -> dict[str, Any]:
        slope, offset = np.polyfit(plain, found, 1)
        rescaled = abs(slope) * plain + offset
        return {
            "they are not standardised": plain,
            "their mean and spread are not those of the rollout's steps": rescaled,
        }

    scaled = [(plain - plain.mean()) / plain.std(ddof=ddof) for ddof in (0, 1)]
    right = min(scaled, key=lambda one: error_of(found, one))
    tally.compare("advantages", where, found, right, usual_scales)

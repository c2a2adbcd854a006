"""Finds each row that the learner consumes among the environments' steps, and compares the two."""

from __future__ import annotations

import collections
from typing import Any, Sequence

import numpy as np

from ...envs.numbered import Script, Step, by_copy, by_episode, flat, mapped
from .recording import Recording, Update
from .tally import Tally, matches

#: For each update, the step of each row. None where the row is no step, or was not found.
Found = Sequence[Sequence["Step | None"]]
_RAW = "it is raw, and not normalised or stacked"


def _row_of(column: Any, row: int) -> Any:
    return mapped(lambda part: part[row].numpy(), column)


def _signature(observation: Any) -> Any:
    """The numbers by which a row's step is recognised."""
    if isinstance(observation, dict):  # its goal may have been replaced
        observation = observation.get("observation", observation)
    return flat(observation)


class _Steps:
    """The steps as one update should see them."""

    def __init__(self, steps: list[Step], script: Script) -> None:
        self.by_key, self._script = {step.key: step for step in steps}, script
        self.episodes = {episode[0].key[:2]: episode for episode in by_episode(steps)}
        known = [step for step in steps if step.observation is not None]
        self.all = known or steps
        self._rewards = np.array([step.reward for step in self.all])
        self._table = np.stack([_signature(s.observation) for s in known]) if known else None

    def nearest(self, observation: Any, reward: float) -> Step:
        """The reward decides where observations are alike or unknown, as behind a filter."""
        distances = 1e-4 * np.abs(self._rewards - reward)
        signature = _signature(observation)
        if self._table is not None and signature.shape == self._table.shape[1:]:
            distances += np.abs(self._table - signature).sum(1)
        return self.all[int(distances.argmin())]

    def after(self, step: Step, count: int = 1) -> Step | None:
        """A later step of the same episode."""
        return self.by_key.get((step.copy, step.episode, step.number + count))

    def next_start(self, step: Step) -> Any:
        first = self.by_key.get((step.copy, step.episode + 1, 0))
        return first.observation if first else self._script.next_start(step)


def compare_rows(recording: Recording, tally: Tally) -> Found:
    found, steps, training = [], {}, recording.training
    for update in recording.updates:
        if update.taken not in steps:
            seen = training.as_learnt(recording.steps, update.taken)
            steps[update.taken] = _Steps(seen, training.log.script)
        compare = _Rows(recording, update, steps[update.taken], tally).compare
        found.append([compare(row) for row in range(len(update.batch))])
    if training.replay:
        _compare_kinds_drawn(recording, found, tally)
    if training.uses:
        _compare_uses(recording, found, training.uses, tally)
    return found


class _Rows:
    def __init__(self, recording: Recording, update: Update, steps: _Steps, tally: Tally) -> None:
        self._training, self._update, self._batch = recording.training, update, update.batch
        self._steps, self._tally, self._raw = steps, tally, recording.steps
        #: The keys of the steps with which a copy has ended a rollout, up to this update.
        self._rollout_ends: set[tuple[int, int, int]] = set()
        for taken in {*(one.taken for one in recording.updates), *self._training.iteration_starts}:
            if taken <= update.taken:
                copies = by_copy(self._training.handed_over(recording.steps[:taken]))
                self._rollout_ends.update(copy[-1].key for copy in copies)

    def compare(self, row: int) -> Step | None:
        batch, tally = self._batch, self._tally
        if batch.is_step is not None and not batch.is_step[row]:
            return None
        observation = _row_of(batch.observations, row)
        reward = 0 if batch.rewards is None else float(batch.rewards[row])
        step = self._steps.nearest(observation, reward)
        episode = self._steps.episodes[step.key[:2]]
        step = self._training.relabelled(step, episode, observation, tally)
        if step.observation is not None and not matches(observation, step.observation):
            self._report_unknown(row, observation, step)
            return None
        tally.match("observation")
        action = self._training.to_environment(_row_of(batch.actions, row))
        tally.compare("action", step.place, action, step.action)
        if batch.masks is not None:
            tally.compare("action mask", step.place, batch.masks[row].numpy(), step.mask)
        if batch.rewards is not None:
            self._compare_outcome(row, step)
        return step

    def _report_unknown(self, row: int, observation: Any, nearest: Step) -> None:
        """Reports a row whose observation is that of no step, and says what it is instead."""
        ends = [s for s in self._steps.all if s.ended and s.following is not None]
        ends = [step for step in ends if matches(observation, step.following)]
        where = f"row {row + 1} of update {self._update.number}"
        raws = [step for step in self._raw if matches(observation, step.observation)]
        if raws:
            where, right = f"{where}, {raws[0].place}", self._steps.by_key[raws[0].key].observation
            self._tally.mismatch("observation", where, observation, right, _RAW)
        elif ends:
            found = f"the last one of {ends[0].place}"
            mistake = "a step that only resets is learnt from, or an array is stored without a copy"
            self._tally.mismatch("observation", where, found, "one that was acted on", mistake)
        else:
            where += f", which is nearest to {nearest.place}"
            self._tally.mismatch("observation", where, observation, nearest.observation)

    def _compare_outcome(self, row: int, step: Step) -> None:
        batch, tally, replay = self._batch, self._tally, self._training.replay
        gamma, n_step = (replay.gamma, replay.n_step) if replay else (1.0, 1)
        ahead = [step, *(later for n in range(1, n_step) if (later := self._steps.after(step, n)))]
        following = batch.next_observations is not None and _row_of(batch.next_observations, row)
        # The sum may end early where the later steps had not been taken when it was stored.
        for count, last in enumerate(ahead, 1):
            may_end = last.key in self._rollout_ends and last.following is not None
            if may_end and matches(following, last.following):
                ahead = ahead[:count]
                break
        last, rewards = ahead[-1], [later.reward for later in ahead]
        where = step.place + f", with {len(ahead)} steps summed" * (n_step > 1)
        earlier, later = self._steps.after(step, -1), self._steps.after(step)
        usual: dict[str, Any] = {
            "only the first reward is counted": rewards[0],
            "the rewards are summed with no discount": sum(rewards),
            "the reward is a step late": earlier.reward if earlier else 0,
            "the reward is a step early": later.reward if later else 0,
        }
        total = sum(gamma**n * reward for n, reward in enumerate(rewards))
        tally.compare("reward", where, batch.rewards[row], total, usual)
        is_terminated = bool(batch.terminated[row])
        mistake = "a time limit is taken for the end" * (is_terminated and last.truncated)
        mistake = mistake or "a terminated episode is bootstrapped" * last.terminated
        holds = is_terminated == last.terminated
        tally.expect("terminated flag", holds, where, is_terminated, last.terminated, mistake)
        if following is not False and last.following is not None and not last.terminated:
            usual = {
                "it is the first observation of the next episode": self._steps.next_start(last),
                "it is the step's own observation": last.observation,
                "it is only one step ahead": step.following,
                _RAW: self._training.log.script.step(*last.key).following,
            }
            tally.compare("next observation", where, following, last.following, usual)
        if batch.discounts is not None and not last.terminated:
            usual = {
                "it is discounted n_step times, though fewer steps are summed": gamma**n_step,
                "it is discounted once, though more steps are summed": gamma,
            }
            right = gamma ** len(ahead)
            tally.compare("discount", where, batch.discounts[row], right, usual)


def _compare_kinds_drawn(recording: Recording, found: Found, tally: Tally) -> None:
    """Replay draws from every copy, and from the start and both kinds of end of an episode."""

    def kinds(step: Step) -> list[str]:
        end = "a terminated" if step.terminated else "a truncated"
        named = [f"the steps of copy {step.copy + 1}"]
        named += ["the first step of an episode"] * (step.number == 0)
        return named + [f"the last step of {end} episode"] * step.ended

    drawn = {kind for rows in found for step in rows if step for kind in kinds(step)}
    taken = recording.updates[len(recording.updates) // 2].taken
    early = recording.training.as_learnt(recording.steps, taken)[:taken]
    for kind in sorted({kind for step in early for kind in kinds(step)}) if drawn else ():
        tally.expect("replay", kind in drawn, kind, "never drawn", "drawn")


def _compare_uses(recording: Recording, found: Found, uses: range, tally: Tally) -> None:
    counts = collections.Counter(step.key for rows in found for step in rows if step)
    right = " or ".join(map(str, uses))
    steps = recording.training.handed_over(recording.steps[: recording.updates[-1].taken])
    for step in steps if counts else ():
        tally.expect(
            "number of uses", counts[step.key] in uses, step.place, counts[step.key], right
        )

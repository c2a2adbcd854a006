"""Judges what an update depends on at the end of an episode.

Sound code learns from a truncated episode's final observation. It learns nothing from a terminated
one's, and nothing of one episode from the next. A dependence counts as a fault only if every layer
that the reward trains has it, since an auxiliary loss may rightly give it to some.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

from rlconform.questions.audit.result import Checked, NotChecked, Problem, Result
from rlconform.questions.audit.tape import wording
from rlconform.questions.audit.tape.influence import Influences, Rows, is_identical
from rlconform.questions.audit.tape.twins import Play, Recording, Twin, Unanswerable

TERMINATED, TRUNCATED = "terminated", "truncated"
#: A longer time limit is not played out.
_LONGEST_LIMIT = 3000
#: The rows to record for each step of a long episode, until a replay buffer draws its last one.
_DRAWS = (4, 16)
_MOST_NEW_INPUTS = 0.75


def _steps_at_first_update(survey: Recording) -> dict[int, int]:
    """The step count of each environment. The one that stepped last comes last."""
    counts: dict[int, int] = {}
    for number, step, _ in survey.steps[: survey.notes["first_update"]].astype(int).tolist():
        counts.pop(number, None)
        counts[number] = step
    return counts


def ignored_ends(survey: Recording) -> set[str]:
    return {fact["end"] for fact in survey.told["no reset"]}


class EpisodeEnds:
    def __init__(self, play: Play, survey: Recording) -> None:
        self._play, self._survey = play, survey
        self._ignored = ignored_ends(survey)
        if TERMINATED in self._ignored:
            raise Unanswerable("it steps on after a termination, with no reset")
        twin = Twin(ends=TERMINATED if self._ignored else "mixed")
        counts = _steps_at_first_update(play(twin) if self._ignored else survey)
        early = max(1, list(counts.values())[-1] // 3)
        self.of = Influences(play, replace(twin, forced_ends=tuple(counts.items()), early=early))
        # In sound code the first of these is identical, and so serves as the control.
        same = (f"final observation, {TERMINATED}", "")
        if not any(is_identical(self.of.baseline, self.of.played(change)) for change in same):
            raise Unanswerable("two runs on one tape differ; `rlconform repro` finds the reason")
        self._ends = [TERMINATED] if self._ignored else [TERMINATED, TRUNCATED]
        self._loss = survey.notes.get("at")
        self._step = next(
            (fact["at"] for fact in survey.told["stepped"] if fact["at"]["file"]), None
        )

    def checks(self) -> dict[str, Callable[[], Result]]:
        return {
            "time-limit-is-end": self.time_limit,
            "bootstraps-from-next-episode": self.next_episode,
            "bootstraps-after-end": self.after_end,
            "crosses-episodes": self.crossing,
            "trains-on-reset-step": self.reset_step,
        }

    def _rewarded(self, end: str) -> Rows:
        """The rows that learn from the last reward of the episodes that end so."""
        rows = self.of.moved_by_reward(f"last reward, {end}")
        if not rows.any():
            raise Unanswerable(f"no update depends on the last reward of a {end} episode")
        return rows

    def _judged_layers(self, rewarded: Rows) -> set[int]:
        """The layers that read the observation, and learn from the reward."""
        seeing = self.of.layers(self.of.new_inputs("inner observations"))
        return seeing & self.of.layers(rewarded)

    def _is_in_every_layer(self, rows: Rows, rewarded: Rows, control: str) -> bool:
        """Whether each judged layer has some of these rows. Raises unless all or none do."""
        if not (layers := self._judged_layers(rewarded)):
            raise Unanswerable("no layer both reads the observation and learns from the reward")
        if not layers & self.of.layers(rows):
            return False
        if not (layers := layers & self.of.separable(f"early {control}")):
            raise Unanswerable(wording.MIXED.format(control))
        if (showing := layers & self.of.layers(rows)) and showing != layers:
            raise Unanswerable("only some layers show it, which an auxiliary loss may explain")
        return bool(showing)

    def _last_steps_moved_by(self, change: str, end: str) -> Rows:
        """A row whose own input has changed shows nothing, so enough must keep theirs."""
        rewarded = self._rewarded(end)
        if self.of.new_inputs(change)[rewarded].mean() > _MOST_NEW_INPUTS:
            raise Unanswerable(wording.MIXED.format("observations"))
        return self.of.moved_by_observation(change) & rewarded

    def _final(self, end: str) -> Rows:
        return self._last_steps_moved_by(f"final observation, {end}", end)

    def _bootstraps_from_final(self, end: str) -> bool:
        return self._is_in_every_layer(self._final(end), self._rewarded(end), "observations")

    def _bootstraps_from_next(self, end: str) -> bool:
        rows = self._last_steps_moved_by(f"observations after {end}", end)
        for one in self._ends:  # a reset step that is trained on is a fault of another kind
            rows &= ~self.of.new_inputs(f"final observation, {one}")
        return self._is_in_every_layer(rows, self._rewarded(end), "observations")

    @cached_property
    def _crosses(self) -> bool:
        marked, other = (self.of.moved_by_reward(f"{m} rewards") for m in ("marked", "other"))
        if not (marked.any() and other.any()):
            raise Unanswerable("no update depends on the rewards of two episodes")
        return self._is_in_every_layer(marked & other, marked, "rewards")

    def _has_critic(self) -> bool:
        """Whether some step learns from a later observation."""
        layers = self._judged_layers(self._rewarded(TRUNCATED))
        changes = ("inner observations", "odd observations")
        return any(layers <= self.of.layers(self.of.moved_by_observation(one)) for one in changes)

    def time_limit(self) -> Result:
        if self._ignored:
            return NotChecked("it steps on after a truncation, with no reset")
        covered = Checked("what the last steps of truncated episodes learn from")
        if self._bootstraps_from_final(TRUNCATED):
            if self._final(TERMINATED).any() and not self._bootstraps_after_end:
                raise Unanswerable(wording.SHAPED)
            return covered
        if self._bootstraps_from_next(TRUNCATED):
            return covered
        if self._survey.notes.get("zero_layer"):
            raise Unanswerable("a layer starts at zero, and hides which observation is valued")
        told = self._survey.told["environment"]
        limit = max((fact["limit"] or 0 for fact in told), default=0)
        if not self._has_critic():
            doubt = wording.NO_CRITIC
        elif any(fact["shows_time"] for fact in told):
            return covered  # the agent sees the time, so the limit is a true end
        elif not limit:
            doubt = wording.NO_LIMIT
        elif limit > _LONGEST_LIMIT:
            doubt = wording.LONG_LIMIT
        elif self._bootstraps_at(limit):
            return covered
        else:
            doubt = ""
        message = wording.TIME_LIMIT + (f" {doubt}" if doubt else "")
        problem = Problem(message, self._step, wording.TIME_LIMIT_FIX, can_be_meant=bool(doubt))
        return replace(covered, problems=[problem])

    def _bootstraps_at(self, limit: int) -> bool:
        """A script may know a time limit by its own count of steps, and not by the flag."""
        final, reward = f"final observation, {TRUNCATED}", f"last reward, {TRUNCATED}"
        for draws in _DRAWS:
            twin = Twin(ends=TRUNCATED, length=limit, after=limit, rows=draws * limit)
            long = Influences(self._play, twin)
            if not is_identical(long.baseline, long.played(reward)):
                return not is_identical(long.baseline, long.played(final)) and bool(
                    (long.moved_by_observation(final) & long.moved_by_reward(reward)).any()
                )
        raise Unanswerable(f"no update learns from the step at its time limit of {limit}")

    @cached_property
    def _bootstraps_after_end(self) -> bool:
        if not self._bootstraps_from_final(TERMINATED):
            return False
        blind = Influences(self._play, replace(self.of.twin, blind=True))
        if blind.moved_by_reward(f"final observation, {TERMINATED}").any():
            raise Unanswerable(wording.SHAPED)
        rewarded = self._rewarded(TERMINATED)
        at_some_ends = self._final(TERMINATED).sum() < rewarded.sum() / 3
        if self._ignored or at_some_ends or not self._final(TRUNCATED).any():
            return True
        if not is_identical(self.of.baseline, self._play(replace(self.of.twin, ends="swapped"))):
            raise Unanswerable(wording.SHAPED)
        return True

    def after_end(self) -> Result:
        problem = Problem(wording.AFTER_END, self._loss, wording.AFTER_END_FIX)
        covered = "what the last steps of terminated episodes learn from"
        return Checked(covered, [problem] * self._bootstraps_after_end)

    def next_episode(self) -> Result:
        ends = [end for end in self._ends if self._bootstraps_from_next(end)]
        # A return that crosses episodes includes the next one's values, whatever the bootstrap is.
        is_plain = TRUNCATED in ends and not self._final(TRUNCATED).any()
        if ends and not is_plain and self._crosses:
            return NotChecked("a return that crosses episodes hides it")
        message = wording.NEXT_EPISODE.format(ends=" or ".join(ends))
        problem = Problem(message, self._step, wording.NEXT_EPISODE_FIX)
        covered = "what an episode learns from the next one's observations"
        return Checked(covered, [problem] * bool(ends))

    def crossing(self) -> Result:
        problem = Problem(wording.CROSSES, self._loss, wording.CROSSES_FIX)
        return Checked("whose rewards an episode learns from", [problem] * self._crosses)

    def reset_step(self) -> Result:
        if not any(fact.get("reset_step") for fact in self._survey.told["stepped"]):
            return NotChecked("no vector environment spends a step on its reset")
        rows = self.of.new_inputs(f"final observation, {TERMINATED}") & self.of.learnt_from
        trains = self._is_in_every_layer(rows, self._rewarded(TERMINATED), "observations")
        problem = Problem(wording.RESET_STEP, self._step, wording.RESET_STEP_FIX)
        return Checked("whether a final observation is trained on", [problem] * trains)

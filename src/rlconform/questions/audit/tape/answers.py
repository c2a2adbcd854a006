"""Asks each check on a tape. One whose control fails leaves the others to be answered."""

import contextlib
import os
from collections.abc import Callable
from functools import partial

from rlconform.questions.audit.outcome import TAPE_KINDS, Answers
from rlconform.questions.audit.result import NotChecked, Result, answers_of
from rlconform.questions.audit.runs import AuditRunner
from rlconform.questions.audit.tape.direction import check_direction
from rlconform.questions.audit.tape.episode_ends import TERMINATED, EpisodeEnds, ignored_ends
from rlconform.questions.audit.tape.twins import Play, Twin, Twins, Unanswerable
from rlconform.questions.audit.watch import Watched, what_to_lower

#: Each twin takes the steps before the first update again. With so many, the user is told.
_LATE_STEPS = 5000


def judge_on_tape(runner: AuditRunner, watched: Watched) -> Answers:
    runner.say("Comparing twins on a tape of short episodes.")
    if watched.steps_before_update > _LATE_STEPS and (advice := what_to_lower(watched.facts)):
        runner.say(f"Each twin takes {watched.steps_before_update:,} steps to get there. {advice}")
    twins = Twins(runner, watched)
    if hasattr(os, "fork"):
        with contextlib.suppress(Unanswerable):  # forks share their files, which may be the reason
            return twins.forked(partial(ask_twins, must_repeat=True))
    try:
        return ask_twins(twins.started_anew)
    except Unanswerable as reason:
        return answers_of(dict.fromkeys(TAPE_KINDS, NotChecked(str(reason))))


def ask_twins(play: Play, must_repeat: bool = False) -> Answers:
    """With `must_repeat`, raises if the first twins fail or differ."""
    survey = play(Twin(surveys=True))
    if "first_update" not in survey.notes:
        raise Unanswerable("no update follows a step of a Gymnasium or Gym environment")
    results: dict[str, Result] = {}
    checks: dict[str, Callable[[], Result]] = {}
    try:
        checks = EpisodeEnds(play, survey).checks()
    except Unanswerable as reason:
        if must_repeat and TERMINATED not in ignored_ends(survey):
            raise
        results = dict.fromkeys(TAPE_KINDS, NotChecked(str(reason)))
    checks["wrong-direction"] = partial(check_direction, play, survey)
    for kind, check in checks.items():
        try:
            results[kind] = check()
        except Unanswerable as reason:
            results[kind] = NotChecked(str(reason))
    return answers_of(results)

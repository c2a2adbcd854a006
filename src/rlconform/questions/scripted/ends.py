"""Does a training treat the ends of episodes rightly? Twins differ in one thing each."""

import math
from collections.abc import Iterator
from dataclasses import replace

from rlconform.core.verdict import Judgement, Verdict, not_run
from rlconform.probe.protocol.scripted import CHANGED_EPISODES, TERMINATED, TRUNCATED, Trained
from rlconform.questions.audit.tape import wording
from rlconform.questions.scripted.episodes import Placed, placed_rows
from rlconform.questions.scripted.jobs import ScriptedTraining

#: If so many rows of other episodes all change, something mixes all rows.
_ALL_ROWS = 12
_NO_CRITIC = "it has no critic, so a time limit ends its returns as a termination does"
_TIME_LIMIT_FIX = wording.TIME_LIMIT_FIX.partition("End a sum")[0].strip()


def _failure(training: ScriptedTraining, kind: str, message: str, fix: str) -> Judgement:
    return Judgement(Verdict.FAIL, f"{training.name}: {message}", fix=fix, code=kind)


def _learns_nothing_more(placed: Placed) -> bool | None:
    """For an episode's last row. None if the row does not show it."""
    row = placed.row
    if "terminal" in row or "target" not in row:
        return row.get("terminal")
    reward = row.get("reward", placed.summed[-1]["reward"])
    return math.isclose(row["target"], reward, rel_tol=1e-6, abs_tol=1e-6)


def _last_rows(facts: Trained, end: str) -> set[bool]:
    rows = (placed for placed in placed_rows(facts) if placed.summed[-1]["end"] == end)
    return {ends for ends in map(_learns_nothing_more, rows) if ends is not None}


def _bootstraps(training: ScriptedTraining, base: Trained) -> Iterator[Judgement]:
    terminated, truncated = _last_rows(base, TERMINATED), _last_rows(base, TRUNCATED)
    ignores_flag = training.run(swaps_ends=True)["weights"] == base["weights"]
    other = training.run(changes_final=True)
    ignores_final = bool(other["finals_changed"]) and other["weights"] == base["weights"]
    is_inverted = terminated == {False} and truncated == {True}
    if is_inverted or (ignores_flag and (ignores_final or truncated == {True})):
        yield _failure(training, "time-limit-is-end", wording.TIME_LIMIT, _TIME_LIMIT_FIX)
    elif ignores_flag:
        yield _failure(training, "bootstraps-after-end", wording.AFTER_END, wording.AFTER_END_FIX)
    elif ignores_final:
        message = (
            "The last step of a truncated episode does not learn from the episode's final "
            "observation, but should."
        )
        fix = "Bootstrap from the observation that the step led to, and not from the reset's."
        yield _failure(training, "bootstraps-from-next-episode", message, fix)


def _is_blind(training: ScriptedTraining, base: Trained) -> bool:
    other = training.run(changes_second=True)
    return bool(other["finals_changed"]) and other["weights"] == base["weights"]


def _given(placed: Placed) -> list[float]:
    return [step["reward"] for step in placed.summed]


def _crosses(base: Trained, other: Trained) -> bool | None:
    """Whether a row changes with another episode's rewards. None if that cannot be told."""
    theirs = {placed.row["step"]: placed for placed in placed_rows(other)}
    changed, outside = False, []
    for placed in placed_rows(base):
        row, twin = placed.row, theirs.get(placed.row["step"])
        if not twin or not ("target" in row or "steps" in row):
            continue
        differs = [row.get(key) != twin.row.get(key) for key in ("target", "reward")]
        if placed.episode[0]["episode"] in CHANGED_EPISODES:
            changed |= any(differs)
        elif _given(placed) != _given(twin):  # one was drawn before its episode had gone on
            continue
        elif "target" in row and differs[1]:  # a normaliser has carried the change along
            return None
        else:
            outside.append(any(differs))
    is_mixed = len(outside) >= _ALL_ROWS and all(outside)
    return any(outside) if changed and outside and not is_mixed else None


def check_ends(training: ScriptedTraining) -> Judgement:
    base = training.run()
    if not training.repeats():
        reason = "two runs on the same episodes differ, so no twins can be compared"
        return not_run("learning", reason).judgement
    failures: list[Judgement] = []
    checked, unchecked = [], []
    if not base["bootstraps"]:
        unchecked.append(f"bootstraps: {_NO_CRITIC}")
    elif training.run(swaps_ends=True)["steps"] == base["steps"]:
        unchecked.append("bootstraps: its agents take turns, so their ends cannot be scripted")
    elif (found := list(_bootstraps(training, base))) and _is_blind(training, base):
        unchecked.append("bootstraps: its networks learn nothing from any observation")
    else:
        failures += found
        checked.append("tells a time limit from a termination")
    if crosses := _crosses(base, training.run(changes_rewards=True)):
        failures.append(
            _failure(training, "crosses-episodes", wording.CROSSES, wording.CROSSES_FIX)
        )
    elif crosses is None:
        unchecked.append("returns that cross episodes: its rows do not show them apart")
    else:
        checked.append("keeps each return within its episode")
    details = {"not checked": "\n".join(unchecked)}
    if failures:
        return replace(failures[0].beside(failures), details=details)
    if not checked:
        return not_run("learning", "; ".join(unchecked)).judgement
    return Judgement(Verdict.PASS, f"{training.name} {', and '.join(checked)}.", details=details)

"""Does a training treat the ends of episodes rightly? Twins differ in one thing each."""

import math
from dataclasses import replace

from rlconform.core.verdict import Judgement, Verdict
from rlconform.probe.protocol.scripted import CHANGED_EPISODES, TERMINATED, TRUNCATED, Trained
from rlconform.questions.audit.tape import wording
from rlconform.questions.scripted.episodes import Placed, placed_rows
from rlconform.questions.scripted.jobs import ScriptedTraining, unanswered

#: If so many rows of other episodes all change, something mixes all rows.
_ALL_ROWS = 12
_NO_CRITIC = "it has no critic, so a time limit ends its returns as a termination does"
_TIME_LIMIT_FIX = wording.TIME_LIMIT_FIX.partition("End a sum")[0].strip()


def _is_terminal(placed: Placed) -> bool | None:
    """Whether an episode's last row bootstraps from nothing. None if the row does not show it."""
    row = placed.row
    if "terminal" in row or "target" not in row:
        return row.get("terminal")
    reward = row.get("reward", placed.summed[-1]["reward"])
    return math.isclose(row["target"], reward, rel_tol=1e-6, abs_tol=1e-6)


def _terminal_flags(facts: Trained, end: str) -> set[bool]:
    rows = (placed for placed in placed_rows(facts) if placed.summed[-1]["end"] == end)
    return {ends for ends in map(_is_terminal, rows) if ends is not None}


def _ignores_change(twin: Trained, base: Trained) -> bool:
    """Whether the twin got other observations, and still ends with the same weights."""
    return bool(twin["finals_changed"]) and twin["weights"] == base["weights"]


def _bootstrap_failure(training: ScriptedTraining, base: Trained) -> Judgement | None:
    terminated, truncated = _terminal_flags(base, TERMINATED), _terminal_flags(base, TRUNCATED)
    ignores_flag = training.run(swaps_ends=True)["weights"] == base["weights"]
    ignores_final = _ignores_change(training.run(changes_final=True), base)
    is_inverted = terminated == {False} and truncated == {True}
    if is_inverted or (ignores_flag and (ignores_final or truncated == {True})):
        return training.failure("time-limit-is-end", wording.TIME_LIMIT, _TIME_LIMIT_FIX)
    if ignores_flag:
        return training.failure("bootstraps-after-end", wording.AFTER_END, wording.AFTER_END_FIX)
    if ignores_final:
        message = (
            "The last step of a truncated episode does not learn from the episode's final "
            "observation, but should."
        )
        fix = "Bootstrap from the observation that the step led to, and not from the reset's."
        return training.failure("bootstraps-from-next-episode", message, fix)
    return None


def _is_blind(training: ScriptedTraining, base: Trained) -> bool:
    return _ignores_change(training.run(changes_second=True), base)


def _rewards(placed: Placed) -> list[float]:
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
        elif _rewards(placed) != _rewards(twin):  # one was drawn before its episode had gone on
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
        return unanswered(reason)
    failures: list[Judgement] = []
    checked, unchecked = [], []
    if not base["bootstraps"]:
        unchecked.append(f"bootstraps: {_NO_CRITIC}")
    elif training.run(swaps_ends=True)["steps"] == base["steps"]:
        unchecked.append("bootstraps: its agents take turns, so their ends cannot be scripted")
    elif (found := _bootstrap_failure(training, base)) and _is_blind(training, base):
        unchecked.append("bootstraps: its networks learn nothing from any observation")
    else:
        failures += [found] if found else []
        checked.append("tells a time limit from a termination")
    if crosses := _crosses(base, training.run(changes_rewards=True)):
        failures.append(training.failure("crosses-episodes", wording.CROSSES, wording.CROSSES_FIX))
    elif crosses is None:
        unchecked.append("returns that cross episodes: its rows do not show them apart")
    else:
        checked.append("keeps each return within its episode")
    details = {"not checked": "\n".join(unchecked)}
    if failures:
        return replace(failures[0].beside(failures), details=details)
    if not checked:
        return unanswered("; ".join(unchecked))
    return Judgement(Verdict.PASS, f"{training.name} {', and '.join(checked)}.", details=details)

"""Judges whether training moves towards the reward.

Two twins with the same random numbers get opposite rewards for their actions, and make a few
updates. Their actions then show the direction, whichever mix of actor and critic has learnt it.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rlconform.questions.audit.result import Checked, NotChecked, Problem, Result
from rlconform.questions.audit.tape import wording
from rlconform.questions.audit.tape.influence import is_identical
from rlconform.questions.audit.tape.twins import Play, Recording, Twin

#: The updates of a twin: at first, and once a tape has shown no direction.
_UPDATES = (40, 160)
#: The epochs on one rollout are enough, as long as every tape shows the right direction.
_UPDATES_IN_A_ROW = 16
#: A tape shows a direction if the twins' actions differ by so many standard errors.
_CLEAR = 3.5
#: One tape's result may be luck. So many must agree, and none may disagree.
TAPES_FOR, TAPES_AGAINST, MOST_TAPES = 2, 4, 6
#: Two twins cannot agree on this many different actions by chance.
_DISTINCT_ACTIONS = 8


def _actions(recording: Recording, start: int = 0) -> dict[tuple[float, float], float]:
    return {(number, step): action for number, step, action in recording.steps[start:].tolist()}


def _later_actions(recording: Recording) -> dict[tuple[float, float], float]:
    notes = recording.notes
    return _actions(recording, notes.get("learnt", notes.get("first_update", 0)))


def sign_of(ups: Mapping[Any, float], downs: Mapping[Any, float]) -> int:
    """From the twins' actions at the same steps: 1 towards the reward, -1 away, 0 if not clear."""
    gaps = [ups[key] - downs[key] for key in ups.keys() & downs.keys()]
    gaps = [gap for gap in gaps if abs(gap) > 0]  # NaN is left out too
    # The signs alone, so that a few large gaps cannot decide.
    score = sum(1 if gap > 0 else -1 for gap in gaps) / max(1, len(gaps)) ** 0.5
    if abs(score) < _CLEAR or score * sum(gaps) <= 0:
        return 0
    return 1 if score > 0 else -1


def _ignores_reward(play: Play, twin: Twin, up: Recording, down: Recording) -> bool:
    """Whether training changes continuous actions, and in exactly one way for both rewards."""
    if (actions := _actions(up)) != _actions(down):
        return False
    frozen = _actions(play(replace(twin, frozen=True)))
    changed = {action for key, action in actions.items() if frozen.get(key, action) != action}
    return len(changed) >= _DISTINCT_ACTIONS


def check_direction(play: Play, survey: Recording) -> Result:
    at, seen = survey.notes.get("at"), list[int]()
    covered = "whether opposite rewards lead to opposite actions"
    for variant in range(MOST_TAPES):
        updates = _UPDATES[0 in seen]
        in_a_row = _UPDATES_IN_A_ROW * all(direction == 1 for direction in seen)
        twin = Twin(prefers=1, updates=updates, updates_in_a_row=in_a_row, variant=variant)
        up, down = play(twin), play(replace(twin, prefers=-1))
        if is_identical(up, down) and up.gradients.any():
            return Checked(covered, [Problem(wording.NO_REWARD, at, wording.NO_REWARD_FIX, True)])
        if seen == [0] and _ignores_reward(play, twin, up, down):
            return Checked(covered, [Problem(wording.CUT_OFF, at, wording.CUT_OFF_FIX)])
        seen.append(sign_of(_later_actions(up), _later_actions(down)))
        if (1 in seen and -1 in seen) or seen == [0, 0]:
            break
        if seen.count(1) >= TAPES_FOR:
            return Checked(covered)
        if seen.count(-1) >= TAPES_AGAINST:
            message = wording.DIRECTION.format(tapes=TAPES_AGAINST)
            return Checked(covered, [Problem(message, at, wording.DIRECTION_FIX)])
    return NotChecked(f"after {updates} updates, its actions show no clear direction")

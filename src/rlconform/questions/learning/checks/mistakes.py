"""The questions about values, and the value that each usual mistake leads to.

A walk is a probe environment that visits fixed states, whatever the actions.
A rule gives a state's target from the values of the other states. A critic has followed a rule if
its own values meet those targets.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from rlconform.probe.protocol.learning import GAMMA, VALUE_TOLERANCE, Move

#: The returns of the `n_step` environment sum this many rewards.
N_STEP = 3
#: The states whose values answer each question. probe_environments.py has their walks.
QUESTIONS = {
    "discounting": ("C1", "C2", "C3"),
    "termination": ("B", "N"),
    "time_limit": ("A", "D"),
    "fragment_end": ("X", "Y"),
}


@dataclass(frozen=True)
class Place:
    """A move of a walk, with the values that a target may draw on."""

    moves: Sequence[Move]
    index: int
    values: Mapping[str, float]
    bonus: Mapping[str, float]

    def move(self, ahead: int = 0) -> Move:
        return self.moves[(self.index + ahead) % len(self.moves)]

    def worth(self, state: str) -> float:
        return self.values[state] + self.bonus[state]

    @property
    def reward(self) -> float:
        return self.move()["reward"]

    @property
    def ahead(self) -> float:
        """What should be bootstrapped from."""
        move = self.move()
        return 0 if move["ending"] == "terminated" else self.worth(move["following"])

    @property
    def target(self) -> float:
        return self.reward + GAMMA * self.ahead

    def instead(self, where: str, worth: float) -> float:
        """The target, with another bootstrap at one kind of ending or in one state."""
        mistaken = where in (self.move()["ending"], self.move()["state"])
        return self.reward + GAMMA * worth if mistaken else self.target

    def in_part(self, where: str) -> float:
        """The target that is nearest to the learnt value, of those with a smaller bootstrap."""
        kept = (self.values[self.move()["state"]] - self.reward) / GAMMA
        least, most = sorted((0, self.ahead - 2 * VALUE_TOLERANCE / GAMMA))
        return self.instead(where, min(max(kept, least), most))

    def n_step(self, *, rewards: float = GAMMA, end: float = GAMMA**N_STEP) -> float:
        """The target over several steps, with these discounts."""
        total = 0.0
        for step in range(N_STEP):
            move = self.move(step)
            total += rewards**step * move["reward"]
            if move["ending"] == "terminated":
                return total
            if move["ending"]:
                return total + GAMMA ** (step + 1) * self.worth(move["following"])
        return total + end * self.worth(move["following"])


@dataclass(frozen=True)
class Mistake:
    text: str
    target: Callable[[Place], float]
    fix: str = ""
    #: It fits a whole range of values, so it is named only where no other mistake fits.
    is_vague: bool = False


def _same_state(place: Place) -> float:
    return place.worth(place.move()["state"])


def _next_start(place: Place) -> float:
    return place.worth(place.move(1)["state"])


#: For each question, the fix of a mistake that names none.
FIXES = {
    "discounting": "The target is the reward, plus gamma times the value of the next observation.",
    "termination": "After a termination the target is the reward alone.",
    "time_limit": "After a truncation, bootstrap from the episode's true last observation.",
    "fragment_end": "At the end of a rollout, bootstrap from the observation that follows its last "
    "step.",
}
MISTAKES = {
    "discounting": [
        Mistake("the future is not discounted", lambda p: p.reward + p.ahead),
        Mistake("the discount is applied twice", lambda p: p.reward + GAMMA**2 * p.ahead),
        Mistake("no value is carried back", lambda p: p.reward),
        Mistake("the reward itself is discounted", lambda p: GAMMA * (p.reward + p.ahead)),
        Mistake(
            "the rewards have the wrong sign, as another agent's would",
            lambda p: GAMMA * p.ahead - p.reward,
            "Train each policy on its own agent's rewards.",
        ),
        Mistake(
            "the entropy bonus is left out",
            lambda p: p.target - GAMMA * p.bonus[p.move()["following"]] * (p.ahead != 0),
            "Subtract the temperature times the next action's log-probability from its value.",
        ),
        Mistake(
            "a bootstrap after n steps is discounted only once",
            lambda p: p.n_step(end=GAMMA),
            "Multiply it by gamma to the power of the number of steps.",
        ),
        Mistake(
            "the rewards of n steps are summed with no discount",
            lambda p: p.n_step(rewards=1),
            "Multiply each reward by gamma to the power of its distance.",
        ),
    ],
    "termination": [
        Mistake(
            "it bootstraps after a termination",
            lambda p: p.instead("terminated", p.worth(p.move()["following"])),
        ),
        Mistake(
            "a terminated episode runs on into the next",
            lambda p: p.instead("terminated", _next_start(p)),
        ),
    ],
    "time_limit": [
        Mistake("a time limit is taken for the end", lambda p: p.instead("truncated", 0)),
        Mistake(
            "after a time limit it bootstraps from the next episode's first observation",
            lambda p: p.instead("truncated", _next_start(p)),
        ),
        Mistake(
            "after a time limit it bootstraps from the observation before the last",
            lambda p: p.instead("truncated", _same_state(p)),
        ),
        Mistake(
            "a bootstrap after fewer than n steps is discounted n times",
            lambda p: p.instead("truncated", GAMMA ** (N_STEP - 1) * p.ahead),
            "Multiply it by gamma to the power of the number of steps.",
        ),
        Mistake(
            "part of the bootstrap after a time limit is lost",
            lambda p: p.in_part("truncated"),
            is_vague=True,
        ),
    ],
    "fragment_end": [
        Mistake(
            "the end of a rollout fragment is taken for the end of the episode",
            lambda p: p.instead("Y", 0),
        ),
        Mistake(
            "at the end of a rollout fragment it bootstraps from the observation before the last",
            lambda p: p.instead("Y", _same_state(p)),
        ),
        Mistake(
            "part of the bootstrap at the end of a rollout fragment is lost",
            lambda p: p.in_part("Y"),
            is_vague=True,
        ),
    ],
}


def right_values(moves: Sequence[Move], bonus: Mapping[str, float]) -> dict[str, float]:
    values = dict.fromkeys(bonus, 0.0)
    for _ in range(60):  # each round halves the error
        places = (Place(moves, index, values, bonus) for index in range(len(moves)))
        values = {place.move()["state"]: place.target for place in places}
    return values

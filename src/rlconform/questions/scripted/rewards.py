"""Does the learner get the environment's rewards, and can its critic learn from them?"""

import itertools

from rlconform.core.verdict import Judgement, Verdict, make_code
from rlconform.probe.protocol.scripted import OWN, WIDE, Trained
from rlconform.questions.scripted.episodes import placed_rows
from rlconform.questions.scripted.jobs import ScriptedTraining, unanswered, with_cause
from rlconform.questions.scripted.relation import Relation, Sample, neighbours, relation

FAULTY = ("dropped", "partly-dropped", "shifted", "negated")
FIX = "Give each step the reward that `step` returned for that step's action."
#: A critic that ignores large errors can still reach a large reward by way of smaller ones, unless
#: the gap between two sizes of reward is more than so many times the value clip.
_GAP = 5
_REAL_STEPS, _LEAST_ROWS = 600, 3


def learnt_rewards(training: ScriptedTraining) -> tuple[Relation | None, int]:
    """How the learner's rewards relate to the environment's, and how many steps show that."""
    facts = training.run(rewards=WIDE)
    samples = [
        Sample(
            sum(facts["gamma"] ** n * step["reward"] for n, step in enumerate(placed.summed)),
            placed.row["reward"],
            neighbours([step["reward"] for step in placed.episode], placed.at),
        )
        for placed in placed_rows(facts)
        if "reward" in placed.row and placed.episode[placed.at]["reward"]
    ]
    return relation(samples), len(samples)


def _check_rewards(training: ScriptedTraining) -> Judgement:
    found, count = learnt_rewards(training)
    if not found or found.kind == "unrelated":
        return unanswered("its learner's rewards cannot be traced to the environment's steps")
    if found.kind in FAULTY:
        return Judgement(
            Verdict.FAIL,
            f"The rewards that {training.name}'s learner gets are {found.words}, but should be "
            "the environment's.",
            fix=FIX,
            code=make_code("rewards", found.kind),
        )
    message = f"{training.name}'s learner gets the rewards of {count} steps, {found.words}."
    note = f"its learner gets the rewards {found.words}" * (found.kind == "reshaped")
    return Judgement(Verdict.PASS, message, details={"notes": note})


def _out_of_reach(facts: Trained, clip: float) -> list[tuple[float, bool]]:
    """The size of each reward above a wide gap, and whether its step moves the critic."""
    rows = [row for row in facts["rows"] if "moves_critic" in row and "reward" in row]
    sizes = sorted([0, *(abs(row["reward"]) for row in rows)])
    above = [high for low, high in itertools.pairwise(sizes) if high - low > _GAP * clip]
    found = [(abs(row["reward"]), row["moves_critic"]) for row in rows]
    return [one for one in found if above and one[0] >= above[0]]


def _smallest_ignored_error(*runs: Trained) -> float | None:
    rows = [row for run in runs for row in run["rows"] if "moves_critic" in row]
    most = max((row["value_error"] for row in rows if row["moves_critic"]), default=0)
    ignored = [row["value_error"] for row in rows if not row["moves_critic"]]
    return min((error for error in ignored if error > most), default=None)


def _check_critic(training: ScriptedTraining) -> Judgement | None:
    """None unless the critic ignores large errors, and the real rewards give only such."""
    if _smallest_ignored_error(wide := training.run(rewards=WIDE)) is None:
        return None
    real = training.run(rewards=OWN, steps=_REAL_STEPS)
    clip = _smallest_ignored_error(wide, real)
    large = _out_of_reach(real, clip) if clip else []
    if not clip or len(large) < _LEAST_ROWS or any(moves for _, moves in large):
        return None
    unclipped = _out_of_reach(training.run(rewards=OWN, steps=_REAL_STEPS, unclipped=True), clip)
    is_clip = any(moves for _, moves in unclipped)
    least = min(size for size, _ in large)
    return Judgement(
        Verdict.FAIL,
        f"{training.name}'s critic gets no gradient in any of the {len(large)} steps whose reward "
        f"is {least:.4g} or more in size, but should learn from them.",
        details={"ignored": f"every value error from about {clip:.2g} on"},
        cause="vf_clip_param caps the squared value error: without it, they get one." * is_clip,
        fix=(
            "Raise vf_clip_param above the square of your returns, or scale the rewards down."
            if is_clip
            else "Look for a clamp in the value loss, or scale the rewards down."
        ),
        code="no-gradient:large-rewards",
    )


def check_experience(training: ScriptedTraining) -> Judgement:
    found = with_cause(_check_rewards, training)
    return found if found.verdict.is_red else _check_critic(training) or found

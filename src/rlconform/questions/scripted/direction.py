"""Does a training move towards the reward? Twins get opposite rewards for their actions."""

from collections import Counter, defaultdict
from dataclasses import replace

from rlconform.core.verdict import Decided, Judgement, Verdict
from rlconform.probe.protocol.scripted import AGAINST, FOR, Script, Trained
from rlconform.questions.audit.tape import wording
from rlconform.questions.audit.tape.direction import MOST_TAPES, TAPES_AGAINST, TAPES_FOR, sign_of
from rlconform.questions.scripted.jobs import ScriptedTraining, unanswered
from rlconform.questions.scripted.rewards import FAULTY, learnt_rewards

_CODE = "wrong-direction"
#: How long the twins train. The second is for a setup whose first twins show no direction.
_LENGTHS = (Script(steps=256, updates=24), Script(steps=768, updates=96))


def _later_scores(facts: Trained) -> dict[str, dict[object, float]]:
    """For each policy that is trained: its actions in the second half of the run."""
    steps, counts = facts["steps"], Counter[tuple[int, str]]()
    policies = {steps[row["step"]]["agent"]: row["policy"] for row in facts["rows"]}
    scores: defaultdict[str, dict[object, float]] = defaultdict(dict)
    for number, step in enumerate(steps):
        counts[who := (step["copy"], step["agent"])] += 1
        if 2 * number >= len(steps) and (step["agent"] in policies or not policies):
            scores[policies.get(step["agent"], "")][*who, counts[who]] = step["score"]
    return scores


def check_direction(training: ScriptedTraining) -> Judgement:
    found, _ = learnt_rewards(training)
    if found and found.kind in FAULTY:
        return unanswered("its learner does not get the rewards, as another case shows")
    seen: defaultdict[str, list[int]] = defaultdict(list)
    for variant in range(MOST_TAPES):
        is_long = any(0 in signs for signs in seen.values())
        up, down = (
            training.run(variant, **_LENGTHS[is_long] | {"rewards": kind})
            for kind in (FOR, AGAINST)
        )
        if up["weights"] == down["weights"]:
            message = "The reward changes nothing in the training, but should."
            return training.failure(_CODE, message, wording.NO_REWARD_FIX)
        ups, downs = _later_scores(up), _later_scores(down)
        if is_long and up["continuous"] and ups == downs:
            return training.failure(_CODE, wording.CUT_OFF, wording.CUT_OFF_FIX)
        for policy in sorted(ups):
            seen[policy].append(sign_of(ups[policy], downs.get(policy, {})))
            if seen[policy].count(-1) >= TAPES_AGAINST and 1 not in seen[policy]:
                whose = f"the actions of {policy}" if len(ups) > 1 else "the actions"
                message = (
                    f"Training makes {whose} with the better reward rarer, but should make them "
                    f"likelier. That was so for each of {TAPES_AGAINST} seeds."
                )
                return training.failure(_CODE, message, wording.DIRECTION_FIX)
        if seen and all(s.count(1) >= TAPES_FOR and -1 not in s for s in seen.values()):
            message = f"{training.name} learns opposite actions from opposite rewards."
            return Judgement(Verdict.PASS, message)
        if any({1, -1} <= set(signs) or signs.count(0) > 1 for signs in seen.values()):
            break
    return unanswered(f"after {up['updates']} updates, its actions show no clear direction")


def departure(training: ScriptedTraining) -> str:
    """A note, if the user's parts make the training another than the library's own."""
    base = training.run()
    if not (parts := base["own_parts"]):
        return ""
    stock = replace(training, stock=tuple(parts))
    try:
        if stock.run()["weights"] == base["weights"] or not training.repeats():
            return ""
    except Decided:
        return f"it has its own {', '.join(parts)}, and cannot run with the library's"
    return f"its update departs from the library's own, through {', '.join(parts)}"

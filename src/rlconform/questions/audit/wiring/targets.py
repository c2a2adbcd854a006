"""Is each target network a lagging copy, which gets no gradient?"""

from rlconform.questions.audit.result import Checked, NotChecked, Problem, Result, listed
from rlconform.questions.audit.runs import Fact, Facts
from rlconform.questions.audit.wiring.copy_sites import copies_not_yet_run

_NO_TARGET = NotChecked("no target network was found")
_SEPARATE = (
    "Make the target with `copy.deepcopy(network)`, and copy the weights into it now and then."
)
#: For each way in which sharing shows: the message, the fix, and whether it can be meant.
_SHARED = {
    "named": ("`{name}` has the very weights of `{other}`", _SEPARATE, False),
    "partly": ("`{name}` shares some of its weights with `{other}`", _SEPARATE, True),
    "copied": (
        "{names} is copied onto itself, so the target is the trained network",
        _SEPARATE,
        False,
    ),
    "equal": (
        "{names} equals the trained network at every update",
        "Copy less often, or use a small `tau`, as in `tau * online + (1 - tau) * target`.",
        True,
    ),
}
_DETACH = "Compute the target inside `with torch.no_grad():`."


def _shared(fact: Fact) -> Problem:
    message, fix, can_be_meant = _SHARED[fact["how"]]
    said = message.format(names=listed(fact.get("weights", ())), **fact)
    return Problem(f"{said}, but a target should lag behind.", fact["at"], fix, can_be_meant)


def check_separate(facts: Facts) -> Result:
    seen = facts.of("targets")[0]
    if not (seen["weights"] or seen["shared"]):
        return _NO_TARGET
    return Checked(f"{seen['weights']} layers of target networks", [*map(_shared, seen["shared"])])


def check_follows(facts: Facts) -> Result:
    seen, updates = facts.of("targets")[0], facts.of("watched")[0]["updates"]
    if not seen["weights"]:
        return _NO_TARGET
    covered = f"{seen['weights']} layers of target networks, over {updates} updates"
    if not (frozen := seen["frozen"]):
        return Checked(covered)
    message = f"{listed(frozen['weights'])} does not change in {updates} updates"
    fix = (
        "Every so many updates, call `target.load_state_dict(online.state_dict())`. A soft update "
        "must write into the target's tensors, as `old.data.lerp_(new.data, tau)` does."
    )
    by_library = bool(facts.of("first update")[0]["at"]["inside"])
    has_run = {(file, line) for file, line in seen["writing_lines"]}
    if by_library or frozen["same_batch"] or copies_not_yet_run(seen["user_files"], has_run):
        message += ". That is right only if it is copied more rarely, or is a fixed reference."
        fix = f"To have a copy checked, make it more frequent. If there is none, add one. {fix}"
        return Checked(covered, [Problem(message, frozen["at"], fix, can_be_meant=True)])
    message += ", and no line is left that could copy to it, but it should follow the trained one."
    return Checked(covered, [Problem(message, frozen["at"], fix)])


def check_detached(facts: Facts) -> Result:
    targets, backups = facts.of("targets")[0], facts.of("backups")[0]
    problems = []
    for one in backups["with_gradient"]:
        effect = "the target is pulled towards the prediction" if one["trained"] else ""
        message = (
            f"the loss's gradient flows through its target into {listed(one['weights'])}"
            f"{effect and f', so {effect}'}, but a target should be a constant."
        )
        problems.append(Problem(message, one["at"], _DETACH))
    if (given := targets["given_gradient"]) and not problems:
        message = (
            f"the loss gives the target {listed(given['weights'])} a gradient, but should not."
        )
        problems.append(Problem(message, given["at"], _DETACH))
    if not (problems or targets["weights"] or backups["regressions"]):
        return NotChecked("no value is regressed on a target")
    return Checked(f"{backups['regressions']} regressions, and the target networks", problems)

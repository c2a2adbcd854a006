"""Does an environment repeat, and keep to the space that it declares?"""

from collections.abc import Sequence

from rlconform.core.verdict import Judgement, Verdict
from rlconform.probe.protocol import Run, Stray
from rlconform.probe.protocol.setups import Checked
from rlconform.questions.reproducibility.checks import first_difference

_USE_NP_RANDOM = "Call super().reset(seed=seed), and draw only from self.np_random."
_SUSPECTS = {
    "seeded reset": ("reset() draws from a generator that its seed does not reach", _USE_NP_RANDOM),
    "step": ("step() draws from a generator that the seed does not reach", _USE_NP_RANDOM),
    "unseeded reset": (
        "reset() makes a new generator even when it is given no seed",
        "Seed only when seed is not None, as super().reset(seed=seed) does.",
    ),
}
_HASH_ORDER = (
    "it walks a set of names, since it repeats until a hash seed orders them otherwise",
    "Walk sorted(names), or keep the names in a list.",
)


def check_environment_repeats(name: str, runs: Sequence[Run]) -> Judgement:
    ours, theirs = runs[0], runs[-1]  # runs are made only until one differs from the first
    if found := first_difference(ours["trace"], theirs["trace"]):
        suspect, fix = _SUSPECTS[found.stage] if len(runs) == 2 else _HASH_ORDER
        return found.failure(
            f"{name} differs from its twin at {found.where}, but should be identical "
            f"(seed {ours['seed']}).",
            suspect,
            fix,
        )
    if not ours.get("observations", len(ours["trace"])):
        return _shows_nothing(name)
    events = len(ours["trace"])
    message = f"{name} is identical in {len(runs)} processes, over {events} events."
    return Judgement(Verdict.PASS, message)


def _shows_nothing(name: str) -> Judgement:
    return Judgement(
        Verdict.FAIL,
        f"{name} gives no observation at all, but should give one after a reset.",
        fix="Return an observation for each agent whose turn it is.",
        code="no-evidence",
    )


def check_observations(name: str, run: Run) -> Judgement:
    if not (seen := run.get("observations", len(run["trace"]))):
        return _shows_nothing(name)
    if not run["outside"]:
        agents = ", ".join(run.get("agents", ()))
        where = f"the spaces of its agents {agents}" if agents else "its space"
        return Judgement(Verdict.PASS, f"All {seen} observations of {name} lie in {where}.")
    first_of_each: dict[str, Stray] = {}
    for stray in run["outside"]:
        first_of_each.setdefault(stray["path"], stray)
    failures = [
        Judgement(
            Verdict.FAIL,
            f"At {stray['stage']} {stray['step']} of {name}, {path} has {stray['found']}, "
            f"but should lie in {stray['space']}.",
            details={"how often": f"{len(run['outside'])} of {seen} observations"},
            cause="A library builds its model and buffers from the declared space.",
            fix="Cast and clip the observation, or declare the space that it really has.",
            code="outside-space",
            evidence=path,
        )
        for path, stray in first_of_each.items()
    ]
    return failures[0].beside(failures)


def check_with_checker(name: str, facts: Checked) -> Judgement:
    """The checker's errors fail the case. Its warnings are passed on as notes."""
    details = {"notes": "\n".join(f"{facts['checker']}: {text}" for text in facts["warnings"])}
    if error := facts.get("error"):
        return Judgement(
            Verdict.FAIL,
            f"{facts['checker']} refuses {name}, but should accept it. {error}",
            details=details,
            code="checker",
            evidence=error,
        )
    return Judgement(Verdict.PASS, f"{facts['checker']} accepts {name}.", details=details)

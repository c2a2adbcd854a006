"""Runs a setup on scripts, and finds the part of the user's that a failure depends on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Unpack

from rlconform.core.verdict import Decided, Judgement, Verdict, not_run
from rlconform.probe.protocol import Recipe
from rlconform.probe.protocol.scripted import SMALL, TRAIN_ON_SCRIPT, Script, ScriptRequest, Trained
from rlconform.target.pool import Job, ProbePool

#: Enough for every kind of episode in each copy, and for a target network to follow twice.
BASE = Script(rewards=SMALL, steps=96, updates=4)
_MOST_PARTS_TRIED = 6


@dataclass(frozen=True)
class ScriptedTraining:
    probes: ProbePool
    name: str
    recipe: Recipe
    seed: int
    #: The user's parts in whose place the library's own run.
    stock: tuple[str, ...] = ()

    def request(self, variant: int = 0, **changes: Unpack[Script]) -> ScriptRequest:
        script = BASE | changes | Script(stock=list(self.stock))
        return ScriptRequest(recipe=self.recipe, seed=self.seed + variant, script=script)

    def run(self, variant: int = 0, **changes: Unpack[Script]) -> Trained:
        """Another `variant` has other weights and other random numbers."""
        return self.probes.numbered(Job(TRAIN_ON_SCRIPT, self.request(variant, **changes)), 0)

    def repeats(self) -> bool:
        """Whether a second run gives the same facts. If not, twins cannot be compared."""
        return self.probes.numbered(Job(TRAIN_ON_SCRIPT, self.request()), 2) == self.run()

    def failure(self, code: str, message: str, fix: str) -> Judgement:
        return Judgement(Verdict.FAIL, f"{self.name}: {message}", fix=fix, code=code)


def unanswered(reason: str) -> Judgement:
    return not_run("learning", reason).judgement


Check = Callable[[ScriptedTraining], Judgement]


def _passes(check: Check, training: ScriptedTraining, stock: list[str]) -> bool:
    try:
        return check(replace(training, stock=tuple(stock))).verdict is Verdict.PASS
    except Decided:  # the user's other parts may need this one
        return False


def with_cause(check: Check, training: ScriptedTraining) -> Judgement:
    """A failure is blamed on a part of the user's only if the case passes without that part."""
    found = check(training)
    if found.verdict is not Verdict.FAIL or found.cause:
        return found
    parts = training.run()["own_parts"]
    if not parts or not _passes(check, training, parts):
        return found
    singles = parts[:_MOST_PARTS_TRIED] if len(parts) > 1 else []
    blamed = next(([part] for part in singles if _passes(check, training, [part])), parts)
    cause = f"It lies in {' and '.join(blamed)}: with the library's default there, the case passes."
    return replace(found, cause=cause)

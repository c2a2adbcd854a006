"""Is a changed update still wired rightly, and does it keep its targets and its densities?"""

import math
import tempfile
from dataclasses import replace
from pathlib import Path

from rlconform.core.verdict import Judgement, Verdict
from rlconform.probe.protocol.scripted import WATCH_WIRING, WiringRequest
from rlconform.questions.audit.command import check_command_is_sound
from rlconform.questions.audit.outcome import Audit
from rlconform.questions.audit.result import listed
from rlconform.questions.audit.runs import Facts
from rlconform.questions.audit.watch import Watched
from rlconform.questions.audit.wiring.answers import judge_wiring
from rlconform.questions.reproducibility.protocol import Plan
from rlconform.questions.scripted.jobs import ScriptedTraining, with_cause
from rlconform.target.pool import Job

#: The audit's other kinds are judged by the case on a setup's models.
_KINDS = ("gradient-accumulates", "loss-broadcasts", "softmax-over-batch", "gradient-into-target")
#: A density is wrong if it is off by this factor's logarithm, and by so many standard errors.
_LEAST_EXCESS, _ERRORS = 0.1, 6


def _check_wiring(training: ScriptedTraining) -> Judgement:
    with tempfile.TemporaryDirectory() as folder:
        Plan().write(Path(folder))
        training.probes.alone(Job(WATCH_WIRING, WiringRequest(**training.request(), folder=folder)))
        (facts := Facts()).read(Path(folder, "facts"))
    answers = judge_wiring(Watched("torch", 0, 0, facts), _KINDS)
    found = check_command_is_sound(training.name, Audit(**vars(answers)))
    # The other kinds' reasons only say that the update has nothing of the sort.
    open_kinds = [one for one in answers.not_checked if one.kind in _KINDS[:2]]
    unchecked = "\n".join(f"{one.kind}: {one.message}" for one in open_kinds)
    return replace(found, details={**found.details, "not checked": unchecked})


def _check_targets(training: ScriptedTraining) -> Judgement:
    facts = training.run()
    targets = facts.get("targets", {})
    if not (frozen := [name for name, moves in targets.items() if not moves]):
        return Judgement(Verdict.PASS, "target-frozen" * bool(targets))
    return Judgement(
        Verdict.FAIL,
        f"{training.name}'s target network {listed(frozen)} does not change in "
        f"{len(facts['steps'])} steps, but should follow the trained one.",
        details={"period": f"{facts['target_period']}, lowered for this case"},
        fix="Where you override the method that updates the targets, call the library's with "
        "super(), or copy the weights yourself.",
        code="target-frozen",
    )


def _check_density(training: ScriptedTraining) -> Judgement:
    density = training.run().get("density")
    if not density or abs(density["excess"]) < max(_LEAST_EXCESS, _ERRORS * density["error"]):
        is_sharp = density is not None and _ERRORS * density["error"] < 2 * _LEAST_EXCESS
        return Judgement(Verdict.PASS, "log-prob-not-density" * is_sharp)
    return Judgement(
        Verdict.FAIL,
        f"{training.name}'s log-probabilities make its middling actions "
        f"{math.exp(density['excess']):.2g} times as likely as {density['draws']:,} draws show "
        "them, beside the outer ones, but should be the density of its actions.",
        cause="A squashing such as tanh changes the density, and log_prob may have left that out.",
        fix="Subtract log(1 - tanh(u) ** 2) for each component, and sum over the components.",
        code="log-prob-not-density",
    )


def check_update(training: ScriptedTraining) -> Judgement:
    """Each of the three checks passes with the names of the kinds that it has covered."""
    others = [with_cause(_check_targets, training), _check_density(training)]
    wiring = _check_wiring(training)
    if failures := [one for one in (wiring, *others) if one.verdict.is_red]:
        return failures[0].beside(failures)
    kinds = filter(None, [wiring.details.get("checked"), *(one.message for one in others)])
    message = f"{training.name}'s update has no fault of these kinds: {', '.join(kinds)}."
    details = {"not checked": wiring.details["not checked"]}
    return replace(wiring, message=message, details=details)

"""Times the forward path of a project's algorithm."""

from collections.abc import Callable
from dataclasses import replace

from rlconform.core.verdict import Decided, Judgement, Verdict, kind_of, not_run
from rlconform.libraries.setups import Plan
from rlconform.probe.protocol import TIME_RLLIB_SETUP, TIME_SB3_SETUP, BenchRequest
from rlconform.project.config import Training
from rlconform.project.trainings import judged, require_library
from rlconform.questions.speed.measuring import rough_ratio
from rlconform.target.pool import Job, ProbePool

_OPERATIONS = {"rllib": TIME_RLLIB_SETUP, "sb3": TIME_SB3_SETUP}
_LAYERS = "its bare layers"
_BASELINE = "a fixed network of 64, 64 and 4 units, since it calls no torch.nn layer"
_ROUGH_SECONDS = 0.03
_NOT_GATED = (
    "This is one short sample, which no gate uses. To measure it, install pytest-benchmark and run "
    "rlconform check suites/benchmarks/test_project.py"
)


def forward_speed(
    probes: ProbePool, bench: Callable[..., Judgement], training: Training, batch: int
) -> Judgement:
    require_library(training, "forward paths")

    def judge(plan: Plan) -> Judgement:
        if not (operation := _OPERATIONS.get(plan.recipe["library"])):
            raise not_run("forward paths", "this library does not time a setup's forward path")
        if plan.recipe["offline"]:
            raise not_run("forward paths", "it learns from stored data, and samples with no model")
        if not plan.fitted["whole"]:
            raise not_run("RLModules", "a setup's forward path is timed on RLModules only")
        job = Job(operation, BenchRequest(recipe=plan.recipe, batch=batch))
        try:
            sample = probes.run(job.but(seconds=_ROUGH_SECONDS))
        except Decided as decided:  # the other cases judge an error of the setup's
            if kind_of(decided.judgement.code) not in ("raised", "refused"):
                raise
            reason = f"its forward path could not be timed: {decided.judgement.message}"
            raise not_run("forward paths", reason) from None
        probes.facts.pop()  # the raw times are too many for the result file
        name = f"{training.name}'s {sample['model']} at batch {batch}"
        reference = _LAYERS if "compared" in sample else _BASELINE
        found = bench(name, job, reference)
        if found.verdict is not Verdict.PASS or "speed" in found.observed:
            return found
        message = f"{name} takes about {rough_ratio(sample):.1f} times as long as {reference}."
        return replace(found, message=message, details={"timing": _NOT_GATED})

    found = judged(probes, training, judge, examined=True)
    # The budget changes nothing in a forward pass, and the other cases list what it has changed.
    return replace(found, details={**found.details, "settings changed": "", "notes": ""})

"""Did a CUDA case really use the GPU?"""

from collections.abc import Sequence
from dataclasses import replace

from rlconform.core.verdict import Judgement, Verdict
from rlconform.probe.protocol import Placement


def on_its_device(name: str, runs: Sequence[Placement], passed: Judgement) -> Judgement:
    """A pass on CUDA stands only if the weights were seen there, and then says so."""
    if not any(run.get("asked_device") == "cuda" for run in runs):
        return passed
    if not all(run["weights_on"] for run in runs):
        message = (
            "the weights live in another process, so it is not known that they were on the GPU"
        )
        return Judgement(Verdict.NOT_RUN, message, needs="visible-weights", code="not-run")
    places = sorted({place for run in runs for place in run["weights_on"]})
    if not all(any(place.startswith("cuda") for place in run["weights_on"]) for run in runs):
        return Judgement(
            Verdict.FAIL,
            f"{name}'s weights are on {', '.join(places)}, but should be on the GPU.",
            cause="suspect: the library falls back to the CPU, or ignores the setting for a GPU.",
            code="wrong-device",
        )
    return replace(
        passed,
        message=f"{passed.message} Its weights were on {', '.join(places)}.",
        observed={**passed.observed, "weights_on": places},
    )

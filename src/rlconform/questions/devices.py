"""Did a case really use its device, and does the device add a fault to those of the CPU?"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import cast

from rlconform.core.verdict import Judgement, Verdict, not_run, outcome
from rlconform.probe.protocol import SIMULATED, Placement

ACCELERATORS = (SIMULATED, "cuda")
#: These run on the simulated device in every run, and all others in the nightly one.
ALWAYS_SIMULATED = ("PPO", "DQN", "SB3_PPO", "SB3_SAC")
_IN_WORDS = {"cuda": "the GPU", SIMULATED: "the simulated device"}


def on_its_device(name: str, runs: Sequence[Placement], passed: Judgement) -> Judgement:
    """A pass on a device stands only if the weights were seen there, and then says so."""
    device = next((d for run in runs if (d := run.get("asked_device")) in ACCELERATORS), None)
    if not device:
        return passed
    if not all(run["weights_on"] for run in runs):
        message = (
            "no weights were seen in this process, so it is not known that they were on "
            + _IN_WORDS[device]
        )
        return not_run("visible-weights", message).judgement
    places = sorted({place for run in runs for place in run["weights_on"]})
    if not all(any(place.startswith(device) for place in run["weights_on"]) for run in runs):
        return Judgement(
            Verdict.FAIL,
            f"{name}'s weights are on {', '.join(places)}, but should be on {_IN_WORDS[device]}.",
            cause="suspect: the library falls back to the CPU, or ignores the setting for a GPU.",
            code="wrong-device",
        )
    return replace(
        passed,
        message=f"{passed.message} Its weights were on {', '.join(places)}.",
        observed={**passed.observed, "weights_on": places},
    )


def as_on_the_cpu(
    facts: Sequence[Mapping[str, object]], name: str, device: str, judge: Callable[[str], Judgement]
) -> Judgement:
    """A symptom that the CPU has too belongs to the case on the CPU.

    `judge` takes a device, and its runs add to `facts`.
    """
    first = len(facts)
    found = outcome(judge, device)
    runs = [run for run in facts[first:] if run.get("asked_device") == device]
    if found.verdict.is_red or found.verdict is Verdict.UNSUPPORTED:
        usual = outcome(judge, "cpu")
        known = {(one.code, one.evidence) for one in usual.each_symptom()}
        if new := [one for one in found.each_symptom() if (one.code, one.evidence) not in known]:
            return new[0].beside(new) if found.symptoms else found
        if found.verdict is not Verdict.FAIL:
            return not_run(device, f"it does not run on the CPU either ({found.code})").judgement
        message = f"On {_IN_WORDS[device]}, {name} has just the faults that it has on the CPU."
        found = Judgement(Verdict.PASS, message, details={"on both": found.message})
    if found.verdict is not Verdict.PASS or "weights_on" in found.observed:
        return found
    unseen = [Placement(asked_device=device, weights_on=[])]
    return on_its_device(name, cast(list[Placement], runs) or unseen, found)

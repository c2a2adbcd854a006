"""Does an algorithm ask Tune for as many CPUs as it takes?"""

from rlconform.core.verdict import Judgement, Verdict
from rlconform.probe.protocol import Reservation


def check_reservation(name: str, cpus: Reservation) -> Judgement:
    taken, reserved = cpus["taken"], cpus["reserved"]
    if not taken:
        return Judgement(
            Verdict.NOT_RUN, "no actor was seen to take a CPU", needs="actors", code="not-run"
        )
    if taken <= reserved:
        return Judgement(Verdict.PASS, f"{name}'s actors take {taken:g} of {reserved:g} CPUs.")
    return Judgement(
        Verdict.FAIL,
        f"{name} asks Tune for {reserved:g} CPUs for its actors, but should ask for {taken:g}.",
        cause="An actor that finds no CPU in the trial's reservation waits for ever.",
        code="reserves-too-little",
    )

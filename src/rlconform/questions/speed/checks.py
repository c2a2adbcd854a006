"""Does a forward path compute what its reference does, and has it kept its ratio?"""

import statistics
from collections.abc import Sequence
from dataclasses import asdict, replace

from rlconform.core.verdict import Judgement, Verdict
from rlconform.probe.protocol import Block
from rlconform.questions.devices import on_its_device
from rlconform.results.ratios import Speed, Trend, describe_change, trend

#: Relative to the largest output, float32 sums differ by this much when their order changes.
_ROUNDING = 1e-4
#: On a GPU, cuDNN's default of TF32 keeps 10 bits of each factor.
_TF32_ROUNDING = 1e-2


def outputs_agree(block: Block) -> bool:
    """A block against a fixed baseline has no outputs to compare."""
    rounding = _TF32_ROUNDING if block.get("asked_device") == "cuda" else _ROUNDING
    return "compared" not in block or bool(block["compared"] and block["difference"] <= rounding)


def check_speed(
    name: str,
    reference: str,
    blocks: Sequence[Block],
    speed: Speed | None = None,
    baseline: Speed | None = None,
) -> Judgement:
    """Without `speed`, only the outputs are judged."""
    if odd := next((block for block in blocks if not outputs_agree(block)), None):
        return Judgement(
            Verdict.FAIL,
            f"{name} differs from {reference} by {odd['difference']:.2g} of the largest of "
            f"{odd['compared']} outputs, but should equal it.",
            cause="The two do different work, so their times cannot be compared.",
            code="outputs-differ",
        )
    identical = all(block.get("identical") for block in blocks)
    agreement = "identical bit for bit" if identical else "equal up to rounding, not bit for bit"
    agreement = agreement if "compared" in blocks[0] else "not compared"
    observed: dict[str, object] = {"identical": identical, "reference": reference}
    if speed is None:
        message = f"{name} and {reference} are {agreement}."
        return on_its_device(name, blocks, Judgement(Verdict.PASS, message, observed=observed))
    observed["speed"] = asdict(speed)
    details = {
        "latency": f"median {speed.median_us:,.1f} us, p99 {speed.p99_us:,.1f} us",
        "throughput": f"{speed.throughput:,.0f} observations a second",
        "outputs": agreement,
    }
    if parts := blocks[0].get("shares"):
        shares = {p: round(statistics.fmean(b["shares"][p] for b in blocks), 3) for p in parts}
        observed["shares"] = shares
        details["split"] = ", ".join(f"{part} {share:.0%}" for part, share in shares.items())
    message = f"{name} takes {speed} times as long as {reference}."
    measured = Judgement(Verdict.PASS, message, details=details, observed=observed)
    measured = on_its_device(name, blocks, measured)
    if baseline and measured.verdict is Verdict.PASS:
        return _against_baseline(name, measured, speed, baseline)
    return measured


def _against_baseline(name: str, measured: Judgement, speed: Speed, baseline: Speed) -> Judgement:
    found, change = trend(baseline, speed), describe_change(baseline, speed)
    judgement = replace(
        measured,
        details={**measured.details, "baseline": f"{found}: {change}"},
        observed={**measured.observed, "trend": str(found)},
    )
    if found is Trend.SLOWER:
        return replace(
            judgement,
            verdict=Verdict.FAIL,
            message=f"slower: {name} has lost ground to its reference, but should keep its ratio.",
            fix="Keep the baseline's versions, or accept the cost and save a new baseline.",
            code="slower",
        )
    if found is Trend.NOISY:
        return replace(
            judgement,
            verdict=Verdict.NOT_RUN,
            message=f"too noisy to say after {speed.blocks} blocks",
            fix="Measure the baseline and this run on a quieter machine.",
            needs="quiet",
            code="too-noisy",
        )
    return judgement

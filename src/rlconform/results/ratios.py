"""A benchmark's ratio with its interval, and whether two such ratios differ."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from enum import StrEnum
from typing import Any, Literal

from rlconform.probe.protocol import Block

Side = Literal["ours", "reference"]
#: The numbers of blocks after which a measurement may stop.
STAGES = (6, 12, 24)
#: A block is quiet when it ran within this factor of the fastest one.
_QUIET = 1.15
#: A change counts when its estimate exceeds the first, and its lower bound the second.
_LEAST_ESTIMATE, _LEAST_BOUND = math.log(1.09), math.log(1.05)
#: A ratio is unchanged when it has surely moved by less than this.
_TOLERATED = math.log(1.12)
#: Another process on the same core slows Python code more than arithmetic. That changes a ratio by
#: up to this fraction of the change in the reference's time.
_DRIFT = 0.3


@dataclass(frozen=True)
class Speed:
    #: The time of the measured call over that of its reference, with a 95% interval.
    ratio: float
    low: float
    high: float
    median_us: float
    p99_us: float
    #: The reference's median time, in the blocks that gave the ratio.
    reference_us: float
    #: Observations a second.
    throughput: float
    blocks: int
    hardware: str

    @property
    def margin(self) -> float:
        return math.log(self.high / self.low) / 2

    def __str__(self) -> str:
        return f"{self.ratio:.2f} ({self.low:.2f} to {self.high:.2f})"

    @classmethod
    def within(cls, observed: Mapping[str, Any]) -> "Speed | None":
        """What a case measured. Raises TypeError or ValueError where that is damaged."""
        if "speed" not in observed:
            return None
        given = dict(observed["speed"])
        kinds: dict[str, Any] = {spec.name: spec.type for spec in fields(cls)}
        speed = cls(**{name: kind(given[name]) for name, kind in kinds.items()})
        if not 0 < speed.low <= speed.ratio <= speed.high < math.inf:
            raise ValueError("a ratio lies outside its interval")
        if not 0 < speed.reference_us < math.inf:
            raise ValueError("a reference takes no time")
        return speed


def latencies(blocks: Sequence[Block], side: Side = "ours") -> list[float]:
    return [seconds for block in blocks for burst in block[side] for seconds in burst]


def _log_ratio(block: Block) -> float:
    """Medians throughout, so that an interruption spoils one call and no more."""
    bursts = zip(block["ours"], block["reference"], strict=True)
    return statistics.median(
        math.log(statistics.median(ours) / statistics.median(theirs)) for ours, theirs in bursts
    )


def _quietest(blocks: Sequence[Block]) -> list[Block]:
    def pace(block: Block) -> float:
        sides = latencies([block], "ours"), latencies([block], "reference")
        return statistics.geometric_mean(map(statistics.median, sides))

    ranked = sorted(blocks, key=pace)
    quiet = sum(pace(block) <= _QUIET * pace(ranked[0]) for block in ranked)
    return ranked[: max(quiet, STAGES[0], len(blocks) // 2)]


def _student(freedom: int) -> float:
    """The 97.5% point of Student's t, by its series, which is good to 0.2% from 5 on."""
    return 1.96 + 2.372 / freedom + 2.823 / freedom**2 + 2.556 / freedom**3


def summarise(blocks: Sequence[Block], processor: str) -> Speed:
    """The interval comes from the spread between blocks, which ran in different processes."""
    quiet = _quietest(blocks)
    logs = [_log_ratio(block) for block in quiet]
    centre = statistics.fmean(logs)
    margin = _student(len(logs) - 1) * statistics.stdev(logs) / math.sqrt(len(logs))
    times = sorted(latencies(blocks))
    median = statistics.median(times)
    return Speed(
        ratio=round(math.exp(centre), 4),
        low=round(math.exp(centre - margin), 4),
        high=round(math.exp(centre + margin), 4),
        median_us=round(median * 1e6, 2),
        p99_us=round(times[math.ceil(0.99 * len(times)) - 1] * 1e6, 2),
        reference_us=round(statistics.median(latencies(quiet, "reference")) * 1e6, 2),
        throughput=round(blocks[0]["batch"] / median, 1),
        blocks=len(blocks),
        hardware=", ".join(filter(None, [processor, blocks[0]["gpu"]])),
    )


class Trend(StrEnum):
    SLOWER = "slower"
    FASTER = "faster"
    UNCHANGED = "unchanged"
    NOISY = "too noisy to say"


def trend(old: Speed, new: Speed) -> Trend:
    change, margin = math.log(new.ratio / old.ratio), math.hypot(old.margin, new.margin)
    drift = _DRIFT * abs(math.log(new.reference_us / old.reference_us))
    if abs(change) > _LEAST_ESTIMATE and abs(change) - margin - drift > _LEAST_BOUND:
        return Trend.SLOWER if change > 0 else Trend.FASTER
    return Trend.UNCHANGED if abs(change) + margin < _TOLERATED else Trend.NOISY


def other_hardware(old: Speed, new: Speed) -> str:
    if old.hardware == new.hardware:
        return ""
    return f"The baseline is from other hardware: {old.hardware}, against {new.hardware} now."


def describe_change(old: Speed, new: Speed) -> str:
    change = f"{old} -> {new} times its reference, {new.ratio / old.ratio - 1:+.0%}."
    return f"{change} {other_hardware(old, new)}".strip()

"""Decides how many blocks a benchmark needs, and measures them."""

import statistics
from collections.abc import Callable

from rlconform.probe.protocol import Block
from rlconform.questions.speed.checks import outputs_agree
from rlconform.results.ratios import STAGES, Speed, Trend, latencies, summarise, trend
from rlconform.target import system

#: Times one block, given its number and its length in seconds.
Blocks = Callable[[int, float], Block]
_BLOCK_SECONDS = 0.08
#: A run with no baseline may later serve as one, so its interval must be this narrow.
_WANTED_MARGIN = 0.025


def _is_settled(speed: Speed, baseline: Speed | None) -> bool:
    """Only "unchanged" ends the measuring early. A change must show after all the blocks."""
    if baseline:
        return trend(baseline, speed) is Trend.UNCHANGED
    return speed.margin <= _WANTED_MARGIN


def rough_ratio(block: Block) -> float:
    ours, reference = latencies([block], "ours"), latencies([block], "reference")
    return statistics.median(ours) / statistics.median(reference)


def measure(block: Blocks, baseline: Speed | None) -> tuple[list[Block], Speed | None]:
    """The blocks, and their summary. The summary is None if the two sides' outputs differ."""
    blocks: list[Block] = []
    for count in STAGES:
        while len(blocks) < count:
            blocks.append(block(len(blocks), _BLOCK_SECONDS))
            if not outputs_agree(blocks[-1]):
                return blocks, None
        speed = summarise(blocks, system.processor())
        if _is_settled(speed, baseline):
            break
    return blocks, speed

"""Names the first module input, module output or tensor that differs, and by how much."""

import json
import math
from typing import TypedDict

from rlconform.questions.reproducibility.comparison import Divergence


class Detail(TypedDict):
    what: str
    numbers_compared: int
    numbers_differing: int
    largest_difference: float | None


def close_up(divergence: Divergence) -> Detail | None:
    """None unless both runs kept their values at this record."""
    files = [file.with_suffix(".zoom") for file in divergence.files if file]
    try:
        ours, theirs = (json.loads(file.read_text()) for file in files)
    except (OSError, ValueError):
        return None
    for one, other in zip(ours, theirs, strict=False):
        if one["label"] == other["label"] and one["digest"] != other["digest"]:
            pairs = list(zip(one["numbers"], other["numbers"], strict=False))
            gaps = [abs(a - b) for a, b in pairs if repr(a) != repr(b)]
            return {
                "what": one["label"],
                "numbers_compared": len(pairs),
                "numbers_differing": len(gaps),
                "largest_difference": max(filter(math.isfinite, gaps), default=None),
            }
    return None


def in_words(detail: Detail) -> str:
    if detail["largest_difference"] is None:
        return detail["what"]
    return (
        f"{detail['what']}: {detail['numbers_differing']:,} of {detail['numbers_compared']:,} "
        f"numbers differ, by up to {detail['largest_difference']:.3g}"
    )

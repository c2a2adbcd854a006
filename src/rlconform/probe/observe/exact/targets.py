"""Target networks start as copies, share nothing, and follow at the stated rate and period."""

from __future__ import annotations

from typing import Any, NamedTuple

import torch

from ...protocol.exact import TOLERANCE
from .recording import Recording, Update
from .tally import Tally
from .training import Targets


class _Pair(NamedTuple):
    source: str
    target: str
    is_buffer: bool


def _pairs(recording: Recording, targets: Targets, tally: Tally) -> list[_Pair]:
    pairs = []
    for source, target in targets.pairs:
        sources = source.state_dict(keep_vars=True)
        for key, tensor in target.state_dict(keep_vars=True).items():
            if id(tensor) in recording.names:
                names = recording.names[id(sources[key])], recording.names[id(tensor)]
                is_own = tensor.data_ptr() != sources[key].data_ptr()
                tally.expect("target's memory", is_own, names[1], "its source's", "its own")
                pairs += [_Pair(*names, not isinstance(tensor, torch.nn.Parameter))] * is_own
    return list(dict.fromkeys(pairs))


def compare_targets(recording: Recording, tally: Tally) -> None:
    if not (targets := recording.training.targets):
        return
    pairs, updates = _pairs(recording, targets, tally), recording.updates
    for pair in pairs:
        found, right = recording.initial[pair.target], recording.initial[pair.source]
        tally.compare("target's start", pair.target, found, right)
    moved_at = []
    for earlier, later in zip(updates, updates[1:]):
        before, after = earlier.weights, later.inherited
        if any(
            not p.is_buffer and not torch.equal(before[p.target], after[p.target]) for p in pairs
        ):
            moved_at.append(later.number if targets.unit == "updates" else later.taken)
            for pair in pairs:
                _compare_move(targets, pair, before, after, earlier.number, tally)
        else:
            for pair in (pair for pair in pairs if pair.is_buffer):
                where = f"{pair.target} in update {earlier.number}"
                holds = torch.equal(before[pair.target], after[pair.target])
                mistake = "the target networks are in training mode"
                tally.expect("target's buffer", holds, where, "changed", "left alone", mistake)
    if pairs and targets.period:
        _compare_period(targets.period, targets.unit, moved_at, updates, tally)


def _compare_period(
    period: int, unit: str, moved_at: list[int], updates: list[Update], tally: Tally
) -> None:
    """Steps are seen only at an update, so a period is known only within the gap between two."""
    strides = [later.taken - earlier.taken for earlier, later in zip(updates, updates[1:])]
    stride = 1 if unit == "updates" else max(strides)
    gaps = sorted({later - earlier for earlier, later in zip(moved_at, moved_at[1:])})
    found = f"{' or '.join(map(str, gaps))} {unit}"
    found = found if gaps else f"so long that it moves {len(moved_at)} times in this training"
    right = f"{period} {unit}"
    mistake = "it moves after every update" * (len(moved_at) == len(updates) - 1)
    holds = bool(gaps) and all(abs(gap - period) < stride for gap in gaps)
    tally.expect("target's period", holds, "", found, right, mistake)


def _compare_move(
    targets: Targets,
    pair: _Pair,
    before: dict[str, Any],
    after: dict[str, Any],
    number: int,
    tally: Tally,
) -> None:
    rate = (pair.is_buffer and targets.buffer_rate) or targets.rate
    gap = (after[pair.source] - before[pair.target]).double()
    move = (after[pair.target] - before[pair.target]).double()
    if gap.norm() < 1e-3:  # float32 cannot show a share of so small a gap
        return
    quantity = "target's buffer" if pair.is_buffer else "target's move"
    if (error := float((move - rate * gap).norm() / (rate * gap.norm()))) <= 5 * TOLERANCE:
        return tally.match(quantity, error)
    share = float((move * gap).sum() / (gap * gap).sum())
    is_along = (move - share * gap).norm() <= 5 * TOLERANCE * gap.norm() * rate
    found = f"{share:.3g} of the way to its source" if is_along else "not towards its source"
    named = {
        1 - rate: "the rate tau is applied the wrong way round",
        1 - (1 - rate) ** 2: "it is moved twice",
        1: "it is copied, whatever the rate tau",
        0: "it does not follow its source",
    }
    mistake = next((text for at, text in named.items() if is_along and abs(share - at) < 1e-3), "")
    if pair.is_buffer and not is_along:
        mistake = "the target networks are in training mode"
    where = f"{pair.target} after update {number}"
    tally.mismatch(quantity, where, found, f"{rate:g} of the way", mistake)

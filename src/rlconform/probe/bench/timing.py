"""Times a call in turn with its reference, so that the machine's load affects both."""

from __future__ import annotations

import gc
from time import perf_counter
from typing import Any, Callable, NamedTuple, Sequence

import torch

from ..observe.digest import devices
from ..protocol import Block

Call = Callable[[], Any]
_BURST_SECONDS = 0.001
_WARM_UP_SECONDS = 0.01
_LEAST_BURSTS = 2
_TINY = 1e-30


class Pair(NamedTuple):
    ours: Call
    reference: Call
    #: The tensors that each side computes. None are given where the two do different work.
    outputs: Sequence[Any]
    wanted: Sequence[Any]
    #: The observations that one step handles, and the steps that one call of each side takes.
    batch: int = 1
    steps: tuple[int, int] = (1, 1)


def _synchronising(call: Call, device: str) -> Call:
    """A call that returns only when the device has finished."""
    if device != "cuda":
        return call

    def synchronised() -> None:
        call()
        torch.cuda.synchronize()

    return synchronised


def _burst(call: Call, calls: int, steps: int = 1) -> list[float]:
    times = []
    for _ in range(calls):
        start = perf_counter()
        call()
        times.append((perf_counter() - start) / steps)
    return times


def _warm_up(call: Call) -> int:
    """Returns the number of calls that fill a burst."""
    times: list[float] = []
    while sum(times) < _WARM_UP_SECONDS:
        times += _burst(call, 1)
    return max(1, round(_BURST_SECONDS / min(times)))


def _agreement(pair: Pair) -> Block:
    if not pair.outputs:
        return {}
    sides = [
        (ours.reshape(theirs.shape), theirs) for ours, theirs in zip(pair.outputs, pair.wanted)
    ]
    errors = [
        (ours - theirs).abs().max() / theirs.abs().max().clamp(min=_TINY) for ours, theirs in sides
    ]
    return {
        "compared": sum(theirs.numel() for _, theirs in sides),
        "difference": torch.stack(errors).max().item(),
        "identical": all(torch.equal(ours, theirs) for ours, theirs in sides),
    }


def time_block(pair: Pair, device: str, seconds: float) -> Block:
    """Times each side in short bursts, in seconds a step. If `seconds` is 0, each runs once."""
    facts: Block = {
        **_agreement(pair),
        "batch": pair.batch,
        "asked_device": device,
        "weights_on": devices(list(pair.outputs)),  # torch computes where the weights are
        "threads": torch.get_num_threads(),
        "gpu": torch.cuda.get_device_name() if device == "cuda" else "",
    }
    calls = [_synchronising(pair.ours, device), _synchronising(pair.reference, device)]
    sizes = [_warm_up(call) if seconds else 1 for call in calls]
    bursts: list[list[list[float]]] = [[], []]
    order, end = [0, 1], perf_counter() + seconds
    gc.disable()
    try:
        while perf_counter() < end or len(bursts[0]) < (_LEAST_BURSTS if seconds else 1):
            for side in order:
                bursts[side].append(_burst(calls[side], sizes[side], pair.steps[side]))
            order.reverse()
    finally:
        gc.enable()
    return {**facts, "ours": bursts[0], "reference": bursts[1]}

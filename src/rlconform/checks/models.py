"""Does each part of an observation reach a layer that suits it?"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from rlconform.core.raised import is_refusal, judge_error, out_of_time
from rlconform.core.verdict import Judgement, Verdict, make_code
from rlconform.probe.protocol import Entry, Leaf, Model, is_image

#: A larger model is not trained: with gradients and Adam's state it takes over 8 GB.
MOST_PARAMETERS = 500_000_000
_TRAINING_BYTES_PER_PARAMETER = 16


class Reading(StrEnum):
    """From best to worst. A model is as good as its worst leaf."""

    OK = "ok"
    FLATTENED = "flattened"
    MISREAD = "misread"
    UNSUPPORTED = "unsupported"
    CRASH = "crash"


@dataclass(frozen=True)
class LeafReading:
    path: str
    encoder: str
    reading: Reading = Reading.OK
    message: str = ""
    cause: str = ""
    fix: str = ""
    code: str = ""


def channel_axis(shape: Sequence[int]) -> int | None:
    """The shorter of an image's outer axes; the last where they tie; none for a grey image."""
    if len(shape) == 2:
        return None
    return 0 if shape[0] < shape[2] else 2


def read_leaf(leaf: Leaf) -> LeafReading:
    path, entry = leaf["path"], leaf["entry"]
    if entry is None or not leaf["changes_output"]:
        return LeafReading(
            path,
            "none",
            Reading.MISREAD,
            f"changing {path} leaves the output as it is, but should change it",
            "The model drops this part of the observation.",
            "Feed every part of the observation to an encoder.",
            "misread:dropped",
        )
    if is_image(leaf):
        return _read_image(leaf, entry)
    if leaf["kind"] in ("Discrete", "MultiDiscrete"):
        return _read_discrete(leaf, entry)
    return LeafReading(path, "CNN" if entry["kind"] == "convolution" else "MLP")


def _read_image(leaf: Leaf, entry: Entry) -> LeafReading:
    path, shape = leaf["path"], tuple(leaf["shape"])
    if entry["kind"] != "convolution":
        return LeafReading(
            path,
            "MLP",
            Reading.FLATTENED,
            f"the image {path} {shape} reaches a dense layer with {entry['width']:,} inputs, "
            "but should reach a convolution",
            "The image is turned into a vector before the first layer.",
            "Give the image an encoder of its own, as a Box of shape (height, width, channels).",
            "flattened",
        )
    axis = channel_axis(shape)
    wanted = 1 if axis is None else shape[axis]
    on_channels = [a for a, lands in enumerate(leaf["axes"]) if lands == entry["channel_axis"]]
    if on_channels == ([axis] if wanted > 1 else []):
        return LeafReading(path, "CNN")
    return LeafReading(
        path,
        "CNN",
        Reading.MISREAD,
        f"the image {path} {shape} is read as {entry['width']} channels along axis "
        f"{', '.join(map(str, on_channels)) or 'none'}, but should be read as {wanted}"
        + ("" if axis is None else f" along axis {axis}"),
        "The convolution takes another axis for the channels.",
        "Move the channels to the last axis: (height, width, channels).",
        make_code("misread", "channels", entry["width"], *on_channels),
    )


def _read_discrete(leaf: Leaf, entry: Entry) -> LeafReading:
    if entry["kind"] == "embedding":
        return LeafReading(leaf["path"], "embedding")
    if all(map(_is_one_hot, leaf["codes"])):
        return LeafReading(leaf["path"], "one-hot")
    return LeafReading(
        leaf["path"],
        "MLP",
        Reading.MISREAD,
        f"the {leaf['kind']} {leaf['path']} arrives as a number, but should arrive one-hot or "
        "embedded",
        "The network takes its values for points on a scale.",
        "One-hot the value before the model.",
        "misread:number",
    )


def _is_one_hot(codes: Sequence[Sequence[float]]) -> bool:
    """`codes` has a row for each value, and a column for each input that varies with it."""
    if len(codes) <= 2:  # with two values, any two distinct codes are as good as one-hot
        return len(set(map(tuple, codes))) == len(codes)
    owners = set()
    for column in zip(*codes, strict=True):
        cold = Counter(column).most_common(1)[0][0]
        hot = [row for row, value in enumerate(column) if value != cold]
        if len(hot) != 1:
            return False
        owners.add(hot[0])
    return len(owners) == len(codes)


def read_model(facts: Model) -> Reading:
    if error := facts.get("error"):
        return Reading.UNSUPPORTED if is_refusal(error) else Reading.CRASH
    if (
        facts["trained"] is False
        or facts.get("cut_short")
        or (facts["parameters"] or 0) > MOST_PARAMETERS
    ):
        return Reading.CRASH
    return max((read_leaf(leaf).reading for leaf in facts["leaves"]), key=list(Reading).index)


def check_model(name: str, facts: Model) -> Judgement:
    reading = read_model(facts)
    readings = [read_leaf(leaf) for leaf in facts["leaves"]]
    observed = {
        "reading": str(reading),
        "model": facts["model"],
        "parameters": facts["parameters"],
        "encoders": {leaf.path: leaf.encoder for leaf in readings},
    }
    if facts.get("error"):
        return replace(judge_error(facts["error"]), observed=observed)
    if facts.get("cut_short"):
        return out_of_time(name, trained=False)
    if (count := facts["parameters"] or 0) > MOST_PARAMETERS:
        message = (
            f"crash: {name}'s model has {count:,} parameters and would take "
            f"{count * _TRAINING_BYTES_PER_PARAMETER / 1e9:.0f} GB to train, but should have at "
            f"most {MOST_PARAMETERS:,}."
        )
        fix = "Make the encoder's output smaller."
        return Judgement(Verdict.CRASH, message, fix=fix, observed=observed, code="too-large")
    if reading is Reading.CRASH:
        message = (
            f"crash: a training step leaves {name}'s weights as they are, but should move them."
        )
        return Judgement(Verdict.CRASH, message, observed=observed, code="does-not-learn")
    if reading is Reading.OK:
        routes = ", ".join(f"{leaf.path} to {leaf.encoder}" for leaf in readings)
        return Judgement(Verdict.PASS, f"ok: {name} sends {routes}.", observed=observed)
    worst = next(leaf for leaf in readings if leaf.reading is reading)
    return Judgement(
        Verdict.FAIL,
        f"{reading}: in {name}, {worst.message}.",
        cause=worst.cause,
        fix=worst.fix,
        code=worst.code,
        details={"model": f"{facts['model']}, {facts['parameters']:,} parameters"},
        observed=observed,
    )

"""Does each part of an observation reach a layer that suits it?"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from rlconform.core.verdict import make_code
from rlconform.probe.protocol import Entry, Leaf
from rlconform.probe.protocol.layouts import MASK, UNUSED, VECTOR, readings

_AXES = {"T": "frames", "H": "height", "W": "width", "C": "channels"}


class Reading(StrEnum):
    """From best to worst. A model is as good as its worst part."""

    OK = "ok"
    FLATTENED = "flattened"
    MISREAD = "misread"
    FAULTY = "faulty"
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
    #: Which layout was assumed, where the leaf's shape allows several.
    note: str = ""


def in_words(layout: str) -> str:
    if layout == VECTOR:
        return "no image"
    return f"({', '.join(_AXES[axis] for axis in layout)})"


def ambiguity(path: str, shape: Sequence[int], taken: str, layouts: Sequence[str]) -> str:
    others = " or ".join(layout for layout in layouts if layout != taken)
    if not others:
        return ""
    return f"{path} {tuple(shape)} is taken as {in_words(taken)}; if it is {others}, state that"


def is_read(leaf: Leaf | None) -> bool:
    return bool(leaf and leaf["changes_output"] and (leaf["entry"] or leaf.get("direct")))


def is_input(leaf: Leaf) -> bool:
    """Whether a model is meant to read the leaf."""
    return leaf.get("layout") not in (MASK, UNUSED) and not leaf.get("constant")


def read_leaves(leaves: Sequence[Leaf]) -> list[LeafReading]:
    """A leaf may be for the critic alone, provided that the actor reads another."""
    if any(map(is_read, filter(is_input, leaves))):
        return list(map(read_leaf, leaves))
    return [read_leaf({**leaf, "critic": None}) for leaf in leaves]


def read_leaf(leaf: Leaf) -> LeafReading:
    path, critic = leaf["path"], leaf.get("critic")
    if not is_input(leaf):
        return LeafReading(path, "constant" if leaf.get("constant") else leaf["layout"])
    by_critic = _read_route(critic) if critic and is_read(critic) else None
    if by_critic and by_critic.message:
        by_critic = replace(by_critic, message=f"in the critic, {by_critic.message}")
    if is_read(leaf):
        by_actor = _read_route(leaf)
        return by_critic if by_critic and by_critic.message and not by_actor.message else by_actor
    if by_critic:
        return replace(by_critic, note=f"{path} reaches only the critic, which is taken as meant")
    return LeafReading(
        path,
        "none",
        Reading.MISREAD,
        f"changing {path} leaves the output as it is, but should change it",
        "The model drops this part of the observation.",
        f"Feed every part of the observation to an encoder, or state its layout as {UNUSED}.",
        "misread:dropped",
    )


def _read_route(leaf: Leaf) -> LeafReading:
    path, entry, layouts = leaf["path"], leaf["entry"], readings(leaf)
    if entry is None:
        return LeafReading(path, "no layer")
    if leaf["kind"] in ("Discrete", "MultiDiscrete"):
        return _read_discrete(leaf, entry)
    if entry["kind"] != "convolution":
        if VECTOR not in layouts:
            return _flattened(leaf, entry)
        return LeafReading(path, "MLP", note=ambiguity(path, leaf["shape"], VECTOR, layouts))
    if leaf.get("layout") == VECTOR and len(leaf["route"][0][1]) > 2:
        return LeafReading(
            path,
            "CNN",
            Reading.MISREAD,
            f"{path} {tuple(leaf['shape'])} reaches a convolution, but should not: it is no image",
            "The model takes a Box with three axes for an image.",
            "Turn it into a vector before the model.",
            "misread:convolved",
        )
    if not (images := [layout for layout in layouts if layout != VECTOR]):
        return LeafReading(path, "CNN")
    for layout in images:
        if _fits(layout, leaf, entry):
            return LeafReading(path, "CNN", note=ambiguity(path, leaf["shape"], layout, layouts))
    return _misread(images[0], leaf, entry)


def _flattened(leaf: Leaf, entry: Entry) -> LeafReading:
    return LeafReading(
        leaf["path"],
        "MLP",
        Reading.FLATTENED,
        f"the image {leaf['path']} {tuple(leaf['shape'])} reaches a dense layer with "
        f"{entry['width']:,} inputs, but should reach a convolution",
        "The image is turned into a vector before the first layer.",
        "Give the image an encoder of its own, as a Box of shape (height, width, channels). "
        f"If it is no image, state its layout as {VECTOR}.",
        "flattened",
    )


def _fits(layout: str, leaf: Leaf, entry: Entry) -> bool:
    """Whether the convolution gets height and width on separate axes, and the right channels."""
    lands = {
        name: axis
        for name, axis, size in zip(layout, leaf["axes"], leaf["shape"], strict=True)
        if size > 1
    }
    sides = [lands[name] for name in "HW" if name in lands]
    others = [axis for name, axis in lands.items() if name in "TC"]
    if None in others or len(set(sides)) < len(sides):
        return False
    if {entry["channel_axis"], *others} & set(sides):
        return False
    is_volume = entry["width"] == 1 and lands.get("C") != 0
    return is_volume or lands.get("C", -1) in (entry["channel_axis"], -1)


def _misread(layout: str, leaf: Leaf, entry: Entry) -> LeafReading:
    path, shape = leaf["path"], tuple(leaf["shape"])
    on_channels = [a for a, lands in enumerate(leaf["axes"]) if lands == entry["channel_axis"]]
    axis = layout.find("C")
    wanted = "1" if axis < 0 else f"{shape[axis]} along axis {axis}"
    return LeafReading(
        path,
        "CNN",
        Reading.MISREAD,
        f"the image {path} {shape} is read as {entry['width']} channels along axis "
        f"{', '.join(map(str, on_channels)) or 'none'}, but should be read as "
        + (in_words(layout) if "T" in layout else wanted),
        "The convolution takes another axis for the channels.",
        "Move the channels to the last axis: (height, width, channels). "
        f"If the image is not {in_words(layout)}, state its layout.",
        make_code("misread", "channels", entry["width"], *on_channels),
    )


def _read_discrete(leaf: Leaf, entry: Entry) -> LeafReading:
    if entry["kind"] == "embedding":
        return LeafReading(leaf["path"], "embedding")
    if all(map(_is_one_hot, leaf["codes"])):
        return LeafReading(leaf["path"], "one-hot")
    if leaf.get("layout") == VECTOR:
        return LeafReading(leaf["path"], "MLP")
    return LeafReading(
        leaf["path"],
        "MLP",
        Reading.MISREAD,
        f"the {leaf['kind']} {leaf['path']} arrives as a number, but should arrive one-hot or "
        "embedded",
        "The network takes its values for points on a scale.",
        f"One-hot the value before the model. If it is a count, state its layout as {VECTOR}.",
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

"""Draws a model: each leaf of the space, what happens to it, and the layers it passes."""

from rich.text import Text
from rich.tree import Tree

from rlconform.checks.models import Reading, check_model, read_leaf, read_model
from rlconform.probe.protocol import Leaf, Model

_LAYERS_SHOWN = 8


def _shape(sizes: list[int]) -> str:
    return f"({', '.join(map(str, sizes))})"


def preprocessing(leaf: Leaf) -> str:
    """What is done to a leaf before the first layer, judged by how it arrives there."""
    if not leaf["entry"]:
        return "dropped"
    arrives, encoder = leaf["route"][0][1], read_leaf(leaf).encoder
    steps = ["one-hot"] if encoder == "one-hot" else []
    if leaf["entry"]["kind"] != "convolution" and len(leaf["shape"]) > 1:
        steps.append("flattened")
    elif leaf["entry"]["kind"] == "convolution" and arrives != leaf["shape"]:
        steps.append(f"arranged as {_shape(arrives)}")
    return ", ".join(steps) or "none"


def draw(name: str, facts: Model) -> Tree:
    reading = read_model(facts)
    title = Text.assemble(f"{name}: ", (reading, "green" if reading is Reading.OK else "bold red"))
    if facts["model"]:
        title.append(f"  {facts['model']}, {facts['parameters']:,} parameters")
    tree = Tree(title)
    for leaf in facts["leaves"]:
        read = read_leaf(leaf)
        kind = (
            f"{leaf['kind']} {_shape(leaf['shape'])} {leaf['dtype']}"
            if leaf["shape"]
            else leaf["kind"]
        )
        branch = tree.add(Text(f"{leaf['path']}  {kind} -> {read.encoder}: {read.reading}"))
        branch.add(Text(f"preprocessing: {preprocessing(leaf)}"))
        for layer, given, returned in leaf.get("route", [])[:_LAYERS_SHOWN]:
            branch.add(Text(f"{layer} {_shape(given)} -> {_shape(returned)}"))
    if reading is not Reading.OK:
        tree.add(Text(check_model(name, facts).message))
    return tree

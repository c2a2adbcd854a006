"""Draws a model: each leaf of the space, what happens to it, and the layers it passes."""

from rich.text import Text
from rich.tree import Tree

from rlconform.probe.protocol import Leaf, Model
from rlconform.questions.models.behaviour_checks import covered
from rlconform.questions.models.checks import check_model, read_model
from rlconform.questions.models.leaf_checks import (
    LeafReading,
    Reading,
    is_input,
    is_read,
    read_leaf,
    read_leaves,
)

_LAYERS_SHOWN = 8


def _shape(sizes: list[int]) -> str:
    return f"({', '.join(map(str, sizes))})"


def preprocessing(leaf: Leaf) -> str:
    """What is done to a leaf before the first layer, judged by how it arrives there."""
    if not is_read(leaf) and is_read(leaf.get("critic")):
        leaf = leaf["critic"]
    if not leaf["entry"]:
        return "none" if leaf.get("direct") or not is_input(leaf) else "dropped"
    arrives, encoder = leaf["route"][0][1], read_leaf(leaf).encoder
    steps = ["one-hot"] if encoder == "one-hot" else []
    if leaf["entry"]["kind"] != "convolution" and len(leaf["shape"]) > 1:
        steps.append("flattened")
    elif leaf["entry"]["kind"] == "convolution" and arrives != leaf["shape"]:
        steps.append(f"arranged as {_shape(arrives)}")
    return ", ".join(steps) or "none"


def routes(leaf: Leaf) -> dict[str, list[list[object]]]:
    """The layers that a leaf passes, grouped by actor and critic, or under "" if not known."""
    if "critic" not in leaf:
        return {"actor" if "layers" in leaf else "": leaf.get("route", [])}
    actor, critic = (
        list(zip(each.get("layers", ()), each.get("route", ()), strict=True))
        for each in (leaf, leaf["critic"])
    )
    shared = {name for name, _ in actor} & {name for name, _ in critic} - {""}
    groups = {
        "actor and critic": [layer for name, layer in actor if name in shared],
        "actor": [layer for name, layer in actor if name not in shared],
        "critic": [layer for name, layer in critic if name not in shared],
    }
    return {role: layers for role, layers in groups.items() if layers}


def _draw_leaf(tree: Tree, leaf: Leaf, read: LeafReading) -> None:
    kind = leaf["kind"] + f" {_shape(leaf['shape'])} {leaf['dtype']}" * bool(leaf["shape"])
    branch = tree.add(Text(f"{leaf['path']}  {kind} -> {read.encoder}: {read.reading}"))
    if not is_input(leaf):
        return
    branch.add(Text(f"preprocessing: {preprocessing(leaf)}"))
    for role, layers in routes(leaf).items():
        twig = branch.add(Text(role)) if role and layers else branch
        for layer, given, returned in layers[:_LAYERS_SHOWN]:
            twig.add(Text(f"{layer} {_shape(given)} -> {_shape(returned)}"))  # type: ignore[arg-type]


def _branch(name: str, facts: Model) -> Tree:
    reading = read_model(facts)
    title = Text.assemble(f"{name}: ", (reading, "green" if reading is Reading.OK else "bold red"))
    if facts["model"] and "policies" not in facts:
        title.append(f"  {facts['model']}, {facts['parameters']:,} parameters")
    tree = Tree(title)
    for leaf, read in zip(facts["leaves"], read_leaves(facts["leaves"]), strict=True):
        _draw_leaf(tree, leaf, read)
    if reading is Reading.OK and "behaviour" in facts:
        for line in covered(facts["behaviour"]):
            tree.add(Text(line))
    return tree


def draw(name: str, facts: Model) -> Tree:
    tree = _branch(name, facts)
    for policy, each in facts.get("policies", {}).items():
        if "behaviour" in each:  # an error may have come before this policy was examined
            agents = ", ".join(each["behaviour"].get("agents", ()))
            tree.add(_branch(f"policy {policy}" + f" (agents {agents})" * bool(agents), each))
    judgement = check_model(name, facts)
    if judgement.code:
        tree.add(Text(judgement.message))
        for line in judgement.details.get("also", "").splitlines():
            tree.add(Text(f"also: {line}"))
        if read_model(facts) is Reading.FAULTY:
            tree.add(Text(f"{judgement.cause} {judgement.fix}"))
    return tree

"""The changes that may give a setup a sound model in Stable-Baselines3, simplest first."""

from collections.abc import Iterator

from rlconform.libraries.setups import Plan
from rlconform.models.fixes import Piece
from rlconform.models.layouts import laid_out
from rlconform.probe.protocol import Space, is_image
from rlconform.probe.protocol.layouts import flat, parts, readings

_EXTRACTOR = "remedies.sb3_extractor.MixedExtractor"
_WRAPPERS = "remedies.sb3_wrappers"


def _as_the_policy_gets_it(leaf: Space) -> str:
    """The library moves the last axis of a byte image to the front, unless that is shortest."""
    layout, shape = readings(leaf)[0], leaf.get("shape", [])
    bounds = {*flat(leaf.get("low"))}, {*flat(leaf.get("high"))}
    is_its_image = len(shape) == 3 and leaf["dtype"] == "uint8" and bounds == ({0}, {255})
    is_moved = is_its_image and shape.index(min(shape)) != 0 and "H" in layout
    return layout[2] + layout[:2] if is_moved else layout


def _in_one_dict(name: str) -> str:
    return f"obs.{name.removeprefix('obs.').replace('.', '_')}"


def _policy(**settings: object) -> dict[str, object]:
    return {"policy_kwargs": settings}


def _wrappers(plan: Plan, is_nested: bool) -> Iterator[Piece]:
    if is_nested:
        stated = {_in_one_dict(name): layout for name, layout in plan.recipe["layouts"].items()}
        text = "put all parts of the observation into one Dict"
        yield Piece(text, {"wrap": [f"{_WRAPPERS}.OneDict"], "layouts": stated})
    actions = plan.fitted["agents"][0]["actions"]
    if actions["kind"] == "Discrete" and actions.get("start"):
        yield Piece("number the actions from 0", {"wrap": [f"{_WRAPPERS}.ActionsFromZero"]})


def candidates(plan: Plan) -> Iterator[list[Piece]]:
    """A class of the user's own is never replaced, and a function's environment is not wrapped."""
    (agent,) = plan.fitted["agents"]
    space, leaves = agent["space"], dict(laid_out(agent, plan.recipe["layouts"]))
    is_nested = space["kind"] == "Tuple" or any(len(keys) > 1 for keys, _ in parts(space))
    wrappers = [] if plan.recipe["own"]["keeps_env"] else list(_wrappers(plan, is_nested))
    yield wrappers
    if plan.fitted["own_classes"]:
        return
    if is_image(space):
        name = "CnnLstmPolicy" if "Recurrent" in plan.recipe["algorithm"] else "CnnPolicy"
        convolving = [Piece(f"use {name}", {"config": {"policy": name}})]
        yield [*wrappers, *convolving]
    else:
        convolving = []
    if any(is_image(leaf) and leaf["dtype"] != "uint8" for leaf in leaves.values()):
        text = "set normalize_images=False in policy_kwargs"
        yield [*wrappers, *convolving, Piece(text, {"config": _policy(normalize_images=False)})]
    layouts = {
        _in_one_dict(name) if is_nested else name: _as_the_policy_gets_it(leaf)
        for name, leaf in leaves.items()
        if leaf.get("layout") or len(leaf.get("shape", ())) > 1
    }
    settings = _policy(
        features_extractor_class={"find": _EXTRACTOR},
        features_extractor_kwargs={"layouts": layouts},
    )
    text = "use MixedExtractor, which gives each image a CNN, as the features_extractor_class"
    yield [*wrappers, Piece(text, {"config": settings})]

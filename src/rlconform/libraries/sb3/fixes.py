"""The changes that may give a setup a sound model in Stable-Baselines3, simplest first."""

from collections.abc import Iterable, Iterator

from rlconform.libraries.setups import Plan
from rlconform.probe.protocol import Space, is_image
from rlconform.probe.protocol.layouts import flat, parts
from rlconform.questions.models.fixes import Piece
from rlconform.questions.models.layouts import assumed_layouts, laid_out

_EXTRACTOR = "remedies.sb3_extractor.MixedExtractor"
_WRAPPERS = "remedies.sb3_wrappers"


def _is_byte_image(leaf: Space) -> bool:
    """What the library takes for an image."""
    bounds = {*flat(leaf.get("low"))}, {*flat(leaf.get("high"))}
    return len(leaf.get("shape", [])) == 3 and leaf["dtype"] == "uint8" and bounds == ({0}, {255})


def _transposing(leaves: Iterable[Space]) -> dict[str, bool]:
    """The library moves the last axis of its images to the front, unless the first is shortest."""
    shapes = [leaf["shape"] for leaf in leaves if _is_byte_image(leaf)]
    return {"transposed": any(shape[0] != min(shape) for shape in shapes)} if shapes else {}


def _in_one_dict(layouts: dict[str, str]) -> dict[str, str]:
    """The same layouts, under the names that the OneDict wrapper gives the parts."""
    return {f"obs.{k.removeprefix('obs.').replace('.', '_')}": v for k, v in layouts.items()}


def _policy(**settings: object) -> dict[str, object]:
    return {"policy_kwargs": settings}


def _wrappers(plan: Plan, is_nested: bool) -> Iterator[Piece]:
    if is_nested:
        stated = _in_one_dict(plan.recipe["layouts"])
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
    usual, convolving = plan.fitted["usual_policy"], []
    if is_image(space) and ("policy" in plan.recipe["config"] or "source" in plan.recipe["own"]):
        convolving = [Piece(f"use {usual}", {"config": {"policy": usual}})]
        yield [*wrappers, *convolving]
    if any(is_image(leaf) and leaf["dtype"] != "uint8" for leaf in leaves.values()):
        text = "set normalize_images=False in policy_kwargs"
        yield [*wrappers, *convolving, Piece(text, {"config": _policy(normalize_images=False)})]
    layouts = assumed_layouts(leaves.items())
    layouts = _in_one_dict(layouts) if is_nested else layouts
    settings = _policy(
        features_extractor_class={"find": _EXTRACTOR},
        features_extractor_kwargs={"layouts": layouts, **_transposing(leaves.values())},
    )
    text = "use MixedExtractor, which gives each image a CNN, as the features_extractor_class"
    yield [*wrappers, Piece(text, {"config": settings})]

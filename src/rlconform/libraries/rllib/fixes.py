"""The changes that may give an observation space a sound model in RLlib, simplest first."""

import math
from collections.abc import Iterator, Sequence
from typing import cast

from rlconform.probe.protocol import AgentSpaces, Model, Recipe, Space, is_image
from rlconform.probe.protocol.layouts import MASK, UNUSED, readings
from rlconform.questions.models.behaviour_checks import ACTION_GRID, TRAINING_MODE, VALUE_CLIP
from rlconform.questions.models.checks import fault_codes
from rlconform.questions.models.fixes import Examine, Fix, Piece, combined, smallest_fix
from rlconform.questions.models.layouts import assumed_layouts, laid_out

#: Each leaf of each agent, with its name.
Leaves = Sequence[tuple[str, Space]]
_FIXED_SIZE = ("Box", "Discrete", "MultiDiscrete", "MultiBinary")
_MASKING = "remedies.mixed_encoder.mask_actions"
_CONNECTOR = "_env_to_module_connector"
_SMALLEST_SIDE = 6
#: For the code of a fault of behaviour, the change that removes it.
PIECES = {
    VALUE_CLIP: Piece('set vf_clip_param=float("inf")', {"config": {"vf_clip_param": math.inf}}),
    TRAINING_MODE: Piece(
        "act in evaluation mode", {"remedies": ["remedies.module_modes.act_in_eval_mode"]}
    ),
    ACTION_GRID: Piece(
        "flatten the actions to one axis", {"remedies": ["remedies.flat_actions.flatten_actions"]}
    ),
}


def fitted_filters(height: int, width: int, *, down_to_a_point: bool) -> list[list[object]]:
    """Halve the image until it is small. The older model API must end in 1 x 1."""
    filters: list[list[object]] = []
    while not filters or max(height, width) > _SMALLEST_SIDE:
        filters.append([min(16 << len(filters), 64), [4, 4], 2])
        height, width = math.ceil(height / 2), math.ceil(width / 2)
    return [*filters, [256, [height, width], 1]] if down_to_a_point else filters


def _wrappers(leaves: Leaves) -> list[Piece]:
    found = [leaf for _, leaf in leaves if leaf.get("layout") not in (MASK, UNUSED)]
    images = [leaf for leaf in found if is_image(leaf)]
    others = [leaf for leaf in found if not is_image(leaf)]
    has_frames = any("T" in readings(image)[0] for image in images)
    stacked = ", with stacked frames among the channels" * has_frames
    wanted = {
        "channels_last": (
            any(readings(image)[0] != "HWC" for image in images),
            f"give images the shape (height, width, channels){stacked}",
        ),
        "as_float": (
            any(leaf.get("dtype", "float32") != "float32" for leaf in found),
            "convert to float32, with bytes scaled to [0, 1]",
        ),
        "one_hot": (
            any("Discrete" in leaf["kind"] for leaf in others),
            "turn discrete values into one-hot float Boxes",
        ),
        "as_vector": (
            any(
                leaf["kind"] == "MultiBinary" or len(leaf.get("shape", [1])) != 1 for leaf in others
            ),
            "turn matrices and bits into float vectors",
        ),
    }
    return [_wrapping(text, step, leaves) for step, (needed, text) in wanted.items() if needed]


def _wrapping(text: str, step: str, leaves: Leaves) -> Piece:
    return Piece(text, {"wrap": [step], "wrap_layouts": assumed_layouts(leaves)})


def _filters(leaves: Leaves, model_table: str) -> Iterator[list[Piece]]:
    yield []
    for image in [leaf for _, leaf in leaves if is_image(leaf)][:1]:
        sides = [image["shape"][readings(image)[0].index(side)] for side in "HW"]
        for point in (False, True):
            layers = fitted_filters(*sides, down_to_a_point=point)
            changes: Recipe = {"config": {model_table: {"conv_filters": layers}}}
            yield [Piece(f"set conv_filters={layers}", changes)]
        yield [_wrapping("resize images to 64 x 64", "resized_to_64", leaves)]


def _flattening(recipe: Recipe) -> Piece:
    if _CONNECTOR in recipe["flattening"]:  # that setting would replace the user's connectors
        return Piece("flatten the observation", {"remedies": ["remedies.flatten.add_flattening"]})
    return Piece("flatten the observation", {"config": recipe["flattening"]})


def _candidates(recipe: Recipe, leaves: Leaves, model_table: str) -> Iterator[list[Piece]]:
    wrappers, filters = _wrappers(leaves), list(_filters(leaves, model_table))
    has_mask = any(leaf.get("layout") == MASK for _, leaf in leaves)
    for extra in filters:
        yield wrappers + extra
    if recipe["flattening"] and len(filters) == 1 and not has_mask:
        yield [*wrappers, _flattening(recipe)]
    for row in recipe.get("encoders", ()):
        changes = cast(Recipe, row["changes"])
        if "layouts_in" not in row:
            yield from ([*wrappers, Piece(row["text"], changes), *extra] for extra in filters)
            continue
        layouts = assumed_layouts(leaves)
        stated: Recipe = {"config": {model_table: {row["layouts_in"]: layouts}}} if layouts else {}
        encoder = Piece(row["text"], changes | stated)
        if not has_mask:
            yield [encoder]
            continue
        masking = Piece("apply the action mask", stated | {"remedies": [_MASKING]})
        yield [masking]
        yield [Piece(f"{encoder.text}, and the action mask applied", encoder.changes)]
        yield [encoder, masking]
        if wrappers:
            yield [*wrappers, masking]


def find_fix(
    recipe: Recipe, agents: Sequence[AgentSpaces], model_table: str, facts: Model, examine: Examine
) -> Fix | None:
    leaves = [leaf for agent in agents for leaf in laid_out(agent, recipe.get("layouts", {}))]
    if any(leaf["kind"] not in _FIXED_SIZE for _, leaf in leaves):
        return None
    needed: list[Piece] = []

    def add_pieces(found: Model) -> bool:
        codes = fault_codes(found)
        new = [piece for code, piece in PIECES.items() if code in codes and piece not in needed]
        needed.extend(new)
        return bool(new)

    def examine_with_needed(changes: Recipe, train: bool) -> Model:
        """One fault may hide another, as a model that cannot act hides how it learns."""
        train = train or PIECES[TRAINING_MODE] in needed  # only a built algorithm applies it
        facts = examine(combined([Piece("", changes), *needed]), train)
        return examine_with_needed(changes, train) if add_pieces(facts) else facts

    add_pieces(facts)
    alone = [[Piece("", {})]] if needed else []
    fix = smallest_fix([*alone, *_candidates(recipe, leaves, model_table)], examine_with_needed)
    return fix and Fix([piece for piece in [*fix.pieces, *needed] if piece.text], fix.facts)

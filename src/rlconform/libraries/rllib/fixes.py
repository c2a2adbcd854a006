"""The changes that may give an observation space a sound model in RLlib, simplest first."""

import math
from collections.abc import Iterator, Sequence
from typing import cast

from rlconform.checks.models import channel_axis
from rlconform.models.fixes import Examine, Fix, Piece, smallest_fix
from rlconform.models.spaces.build import leaves
from rlconform.probe.protocol import Recipe, Space, is_image

_SMALLEST_SIDE = 6


def fitted_filters(height: int, width: int, *, down_to_a_point: bool) -> list[list[object]]:
    """Halve the image until it is small. The older model API must end in 1 x 1."""
    filters: list[list[object]] = []
    while not filters or max(height, width) > _SMALLEST_SIDE:
        filters.append([min(16 << len(filters), 64), [4, 4], 2])
        height, width = math.ceil(height / 2), math.ceil(width / 2)
    return [*filters, [256, [height, width], 1]] if down_to_a_point else filters


def _wrappers(found: Sequence[Space]) -> list[Piece]:
    images = [leaf for leaf in found if is_image(leaf)]
    others = [leaf for leaf in found if not is_image(leaf)]
    wanted = {
        "channels_last": (
            any(channel_axis(image["shape"]) != 2 for image in images),
            "give images the shape (height, width, channels)",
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
    return [Piece(text, {"wrap": [step]}) for step, (needed, text) in wanted.items() if needed]


def _candidates(recipe: Recipe, space: Space, model_table: str) -> Iterator[list[Piece]]:
    found = [leaf for _, leaf in leaves(space)]
    wrappers, images = _wrappers(found), [leaf["shape"] for leaf in found if is_image(leaf)]
    filters: list[list[Piece]] = [[]]
    if images:
        sides = [side for axis, side in enumerate(images[0]) if axis != channel_axis(images[0])]
        for point in (False, True):
            layers = fitted_filters(*sides, down_to_a_point=point)
            changes: Recipe = {"config": {model_table: {"conv_filters": layers}}}
            filters.append([Piece(f"set conv_filters={layers}", changes)])
        filters.append([Piece("resize images to 64 x 64", {"wrap": ["resized_to_64"]})])
    for extra in filters:
        yield wrappers + extra
    if recipe["flattening"] and not images:
        yield [*wrappers, Piece("flatten the observation", {"config": recipe["flattening"]})]
    for row in recipe.get("encoders", ()):
        for extra in filters:
            yield [*wrappers, Piece(row["text"], cast(Recipe, row["changes"])), *extra]


def find_fix(recipe: Recipe, space: Space, model_table: str, examine: Examine) -> Fix | None:
    return smallest_fix(_candidates(recipe, space, model_table), examine)

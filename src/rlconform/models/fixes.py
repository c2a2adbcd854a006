"""Finds a fix by trying: the smallest set of changes that gives a model that is ok, and trains."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

from rlconform.checks.models import Reading, channel_axis, is_image, read_model
from rlconform.core.verdict import Facts
from rlconform.libraries.rllib.recipes import merged
from rlconform.models.spaces.build import leaves

_SMALLEST_SIDE = 6


@dataclass(frozen=True)
class Piece:
    text: str
    changes: Facts


@dataclass(frozen=True)
class Fix:
    pieces: Sequence[Piece]
    facts: Facts

    @property
    def text(self) -> str:
        text = "; ".join(piece.text for piece in self.pieces)
        return f"{text[0].upper()}{text[1:]}."


def combined(pieces: Sequence[Piece]) -> Facts:
    changes = reduce(merged, (piece.changes for piece in pieces), dict[str, object]())
    return changes | {"wrap": [step for piece in pieces for step in piece.changes.get("wrap", ())]}


def fitted_filters(height: int, width: int, *, down_to_a_point: bool) -> list[list[object]]:
    """Halve the image until it is small. The older model API must end in 1 x 1."""
    filters: list[list[object]] = []
    while not filters or max(height, width) > _SMALLEST_SIDE:
        filters.append([min(16 << len(filters), 64), [4, 4], 2])
        height, width = math.ceil(height / 2), math.ceil(width / 2)
    return [*filters, [256, [height, width], 1]] if down_to_a_point else filters


def _wrappers(found: Sequence[Facts]) -> list[Piece]:
    images = [leaf for leaf in found if _is_image(leaf)]
    others = [leaf for leaf in found if not _is_image(leaf)]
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


def _is_image(leaf: Facts) -> bool:
    return leaf["kind"] == "Box" and is_image(leaf)


def _candidates(recipe: Facts, space: Facts, model_table: str) -> Iterator[list[Piece]]:
    found = [leaf for _, leaf in leaves(space)]
    wrappers, images = _wrappers(found), [leaf["shape"] for leaf in found if _is_image(leaf)]
    filters: list[list[Piece]] = [[]]
    if images:
        sides = [side for axis, side in enumerate(images[0]) if axis != channel_axis(images[0])]
        for point in (False, True):
            layers = fitted_filters(*sides, down_to_a_point=point)
            changes = {"config": {model_table: {"conv_filters": layers}}}
            filters.append([Piece(f"set conv_filters={layers}", changes)])
        filters.append([Piece("resize images to 64 x 64", {"wrap": ["resized_to_64"]})])
    for extra in filters:
        yield wrappers + extra
    if recipe["flattening"] and not images:
        yield [*wrappers, Piece("flatten the observation", {"config": recipe["flattening"]})]
    for row in recipe.get("encoders", ()):
        for extra in filters:
            yield [*wrappers, Piece(row["text"], row["changes"]), *extra]


def find_fix(
    recipe: Facts, space: Facts, model_table: str, examine: Callable[[Facts, bool], Facts]
) -> Fix | None:
    """`examine` builds the recipe with some changes, and trains it if asked."""

    def works(pieces: Sequence[Piece], *, train: bool) -> Facts | None:
        facts = examine(combined(pieces), train)
        return facts if read_model(facts) is Reading.OK else None

    for whole in _candidates(recipe, space, model_table):
        if not whole or not works(whole, train=False):
            continue
        fewest = whole
        for piece in whole:
            without = [other for other in fewest if other is not piece]
            if without and works(without, train=False):
                fewest = without
        for pieces in [fewest] if fewest == whole else [fewest, whole]:
            if facts := works(pieces, train=True):
                return Fix(pieces, facts)
    return None

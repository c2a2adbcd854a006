"""Finds a fix by trying: the smallest set of changes that gives a model that is ok, and trains."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce

from rlconform.core.tables import merged
from rlconform.probe.protocol import Model, Recipe
from rlconform.questions.models.checks import read_model
from rlconform.questions.models.leaf_checks import Reading

#: Builds the recipe with some changes, trains it if asked, and returns the model's facts.
Examine = Callable[[Recipe, bool], Model]


@dataclass(frozen=True)
class Piece:
    """One change to a recipe, and its description for the user."""

    text: str
    changes: Recipe


@dataclass(frozen=True)
class Fix:
    pieces: Sequence[Piece]
    facts: Model

    @property
    def text(self) -> str:
        text = "; ".join(piece.text for piece in self.pieces)
        return f"{text[0].upper()}{text[1:]}."


def combined(pieces: Sequence[Piece]) -> Recipe:
    changes = reduce(merged, (piece.changes for piece in pieces), Recipe())
    changes["wrap"] = [step for piece in pieces for step in piece.changes.get("wrap", ())]
    changes["remedies"] = [name for piece in pieces for name in piece.changes.get("remedies", ())]
    return changes


def smallest_fix(candidates: Iterable[list[Piece]], examine: Examine) -> Fix | None:
    """The first candidate that works, without the pieces that it does not need."""

    def works(pieces: Sequence[Piece], *, train: bool) -> Model | None:
        facts = examine(combined(pieces), train)
        return facts if read_model(facts) is Reading.OK else None

    for candidate in candidates:
        if not candidate or not works(candidate, train=False):
            continue
        fewest = candidate
        for piece in candidate:
            without = [other for other in fewest if other is not piece]
            if without and works(without, train=False):
                fewest = without
        for pieces in [fewest] if fewest == candidate else [fewest, candidate]:
            if facts := works(pieces, train=True):
                return Fix(pieces, facts)
    return None

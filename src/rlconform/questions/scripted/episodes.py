"""Finds each row's place in its episode."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from rlconform.probe.protocol.scripted import Row, Step, Trained


class Placed(NamedTuple):
    row: Row
    #: The agent's steps in the row's episode, and the row's place among them.
    episode: list[Step]
    at: int

    @property
    def summed(self) -> list[Step]:
        """The steps whose rewards the row should hold."""
        return self.episode[self.at : self.at + int(self.row.get("steps", 1))]


def placed_rows(facts: Trained) -> Iterator[Placed]:
    """One row for each step, unless the training stopped among the steps that it sums."""
    episodes: defaultdict[tuple[int, str, int], list[Step]] = defaultdict(list)
    places = []
    for step in facts["steps"]:
        episode = episodes[step["copy"], step["agent"], step["episode"]]
        places.append((episode, len(episode)))
        episode.append(step)
    for row in {row["step"]: row for row in facts["rows"]}.values():
        placed = Placed(row, *places[row["step"]])
        if len(placed.summed) == row.get("steps", 1) or placed.summed[-1]["end"]:
            yield placed

"""Results in columns, the form that the JSON and the CSV reader both return."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from rlconform.core.errors import InputError

MOST_ROWS = 500
TUNE_STEPS = ("timesteps_total", "training_iteration")
SB3_STEP = "time/total_timesteps"
#: Text that Tune writes, and that may look like a number.
TUNE_TEXT = {"trial_id", "experiment_id", "experiment_tag", "date", "hostname", "node_ip"}


class UnknownOrigin(InputError):
    """The file has the name of a results file, and no sign of Tune or Stable-Baselines3."""


@dataclass
class Block:
    """Consecutive results with the same keys. Nested keys are joined with slashes."""

    #: Each result's file and line, for messages.
    places: Sequence[str]
    columns: dict[str, Sequence[object]]
    #: For a table, each column's cells as text.
    spellings: dict[str, Sequence[str]] = field(default_factory=dict)

    def column(self, key: str) -> Sequence[object]:
        return self.columns.get(key) or [None] * len(self.places)

    def rows(self) -> Iterator["Block"]:
        for row, place in enumerate(self.places):
            yield Block(
                [place],
                {key: column[row : row + 1] for key, column in self.columns.items()},
                {key: column[row : row + 1] for key, column in self.spellings.items()},
            )

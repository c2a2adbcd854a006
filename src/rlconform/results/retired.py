"""The cases that rlconform no longer has. `diff` does not take their absence for lost evidence."""

from dataclasses import dataclass

from rlconform.results.case_patterns import any_of


@dataclass(frozen=True)
class Retired:
    cases: str
    why: str
    #: The generations of RLlib on which the cases are retired. Empty for all.
    adapters: tuple[str, ...] = ()
    kept: tuple[str, ...] = ()

    def covers(self, case: str, adapter: str) -> bool:
        return bool(
            (not self.adapters or adapter in self.adapters)
            and any_of([self.cases]).fullmatch(case)
            and not any_of(self.kept).fullmatch(case)
        )


_FLATTENED = "models/test_model_selection.py::test_flattened_model"
_REPEATED = "this algorithm flattens by default, so the case repeated test_default_model"
RETIRED = (
    Retired(
        f"{_FLATTENED}[*-{{image_*,channels_first*,*_image_discrete,nested}}]",
        "the case asked for an image to be flattened, and failed because it was",
    ),
    Retired(f"{_FLATTENED}[*]", _REPEATED, ("trainers",)),
    Retired(f"{_FLATTENED}[*]", _REPEATED, ("policies",), kept=("*[PG-*]",)),
    Retired(
        "learning/*::test_{,trainer_}learns_values[*-lambda-*]",
        "every lambda has the same right values; test_advantages_follow_the_rule tells them apart",
    ),
)


def why_retired(case: str, adapter: str) -> str | None:
    return next((row.why for row in RETIRED if row.covers(case, adapter)), None)

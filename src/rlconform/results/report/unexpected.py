"""The unexpected results, with which the page and the summary begin."""

from collections.abc import Sequence
from dataclasses import dataclass

from rlconform.results.file import CaseResult
from rlconform.results.report.markup import Fixes, Text
from rlconform.results.report.table import Column, Table
from rlconform.results.tally import tally_of


@dataclass(frozen=True)
class Unexpected:
    column: Column
    case: CaseResult
    #: The further cases of its test that fail with its code.
    alike: Sequence[CaseResult]
    fix: Text


def unexpected_results(table: Table, fixes: Fixes) -> list[Unexpected]:
    return [
        Unexpected(column, first, alike, fixes.of_case(first.fix, first.id))
        for column in table.columns
        if column.results
        for first, *alike in tally_of(column.results.cases.values()).unexpected
    ]

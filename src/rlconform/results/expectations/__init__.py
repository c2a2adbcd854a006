"""Known library faults and refusals, and what they make of a case's judgement."""

from rlconform.results.expectations.entry import (
    CLASSES,
    Expectation,
    applicable,
    confined,
    nearest_tested,
    title_of,
)
from rlconform.results.expectations.file import FORMAT, load_expectations
from rlconform.results.expectations.settling import NOT_SEEN_BEFORE, settle

__all__ = [
    "CLASSES",
    "FORMAT",
    "NOT_SEEN_BEFORE",
    "Expectation",
    "applicable",
    "confined",
    "load_expectations",
    "nearest_tested",
    "settle",
    "title_of",
]

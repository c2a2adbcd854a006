"""What differs between two runs of the suites."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from rlconform.results import CaseResult, Results
from rlconform.speed.ratios import Trend, describe_change, trend
from rlconform.verdict import Verdict

_TAGS_SHOWN = 3


class Kind(StrEnum):
    REGRESSION = "newly failing"
    FIXED = "fixed"
    OTHER_FAILURE = "failing in another way"
    RACE = "intermittent in both"
    NEW = "newly run, and failing"
    LOST = "no longer run"
    MODEL = "models changed"
    TAGS = "TensorBoard tags changed"
    SLOWER = "slower"
    FASTER = "faster"
    NOISY = "too noisy to say"


@dataclass(frozen=True)
class Change:
    kind: Kind
    case: str
    text: str
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()


def compare(old: Results, new: Results) -> list[Change]:
    changes = []
    before, after = old.ran(), new.ran()
    old_speeds, new_speeds = old.speeds(), new.speeds()
    timed = old_speeds.keys() & new_speeds.keys()
    for case in sorted(timed):
        was, now_takes = old_speeds[case], new_speeds[case]
        if (found := trend(was, now_takes)) is not Trend.UNCHANGED:
            changes.append(Change(Kind(found), case, describe_change(was, now_takes)))
    for case in sorted((before | after) - timed):
        if case not in after:
            reason = new.cases[case].message if case in new.cases else "the case is absent"
            changes.append(Change(Kind.LOST, case, reason))
        elif case not in before:
            if (now := new.cases[case]).found is not Verdict.PASS:
                kind = Kind.REGRESSION if now.verdict.is_red else Kind.NEW
                changes.append(Change(kind, case, now.message))
        else:
            changes += _verdict_change(old.cases[case], new.cases[case])
            changes += _observed_changes(old.cases[case], new.cases[case])
    return changes


def _verdict_change(old: CaseResult, new: CaseResult) -> Iterator[Change]:
    """Goes by what the checks found, so that an expectation hides nothing."""
    if old.found is new.found and old.observed.get("reading") == new.observed.get("reading"):
        return
    if old.intermittent and new.intermittent and not new.verdict.is_red:
        kind = Kind.RACE
    elif new.found is Verdict.PASS:
        kind = Kind.FIXED
    elif old.found is Verdict.PASS or (new.verdict.is_red and not old.verdict.is_red):
        kind = Kind.REGRESSION
    else:
        kind = Kind.OTHER_FAILURE
    yield Change(kind, new.id, f"{old.verdict.label} -> {new.verdict.label}. {new.message}")


def _model(case: CaseResult) -> str:
    seen = case.observed
    encoders = ", ".join(map(str, seen.get("encoders", {}).values()))
    return f"{seen['model']} ({encoders}; {seen.get('parameters') or 0:,} parameters)"


def _first_few(tags: tuple[str, ...]) -> str:
    return ", ".join(tags[:_TAGS_SHOWN]) + ", ..." * (len(tags) > _TAGS_SHOWN)


def _observed_changes(old: CaseResult, new: CaseResult) -> Iterator[Change]:
    if old.observed.get("model") and new.observed.get("model") and _model(old) != _model(new):
        yield Change(Kind.MODEL, new.id, f"{_model(old)} -> {_model(new)}")
    before, after = (set(case.observed.get("tags", ())) for case in (old, new))
    if before != after:
        added, removed = tuple(sorted(after - before)), tuple(sorted(before - after))
        sides = (("removed", removed), ("added", added))
        parts = [f"{len(tags)} {label} ({_first_few(tags)})" for label, tags in sides if tags]
        yield Change(Kind.TAGS, new.id, "; ".join(parts), added, removed)

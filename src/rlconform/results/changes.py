"""What differs between two runs of the suites, and what each difference means for an upgrade."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum, StrEnum

from rlconform.core.verdict import Verdict, kind_of
from rlconform.results.case_patterns import any_of
from rlconform.results.expectations import title_of
from rlconform.results.file import CaseResult, Results
from rlconform.results.ratios import Speed, Trend, describe_change, trend
from rlconform.results.retired import why_retired

_TAGS_SHOWN = 3


class Kind(StrEnum):
    REGRESSION = "newly failing"
    FIXED = "fixed"
    OTHER_FAILURE = "failing in another way"
    RACE = "intermittent in both"
    NEW = "newly run, and failing"
    LOST = "no longer run"
    ALLOWED = "no longer run, as allowed"
    RETIRED = "retired by rlconform"
    PROBLEM = "problems of a run"
    MODEL = "models changed"
    TAGS = "TensorBoard tags changed"
    SLOWER = "slower"
    FASTER = "faster"
    NOISY = "too noisy to say"


class Status(IntEnum):
    """The exit status that a change calls for."""

    HARMLESS = 0
    REGRESSED = 1
    UNANSWERED = 2


@dataclass(frozen=True)
class Change:
    kind: Kind
    case: str
    text: str
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    status: Status = Status.HARMLESS


def compare(old: Results, new: Results, allow_lost: Sequence[str] = ()) -> list[Change]:
    """`allow_lost` holds patterns of the cases that may stop running."""
    changes = list(_problems(old, new))
    allowed = any_of(allow_lost)
    for case in sorted(old.cases | new.cases):
        for change in _case_changes(old.cases.get(case), new.cases.get(case), old.adapter):
            if change.kind is Kind.LOST and allowed.fullmatch(case):
                change = replace(change, kind=Kind.ALLOWED, status=Status.HARMLESS)
            changes.append(change)
    return changes


def missing_evidence(old: Results, new: Results) -> str | None:
    """Why the two runs cannot show that nothing broke, whatever their cases say."""
    shared = old.ran() & new.ran()
    if not shared:
        return "no case ran in both files, so there is nothing to compare"
    for name, results in (("new", new), ("old", old)):
        if not results.complete:
            return f"the {name} file is from an interrupted run, which may hide a regression"
    if not any(new.cases[case].found is Verdict.PASS for case in shared):
        return "none of the cases that both runs share passes, so nothing is shown to work"
    return None


def _problems(old: Results, new: Results) -> Iterator[Change]:
    for problem in old.problems:
        yield Change(Kind.PROBLEM, "old run", problem, status=Status.UNANSWERED)
    for problem in new.problems:
        status = Status.UNANSWERED if problem in old.problems else Status.REGRESSED
        yield Change(Kind.PROBLEM, "new run", problem, status=status)


def _case_changes(old: CaseResult | None, new: CaseResult | None, adapter: str) -> Iterator[Change]:
    if old is None or _is_not_run(old):
        if new and new.verdict.is_red and not (old and old.verdict.is_red and _is_not_run(new)):
            yield Change(Kind.REGRESSION, new.id, new.message, status=Status.REGRESSED)
        elif new and new.verdict.is_red:  # --require has failed it in both runs
            yield Change(Kind.LOST, new.id, new.message, status=Status.UNANSWERED)
        elif new and new.found not in (Verdict.PASS, Verdict.NOT_RUN):
            yield Change(Kind.NEW, new.id, new.message)
    elif new is None:
        if why := why_retired(old.id, adapter):
            yield Change(Kind.RETIRED, old.id, why)
        else:
            yield Change(Kind.LOST, old.id, "the case is absent", status=Status.UNANSWERED)
    elif _is_not_run(new):
        yield _no_longer_run(old, new)
    else:
        yield from _speed_change(old, new)
        yield from _verdict_change(old, new)
        yield from _observed_changes(old, new)


def _is_not_run(case: CaseResult) -> bool:
    """A benchmark that was too noisy to compare with its baseline still counts as run."""
    return case.found is Verdict.NOT_RUN and "speed" not in case.observed


def _no_longer_run(old: CaseResult, new: CaseResult) -> Change:
    if new.verdict.is_red:
        return Change(Kind.REGRESSION, new.id, new.message, status=Status.REGRESSED)
    if new.code == "not-repeatable":  # two seeds were compared, and one does not repeat
        if "repeats" not in old.observed:
            why = "the old run did not check that one seed repeats, so it had no evidence either"
            return Change(Kind.RETIRED, new.id, why)
        if old.intermittent and new.intermittent:
            return Change(Kind.RACE, new.id, new.message)
    return Change(Kind.LOST, new.id, new.message, status=Status.UNANSWERED)


def _speed_change(old: CaseResult, new: CaseResult) -> Iterator[Change]:
    was, now = Speed.within(old.observed), Speed.within(new.observed)
    if was and now and (found := trend(was, now)) is not Trend.UNCHANGED:
        status = Status.REGRESSED if found is Trend.SLOWER else Status.HARMLESS
        yield Change(Kind(found), new.id, describe_change(was, now), status=status)
    elif was and not now and new.found is Verdict.PASS:
        text = "it was timed in the old run, and not in the new one"
        yield Change(Kind.LOST, new.id, text, status=Status.UNANSWERED)


def _outcome(case: CaseResult) -> tuple[object, ...]:
    return case.found, case.observed.get("reading")


def _verdict_change(old: CaseResult, new: CaseResult) -> Iterator[Change]:
    """Goes by what the checks found as well as by the verdict, so an expectation hides nothing."""
    newly_red = new.verdict.is_red and not old.verdict.is_red
    both_known = old.verdict is new.verdict is Verdict.KNOWN_FAULT
    same_id = old.expectation and old.expectation == new.expectation
    other_fault = both_known and not same_id and title_of(old.cause) != title_of(new.cause)
    other_code = old.code and new.code and kind_of(old.code) != kind_of(new.code)
    unchanged = _outcome(old) == _outcome(new) and not other_code
    if (unchanged or new.found is Verdict.NOT_RUN) and not (newly_red or other_fault):
        return
    if old.intermittent and new.intermittent and not new.verdict.is_red:
        kind = Kind.RACE
    elif new.found is Verdict.PASS and old.found is not Verdict.PASS:
        kind = Kind.FIXED
    elif old.found is Verdict.PASS or newly_red:
        kind = Kind.REGRESSION
    else:
        kind = Kind.OTHER_FAILURE
    status = Status.REGRESSED if kind is Kind.REGRESSION or new.verdict.is_red else Status.HARMLESS
    text = f"{old.verdict.label} -> {new.verdict.label}. {new.message}"
    yield Change(kind, new.id, text, status=status)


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

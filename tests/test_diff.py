"""`diff` as a gate: it exits with 0 only on evidence that nothing broke."""

import pytest

from rlconform.core.verdict import Verdict
from rlconform.results.file import CaseResult, Results
from rlconform.results.ratios import Speed

FLATTENED = "models/test_model_selection.py::test_flattened_model"


def case(name, verdict, found=None, message="It is so.", **more):
    return CaseResult(name, Verdict(verdict), Verdict(found or verdict), message, **more)


STEADY = case("m/f::steady", "pass")


@pytest.fixture
def diff(cli, tmp_path):
    """Takes the cases of both runs, and further fields of each."""

    def run(old, new, *words, was=None, now=None):
        for cell, cases, more in (("old", old, was), ("new", new, now)):
            fields = {"complete": True, "cases": {c.id: c for c in cases}} | (more or {})
            Results(cell, {"ray": "2.61.0"}, "Linux", "", **fields).write(tmp_path / cell)
        return cli("diff", tmp_path / "old", tmp_path / "new", *words)

    return run


@pytest.mark.parametrize(
    ("old", "new", "status", "heading"),
    [
        (["pass"], ["fail"], 1, "newly failing"),
        (["pass"], ["known-fault", "fail"], 1, "newly failing"),
        (["pass"], ["unsupported"], 1, "newly failing"),
        (["pass"], ["fail", "pass"], 1, "newly failing"),
        (["known-fault", "fail"], ["crash"], 1, "newly failing"),
        (["known-fault", "fail"], ["fail"], 1, "newly failing"),
        (["known-fault", "crash"], ["crash"], 1, "newly failing"),
        (["unsupported"], ["fail", "unsupported"], 1, "newly failing"),
        (["known-fault", "fail"], ["pass"], 0, "fixed"),
        (["fail"], ["pass"], 0, "fixed"),
        # The fault is gone, but its expectation now turns the run red.
        (["known-fault", "fail"], ["fail", "pass"], 1, "fixed"),
        (["known-fault", "fail"], ["known-fault", "crash"], 0, "failing in another way"),
        (["fail"], ["crash"], 1, "failing in another way"),
        (["pass"], ["not-run"], 2, "no longer run"),
        (["known-fault", "fail"], ["not-run"], 2, "no longer run"),
        (["not-run"], ["known-fault", "fail"], 0, "newly run, and failing"),
        # --require
        (["pass"], ["fail", "not-run"], 1, "newly failing"),
        (["not-run"], ["fail", "not-run"], 1, "newly failing"),
        (["fail", "not-run"], ["fail", "not-run"], 2, "no longer run"),
    ],
)
def test_one_case_changes(diff, old, new, status, heading):
    found, printed, _ = diff([STEADY, case("m/f::x", *old)], [STEADY, case("m/f::x", *new)])
    assert found == status
    assert f"{heading} (1)" in printed
    assert ("No regression." in printed) is (status == 0)


def test_one_known_fault_that_becomes_another_is_listed(diff):
    old, new = (case("m/f::x", "known-fault", "fail", cause=why) for why in ("One.", "Other."))
    assert "failing in another way (1)" in diff([STEADY, old], [STEADY, new])[1]


def test_a_red_case_that_fails_with_another_code_is_a_regression(diff):
    old, new = (case("m/f::x", "fail", code=code) for code in ("differs:step:1", "no-evidence"))
    assert diff([STEADY, old], [STEADY, new])[0] == 1
    assert diff([STEADY, old], [STEADY, case("m/f::x", "fail", code="differs:step:2")])[0] == 0


MANY = [case(f"m/f::x[{n}-cuda]", "pass") for n in range(542)]


@pytest.mark.parametrize("new", [[], [case(c.id, "not-run") for c in MANY]], ids=["gone", "idle"])
@pytest.mark.parametrize(
    ("allowed", "status"), [([], 2), (["x[1*"], 2), (["*-cuda]"], 0), (["*[{1,2}*", "x[*]"], 0)]
)
def test_lost_cases_must_be_named(diff, new, allowed, status):
    words = [f"--allow-lost={pattern}" for pattern in allowed]
    found, answer, errors = diff([STEADY, *MANY], [STEADY, *new], "--json", *words)
    assert (found, len(answer["changes"])) == (status, 542)
    assert answer["verdict"] == ("no-evidence" if status else "no-regression")
    assert ("--allow-lost" in errors) is bool(status)


def test_allowing_a_loss_excuses_neither_a_red_case_nor_an_empty_run(diff):
    old = [STEADY, case("m/f::x", "pass")]
    assert diff(old, [STEADY, case("m/f::x", "fail", "not-run")], "--allow-lost=*")[0] == 1
    assert diff(old, [case("m/f::x", "not-run")], "--allow-lost=*")[0] == 2


@pytest.mark.parametrize(("was", "now", "status"), [(0, 1, 1), (1, 1, 2), (1, 0, 2)])
def test_problems_are_shown_and_count(diff, was, now, status):
    old, new = ({"problems": ["It is stale."] * count} for count in (was, now))
    found, printed, _ = diff([STEADY], [STEADY], was=old, now=new)
    assert (found, "run: It is stale." in printed) == (status, True)


@pytest.mark.parametrize("verdicts", [["crash"], ["timeout"], ["known-fault", "crash"]])
def test_two_runs_that_crash_alike_are_no_evidence(diff, verdicts):
    cases = [case(f"m/f::x{n}", *verdicts) for n in range(3)]
    status, _, errors = diff(cases, cases)
    assert (status, "nothing is shown to work" in errors) == (2, True)


def test_both_runs_must_be_whole_and_share_a_case(diff):
    assert diff([STEADY], [STEADY])[0] == 0
    assert diff([STEADY], [case("m/f::y", "pass")])[0] == 2
    assert diff([STEADY], [STEADY], now={"complete": False})[0] == 2
    assert diff([STEADY], [STEADY], was={"complete": False})[0] == 2


@pytest.mark.parametrize(
    ("adapter", "row", "status"),
    [
        ("modules", "PPO-image_84", 0),
        ("modules", "PPO-nested", 0),
        ("modules", "PPO-dict_image_vector", 2),
        ("modules", "PPO-discrete", 2),
        ("policies", "PPO-discrete", 0),
        ("policies", "PG-discrete", 2),
        ("trainers", "PG-discrete", 0),
    ],
)
def test_only_retired_cases_may_vanish(diff, adapter, row, status):
    old = [STEADY, case(f"{FLATTENED}[{row}]", "pass")]
    assert diff(old, [STEADY], was={"adapter": adapter})[0] == status


@pytest.mark.parametrize(
    ("observed", "race", "status"),
    [({}, False, 0), ({"repeats": True}, False, 2), ({"repeats": True}, True, 0)],
)
def test_a_seed_case_that_lacks_twins_which_match(diff, observed, race, status):
    old = case("r/f::other_seed", "pass", observed=observed, intermittent=race)
    new = case("r/f::other_seed", "not-run", code="not-repeatable", intermittent=race)
    assert diff([STEADY, old], [STEADY, new])[0] == status


def test_diff_shows_models_and_tags_and_forgives_a_race(diff):
    def cases(model, tags, *race):
        seen = {"model": model, "parameters": 1000, "encoders": {"obs": "CNN"}}
        yield case("m/f::m", "pass", observed=seen)
        yield case("e/f::e", "pass", observed={"tags": tags})
        yield case("r/f::r", *race, intermittent=True)

    old = cases("Vision", ["a", "b"], "pass")
    status, answer, _ = diff(old, cases("Module", ["b", "c"], "known-fault", "fail"), "--json")
    tags, model, race = answer["changes"]
    assert (status, race["kind"]) == (0, "intermittent in both")
    assert (tags["removed"], tags["added"]) == (["a"], ["c"])
    assert model["text"] == "Vision (CNN; 1,000 parameters) -> Module (CNN; 1,000 parameters)"


def timed(ratio, margin=1.01, hardware="one", verdicts=("pass",)):
    speed = Speed(ratio, ratio / margin, ratio * margin, 1, 1, 1, 1, 6, hardware)
    return case("benchmarks/f::forward", *verdicts, observed={"speed": vars(speed)})


@pytest.mark.parametrize(
    ("new", "status", "kinds"),
    [
        (timed(2.0), 0, []),
        (timed(2.4), 1, ["slower"]),
        (timed(1.5), 0, ["faster"]),
        (timed(2.4, margin=1.5), 0, ["too noisy to say"]),
        (timed(2.4, margin=1.5, verdicts=["not-run"]), 0, ["too noisy to say"]),
        (timed(2.0, hardware="another"), 0, []),
        (timed(2.0, verdicts=["fail"]), 1, ["newly failing"]),
        (case("benchmarks/f::forward", "pass"), 2, ["no longer run"]),
    ],
)
def test_diff_compares_ratios(diff, new, status, kinds):
    found, answer, _ = diff([STEADY, timed(2.0)], [STEADY, new], "--json")
    assert (found, [change["kind"] for change in answer["changes"]]) == (status, kinds)
    assert bool(answer["warnings"]) is ("another" in str(new.observed))

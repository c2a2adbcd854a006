"""The reproducibility checks on written-out facts, at the edges of each verdict."""

import pytest

from rlconform.libraries.rllib.reservation import check_reservation
from rlconform.questions.environments.checks import check_environment_repeats, check_observations
from rlconform.questions.reproducibility.checks import (
    Difference,
    check_other_seed,
    check_resume,
    check_runner_streams,
    check_same_seed,
    check_trains,
    first_difference,
    unless_repeatable,
)
from rlconform.questions.reproducibility.command import check_command_repeats
from rlconform.questions.reproducibility.outcome import Reproduction


def event(stage, step=1, **tensors):
    return {"stage": stage, "step": step, "tensors": tensors}


def run(*events, **more):
    return {"seed": 7, "trace": list(events), **more}


START, STEP = event("initial weights", w="a"), event("optimizer step", w="b")
LATER = event("optimizer step", 2, w="c")
GOOD, OTHER = run(START, STEP), run(START, event("optimizer step", w="z"))
SEEN, SEEN_OTHER = event("environment step", o="1"), event("environment step", o="2")


@pytest.mark.parametrize(
    ("theirs", "found"),
    [
        ([STEP, START], None),
        ([START], Difference("optimizer step", 1, None)),
        ([START, STEP, LATER], Difference("optimizer step", 2, None)),
        ([START, event("optimizer step", w="b", v="b")], Difference("optimizer step", 1, "v")),
        ([START, event("optimizer step")], Difference("optimizer step", 1, "w")),
    ],
)
def test_first_difference(theirs, found):
    assert first_difference([START, STEP], theirs) == found


@pytest.mark.parametrize(
    ("runs", "verdict", "text"),
    [
        ([GOOD, GOOD], "pass", "identical in 2 runs"),
        ([GOOD, OTHER], "fail", "at optimizer step 1"),
        ([GOOD, GOOD, OTHER], "fail", "differs"),
        ([GOOD, OTHER, OTHER], "fail", "differs"),
        ([GOOD], "fail", "ran once"),
        ([run(), run()], "fail", "empty trace"),
        ([run(START, event("optimizer step", w="a"))] * 2, "fail", "never moved"),
        ([run(START, event("gradients", w="b"))] * 2, "fail", "never moved"),
        ([run(START, event("optimizer step", v="b"))] * 2, "fail", "never moved"),
        ([run(START, event("iteration", w="b"))] * 2, "pass", "identical"),
        ([run(SEEN, learns=False)] * 2, "pass", "identical"),
    ],
)
def test_same_seed(runs, verdict, text):
    found = check_same_seed("It", runs)
    assert (found.verdict, text in found.message) == (verdict, True)


@pytest.mark.parametrize(
    ("runs", "verdict"),
    [
        ([GOOD, OTHER], "pass"),
        ([GOOD, GOOD], "fail"),
        ([GOOD, run()], "fail"),
        ([run(START, SEEN, STEP), run(START, SEEN_OTHER, STEP)], "fail"),
        ([run(SEEN, learns=False), run(SEEN_OTHER, learns=False)], "pass"),
    ],
)
def test_other_seed(runs, verdict):
    assert check_other_seed("It", runs).verdict == verdict


@pytest.mark.parametrize(
    ("straight", "before", "after", "verdict"),
    [
        ([START, STEP, LATER], [START, STEP], [LATER], "pass"),
        ([START, STEP, LATER], [START, STEP], [event("optimizer step", 2, w="z")], "fail"),
        ([START, STEP, SEEN], [START, STEP], [SEEN], "fail"),
        ([START, STEP], [START], [STEP], "fail"),
    ],
)
def test_resume(straight, before, after, verdict):
    assert check_resume("It", run(*straight), run(*before), run(*after)).verdict == verdict


def streams(*pairs):
    steps = [[event("environment step", start=start, action=action)] for start, action in pairs]
    return {"streams": dict(enumerate(steps))}


FIRST, SECOND = streams("ab", "cd")["streams"].values()


@pytest.mark.parametrize(
    ("runs", "verdict", "text"),
    [
        ([streams("ab", "cd")] * 2, "pass", "distinct"),
        ([streams("ab", "ad")] * 2, "fail", "same starts"),
        ([streams("ab", "cb")] * 2, "fail", "same actions"),
        ([streams("ab", "cd"), streams("ab", "ce")], "fail", "runner 1 differs"),
        ([streams("ab", "cd"), streams("ab")], "fail", "1 env runners"),
        ([{"streams": {0: FIRST, 1: FIRST + SECOND}}] * 2, "fail", "same starts"),
        ([streams("ab", "cd"), {"streams": {0: FIRST, 2: SECOND}}], "fail", "runner 1 differs"),
        ([{"streams": {0: [SEEN], 1: []}}] * 2, "fail", "1 env runners"),
    ],
)
def test_runner_streams(runs, verdict, text):
    found = check_runner_streams("It", runs, 2)
    assert (found.verdict, text in found.message) == (verdict, True)


@pytest.mark.parametrize("stage", ["seeded reset", "step", "unseeded reset"])
def test_environment(stage):
    ours, theirs = run(event(stage, o="1")), run(event(stage, o="2"))
    assert check_environment_repeats("It", [ours, ours]).verdict == "pass"
    found = check_environment_repeats("It", [ours, theirs])
    assert (found.verdict, found.details) == (
        "fail",
        {"first difference": f'{stage} 1, tensor "o"'},
    )


def test_observations():
    stray = {"stage": "step", "step": 3, "path": "obs", "found": "9", "space": "Discrete(2)"}
    assert check_observations("It", run(SEEN, outside=[])).verdict == "pass"
    assert check_observations("It", run(SEEN, outside=[stray])).verdict == "fail"


@pytest.mark.parametrize(("found", "verdict"), [("identical", "pass"), ("diverged", "fail")])
def test_command(found, verdict):
    assert check_command_repeats("It", Reproduction(found, "So it is.")).verdict == verdict


@pytest.mark.parametrize(
    ("runs", "twins", "verdict"),
    [
        ([GOOD, OTHER], [GOOD, GOOD], "pass"),
        ([GOOD, OTHER], [GOOD, OTHER], "not-run"),
        ([GOOD, OTHER], [GOOD, GOOD, OTHER], "not-run"),
        ([GOOD, GOOD], [GOOD, OTHER], "fail"),
    ],
)
def test_another_seed_shows_something_only_where_one_seed_repeats(runs, twins, verdict):
    assert check_other_seed("It", runs, twins).verdict == verdict


@pytest.mark.parametrize(
    "broken", [OTHER | {"nan_in": "w"}, run(START), run(START, cut_short=True)]
)
def test_a_broken_twin_is_not_taken_for_a_race(broken):
    assert unless_repeatable("It", [GOOD, broken]).verdict.is_red


@pytest.mark.parametrize(("events", "verdict"), [([START, STEP], "not-run"), ([START], "timeout")])
def test_a_trace_that_we_cut_short_is_no_difference(events, verdict):
    whole, cut = run(START, STEP, LATER), run(*events, cut_short=True)
    for found in (
        check_same_seed("It", [whole, cut]),
        check_same_seed("It", [cut, cut]),
        check_other_seed("It", [whole, cut]),
        check_trains("It", cut),
    ):
        assert (found.verdict, "rlconform's time limit" in found.message) == (verdict, True)


@pytest.mark.parametrize(
    ("places", "verdict"), [(["cuda:0"], "pass"), (["cpu"], "fail"), ([], "not-run")]
)
def test_a_cuda_pass_needs_weights_on_the_gpu(places, verdict):
    one, other = (r | {"asked_device": "cuda", "weights_on": places} for r in (GOOD, OTHER))
    for found in (check_same_seed("It", [one, one]), check_other_seed("It", [one, other])):
        assert found.verdict == verdict
        assert found.observed.get("weights_on") == (places if verdict == "pass" else None)


@pytest.mark.parametrize(("facts", "verdict"), [(GOOD, "pass"), (run(START), "fail")])
def test_trains(facts, verdict):
    assert check_trains("It", facts).verdict == verdict


@pytest.mark.parametrize(("taken", "verdict"), [(0, "not-run"), (2, "pass"), (3, "fail")])
def test_reservation(taken, verdict):
    assert check_reservation("It", {"taken": taken, "reserved": 2}).verdict == verdict

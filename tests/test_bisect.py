"""The searches behind `bisect`, for a verdict and for a benchmark's ratio."""

import contextlib
import json
import math
import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.version import Version

from rlconform.cli import bisect as command
from rlconform.core.errors import InputError
from rlconform.core.verdict import Verdict
from rlconform.results.bisection import bisect
from rlconform.results.file import CaseResult
from rlconform.results.ratio_bisection import bisect_ratio
from rlconform.results.ratios import Speed


@given(
    st.integers(2, 40).flatmap(lambda n: st.tuples(st.just(n), st.integers(1, n - 1))),
    st.sets(st.integers(1, 38)),
)
def test_bisect_brackets_the_change(sizes, broken):
    count, change = sizes
    broken -= {count - 1}
    asked = []

    def verdict(release):
        asked.append(release)
        return None if release in broken else "new" if release >= change else "old"

    found = bisect(range(count), verdict)
    assert found.last_same < change <= found.first_different
    assert set(found.untested) <= broken
    assert len(set(asked) - broken) <= 2 + count.bit_length()


def test_bisect_refuses_ends_that_agree():
    with pytest.raises(InputError, match="same verdict"):
        bisect([1, 2, 3], lambda release: "pass")


def speed(ratio, margin=1.02, reference_us=20.0):
    return Speed(ratio, ratio / margin, ratio * margin, 1, 1, reference_us, 1, 6, "one")


@pytest.mark.parametrize(("before", "after"), [(1.6, 2.8), (2.8, 1.6)])
@pytest.mark.parametrize("change", [1, 17, 29])
def test_a_step_in_a_ratio_is_found(before, after, change):
    step = bisect_ratio(range(30), lambda release: speed(after if release >= change else before))
    assert (step.boundary.last_same, step.boundary.first_different) == (change - 1, change)
    assert (step.before.ratio, step.after.ratio, step.share) == (before, after, pytest.approx(1))


def test_noise_gives_no_answer_and_never_a_wrong_release():
    """The intervals are too narrow for the noise, and one figure in twenty is a wild one."""
    answers = []
    for seed in range(400):
        draw = random.Random(seed)

        def measure(release, draw=draw):
            noise = draw.gauss(0, 0.6 if draw.random() < 0.05 else 0.1)
            return speed((2.8 if release >= 17 else 1.6) * math.exp(noise), 1.05)

        with contextlib.suppress(InputError):
            answers.append(bisect_ratio(range(30), measure).boundary.first_different)
    assert set(answers) == {17}
    assert 200 < len(answers) < 400


@pytest.mark.parametrize(
    ("measure", "reason"),
    [
        (lambda release: speed(2), "give the same ratio"),
        (lambda release: speed(2.8 if release else 1.6, 1.6), "too noisy to say whether"),
        (lambda release: speed(1.6) if release else None, "0 cannot be timed"),
        (lambda release: speed(1.6 * 1.02**release, 1.001), "small steps"),
        (
            lambda release: speed(2.8 if release >= 17 else 1.6, 1.5 if release == 17 else 1.02),
            "between 16 and 18, but 17 measures",
        ),
    ],
)
def test_what_keeps_a_ratio_from_an_answer_is_named(measure, reason):
    with pytest.raises(InputError, match=reason):
        bisect_ratio(range(30), measure)


@pytest.fixture
def search(cli, monkeypatch):
    """Runs the command on releases 1 to 9, whose cases a function gives. Nothing is installed."""

    def run(cases_of, *words):
        releases = [Version(str(number)) for number in range(1, 10)]
        monkeypatch.setattr(command.virtualenvs, "releases", lambda *_: releases)
        monkeypatch.setattr(command, "_install", lambda _, release, __: release.major)
        monkeypatch.setattr(command, "_run_case", lambda release, _: cases_of(release))
        return cli("bisect", "ray", "1", "9", "-k", "case", *words)

    return run


def result(verdict="pass", code="", **observed):
    verdict = Verdict(verdict)
    return CaseResult("s/f::case", verdict, verdict, "It is so.", observed=observed, code=code)


def timed(release):
    return result(reference="its floor", speed=vars(speed(2.8 if release >= 7 else 1.6)))


def test_the_command_compares_ratios_where_the_verdicts_agree(search):
    status, printed, _ = search(lambda release: [timed(release)])
    assert status == 0
    assert printed.splitlines()[:3] == [
        "ray 7 is the first release whose ratio differs.",
        "  6: case 1.60 (1.57 to 1.63) times its floor",
        "  7: case 2.80 (2.75 to 2.86) times its floor",
    ]
    _, answer, _ = search(lambda release: [timed(release)], "--json")
    assert (answer["first_different"], answer["ratios"]["after"]["ratio"]) == ("7", 2.8)


@pytest.mark.parametrize(
    ("cases_of", "reason"),
    [
        (lambda release: [timed(release)] * 2, "should select one benchmark"),
        (lambda release: [result(reference="its floor")], "needs pytest-benchmark"),
        (lambda release: [result()], "the same verdict"),
    ],
)
def test_the_command_says_why_it_cannot_compare(search, cases_of, reason):
    status, answer, errors = search(cases_of, "--json")
    assert (status, answer["verdict"], reason in errors) == (2, "no-evidence", True)


def test_a_failed_import_is_skipped_unless_an_end_has_it(search):
    broken = [result("crash", "raised:import")]
    _, found, _ = search(
        lambda n: broken if n == 5 else [result("fail" if n > 6 else "pass")], "--json"
    )
    assert (found["first_different"], found["after"]) == ("7", "case fail")
    _, found, _ = search(lambda release: broken if release >= 5 else [result()], "--json")
    assert (found["first_different"], found["after"]) == ("5", "case crash")


@pytest.mark.slow
def test_the_remedy_for_the_slower_forward_pass_switches_no_mode(run_contained):
    printed = run_contained(Path(__file__).parent / "planted" / "eval_mode.py")
    found = json.loads(printed.splitlines()[-1])
    usual, mended = found["switches"]
    assert (found["same"], usual >= 2, mended) == (True, True, 0)

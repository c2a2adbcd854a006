"""The event checks on written-out trials, at the edges of each verdict."""

import math

import pytest

from rlconform.questions.events.checks import (
    assess,
    check_logs,
    check_number_type,
    check_trials,
    find_faults,
)
from rlconform.questions.events.data import (
    Damage,
    EventFile,
    Expected,
    NonNumber,
    Reference,
    Series,
    Trial,
)

POINTS = [(1, 1.0), (2, 2.0), (3, 3.0)]


@pytest.fixture
def trial(tmp_path):
    def make(*files, wanted=POINTS, digits=None, writing=False, damage=None, others=(), pace=1):
        """`digits` are those of a table, and `pace` is the seconds from result to result."""
        steps = [step for step, _ in wanted]
        times = [pace * n for n in range(len(steps))]
        made = Trial(tmp_path, reference=Reference(steps=steps, iterations=steps, times=times))
        for points in files:
            file = EventFile(tmp_path / "events", 1, other_tags=dict.fromkeys(others, 0), records=1)
            file.writing = writing
            file.damage = [Damage(kind=damage, offset=9, length=1)] if damage else []
            for step, value in points:
                series = file.series.setdefault("loss", Series())
                series.steps.append(step)
                series.values.append(value)
                series.offsets.append(step)
            made.files.append(file)
        for step, value in wanted:
            expected = made.reference.series.setdefault("loss", Expected())
            expected.steps.append(step)
            expected.values.append(value)
            expected.spellings += [] if digits is None else [f"{value:.{digits}f}"]
        return made

    return make


@pytest.mark.parametrize(
    ("files", "options", "kinds"),
    [
        ([POINTS], {}, []),
        ([], {}, ["no-event-file"]),
        ([[]], {}, ["missing-tag"]),
        ([[]], {"others": ["loss"]}, ["not-a-scalar"]),
        ([POINTS], {"others": ["loss"]}, ["not-shown"]),
        ([POINTS[:2], POINTS[1:]], {}, []),
        ([POINTS[:2]], {}, ["missing-step"]),
        ([POINTS[:2]], {"writing": True}, []),
        ([POINTS[::2]], {"writing": True}, ["missing-step"]),
        ([POINTS], {"writing": True, "wanted": [*POINTS, (3, 3.0)]}, []),
        ([POINTS[:1], POINTS[2:]], {"writing": True}, ["missing-step"]),
        ([[]], {"writing": True}, []),
        ([[]], {"writing": True, "wanted": [(0, 1.0)]}, []),
        ([POINTS], {"wanted": [*POINTS, (3, 3.0)]}, ["missing-step"]),
        ([POINTS], {"wanted": [(1, 1.0), (2, 2.0), (3, 3.5)]}, ["wrong-value"]),
        ([POINTS], {"wanted": [(3, 3.5)], "writing": True}, ["wrong-value"]),
        ([POINTS], {"wanted": [(3, 3.5)], "digits": 0}, []),
        ([POINTS], {"wanted": [(3, 3.5)], "digits": 1}, ["wrong-value"]),
        ([POINTS], {"wanted": [(3, 3 + 2**-22)]}, ["wrong-value"]),
        ([POINTS], {"wanted": [(3, 3 + 2**-22)], "digits": 12}, []),
        ([[(1, math.inf), (2, 2.0)]], {"wanted": [(1, math.inf)]}, []),
        ([[(1, 1.0)]], {"wanted": [(0, 0.0), (1, 1.0)], "writing": True}, ["missing-step"]),
        ([[(1, 0.5)]], {"wanted": [(1, 0.0)], "digits": 0}, []),
        ([POINTS[::-1]], {}, ["step-went-back"]),
        ([[(1, 1.0), (1, 1.0), (2, 2.0), (3, 3.0)]], {}, []),
        ([POINTS], {"damage": "truncated"}, ["truncated"]),
        ([POINTS], {"damage": "truncated", "writing": True}, []),
        ([POINTS], {"damage": "corrupt", "writing": True}, ["corrupt"]),
    ],
)
def test_findings(trial, files, options, kinds):
    assert [finding.kind for finding in find_faults(trial(*files, **options))] == kinds


@pytest.mark.parametrize(("steps", "at"), [([2, 1, 3], 1), ([2, 2, 4, 3, 5], 3)])
def test_where_the_steps_go_back(trial, steps, at):
    (found,) = find_faults(trial([(step, 0.0) for step in steps], wanted=[]))
    assert (found.kind, found.step) == ("step-went-back", at)


def test_a_file_with_no_record(trial):
    empty = trial([], wanted=[])
    empty.files[0].records = 0
    assert [finding.kind for finding in find_faults(empty)] == ["truncated"]


@pytest.mark.parametrize(
    ("points", "results", "wanted", "verdict"),
    [
        (POINTS, 3, ["lo"], "pass"),
        (POINTS[:2], 3, [], "fail"),
        (POINTS, 4, [], "fail"),
        (POINTS, 3, ["lo", "evaluation"], "fail"),
    ],
)
def test_logs(trial, points, results, wanted, verdict):
    found = check_logs("It", trial(points), results=results, wanted=wanted)
    assert (found.verdict, found.observed) == (verdict, {"tags": ["loss"]})


def test_each_thing_that_the_logs_lack_is_a_symptom(trial):
    found = check_logs("It", trial(POINTS[:2]), results=4, wanted=["late", "lo", "evaluation"])
    assert [(symptom.code, symptom.evidence) for symptom in found.symptoms] == [
        ("missing-step", "loss"),
        ("results-missing", ""),
        ("not-reported", "late"),
        ("not-reported", "evaluation"),
    ]


def test_logs_that_tensorboard_cannot_find_fail(trial):
    (made := trial()).misnamed = ["events"]
    assert check_logs("It", made, results=3, wanted=["lo"]).verdict == "fail"


def test_logs_with_no_results_to_compare(trial):
    (alone := trial(POINTS)).reference = None
    assert check_logs("It", alone, results=1, wanted=[]).verdict == "fail"


def test_trials(trial):
    assert check_trials("It", [trial(POINTS)]).verdict == "pass"
    assert check_trials("It", [trial(POINTS), trial(POINTS[:2])]).verdict == "fail"
    assert check_trials("It", [trial([], wanted=[])]).verdict == "fail"


def curve(*values):
    return list(enumerate(values, 1))


@pytest.mark.parametrize(
    ("logged", "results", "pace", "state"),
    [
        (998, 1000, 1, "running"),
        (998, 1000, 3600, "running"),
        (950, 1000, 0.1, "running"),
        (950, 1000, 60, "incomplete"),
        (950, 1000, math.nan, "incomplete"),
        (1, 1001, 1, "incomplete"),
        (1, 1001, 0.001, "undecided"),
        (0, 2, 1, "undecided"),
        (0, 0, 1, "undecided"),
        (0, 1000, 1, "incomplete"),
    ],
)
def test_how_far_a_running_trial_may_lag(trial, logged, results, pace, state):
    made = trial(curve(*[1] * logged), wanted=curve(*[1] * results), writing=True, pace=pace)
    assert assess(made).state == state


def test_a_restored_trial_whose_new_file_is_still_empty(trial):
    assert assess(trial(POINTS, [], wanted=[*POINTS, (2, 5.0)], writing=True)).state == "running"


NAN, INF = math.nan, math.inf


@pytest.mark.parametrize(
    ("values", "kinds", "said"),
    [
        ((1, NAN, NAN), ["not-finite"], "loss is NaN from step 2"),
        ((NAN, 1, INF, INF), ["not-finite"], "loss is infinite from step 3"),
        ((1, 1, NAN), [], "The curve stops, as the value is NaN from step 3: loss"),
        ((NAN, NAN, 1, NAN, NAN), [], "The curve stops, as the value is NaN from step 4: loss"),
        ((1, NAN, 1), [], "gaps where the value is NaN: loss"),
        ((NAN, NAN), ["no-scalars"], "always NaN"),
    ],
)
def test_values_that_are_not_finite(trial, values, kinds, said):
    found = assess(trial(curve(*values), wanted=[]))
    assert [finding.kind for finding in found.findings] == kinds
    assert said in " ".join([finding.message for finding in found.findings] + found.notes)


@pytest.mark.parametrize(
    ("later", "wanted", "kinds", "said"),
    [
        ([(2, 9.0), (3, 9.0)], [], [], "with different values"),
        (POINTS, [], [], "as a restored run does"),
        ([(2, 9.0)], [], ["files-disagree"], "is 2 at step 2 in one event file and 9 in"),
        (curve(9, 9, 9), [], ["files-disagree"], "is 1 at step 1 in one event file and 9 in"),
        ([(0, 9.0)], [], ["files-disagree"], "starts again at step 0"),
        ([(3, 9.0)], POINTS, ["files-disagree"], "shows 9 at step 3, but should show 3"),
        ([(2, 2.0)], POINTS, ["files-disagree"], "shows nothing at step 3, but should show 3"),
        ([(2, 9.0)], [*POINTS, (2, 9.0)], [], "with different values"),
    ],
)
def test_two_files_with_the_same_steps(trial, later, wanted, kinds, said):
    found = assess(trial(POINTS, later, wanted=wanted))
    assert [finding.kind for finding in found.findings] == kinds
    assert said in " ".join([finding.message for finding in found.findings] + found.notes)


def test_a_metric_that_is_no_number_is_named_in_an_algorithms_case_and_fails_a_commands(trial):
    made = trial(POINTS)
    made.reference.non_numbers["kl"] = NonNumber("tensor", 1, "tensor(1.)")
    judgement = check_logs("It", made, results=3, wanted=[])
    assert judgement.verdict == "pass"
    assert "kl never reaches TensorBoard" in judgement.details["not judged"]
    assert check_trials("It", [made]).verdict == "fail"


def test_results_that_cannot_be_read_never_pass(trial):
    (made := trial(POINTS)).error = "line 1 is not JSON"
    assert check_trials("It", [made]).verdict == "fail"
    assert check_logs("It", made, results=3, wanted=[]).verdict == "fail"


@pytest.mark.parametrize(
    ("points", "verdict"),
    [(POINTS, "pass"), (POINTS[:2], "fail"), (curve(1, 2, 4), "fail"), ([], "fail")],
)
def test_number_type(trial, points, verdict):
    assert check_number_type("float", trial(points), "loss", [1, 2, 3]).verdict == verdict

"""The event checks on written-out trials, at the edges of each verdict."""

import math

import pytest

from rlconform.checks.events import check_logs, check_trials, find_faults
from rlconform.events.records import Damage
from rlconform.events.reference import Reference
from rlconform.events.scalars import EventFile, Series
from rlconform.events.trial import Trial

POINTS = [(1, 1.0), (2, 2.0), (3, 3.0)]


@pytest.fixture
def trial(tmp_path):
    def make(*files, wanted=POINTS, slack=0.0, writing=False, damage=None, others=()):
        made = Trial(tmp_path, reference=Reference(results=3), writing=writing)
        for points in files:
            file = EventFile(tmp_path / "events", 1, other_tags=set(others), records=1)
            file.damage = [Damage(kind=damage, offset=0, length=1)] if damage else []
            for step, value in points:
                series = file.series.setdefault("loss", Series())
                series.steps.append(step)
                series.values.append(value)
                series.offsets.append(step)
            made.files.append(file)
        for step, value in wanted:
            expected = made.reference.series["loss"]
            expected.steps.append(step)
            expected.values.append(value)
            expected.slack.append(slack)
        return made

    return make


@pytest.mark.parametrize(
    ("files", "options", "kinds"),
    [
        ([POINTS], {}, []),
        ([], {}, ["no-event-file"]),
        ([[]], {}, ["missing-tag"]),
        ([[]], {"others": ["loss"]}, []),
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
        ([POINTS], {"wanted": [(3, 3.5)], "slack": 0.5}, []),
        ([POINTS], {"wanted": [(3, 3.5)], "slack": 0.49}, ["wrong-value"]),
        ([POINTS], {"wanted": [(3, 3 + 2**-22)]}, ["wrong-value"]),
        ([POINTS], {"wanted": [(3, 3 + 2**-22)], "slack": 1e-12}, []),
        ([[(1, math.inf), (2, 2.0)]], {"wanted": [(1, math.inf)]}, []),
        ([[(1, 1.0)]], {"wanted": [(0, 0.0), (1, 1.0)], "writing": True}, ["missing-step"]),
        ([[(1, 0.5)]], {"wanted": [(1, 0.0)], "slack": 0.5}, []),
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


def test_logs_with_no_results_to_compare(trial):
    (alone := trial(POINTS)).reference = None
    assert check_logs("It", alone, results=1, wanted=[]).verdict == "fail"


def test_trials(trial):
    assert check_trials("It", [trial(POINTS)]).verdict == "pass"
    assert check_trials("It", [trial(POINTS), trial(POINTS[:2])]).verdict == "fail"
    assert check_trials("It", [trial([], wanted=[])]).verdict == "fail"

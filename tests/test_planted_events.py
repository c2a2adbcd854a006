"""Each planted fault in the logs of a real Tune run turns the event check red."""

import contextlib
import json
import shutil
from pathlib import Path

import pytest

from rlconform.libraries.interface import all_rows, recipe
from rlconform.questions import jobs
from rlconform.questions.events.checks import check_logs
from rlconform.questions.events.jobs import judge_number
from rlconform.questions.events.rebuild import rebuild
from rlconform.questions.events.records import frame, read_records
from rlconform.questions.events.schema import Event
from rlconform.questions.events.trial import read_trial
from rlconform.target.pool import ProbePool

TAG = "ray/tune/env_runners/num_env_steps_sampled_lifetime"
WANTED = ["ray/tune/late_metric", "ray/tune/evaluation/"]


def tune_run(lab):
    return Path(lab.run(jobs.logging(recipe(lab.target, "PPO"), "tune"))["folder"])


@pytest.fixture(scope="module")
def healthy(warm_lab, tmp_path_factory):
    return shutil.copytree(tune_run(warm_lab), tmp_path_factory.mktemp("logs") / "trial")


@pytest.fixture
def trial(healthy, tmp_path):
    return shutil.copytree(healthy, tmp_path / "trial")


def judged(folder, wanted=WANTED):
    return check_logs("PPO", read_trial(folder), results=3, wanted=wanted)


def event_file(folder):
    return next(folder.glob("*tfevents*"))


def with_events(change):
    """`change` gets the events and those of TAG, and edits the first list."""

    def plant(folder):
        with event_file(folder).open("rb") as file:
            events = [Event.FromString(data) for _, data in read_records(file)]
        change(events, [e for e in events if any(v.tag == TAG.encode() for v in e.summary.value)])
        event_file(folder).write_bytes(b"".join(frame(e.SerializeToString()) for e in events))

    return plant


def with_bytes(change):
    return lambda folder: event_file(folder).write_bytes(change(event_file(folder).read_bytes()))


def nudge(events, ours):
    ours[1].summary.value[0].simple_value *= 1 + 2**-23


FAULTS = {
    "deleted": (lambda folder: event_file(folder).unlink(), "no-event-file"),
    "emptied": (with_bytes(lambda data: b""), "truncated: PPO: events.out"),
    "last byte cut": (with_bytes(lambda data: data[:-1]), "ends inside the record at byte"),
    "bit flipped": (
        with_bytes(lambda data: data[:500] + bytes([data[500] ^ 1]) + data[501:]),
        "every checksum should hold. TensorBoard stops there",
    ),
    "tag dropped": (
        with_events(lambda events, ours: [events.remove(event) for event in ours]),
        f"missing-tag: PPO: {TAG} is in result.json",
    ),
    "step dropped": (
        with_events(lambda events, ours: events.remove(ours[1])),
        f"missing-step: PPO: {TAG} has no point at step 2",
    ),
    "one float32 off": (with_events(nudge), "is 128.000015 at step 2, but should be 128."),
    "step repeated": (
        with_events(lambda events, ours: events.append(ours[0])),
        f"step-went-back: PPO: {TAG} goes from step 3 back to 1",
    ),
    "results lost": (
        lambda folder: [(folder / n).unlink() for n in ("result.json", "progress.csv")],
        "has 0 results",
    ),
}


def test_the_healthy_run_passes(trial):
    assert judged(trial).verdict == "pass"


@pytest.mark.parametrize("fault", FAULTS)
def test_fault_is_found(trial, fault):
    plant, message = FAULTS[fault]
    plant(trial)
    judgement = judged(trial)
    assert judgement.verdict == "fail"
    assert message in judgement.message


def test_a_metric_that_was_never_reported_is_found(trial):
    assert "no metric under ray/tune/absent" in judged(trial, ["ray/tune/absent"]).message


def test_the_late_metric_is_late(trial):
    results = map(json.loads, (trial / "result.json").read_text().splitlines())
    assert ["late_metric" in result for result in results] == [False, False, True]


def test_progress_csv_alone_agrees(trial, cli):
    (trial / "result.json").unlink()
    status, report, _ = cli("events", trial, "--json")
    assert (status, report["verdict"]) == (0, "complete")
    assert "weaker evidence" in report["trials"][0]["notes"][0]


def test_rebuilt_scalars_equal_the_loggers(trial, tmp_path):
    rebuild(trial, [trial], tmp_path / "out")
    ours, theirs = (read_trial(folder).files[0].series for folder in (tmp_path / "out", trial))
    assert ours.keys() == theirs.keys()
    assert all((ours[t].steps, ours[t].values) == (theirs[t].steps, theirs[t].values) for t in ours)


@pytest.mark.slow
def test_loggers_switched_off_are_found(target, monkeypatch):
    monkeypatch.setenv("TUNE_DISABLE_AUTO_CALLBACK_LOGGERS", "1")
    with contextlib.closing(ProbePool(target)) as lab:
        assert judged(tune_run(lab)).message.startswith("no-event-file")


def test_the_command_finds_no_fault_in_the_healthy_run(trial, cli):
    status, printed, _ = cli("events", trial, "--expect", "late_metric")
    assert (status, "checked against result.json" in printed) == (0, True), printed


@pytest.mark.parametrize(
    ("kind", "verdict", "cause"),
    [
        ("numpy_float32", "pass", ""),
        ("numpy_float16", "fail", "Tune drops float16"),
        ("numpy_0d_array", "fail", "is a histogram"),
        ("torch_tensor", "fail", "it is tensor(0.5000), and Tune drops tensors"),
    ],
)
def test_a_type_that_tune_drops_is_found(warm_lab, kind, verdict, cause):
    judgement = judge_number(warm_lab, all_rows(warm_lab.target)["reported_number"][kind])
    assert (judgement.verdict, cause in judgement.cause) == (verdict, True)

"""`rlconform events` on folders as users have them. TensorBoard's own reader is the oracle."""

import json
import math
import struct
import subprocess
import sys
import tracemalloc

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from rlconform.events.records import frame, masked
from rlconform.events.scalars import read_event_file
from rlconform.events.schema import Event

NAME = "events.out.tfevents.1.host"
RESULTS = [
    {"training_iteration": n, "pid": 7, "loss": n / 3, "a b": {"top": math.inf}, "nan": math.nan}
    | {"done": False, "config": {"lr": 0.1}, "name": "x"}
    for n in (1, 2, 3)
]
CSV = "loss,training_iteration,trial_id\n0.333333333,1,00000\n0.666666667,2,00000\n1.0,3,00000\n"
in_tmp_path = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def scalar(tag, step, value):
    event = Event(wall_time=1.0, step=step)
    event.summary.value.add(tag=tag.encode(), simple_value=value)
    return frame(event.SerializeToString())


def records(steps=(1, 2, 3)):
    pairs = [(("ray/tune/loss", n, n / 3), ("ray/tune/a_b/top", n, math.inf)) for n in steps]
    return [scalar(*point) for pair in pairs for point in pair]


def lines(results):
    return "".join(json.dumps(result) + "\n" for result in results)


@pytest.fixture
def trial(tmp_path):
    (folder := tmp_path / "runs" / "PPO [lr=0.1] \u00e9").mkdir(parents=True)
    (folder / "result.json").write_text(lines(RESULTS))
    (folder / NAME).write_bytes(b"".join(records()))
    return folder


@pytest.fixture
def kinds(cli):
    def found(path):
        status, answer, _ = cli("events", path, "--json")
        kinds = [finding["kind"] for trial in answer["trials"] for finding in trial["findings"]]
        assert (status, answer["verdict"]) == ((1, "incomplete") if kinds else (0, "complete"))
        return kinds

    return found


def tensorboards_view(folder):
    shown = EventAccumulator(str(folder), size_guidance={"scalars": 0}).Reload()
    return {tag: [(p.step, p.value) for p in shown.Scalars(tag)] for tag in shown.Tags()["scalars"]}


def test_a_folder_a_trial_and_a_file(trial, kinds, cli):
    (trial / "loop").symlink_to(trial.parent)
    (trial / "broken").symlink_to(trial / "broken")
    for path in (trial.parent, trial, trial / NAME):
        assert kinds(path) == []
        assert [t["scalars"] for t in cli("events", path, "--json")[1]["trials"]] == [6]


def test_damage_is_passed_and_what_tensorboard_hides_is_counted(trial, cli):
    parts = records()
    parts[1] = parts[1][:30] + b"?" + parts[1][31:]
    (trial / NAME).write_bytes(b"".join(parts))
    (report,) = cli("events", trial, "--json")[1]["trials"]
    corrupt, missing = report["findings"]
    shown = sum(map(len, tensorboards_view(trial).values()))
    assert (report["scalars"], corrupt["offset"]) == (5, len(parts[0]))
    assert f"will not show {5 - shown} later scalars" in corrupt["message"]
    assert (missing["kind"], missing["tag"], missing["step"]) == (
        "missing-step",
        "ray/tune/a_b/top",
        1,
    )


def test_a_resumed_trial_is_complete(trial, kinds):
    (trial / "result.json").write_text(lines(RESULTS + RESULTS[1:]))
    (trial / "events.out.tfevents.2.host").write_bytes(b"".join(records([2, 3])))
    assert kinds(trial) == []


def test_a_run_that_is_still_writing_is_complete_until_it_stops(trial, kinds):
    with (trial / NAME).open("wb") as file:
        file.write(b"".join(records())[:-9])
        file.flush()
        assert kinds(trial) == []
    assert kinds(trial) == ["truncated", "missing-step"]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: (text + '{"training_iteration": 4, "lo').encode(),
        lambda text: ("\n" + text + "\n\n").encode(),
    ],
)
def test_result_json_as_people_save_it(trial, kinds, save):
    (trial / "result.json").write_bytes(save(lines(RESULTS)))
    assert kinds(trial) == []
    (trial / NAME).write_bytes(b"".join(records([1, 2])))
    assert kinds(trial) == ["missing-step"] * 2


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        "\ufeff" + CSV.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
        "sep=\t\nMy run\n\n" + CSV.replace(",", "\t") + "\t\t\n",
        CSV.replace("0.333333333", "3.33E-01").replace("0.666666667", "0.67"),
        CSV + "1.33",
    ],
)
def test_progress_csv_as_spreadsheets_save_it(trial, kinds, text):
    (trial / "result.json").unlink()
    (trial / "progress.csv").write_bytes(text.encode())
    assert kinds(trial) == []
    (trial / NAME).write_bytes(b"".join(records([1, 3])) + scalar("ray/tune/loss", 3, 1))
    assert kinds(trial) == ["missing-step"]


@pytest.mark.parametrize("label", ["Total", "Summe", ""])
def test_a_row_of_sums_is_no_result(cli, tmp_path, label):
    (tmp_path / NAME).write_bytes(scalar("ray/tune/loss", 1, 2) + scalar("ray/tune/loss", 2, 4))
    rows = f"trial_id,loss,training_iteration,date\na,2,1,today\na,4,2,today\n{label},6,3,\n"
    (tmp_path / "progress.csv").write_text(rows)
    status, printed, _ = cli("events", tmp_path, "--json")
    assert (status, printed["trials"][0]["findings"]) == (0, [])
    assert any("line 4 lacks the date" in note for note in printed["trials"][0]["notes"])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("notes.txt", "hello", "holds no event file"),
        ("result.json", "{broken\n" + lines(RESULTS), "line 1 is not one JSON object"),
        ("result.json", '{"loss": 1}', "no number in timesteps_total or training_iteration"),
        ("progress.csv", "a,b\n1,2\n", "no header"),
        ("progress.csv", CSV.replace("1.0", '"1,000.5"'), "line 4, column loss is '1,000.5'"),
    ],
)
def test_what_cannot_be_read_exits_2(cli, tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    status, _, errors = cli("events", tmp_path)
    assert status == 2
    assert message in errors


def test_rebuilding(trial, cli, tmp_path, kinds):
    before = tensorboards_view(trial)
    (trial / NAME).unlink()
    status, printed, _ = cli("events", trial.parent, "--rebuild", tmp_path / "out")
    assert status == 1
    assert "possible cause" in printed
    after = tensorboards_view(tmp_path / "out" / trial.name)
    assert after == before | {"ray/tune/done": [(1, 0), (2, 0), (3, 0)]}
    assert kinds(tmp_path / "out") == []
    assert "exists already" in cli("events", trial, "--rebuild", tmp_path / "out")[2]
    assert "only read" in cli("events", trial, "--rebuild", trial / "out")[2]
    assert [path.name for path in trial.iterdir()] == ["result.json"]


def test_the_environment_shows_the_cause(trial, cli, tmp_path, monkeypatch):
    (trial / NAME).unlink()
    (tmp_path / "tensorboardX.py").write_text("raise TypeError('old descriptors')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    (report,) = cli("events", trial, "--json", "--rl-python", sys.executable)[1]["trials"]
    (cause,) = report["findings"][0]["causes"]
    assert (cause["kind"], cause["shown"]) == ("no-tensorboardx", True)
    assert "old descriptors" in cause["message"]


WRITERS = """
import sys, numpy, tensorboardX, torch.utils.tensorboard as ours, tensorboard.summary as tf2
for number, kit in enumerate((tensorboardX, ours)):
    with kit.SummaryWriter(f"{sys.argv[1]}/{number}") as writer:
        writer.add_scalar("x", 0.0, 5), writer.add_scalar("x", float("nan"), 6)
        writer.add_text("words", "hello"), writer.add_histogram("spread", numpy.ones(3))
with ours.SummaryWriter(f"{sys.argv[1]}/2") as writer:
    for step, value in ((5, 0.0), (6, float("nan"))):
        writer.add_scalar("x", value, step, new_style=True, double_precision=True)
writer = tf2.Writer(f"{sys.argv[1]}/3")
writer.add_scalar("x", 0.0, 5), writer.add_scalar("x", float("nan"), 6), writer.close()
"""


def test_files_of_every_writer(tmp_path, kinds):
    subprocess.run([sys.executable, "-c", WRITERS, tmp_path], check=True)
    files = sorted(tmp_path.glob("*/*"))
    assert len(files) == 4
    for file in files:
        ((tag, series),) = read_event_file(file).series.items()
        assert (tag, list(series.steps), repr(list(series.values))) == ("x", [5, 6], "[0.0, nan]")
    assert kinds(tmp_path) == []


@in_tmp_path
@given(st.integers(0, len(b"".join(records())) - 1), st.integers(1, 255))
def test_any_flipped_byte_costs_one_record_and_is_found(tmp_path, at, flip):
    data = bytearray(b"".join(records()))
    data[at] ^= flip
    (tmp_path / NAME).write_bytes(data)
    found = read_event_file(tmp_path / NAME)
    (damage,) = found.damage
    assert damage.offset <= at < damage.offset + damage.length
    assert (damage.kind, found.scalars()) == ("corrupt", 5)


@in_tmp_path
@given(st.integers(0, 5), st.integers(1, len(records()[0]) - 1))
def test_any_cut_inside_a_record_is_found(tmp_path, whole, part):
    (tmp_path / NAME).write_bytes(b"".join(records()[:whole]) + records()[whole][:part])
    found = read_event_file(tmp_path / NAME)
    assert ([damage.kind for damage in found.damage], found.scalars()) == (["truncated"], whole)


@in_tmp_path
@given(st.lists(st.binary(max_size=40) | st.binary(max_size=40).map(frame) | st.just(bytes(30))))
def test_no_input_crashes_the_reader(tmp_path, parts):
    (tmp_path / NAME).write_bytes(data := b"".join(parts))
    found = read_event_file(tmp_path / NAME)
    assert bool(found.records or found.damage) == bool(data)


@pytest.mark.parametrize("length", [2**62, 30_000_000])
def test_a_length_that_lies_takes_no_memory(tmp_path, length):
    header = struct.pack("<QI", length, masked(struct.pack("<Q", length)))
    with (tmp_path / NAME).open("wb") as file:
        file.write(header)
        file.seek(31_000_000)
        file.write(b"".join(records()))
    tracemalloc.start()
    found = read_event_file(tmp_path / NAME)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(found.damage), found.scalars()) == (1, 6)
    assert peak < 5_000_000


def test_no_value_is_left_out_in_silence(trial, cli):
    (trial / "result.json").write_text(lines(RESULTS)[:-2] + ",}\n")
    status, _, error = cli("events", trial)
    assert (status, "line 3 is not one JSON object" in error) == (2, True)

    (trial / "result.json").unlink()
    (trial / "progress.csv").write_text(CSV.replace("1.0", "#REF!"))
    assert "line 4, column loss is '#REF!', and was left out" in cli("events", trial)[1]
    (trial / "progress.csv").write_text(CSV.replace("1.0", "\uff12\uff0e\uff10"), "utf-8")
    assert "is 1 at step 3, but should be 2" in cli("events", trial)[1]

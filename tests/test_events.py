"""`rlconform events` on folders as users have them. TensorBoard's own reader is the oracle."""

import json
import math
import shutil
import struct
import subprocess
import sys
import time
import tracemalloc

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from rlconform.questions.events.records import frame, masked
from rlconform.questions.events.scalars import read_event_file
from rlconform.questions.events.schema import Event
from rlconform.questions.events.survey import survey
from rlconform.questions.events.trial import find_trials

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
    # TensorBoard's default loader leaves a float64 out.
    assert [kinds(file) for file in files] == [[], [], ["not-shown"], []]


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


def write(folder, points=(), name=NAME, **texts):
    """A run with an event file. `progress_csv="..."` adds progress.csv."""
    folder.mkdir(parents=True, exist_ok=True)
    version = frame(Event(wall_time=1.0, file_version=b"brain.Event:2").SerializeToString())
    if points is not None:
        (folder / name).write_bytes(version + b"".join(scalar(*point) for point in points))
    for file, text in texts.items():
        (folder / file.replace("_", ".")).write_text(text)
    return folder


PLAIN = [("kl", 1, 0.5), ("kl", 2, 1.0), ("kl", 3, 0.0)]
TUNED = [(f"ray/tune/{tag}", step, value) for tag, step, value in PLAIN]
FAILURE = "Failure # 1 (occurred at 2025-01-01_10-00-05)\n  raise\n\x1b[31mKeyError: 'obs'\n\n"
SB3_CSV = "kl,time/total_timesteps,train/n_updates\n0.5,1,\n1.0,2,4\n0.0,3,8\n"
SB3_JSON = lines({"kl": value, "time/total_timesteps": step} for _, step, value in PLAIN)


def tune_log(**columns):
    rows = [{"training_iteration": step, "kl": value} for _, step, value in PLAIN]
    return lines(row | {k: v[n] for k, v in columns.items()} for n, row in enumerate(rows))


def dates(*seconds):
    return [f"2025-01-01_10-00-0{second}" for second in seconds]


#: name -> the event file's points, the other files, the exit status, and words of the answer.
FOLDERS = {
    "no scalars": ([], {}, 1, "TensorBoard will show nothing"),
    "no scalars, no results yet": ([], {"result_json": ""}, 1, "TensorBoard will show nothing"),
    "nothing to compare with": (PLAIN, {}, 0, ": intact, 3 scalars"),
    "no step": ([("kl", 0, n) for n in range(7)], {}, 1, "7 points on one step, 0"),
    "a step that stands still": ([("kl", 5, 1), ("kl", 5, 2)], {}, 1, "the step never changed"),
    "a step twice": ([*PLAIN, ("kl", 3, 1)], {}, 0, "last of several points on one step"),
    "long": ([("kl", n, 1) for n in range(1001)], {}, 0, "--samples_per_plugin scalars=0"),
    "tensor": (
        TUNED,
        {"result_json": tune_log(a=[{"b": "tensor(2., grad_fn=<MeanBackward0>)"}] * 3)},
        1,
        "ray/tune/a/b never reaches TensorBoard",
    ),
    "tensor in a table": (
        TUNED,
        {"progress_csv": "training_iteration,a\n1,tensor(2.)\n"},
        1,
        "Tune drops tensors",
    ),
    "TensorFlow's tensor": (
        TUNED,
        {"result_json": tune_log(a=["tf.Tensor(1.0, shape=(), dtype=float32)"] * 3)},
        1,
        "value.item()",
    ),
    "number as text": (TUNED, {"result_json": tune_log(a=["0.5"] * 3)}, 0, "(value): ray/tune/a"),
    "list": (TUNED, {"result_json": tune_log(a=[[1]] * 3)}, 0, "its mean too: ray/tune/a"),
    "always NaN": (TUNED, {"result_json": tune_log(a=[math.nan] * 3)}, 0, "always NaN"),
    "NumPy's NaN": (
        [*TUNED, ("ray/tune/a", 1, 1)],
        {"result_json": tune_log(a=[1, "null", "null"])},
        1,
        "ray/tune/a is NaN from iteration 2",
    ),
    "a counter that RLlib reports once": (
        [*TUNED, ("ray/tune/learners/num_weights", 1, 8)],
        {"result_json": tune_log(learners=[{"num_weights": n} for n in (8, math.nan, math.nan)])},
        0,
        "not updated is NaN: ray/tune/learners/num_weights",
    ),
    "too large for float32": (
        [*TUNED, *(("ray/tune/a", n, v) for n, v in enumerate([1, math.inf, math.inf], 1))],
        {"result_json": tune_log(a=[1, 1e60, 10**400])},
        1,
        "ray/tune/a is infinite from iteration 2",
    ),
    "two keys, one tag": (
        [*TUNED, *(("ray/tune/a_b", n, v) for n in (1, 2, 3) for v in (1, 2))],
        {"result_json": tune_log(**{"a b": [1] * 3, "a_b": [2] * 3})},
        0,
        "several points on one step; log once a step: ray/tune/a_b",
    ),
    "a point replaced": (
        [*TUNED, ("ray/tune/kl", 3, 9)],
        {"result_json": tune_log()},
        1,
        "shows 9 at step 3, but should show 0",
    ),
    "results that end early": (
        [*TUNED, ("ray/tune/kl", 4, 9)],
        {"result_json": tune_log()},
        0,
        "go on past the end of result.json",
    ),
    "an ID in a table": (TUNED, {"progress_csv": "training_iteration,kl,run\n1,.5,1_2\n"}, 0, ""),
    "died at once": (None, {"error_txt": FAILURE}, 1, "have finished: KeyError: 'obs'\n"),
    "died later": (
        TUNED,
        {"error_txt": FAILURE, "result_json": tune_log(date=dates(3, 4, 5))},
        1,
        "died after 3 results",
    ),
    "restored": (
        TUNED,
        {"error_txt": FAILURE, "result_json": tune_log(date=dates(3, 4, 6))},
        0,
        "was restored. The error was KeyError",
    ),
    "an emptied error": (TUNED, {"error_txt": "", "result_json": tune_log()}, 1, "died after 3"),
    "error.txt beside SB3": (PLAIN, {"error_txt": "warning", "progress_csv": SB3_CSV}, 0, ""),
    "another program's error.txt": (PLAIN, {"error_txt": "warning"}, 0, "intact"),
    "only a cut result": (TUNED, {"result_json": '{"kl": 0.'}, 2, "holds no whole result"),
    "emptied results": (TUNED, {"result_json": ""}, 2, "result.json is empty"),
    "a number for NaN": (TUNED, {"result_json": tune_log(kl=[0.5, math.nan, 0])}, 1, "be NaN"),
    "blank results": (TUNED, {"result_json": "\n\n"}, 2, "holds no whole result"),
    "zeroed results": (PLAIN, {"result_json": "\0" * 50}, 2, "unreadable, 3 scalars"),
    "a table of Tune's with no header": (TUNED, {"progress_csv": "0.5,1\n"}, 2, "no header"),
    "another value in the table": (
        TUNED,
        {"result_json": tune_log(), "progress_csv": "kl,training_iteration\n0.5,1\n7.0,2\n0,3\n"},
        1,
        "at step 2, ray/tune/kl is 7 in the first and 1 in the second",
    ),
    "a longer table": (
        TUNED,
        {"result_json": tune_log(), "progress_csv": "kl,training_iteration\n0.5,1\n2,4\n"},
        1,
        "only progress.csv has step 4",
    ),
    "a shorter table": (
        TUNED,
        {"result_json": tune_log(), "progress_csv": "kl,training_iteration\n0.5,1\n"},
        0,
        "progress.csv and result.json disagree",
    ),
    "an unknown table": (PLAIN, {"progress_csv": "Epoch,kl\n1,2\n"}, 0, "intact"),
    "an unknown table, and a fault": (PLAIN[::-1], {"progress_csv": "a\n1\n"}, 1, "back to 2"),
    "an unknown result.json": (PLAIN, {"result_json": '{\n "best": 1\n}'}, 0, "not compared"),
    "SB3's table": (PLAIN, {"progress_csv": SB3_CSV}, 0, "checked against progress.csv"),
    "SB3's log": (PLAIN, {"progress_json": SB3_JSON}, 0, "checked against progress.json"),
    "SB3, a point lost": (PLAIN[1:], {"progress_csv": SB3_CSV}, 1, "no point at step 1"),
    "SB3, no event file": (None, {"progress_json": SB3_JSON}, 1, 'Add "tensorboard"'),
    "SB3, a row with no step": (
        PLAIN,
        {"progress_json": SB3_JSON + '{"mine": 1}\n'},
        1,
        "mine is in progress.json but in no event file",
    ),
    "codes in a tag": ([("\x1b[2J[red]", 1, 1)], {}, 0, "\\x1b[2J[red]"),
}


@pytest.mark.parametrize("name", FOLDERS)
def test_the_answer_for_a_folder(cli, tmp_path_factory, name):
    points, texts, wanted_status, words = FOLDERS[name]
    status, printed, errors = cli("events", write(tmp_path_factory.mktemp("run"), points, **texts))
    assert (status, words in printed + errors) == (wanted_status, True), printed + errors
    assert (": complete" in printed) == (status == 0 and "checked against" in printed)


@pytest.mark.parametrize(("name", "text"), [("progress.csv", SB3_CSV), ("progress.json", SB3_JSON)])
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
        lambda text: text.rstrip().encode(),
    ],
)
def test_stable_baselines3s_logs_as_people_save_them(tmp_path, cli, name, text, save):
    for points, wanted_status in ((PLAIN, 0), (PLAIN[:2], 1)):
        (write(tmp_path, points) / name).write_text(text)
        clean = cli("events", tmp_path, "--json")
        (tmp_path / name).write_bytes(save(text))
        assert cli("events", tmp_path, "--json") == clean
        assert (clean[0], clean[1]["trials"][0]["compared_with"]) == (wanted_status, name)


def test_stable_baselines3s_curves_are_rebuilt(tmp_path, cli):
    cli("events", write(tmp_path / "in", None, progress_csv=SB3_CSV), "--rebuild", tmp_path / "out")
    assert tensorboards_view(tmp_path / "out") == {"kl": [point[1:] for point in PLAIN]}


def test_the_table_of_tags(tmp_path, cli):
    write(tmp_path, PLAIN)
    assert "3  1 to 3     0  \u2585\u2588\u2581    kl" in cli("events", tmp_path)[1]
    assert cli("events", tmp_path, "--json")[1]["trials"][0]["tags"] == [
        {"tag": "kl", "points": 3, "first_step": 1, "last_step": 3, "last_value": 0}
    ]


def test_many_trials_get_one_summary(tmp_path, cli):
    for number in range(30):
        write(tmp_path / f"run{number}", PLAIN)
    write(tmp_path / "worst", None, error_txt=FAILURE)
    status, printed, _ = cli("events", tmp_path)
    assert (status, printed.count("no results to compare with")) == (1, 1)
    assert "31 trials (1 incomplete, 30 intact), 90 scalars" in printed
    assert "worst:\n  trial-died" in printed


def test_several_processes_give_the_same_reports(tmp_path):
    for number, (points, texts, _, _) in enumerate(FOLDERS.values()):
        write(tmp_path / str(number), points, **texts)
    trials = find_trials(tmp_path)
    assert len(trials) == len(FOLDERS)
    assert repr(survey(trials, parallel_bytes=0)) == repr(survey(trials))
    for alone in trials[::4]:  # its results are read in another process
        assert repr(survey([alone], parallel_bytes=0)) == repr(survey([alone]))


def test_expected_tags(tmp_path, cli):
    write(tmp_path / "plain", [*PLAIN, ("nan", 1, math.nan), ("only/here", 1, 1)])
    write(tmp_path / "tune", TUNED, result_json=tune_log())
    assert cli("events", tmp_path, "--expect", "kl")[0] == 0
    assert cli("events", tmp_path / "plain", "--expect", "nan")[0] == 1
    assert "Did you mean only/here?" in cli("events", tmp_path / "plain", "--expect", "here")[1]
    status, answer, _ = cli("events", tmp_path, "--expect=kl", "--expect=only/here", "--json")
    assert (status, [t["state"] for t in answer["trials"]]) == (1, ["intact", "incomplete"])


@pytest.mark.parametrize("name", ["events.out.1", "run.log"])
def test_a_name_that_tensorboard_passes_over(tmp_path, kinds, name):
    write(tmp_path / "run", PLAIN, name=name)
    assert kinds(tmp_path) == ["misnamed"]


@pytest.mark.parametrize(
    ("address", "advice"),
    [
        ("s3://bucket/run", "aws s3 sync s3://bucket/run logs"),
        ("hdfs://cluster/run", "Copy the folder"),
        ("me@gpu1:runs", "rsync -a me@gpu1:runs logs"),
        ("file:///runs", "without file://"),
    ],
)
def test_a_remote_address(cli, address, advice):
    status, _, errors = cli("events", address)
    assert (status, advice in errors) == (2, True)


def test_a_file_held_open_that_lacks_a_thousand_results(tmp_path, kinds):
    results = lines({"training_iteration": n, "kl": 0.5} for n in range(1, 1002))
    with (write(tmp_path, TUNED[:1], result_json=results) / NAME).open("ab"):
        assert kinds(tmp_path) == ["missing-step"]


def test_a_reader_is_not_taken_for_a_writer(tmp_path, kinds):
    with (write(tmp_path, TUNED[:2], result_json=tune_log()) / NAME).open("rb"):
        assert kinds(tmp_path) == ["missing-step"]


def test_tunes_copy_lags_behind_its_staging_folder(tmp_path, cli, kinds):
    staged = write(tmp_path / "staging" / "trial_1", TUNED[:2], result_json=tune_log())
    for name in ("trial_1", "trial_2"):
        shutil.copytree(staged, tmp_path / "storage" / name)
    with (staged / NAME).open("ab"):
        trials = cli("events", tmp_path / "storage", "--json")[1]["trials"]
        assert [trial["state"] for trial in trials] == ["running", "incomplete"]
    assert kinds(tmp_path / "storage" / "trial_1") == ["missing-step"]


@pytest.mark.parametrize(("age", "done", "status"), [(5, False, 2), (5, True, 1), (900, False, 1)])
def test_a_trial_that_may_be_running_on_another_machine(tmp_path, cli, age, done, status):
    results = tune_log(timestamp=[time.time() - age] * 3, done=[False, False, done])
    assert cli("events", write(tmp_path, TUNED[:2], result_json=results))[0] == status


ZONE = b"[ZoneTransfer]\r\nZoneId=3\r\n"
APPLE_DOUBLE = b"\x00\x05\x16\x07\x00\x02\x00\x00Mac OS X" + bytes(4000)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (f"{NAME}:Zone.Identifier", ZONE),
        (f"{NAME}\uf03aZone.Identifier", b""),
        (f"{NAME}Zone.Identifier", ZONE),
        (f"{NAME}:com.dropbox.attrs", b"\x01" * 30),
        (f"._{NAME}", APPLE_DOUBLE),
        (f".AppleDouble/{NAME}", APPLE_DOUBLE),
        (f"@eaDir/{NAME}@SynoEAStream", APPLE_DOUBLE),
        (f".{NAME}.crc", b"crc\x00" * 9),
        (f"{NAME}.metadata.json", b'{"size": 200, "owner": "someone"}'),
        ("events.out.tfevents.0.gone.md5", b"d41d8cd98f00b204e9800998ecf8427e"),
    ],
)
def test_a_sidecar_is_no_event_file(trial, cli, name, content):
    (trial / name).parent.mkdir(exist_ok=True)
    (trial / name).write_bytes(content)
    for path in (trial, trial / NAME):
        status, answer, _ = cli("events", path, "--json")
        (report,) = answer["trials"]
        assert (status, report["compared_with"]) == (0, "result.json")
    status, _, errors = cli("events", trial / name)
    assert (status, "only named after one" in errors) == (2, True)


@pytest.mark.parametrize(
    ("name", "rest"),
    [
        ("events.out.tfevents.2.host", b""),
        (f"{NAME}2", b""),
        (f"{NAME}.77.0.v2", b""),
        (f"{NAME}.copy", scalar("loss", 4, 1.0)),
    ],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
def test_an_event_file_that_begins_with_rubbish_is_no_sidecar(trial, kinds, name, rest):
    (trial / name).write_bytes(b"rubbish " * 9 + rest)
    assert "corrupt" in kinds(trial)

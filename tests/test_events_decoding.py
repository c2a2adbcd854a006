"""Our reading of event files: in bulk against one by one, and against TensorBoard's own loader."""

import math
import random
import runpy
import struct
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from tensorboard.compat.proto.event_pb2 import Event, SessionLog

from rlconform.questions.events.bulk import decode
from rlconform.questions.events.checks import assess
from rlconform.questions.events.records import frame
from rlconform.questions.events.scalars import only_scalar, read_event_file
from rlconform.questions.events.trial import read_trial

NAME = "events.out.tfevents.1.host"
KINDS = ["simple", "tensor", "bytes", "bare", "pair", "histogram"]
in_tmp_path = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
shown = runpy.run_path(str(Path(__file__).parent.parent / "tools" / "rust_loader.py"))["shown"]


def record(tag, step, number=1.0, kind="simple", time=1e9):
    event = Event(wall_time=time, step=step)
    value = event.summary.value.add(tag=tag)
    if kind in ("simple", "pair"):
        value.simple_value = number
        if kind == "pair":
            event.summary.value.add(tag="second", simple_value=-number)
    elif kind == "histogram":
        value.histo.num = number
    else:
        value.tensor.dtype = 2 if kind == "double" else 1
        if kind == "bytes":
            value.tensor.tensor_content = struct.pack("<f", number)
        else:
            (value.tensor.double_val if kind == "double" else value.tensor.float_val).append(number)
        if kind != "bare":
            value.metadata.plugin_data.plugin_name = "scalars"
    return frame(event.SerializeToString())


def contents(path, **sizes):
    file = read_event_file(path, **sizes)
    series = {tag: (s.steps, s.offsets, repr(s.values)) for tag, s in file.series.items()}
    return series, file.damage, file.records, file.other_tags, file.wide_tags, file.blanks


@in_tmp_path
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["a", "b", "\u00e9\x15", "long" * 40, "longer" * 60, ""]),
            st.integers(-1, 300) | st.integers(-(2**63), 2**63 - 10),
            st.floats(width=32),
            st.sampled_from([*KINDS, "simple", "simple", "double"]),
            st.sampled_from([1e9, 1e9, 1e9, 1e9, 0.0, math.nan]),
            st.integers(1, 8),
        ),
        max_size=12,
    ),
    st.lists(st.tuples(st.integers(0, 10**6), st.binary(max_size=2)), max_size=2),
    st.sampled_from([300, 1000, 100_000]),
)
def test_bulk_decoding_equals_reading_one_by_one(tmp_path, rows, edits, chunk):
    data = bytearray().join(
        record(tag, step + n, *rest) for tag, step, *rest, count in rows for n in range(count)
    )
    for at, new in edits if data else ():
        data[at % len(data) : at % len(data) + 1] = new
    (path := tmp_path / NAME).write_bytes(data)
    assert contents(path, chunk=chunk, small=0) == contents(path, small=2**62)


@pytest.mark.parametrize("kind", ["simple", "tensor", "bytes"])
def test_the_usual_layouts_are_decoded_in_bulk(kind):
    """There are enough tags for some to share a hash."""
    steps = [0, 1, 300, 2**40]
    data = b"".join(record(f"tag/{n}", step, n, kind) for step in steps for n in range(1000))
    batch = decode(data, 0, only_scalar)
    assert (batch.length, batch.others) == (len(data), [])
    assert {tag: (list(s.steps), list(s.values)) for tag, s in batch.series.items()} == {
        f"tag/{n}": (steps, [n] * 4) for n in range(1000)
    }


def test_bulk_decoding_stops_at_any_flipped_bit_also_if_the_next_record_has_it_too():
    parts = [record("loss", step) for step in range(1, 9)]
    size = len(parts[0])
    for bit in range(8 * size):
        for damaged in ([7], [3, 4]):
            data = bytearray().join(parts)
            for index in damaged:
                data[index * size + bit // 8] ^= 1 << bit % 8
            assert decode(bytes(data), 0, only_scalar).length == damaged[0] * size


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 0xFF]) + data[at + 1 :]


def steps(*numbers, **how):
    return b"".join(record("x", step, step + 0.5, **how) for step in numbers)


RESTART = frame(
    Event(wall_time=1e9, step=2, session_log={"status": SessionLog.START}).SerializeToString()
)
RUNS = {
    "one step": {NAME: steps(0, 0, 0)},
    "out of order": {NAME: steps(1, 5, 9, 4, 6)},
    "restarts": {NAME: RESTART + steps(1, 2, 3) + RESTART + steps(7)},
    "resumed": {"tfevents.1": steps(1, 2, 3), "tfevents.2": record("x", 2, 9)},
    "names sort as text": {"tfevents.9": steps(1, 2), "tfevents.10": steps(3, 4)},
    "misnamed": {"events.out.1": steps(1, 2), NAME: steps(5)},
    "cut": {NAME: steps(1, 2)[:-3], NAME + "2": steps(4)},
    "damaged length": {NAME: steps(1) + flipped(steps(2), 0) + steps(3), NAME + "2": steps(4)},
    "damaged tag": {NAME: steps(1) + flipped(steps(2), -10) + steps(3)},
    "no time": {NAME: steps(1) + steps(2, time=math.nan) + steps(3)},
    "endless time": {NAME: steps(1) + steps(2, time=math.inf) + steps(3)},
    "float64": {NAME: steps(1, 2, kind="double") + record("y", 1)},
    "histogram first": {NAME: steps(1, kind="histogram") + steps(2) + record("y", 1)},
    "metadata once": {NAME: steps(1, kind="tensor") + steps(2, kind="bare")},
    "no metadata": {NAME: steps(1, 2, kind="bare") + record("y", 1)},
    "not finite": {NAME: record("x", 1, math.nan) + record("x", 2, math.inf)},
    "in bulk": {NAME: b"".join(record(f"t{n % 7}", n % 3000, n) for n in range(5000))},
}


def random_run(seed):
    draw = random.Random(seed)
    return {
        f"tfevents.{draw.randrange(20)}": b"".join(
            record(draw.choice("ab"), draw.randrange(-2, 9), draw.random(), draw.choice(KINDS))
            for _ in range(draw.randrange(12))
        )
        for _ in range(draw.randrange(1, 4))
    }


def write_runs(root, runs):
    for run, files in runs.items():
        (root / run).mkdir()
        for name, data in files.items():
            (root / run / name).write_bytes(data)


def curves(folder):
    drawn = assess(read_trial(folder)).curves
    return {tag: list(zip(c.steps, c.values, strict=True)) for tag, c in drawn.items()}


def test_our_curves_are_those_of_tensorboards_loader(tmp_path):
    runs = RUNS | {f"random {seed}": random_run(seed) for seed in range(200)}
    write_runs(tmp_path, runs)
    theirs = shown(tmp_path)
    assert theirs["out of order"] == {"x": [(1, 1.5), (4, 4.5), (6, 6.5)]}
    for run in runs:
        assert repr(curves(tmp_path / run)) == repr(dict(sorted(theirs.get(run, {}).items()))), run


def test_the_default_loader_reads_past_a_damaged_value(tmp_path):
    write_runs(tmp_path, {"run": {NAME: steps(1) + flipped(steps(2), -6) + steps(3)}})
    assert [step for step, _ in shown(tmp_path)["run"]["x"]] == [1, 2, 3]
    assert [step for step, _ in shown(tmp_path, "--checksum")["run"]["x"]] == [1]
    (finding,) = assess(read_trial(tmp_path / "run")).findings
    assert "default loader skips checksums" in finding.message


def test_the_note_on_thinning_comes_when_the_loader_thins(tmp_path):
    write_runs(tmp_path, {str(count): {NAME: steps(*range(count))} for count in (1000, 1001)})
    assert [len(run["x"]) for run in shown(tmp_path).values()] == [1000, 1000]
    notes = [" ".join(assess(read_trial(tmp_path / run)).notes) for run in ("1000", "1001")]
    assert ["samples_per_plugin" in text for text in notes] == [False, True]

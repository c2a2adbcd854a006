"""Measures rlconform's own commands against a reference, as ratios within one run.

python tools/measure.py {events|model|faults}...
"""

import contextlib
import io
import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from rlconform import cli
from rlconform.core import paths
from rlconform.questions.events.records import frame
from rlconform.questions.events.schema import Event

RLCONFORM = [sys.executable, "-m", "rlconform"]


def timed(*command: str | Path) -> tuple[float, float]:
    """Seconds and peak megabytes."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def compare(
    name: str, ours: Callable[[], float], reference: Callable[[], float], pairs: int
) -> None:
    times = [(ours(), reference()) for _ in range(pairs)]
    ratios = sorted(one / other for one, other in times)
    listed = ", ".join(f"{one:.2f} s / {other:.2f} s" for one, other in times)
    print(f"{name}: {statistics.median(ratios):.2f} times ({listed})", flush=True)


def _scalars(folder: Path, count: int, *, results: bool = False, lost: int = 0) -> Path:
    """A trial with 100 metrics. Its event file lacks the `lost` last results."""
    folder.mkdir(parents=True)
    steps = range(1, count // 100 + 1)
    with (folder / "events.out.tfevents.1").open("wb") as file:
        for step, metric in itertools.product(steps[: len(steps) - lost], range(100)):
            event = Event(wall_time=1e9 + step, step=step)
            event.summary.value.add(tag=b"ray/tune/metric_%d" % metric, simple_value=step / 7)
            file.write(frame(event.SerializeToString()))
    if results:
        with (folder / "result.json").open("w") as log:
            for step in steps:
                metrics = {f"metric_{metric}": step / 7 for metric in range(100)}
                print(json.dumps({"training_iteration": step, **metrics}), file=log)
    return folder


def _copies(trial: Path, folder: Path, count: int) -> Path:
    for number in range(count):
        shutil.copytree(trial, folder / str(number))
    return folder


def events(folder: Path) -> None:
    from rust_loader import load_seconds  # needs TensorBoard

    def ours(path: Path) -> float:
        return timed(*RLCONFORM, "events", path)[0]

    def against_loader(name: str, path: Path) -> None:
        name += f", {timed(*RLCONFORM, 'events', path)[1]:.0f} MB: events / the Rust loader"
        compare(name, lambda: ours(path), lambda: load_seconds(path), pairs=5)

    def here(path: Path) -> float:
        start = time.perf_counter()
        with contextlib.redirect_stdout(io.StringIO()):
            cli.main(["events", str(path)])
        return time.perf_counter() - start

    def growth(name: str, large: Path, small: Path) -> None:
        here(small)  # in this process, so that start-up and imports are left out
        compare(name, lambda: here(large), lambda: here(small), pairs=5)

    large, small = _scalars(folder / "large", 1_000_000), _scalars(folder / "small", 100_000)
    against_loader("1,000,000 scalars", large)
    against_loader("the same in ten trials", _copies(small, folder / "ten", 10))
    against_loader("the same with result.json", _scalars(folder / "tune", 1_000_000, results=True))
    growth("1,000,000 / 100,000 scalars", large, small)

    faulty = _scalars(folder / "faulty", 200, results=True, lost=1)
    many, few = _copies(faulty, folder / "many", 300), _copies(faulty, folder / "few", 30)
    for file in folder.glob("*/**/events*"):  # a file that was just written is watched for growth
        os.utime(file, (1e9, 1e9))
    growth("300 / 30 trials with findings", many, few)


def model(folder: Path) -> None:
    compare(
        "model / import ray.rllib",
        lambda: timed(*RLCONFORM, "model", "--algo", "PPO", "--space", "Box(0, 1, (84, 84, 3))")[0],
        lambda: timed(sys.executable, "-c", "import ray.rllib")[0],
        pairs=3,
    )


def faults(folder: Path) -> None:
    """Exits with 1 if the median of a question's eleven runs is above a second."""
    medians = []
    for words in ("", "--algo PPO ray==2.49.2", "ray==2.40.0 --json", "vtrace-loses-bootstrap"):
        times = [timed(*RLCONFORM, "faults", *words.split())[0] for _ in range(11)]
        medians.append(statistics.median(times))
        print(f"faults {words}: {medians[-1]:.2f} s, the slowest {max(times):.2f} s", flush=True)
    if max(medians) > 1:
        sys.exit("faults takes more than a second")


if __name__ == "__main__":
    # Both sides of every ratio get bytecode, from the same place.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ.update(PYTHONPYCACHEPREFIX=str(paths.cache_dir("bytecode")), OMP_NUM_THREADS="1")
    measurements = {f.__name__: f for f in (events, model, faults)}
    for chosen in sys.argv[1:] or measurements:
        with tempfile.TemporaryDirectory() as scratch:
            measurements[chosen](Path(scratch))

"""Measures rlconform's own commands against a reference, as ratios within one run.

python tools/measure.py {tracing|diagnosis|events|model}...
"""

import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from rlconform.core import paths
from rlconform.events.records import frame
from rlconform.events.schema import Event
from rlconform.repro.runs import Request, Runner

RLCONFORM = [sys.executable, "-m", "rlconform"]
#: Lasts long enough that only a search that stops at the first difference ends.
_UNSEEDED = """
import sys
sys.path.append(sys.argv[1])
import ddpg, numpy as np
trainer = ddpg.Trainer("Pendulum-v1", seed=1)
trainer.rng = np.random.default_rng()
trainer.train(int(sys.argv[2]))
"""
_TENSORBOARD = """
import sys
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader
print(sum(len(event.summary.value) for event in LegacyEventFileLoader(sys.argv[1]).Load()))
"""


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
    listed = ", ".join(f"{one:.1f} s / {other:.1f} s" for one, other in times)
    print(f"{name}: {statistics.median(ratios):.2f} times ({listed})", flush=True)


def tracing(folder: Path) -> None:
    trainer = paths.FIXTURES / "trainers" / "sac.py"
    command = [sys.executable, str(trainer), "--env", "Pendulum-v1", "--steps", "4500"]

    def traced() -> float:
        with contextlib.closing(Runner(Request(command))) as runner:
            return runner.run("traced", {}, hash_seed="1").seconds

    compare("traced / untraced", traced, lambda: timed(*command)[0], pairs=2)


def diagnosis(folder: Path) -> None:
    (folder / "train.py").write_text(_UNSEEDED)
    command: list[str | Path] = [sys.executable, folder / "train.py", paths.FIXTURES / "trainers"]
    compare(
        "diagnosis / a run up to the first difference",
        lambda: timed(*RLCONFORM, "repro", "--", *command, "1000000")[0],
        lambda: timed(*command, "1")[0],
        pairs=2,
    )


def _scalars(folder: Path, count: int) -> Path:
    folder.mkdir()
    with (folder / "events.out.tfevents.1").open("wb") as file:
        for number in range(count):
            event = Event(wall_time=1e9 + number, step=number // 100 + 1)
            event.summary.value.add(tag=b"ray/tune/metric_%d" % (number % 100), simple_value=number)
            file.write(frame(event.SerializeToString()))
    return folder / "events.out.tfevents.1"


def events(folder: Path) -> None:
    small, large = _scalars(folder / "small", 100_000), _scalars(folder / "large", 1_000_000)
    seconds, megabytes = timed(*RLCONFORM, "events", large)
    print(f"1,000,000 scalars: {seconds:.1f} s, {megabytes:.0f} MB")
    theirs = timed(sys.executable, "-c", _TENSORBOARD, large)[0]
    compare(
        "TensorBoard / events", lambda: theirs, lambda: timed(*RLCONFORM, "events", large)[0], 1
    )
    idle = timed(*RLCONFORM, "events", _scalars(folder / "empty", 1))[0]
    compare(
        "1,000,000 / 100,000 scalars, less start-up",
        lambda: timed(*RLCONFORM, "events", large)[0] - idle,
        lambda: timed(*RLCONFORM, "events", small)[0] - idle,
        pairs=2,
    )


def model(folder: Path) -> None:
    compare(
        "model / import ray.rllib",
        lambda: timed(*RLCONFORM, "model", "--algo", "PPO", "--space", "Box(0, 1, (84, 84, 3))")[0],
        lambda: timed(sys.executable, "-c", "import ray.rllib")[0],
        pairs=3,
    )


if __name__ == "__main__":
    # Both sides of every ratio get bytecode, from the same place.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ.update(PYTHONPYCACHEPREFIX=str(paths.cache_dir("bytecode")), OMP_NUM_THREADS="1")
    measurements = {f.__name__: f for f in (tracing, diagnosis, events, model)}
    for chosen in sys.argv[1:] or measurements:
        with tempfile.TemporaryDirectory() as scratch:
            measurements[chosen](Path(scratch))

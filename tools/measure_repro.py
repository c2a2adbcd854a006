"""Measures what `rlconform repro` costs, as ratios within one run.

python tools/measure_repro.py {tiny|cnn|tuner}...
"""

import contextlib
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from rlconform.core import paths
from rlconform.repro.guard.files import FileGuard
from rlconform.repro.protocol import Plan
from rlconform.repro.runs import Request, Runner
from rlconform.repro.search import reproduce
from rlconform.target.client import ray_containment
from rlconform.target.sandbox import Contained

_TUNER = Path(__file__).resolve().parent.parent / "tests" / "repro" / "tuner.py"
_TUNER_ITERATIONS = 10
_PAIRS = 3
#: Each step acts in CartPole and takes an optimizer step, which is the most that is ever traced.
_TRAINING = """
import copy, sys, gymnasium, torch
from torch import nn
torch.manual_seed(0)
if sys.argv[1] == "tiny":
    shape, steps = (4,), 6000
    net = nn.Sequential(nn.Linear(4, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, 2))
else:
    shape, steps = (4, 84, 84), 150
    net = nn.Sequential(
        nn.Conv2d(4, 32, 8, 4), nn.ReLU(), nn.Conv2d(32, 64, 4, 2), nn.ReLU(),
        nn.Conv2d(64, 64, 3), nn.ReLU(), nn.Flatten(), nn.Linear(3136, 512), nn.ReLU(),
        nn.Linear(512, 2),
    )
target, optimizer = copy.deepcopy(net), torch.optim.Adam(net.parameters(), 1e-4)
env = gymnasium.make("CartPole-v1")
env.reset(seed=0)
for _ in range(steps):
    batch = torch.rand(32, *shape)
    with torch.no_grad():
        goal = 1 + 0.9 * target(batch)
    if env.step(int(goal[0].argmax()))[2]:
        env.reset()
    optimizer.zero_grad()
    (net(batch) - goal).square().mean().backward()
    optimizer.step()
"""


def cpu_seconds(work: Callable[[], object]) -> float:
    """Of this process, and of the processes that `work` waits for. So the driver counts too."""

    def used() -> float:
        whose = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
        return sum(usage.ru_utime + usage.ru_stime for usage in map(resource.getrusage, whose))

    before = used()
    work()
    return used() - before


def report(name: str, pairs: list[tuple[float, float]]) -> None:
    listed = ", ".join(f"{one:.1f} s / {other:.1f} s" for one, other in pairs)
    ratio = statistics.median(one / other for one, other in pairs)
    print(f"{name}: {ratio:.2f} times ({listed})", flush=True)


def tracing(network: str, folder: Path) -> None:
    (folder / "train.py").write_text(_TRAINING)
    command = [sys.executable, str(folder / "train.py"), network]
    files = FileGuard(folder, os.environ, print)
    with contextlib.closing(Runner(Request(command, folder=folder), files=files)) as runner:

        def traced() -> None:
            earlier = runner.runs[-1] if runner.runs else None
            run = runner.run("traced", Plan(), hash_seed="1", against=earlier)
            if not run.whole or run.divergence:
                sys.exit(str(run.failure("the traced run fails")))
            run.box.stop()
            kept = run.trace.rename(folder / run.name)  # closing the run collects its CPU time
            run.progress.folder = kept
            run.box.close()

        pairs = []
        for _ in range(_PAIRS):
            # The two run at once, so that a machine whose speed drifts slows both alike.
            untraced = subprocess.Popen(command)
            pairs.append((cpu_seconds(traced), cpu_seconds(untraced.wait)))
            if untraced.returncode:
                sys.exit("the untraced run fails")
    files.finish(lambda *_: False)
    report(f"traced / untraced CPU time, {network}", pairs)


def tuner(folder: Path) -> None:
    command = [sys.executable, str(_TUNER), str(_TUNER_ITERATIONS)]
    start = time.perf_counter()
    with contextlib.closing(Contained()) as box:
        variables = ray_containment(box.scratch, os.environ)
        box.start(command, variables, cwd=folder, loopback=True, piped=False)
        while (status := box.status()) is None:
            time.sleep(0.05)
        if status:
            sys.exit(box.tail())
    plain = time.perf_counter() - start
    print(f"one plain run: {plain:.1f} s", flush=True)
    found = reproduce(Request(command, contain=True, folder=folder), say=print)
    print(found)
    report("diagnosis / one plain run", [(time.perf_counter() - start - plain, plain)])


if __name__ == "__main__":
    # Both sides of every ratio get bytecode, from the same place.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ.update(PYTHONPYCACHEPREFIX=str(paths.cache_dir("bytecode")), OMP_NUM_THREADS="1")
    for chosen in sys.argv[1:] or ("tiny", "cnn", "tuner"):
        if chosen not in ("tiny", "cnn", "tuner"):
            sys.exit(__doc__)
        with tempfile.TemporaryDirectory() as scratch:
            tuner(Path(scratch)) if chosen == "tuner" else tracing(chosen, Path(scratch))

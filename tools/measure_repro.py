"""Measures what `rlconform repro` costs, as ratios within one run.

python tools/measure_repro.py {tiny|cnn|tuner|files}...
"""

import contextlib
import functools
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rlconform.core import paths
from rlconform.questions.reproducibility.protocol import Plan
from rlconform.questions.reproducibility.runs import Request, Runner
from rlconform.questions.reproducibility.search import reproduce
from rlconform.target.client import ray_containment
from rlconform.target.guard.files import FileGuard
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
#: Each run replaces a folder of 1,000 small files.
_MANY_FILES = """
import os, pathlib, shutil, gymnasium
shutil.rmtree("run", ignore_errors=True)
os.mkdir("run")
env = gymnasium.make("CartPole-v1")
env.reset(seed=1), env.action_space.seed(1)
for step in range(1000):
    seen, _, ended, cut, _ = env.step(env.action_space.sample())
    if ended or cut:
        env.reset()
    pathlib.Path(f"run/{step}.txt").write_text(str(seen))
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


def many_files(folder: Path) -> None:
    """The whole command, with all its processes, against plain runs."""
    (folder / "train.py").write_text(_MANY_FILES)
    command = [sys.executable, "train.py"]
    repro = [sys.executable, "-m", "rlconform", "repro", "--json", "--", *command]
    answers: list[bytes] = []

    def run(words: list[str]) -> float:
        quiet: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return cpu_seconds(
            lambda: answers.append(subprocess.check_output(words, cwd=folder, **quiet))
        )

    run(repro)  # the first makes the files, and the bytecode
    for _ in range(_PAIRS):
        whole = run(repro)
        plain = [run(command) for _ in range(json.loads(answers[-1])["runs"])]
        print(
            f"repro {whole:.1f} s; {whole - sum(plain):.1f} s more than its {len(plain)} runs "
            f"untraced, and {whole - statistics.mean(plain):.1f} s more than one",
            flush=True,
        )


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
    modes: dict[str, Callable[[Path], None]] = {
        **{network: functools.partial(tracing, network) for network in ("tiny", "cnn")},
        "tuner": tuner,
        "files": many_files,
    }
    for chosen in sys.argv[1:] or modes:
        if chosen not in modes:
            sys.exit(__doc__)
        with tempfile.TemporaryDirectory() as scratch:
            modes[chosen](Path(scratch))

"""Builds the libtorch programs against the target's torch wheel, and runs them."""

import contextlib
import hashlib
import json
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

from filelock import FileLock

from rlconform.core import paths
from rlconform.core.old_keywords import takes_old_keywords
from rlconform.core.verdict import Decided, Judgement, Verdict, not_run
from rlconform.libraries.torch import jobs
from rlconform.probe.protocol import COMPILER_FLAGS, Block, CompilerFlags, Event, Run
from rlconform.questions.reproducibility.runs import Request, Runner
from rlconform.questions.reproducibility.traces import Record, lines, trace_files
from rlconform.target import system
from rlconform.target.pool import Job, ProbePool

_SOURCES = paths.FIXTURES / "libtorch"


def _cached(name: str, ingredients: object, command: Sequence[str]) -> Path:
    """Run a compiler command that lacks only its `-o`, unless its result is there already."""
    key = hashlib.sha256(json.dumps(ingredients).encode()).hexdigest()[:16]
    made = paths.cache_dir("libtorch") / f"{key}-{name}"
    made.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{made}.lock"):
        if not made.exists():
            draft = made.with_suffix(".draft")
            done = subprocess.run([*command, "-o", draft], capture_output=True, text=True)
            if done.returncode:
                message = "crash: the libtorch DDPG does not build, but should."
                errors = [line for line in done.stderr.splitlines() if "error" in line]
                details = {"compiler": "\n".join(errors[:5]) or done.stderr[-1500:]}
                raise Decided(Judgement(Verdict.CRASH, message, details=details, code="native"))
            draft.replace(made)
    return made


def require_compiler() -> str:
    compiler = shutil.which(os.environ.get("CXX", "g++"))
    if not compiler or system.WINDOWS:
        raise not_run(
            "g++", "there is no C++ compiler that takes GCC's flags", "Install g++, or set CXX."
        )
    return compiler


def _flags(probes: ProbePool, device: str) -> CompilerFlags:
    probes.target.require("torch")
    return probes.run(Job(COMPILER_FLAGS, {"device": device}))


def _build(name: str, optimisation: str, flags: CompilerFlags) -> Path:
    compiler, source = require_compiler(), _SOURCES / f"{name}.cpp"
    # Environments with the same wheel have the same headers, so they share the slow step.
    files = (source, _SOURCES / "networks.hpp", paths.INCLUDE / "rlconform.hpp")
    ingredients = [compiler, flags["torch"], flags["compile"][:2], *(f.read_text() for f in files)]
    options = [optimisation, "-w", *flags["compile"], f"-I{paths.INCLUDE}"]
    compiled = _cached(f"{name}.o", ingredients, [compiler, *options, "-c", str(source)])
    link = [compiler, str(compiled), *flags["link"]]
    return _cached(name, link, link)


@takes_old_keywords
def build_ddpg(probes: ProbePool, device: str) -> Path:
    return _build("ddpg", "-O0", _flags(probes, device))


@takes_old_keywords
def forward_blocks(
    probes: ProbePool, network: str, mode: str, batch: int, device: str
) -> Callable[[int, float], Block]:
    """A function that times one block of the DDPG's forward path, in a new process."""
    flags = _flags(probes, device)
    command = [str(_build("forward", "-O2", flags)), network, mode, str(batch), device]

    def block(number: int, seconds: float) -> Block:
        done = subprocess.run(
            [*command, str(seconds)], capture_output=True, text=True, timeout=probes.timeout
        )
        if done.returncode:
            message = f"crash: the libtorch benchmark exits with {done.returncode}, but should run."
            details = {"last output": done.stderr[-1500:]}
            raise Decided(Judgement(Verdict.CRASH, message, details=details, code="native"))
        return json.loads(done.stdout) | {"gpu": flags["gpu"]}

    return block


@takes_old_keywords
def trace_ddpg(
    probes: ProbePool, device: str, seeds: Sequence[int], options: Sequence[str] = ()
) -> list[Run]:
    """One run for each seed, each as the facts that the reproducibility checks take."""
    program, runs = build_ddpg(probes, device), list[Run]()
    for seed in seeds:
        command = [str(program), str(seed), str(jobs.TRAINER_STEPS), device, *options]
        request = Request(
            command, timeout=probes.timeout, env={"CUBLAS_WORKSPACE_CONFIG": ":4096:8"}
        )
        with contextlib.closing(Runner(request)) as runner:
            run = runner.run("libtorch", {}, hash_seed="0")
            if not run.whole:
                verdict = Verdict.TIMEOUT if run.stopped else Verdict.CRASH
                problem = run.failure("The libtorch DDPG does not finish, but should")
                raise Decided(Judgement(verdict, str(problem), code="native"))
            records = [Record.parse(r) for file in trace_files(run.trace) for r in lines(file)]
            places = re.findall(r"(?m)^weights on (\S+)$", run.box.tail())
        events = [Event(stage=r.stage, step=r.step, tensors=r.values) for r in records]
        runs.append({"seed": seed, "trace": events, "asked_device": device, "weights_on": places})
    probes.facts += runs
    return runs

"""Builds the libtorch DDPG against the target's torch wheel, and traces its runs."""

import contextlib
import hashlib
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from rlconform import jobs, paths
from rlconform.lab import Job, Lab
from rlconform.repro.runs import Request, Runner
from rlconform.repro.traces import Record, lanes, lines
from rlconform.verdict import Decided, Facts, Judgement, Verdict, not_run

_SOURCE = paths.FIXTURES / "libtorch" / "ddpg.cpp"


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
                raise Decided(Judgement(Verdict.CRASH, message, details=details))
            draft.replace(made)
    return made


def build_ddpg(lab: Lab, device: str) -> Path:
    lab.target.require("torch")
    compiler = shutil.which(os.environ.get("CXX", "g++"))
    if not compiler or sys.platform == "win32":
        raise not_run(
            "g++", "there is no C++ compiler that takes GCC's flags", "Install g++, or set CXX."
        )
    flags = lab.run(Job("libtorch.flags", {"device": device}))
    # Environments with the same wheel have the same headers, so they share the slow step.
    sources = [path.read_text() for path in (_SOURCE, paths.INCLUDE / "rlconform.hpp")]
    compile_ = [compiler, "-O0", "-w", *flags["compile"], f"-I{paths.INCLUDE}", "-c", str(_SOURCE)]
    compiled = _cached(
        "ddpg.o", [compiler, flags["torch"], flags["compile"][:2], sources], compile_
    )
    link = [compiler, str(compiled), *flags["link"]]
    return _cached("ddpg", link, link)


def trace_ddpg(
    lab: Lab, device: str, seeds: Sequence[int], options: Sequence[str] = ()
) -> list[Facts]:
    """One run for each seed, each as the facts that the reproducibility checks take."""
    program, runs = build_ddpg(lab, device), []
    for seed in seeds:
        command = [str(program), str(seed), str(jobs.TRAINER_STEPS), device, *options]
        request = Request(command, timeout=lab.timeout, env={"CUBLAS_WORKSPACE_CONFIG": ":4096:8"})
        with contextlib.closing(Runner(request)) as runner:
            run = runner.run("libtorch", {}, hash_seed="0")
            if not run.whole:
                verdict = Verdict.TIMEOUT if run.stopped else Verdict.CRASH
                problem = run.failure("The libtorch DDPG does not finish, but should")
                raise Decided(Judgement(verdict, str(problem)))
            records = [Record.parse(line) for lane in lanes(run.trace) for line in lines(lane)]
        events = [{"stage": r.stage, "step": r.step, "tensors": r.values} for r in records]
        runs.append({"seed": seed, "trace": events})
    lab.facts += runs
    return runs

"""Runs a project's training commands on the target, contained like a probe."""

import contextlib
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from rlconform.core.errors import InputError
from rlconform.core.old_keywords import takes_old_keywords
from rlconform.core.verdict import not_run
from rlconform.libraries.interface import libraries
from rlconform.project.config import LOGS, Command
from rlconform.questions.audit.audit import audit
from rlconform.questions.audit.outcome import Audit
from rlconform.questions.audit.runs import NothingToAudit
from rlconform.questions.reproducibility.outcome import Reproduction
from rlconform.questions.reproducibility.protocol import Plan
from rlconform.questions.reproducibility.runs import Request, Runner
from rlconform.questions.reproducibility.search import reproduce
from rlconform.target import system
from rlconform.target.guard.files import FileGuard
from rlconform.target.pool import ProbePool

_PYTHON = re.compile(r"python[\d.]*")


@contextlib.contextmanager
def _request(probes: ProbePool, command: Command, subfolder: str) -> Iterator[tuple[Request, Path]]:
    """The request, and the folder that stands for `{logs}` in it."""
    target = probes.target
    needs_namespace = any(library.needs_namespace(target) for library in libraries())
    if needs_namespace and not (probes.options.allow_network or system.allows_namespaces()):
        raise not_run(
            "namespace",
            "this Ray has no switch that keeps it on loopback, and there is no network namespace",
            "Pass --rl-allow-network to let it use this machine's network.",
        )
    with tempfile.TemporaryDirectory(dir=probes.memo) as logs:
        folder = str(Path(logs, subfolder))
        words = [word.replace(LOGS, folder) for word in command.words]
        if _PYTHON.fullmatch(words[0]):
            words[0] = str(target.python)
        elif os.sep in words[0]:
            words[0] = str(command.folder / words[0])
        path = os.pathsep.join([str(target.python.parent), os.environ.get("PATH", "")])
        limits: dict[str, Any] = {"timeout": probes.timeout, **command.limits}
        limits["compare"] = [name.replace(LOGS, folder) for name in limits.get("compare", [])]
        request = Request(words, contain=True, env={"PATH": path}, folder=command.folder, **limits)
        yield request, Path(logs)


@takes_old_keywords
def repeated(probes: ProbePool, command: Command) -> Reproduction:
    with _request(probes, command, "{run}") as (request, _):
        return reproduce(request)


@takes_old_keywords
@contextlib.contextmanager
def logs_of(probes: ProbePool, command: Command) -> Iterator[Path]:
    """Runs the command to its end, and yields the folder that it was given for its logs."""
    with _request(probes, command, "") as (request, logs):
        with contextlib.ExitStack() as stack:
            files = FileGuard(request.folder, os.environ, lambda text: print(text, file=sys.stderr))
            stack.callback(files.finish, lambda _, path: path.is_relative_to(logs.resolve()))
            runner = Runner(replace(request, steps=None), files=files)
            stack.callback(runner.close)
            run = runner.run("logging", Plan(), hash_seed="1")
            if run.stopped:
                raise InputError(f"{command.name} is not done after {request.timeout:g} s")
            if not run.whole:
                raise run.failure(f"{command.name} exits with status {run.status}")
        yield logs


def audited(probes: ProbePool, command: Command) -> Audit:
    with _request(probes, command, "{run}") as (request, _):
        try:
            return audit(replace(request, steps=None, compare=()), command.allow)
        except NothingToAudit as error:
            raise not_run("audit", str(error)) from None

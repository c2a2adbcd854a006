"""Checks that each trial's event files are whole, and hold what its results hold. Only reads."""

import argparse
import contextlib
import functools
import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from rlconform.checks.events import Finding, find_faults
from rlconform.cli.output import print_json
from rlconform.core.errors import InputError
from rlconform.core.verdict import Facts
from rlconform.events.absence import reasons
from rlconform.events.rebuild import rebuild
from rlconform.events.trial import Trial, find_trials, read_trial
from rlconform.target import system
from rlconform.target.interpreter import inspect_target
from rlconform.target.pool import Job, ProbePool

EMPTY_JSON: dict[str, Any] = {"trials": []}
_FINDINGS_SHOWN = 8
_RECENT_SECONDS, _GROWTH_SECONDS = 10, 0.5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("path", type=Path, help="a results folder, a trial's folder or an event file")
    add(
        "--rl-python",
        metavar="PATH",
        help="the environment that trained, to say why a file is missing",
    )
    add("--rebuild", type=Path, metavar="OUT", help="write event files from the results into OUT")
    add("--json", action="store_true", help="print one JSON object")


@functools.cache
def _environment(python: str) -> Facts:
    with contextlib.closing(ProbePool(inspect_target(python, registry=False))) as lab:
        return lab.run(Job("loggers.inspect", {}))


def _is_being_written(sizes: dict[Path, int]) -> bool:
    if any(map(system.is_open_for_writing, sizes)):
        return True
    if any(time.time() - path.stat().st_mtime < _RECENT_SECONDS for path in sizes):
        time.sleep(_GROWTH_SECONDS)  # Tune copies files here from elsewhere, and holds none open
    return any(path.stat().st_size != size for path, size in sizes.items())


def _explained(trial: Trial, finding: Finding, python: str | None) -> Facts:
    if finding.kind != "no-event-file":
        return asdict(finding)
    found = reasons(_environment(python) if python else None, has_results=bool(trial.source))
    fixes = [reason.fix for reason in found if reason.shown] + [finding.fix] * bool(trial.source)
    fix = " ".join(fixes) or "Name the environment with --rl-python to learn the cause."
    return asdict(replace(finding, fix=fix)) | {"causes": [asdict(reason) for reason in found]}


def _report(path: Path, python: str | None) -> Facts:
    try:
        trial = read_trial(path)
    except InputError as error:
        return {"path": str(path), "scalars": 0, "findings": [], "notes": [], "error": str(error)}
    findings = find_faults(trial)
    if findings and _is_being_written({file.path: file.size for file in trial.files}):
        trial.writing = True
        trial.notes.append("The run is still writing, so its last records were not asked for.")
        findings = find_faults(trial)
    return {
        "path": str(path),
        "scalars": trial.scalars,
        "findings": [_explained(trial, finding, python) for finding in findings],
        "notes": trial.notes,
        "error": None,
    }


def _print(report: Facts) -> None:
    findings = report["findings"]
    state = "unreadable" if report["error"] else "incomplete" if findings else "complete"
    print(f"{report['path']}: {state}, {report['scalars']:,} scalars")
    rows = [("error", report["error"])] if report["error"] else []
    for finding in findings[:_FINDINGS_SHOWN]:
        rows.append((finding["kind"], finding["message"]))
        for cause in finding.get("causes", ()):
            rows.append(("cause" if cause["shown"] else "possible cause", cause["message"]))
    if len(findings) > _FINDINGS_SHOWN:
        rows.append(("", f"and {len(findings) - _FINDINGS_SHOWN:,} more; --json has them all"))
    rows += [("fix", fix) for fix in dict.fromkeys(finding["fix"] for finding in findings)]
    for label, text in rows + [("note", note) for note in report["notes"]]:
        print(f"  {label:<15} {text}")


def run(options: argparse.Namespace) -> int:
    root = options.path.expanduser()
    if options.rl_python:
        inspect_target(options.rl_python, registry=False)
    trials = find_trials(root)
    reports = [_report(path, options.rl_python) for path in trials]
    incomplete = any(report["findings"] for report in reports)
    errors = [report["error"] for report in reports if report["error"]]
    readable = [path for path, report in zip(trials, reports, strict=True) if not report["error"]]
    if not readable:
        raise InputError(errors[0])
    rebuilt = rebuild(root, readable, options.rebuild) if options.rebuild else {}
    if options.json:
        verdict = "incomplete" if incomplete else "no-evidence" if errors else "complete"
        print_json(verdict, trials=reports, rebuilt={str(path): n for path, n in rebuilt.items()})
    else:
        for report in reports:
            _print(report)
        for path, count in rebuilt.items():
            print(f"Rebuilt {count:,} scalars in {path}")
    return 1 if incomplete else 2 if errors else 0

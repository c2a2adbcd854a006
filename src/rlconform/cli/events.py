"""Says what TensorBoard will show for each trial, and which metrics it will not. Only reads."""

import argparse
import contextlib
import functools
import math
import re
import sys
from dataclasses import asdict, replace
from pathlib import Path

from rlconform.cli.output import print_json
from rlconform.core.errors import InputError
from rlconform.probe.protocol import TRY_LOGGERS, Loggers
from rlconform.questions.events import display
from rlconform.questions.events.absence import reasons
from rlconform.questions.events.checks import State
from rlconform.questions.events.data import REBUILD, Writer
from rlconform.questions.events.survey import Report, require_tags, survey
from rlconform.questions.events.trial import find_trials

EMPTY_JSON: dict[str, list[object]] = {"trials": []}
#: A URL, or scp's `user@host:path`.
_REMOTE = re.compile(r"(?P<scheme>[a-zA-Z][\w+.-]+)://|([\w.-]+@[\w.-]+:|[\w.-]{2,}:[/~])")
_COPY_COMMANDS = {"s3": "aws s3 sync", "gs": "gcloud storage rsync --recursive", None: "rsync -a"}
_SB3_FIX = 'Add "tensorboard" to the formats: configure(folder, ["csv", "tensorboard"]).'


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("path", help="a results folder, a trial's folder or an event file")
    add(
        "--expect",
        action="append",
        default=[],
        metavar="TAG",
        help="a tag that must have a curve in every trial; may be repeated",
    )
    add(
        "--rl-python",
        metavar="PATH",
        help="the environment that trained, to say why a file is missing",
    )
    add("--rebuild", type=Path, metavar="OUT", help="write event files from the results into OUT")
    add("--json", action="store_true", help="print one JSON object")


def _local(address: str) -> Path:
    path = Path(address).expanduser()
    if path.exists() or not (remote := _REMOTE.match(address)):
        return path
    if remote["scheme"] == "file":
        raise InputError(f"{address} is a URL; give the path without file://")
    command = _COPY_COMMANDS.get(remote["scheme"])
    example = f" ({command} {address} logs)" if command else ""
    raise InputError(
        f"{address} is a remote address, and only local files are read. Copy the folder to this "
        f"machine{example} or mount it, and give the local path."
    )


@functools.cache
def _loggers(python: str) -> Loggers:
    # Most runs need no probe, and its modules take as long to import as a large file to read.
    from rlconform.target.interpreter import inspect_target
    from rlconform.target.pool import Job, ProbePool

    with contextlib.closing(ProbePool(inspect_target(python, registry=False))) as probes:
        return probes.run(Job(TRY_LOGGERS, {}))


def _explain_absence(report: Report, python: str | None) -> None:
    for index, finding in enumerate(report.findings):
        if finding.kind != "no-event-file":
            continue
        if report.writer is Writer.SB3:
            fixes = [_SB3_FIX]
        else:
            loggers = _loggers(python) if python else None
            report.causes = reasons(loggers, has_results=bool(report.source))
            fixes = [reason.fix for reason in report.causes if reason.shown]
        fix = " ".join(fixes + [REBUILD] * bool(report.source))
        fix = fix or "Name the environment with --rl-python to learn the cause."
        report.findings[index] = replace(finding, fix=fix)


def _as_json(report: Report) -> dict[str, object]:
    causes = {"causes": [asdict(reason) for reason in report.causes]}
    return {
        "path": str(report.path),
        "state": report.state,
        "scalars": report.scalars,
        "compared_with": report.source,
        "findings": [
            vars(finding) | (causes if finding.kind == "no-event-file" else {})
            for finding in report.findings
        ],
        "notes": report.notes,
        "error": report.error,
        "tags": [
            {
                "tag": curve.tag,
                "points": curve.points,
                "first_step": curve.first_step,
                "last_step": curve.last_step,
                "last_value": curve.last_value if math.isfinite(curve.last_value) else None,
            }
            for curve in report.curves
        ],
    }


def _print(root: Path, reports: list[Report], rebuilt: dict[Path, int]) -> None:
    if len(reports) > 1:
        lines = display.many_trials(root, reports)
    else:
        is_unicode = (sys.stdout.encoding or "").lower().startswith("utf")
        lines = display.one_trial(
            reports[0], display.BLOCKS if is_unicode else display.ASCII_BLOCKS
        )
    print("\n".join(lines))
    for path, count in rebuilt.items():
        print(f"Rebuilt {count:,} scalars in {path}")


def run(options: argparse.Namespace) -> int:
    root = _local(str(options.path))
    if options.rl_python:
        from rlconform.target.interpreter import inspect_target

        inspect_target(options.rl_python, registry=False)
    reports = survey(find_trials(root))
    require_tags(reports, options.expect)
    for report in reports:
        _explain_absence(report, options.rl_python)

    readable = [report.path for report in reports if not report.error]
    if not readable and not any(report.scalars or report.findings for report in reports):
        raise InputError(reports[0].error)
    rebuilt = {}
    if options.rebuild and readable:
        from rlconform.questions.events.rebuild import rebuild

        rebuilt = rebuild(root, readable, options.rebuild)

    states = {report.state for report in reports}
    unanswered = states & {State.UNREADABLE, State.UNDECIDED}
    status = 1 if State.INCOMPLETE in states else 2 if unanswered else 0
    if options.json:
        print_json(
            ("complete", "incomplete", "no-evidence")[status],
            trials=[_as_json(report) for report in reports],
            rebuilt={str(path): count for path, count in rebuilt.items()},
            **({} if readable else {"error": reports[0].error}),
        )
    else:
        _print(root, reports, rebuilt)
    if not readable:
        print(f"rlconform events: {reports[0].error}", file=sys.stderr)
    return status

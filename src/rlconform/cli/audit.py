"""Runs an unmodified training command for a short while, and says whether it is wired rightly."""

import argparse
import signal
from dataclasses import asdict

from rlconform.cli.command_options import add_command_arguments, request_of
from rlconform.cli.output import print_json
from rlconform.cli.progress import interrupted_by_signals, progress_bar
from rlconform.questions.audit.audit import audit
from rlconform.questions.audit.outcome import Audit
from rlconform.questions.audit.runs import TIMEOUT_SECONDS
from rlconform.questions.reproducibility.search import Interrupted

EMPTY_JSON: dict[str, object] = asdict(Audit())
_STATUS = {"no-fault-found": 0, "faulty": 1, "no-evidence": 2}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--allow", action="append", default=[], metavar="KIND", help="waive this kind of finding")
    add("--steps", type=int, metavar="N", help="watch N optimizer steps on the real environment")
    add(
        "--timeout",
        type=float,
        metavar="SECONDS",
        help=f"the time limit of one run (default: {TIMEOUT_SECONDS:g})",
    )
    add_command_arguments(parser)


def run(options: argparse.Namespace) -> int:
    request = request_of(options)
    arrived: list[int] = []
    try:
        with interrupted_by_signals(arrived), progress_bar() as (show, say):
            found = audit(request, options.allow, show, say)
    except Interrupted:
        stopped = f"Stopped by {signal.Signals(arrived[0]).name} before the answer was complete."
        if options.json:
            print_json("no-evidence", error=stopped, **EMPTY_JSON)
        else:
            print(stopped)
        return 128 + arrived[0]
    if options.json:
        print_json(found.verdict, message=found.message, **asdict(found))
    else:
        print(found)
    return _STATUS[found.verdict]

"""Runs a training command several times, and says where the runs first differ, and why.

Each {run} in the command becomes run-1, run-2 and so on, to give each run its own output folder.
"""

import argparse
import signal
from dataclasses import asdict, replace

from rlconform.cli.command_options import add_command_arguments, request_of
from rlconform.cli.output import print_json
from rlconform.cli.progress import interrupted_by_signals, progress_bar
from rlconform.questions.reproducibility.outcome import Reproduction
from rlconform.questions.reproducibility.search import Interrupted, reproduce

EMPTY_JSON: dict[str, object] = {"first_divergence": None, "causes": []}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--runs", type=int, default=2, metavar="N", help="runs that must match (default: 2)")
    add(
        "--steps",
        type=int,
        metavar="N",
        help="stop each run after N optimizer steps; with no optimizer, N environment steps",
    )
    add("--timeout", type=float, metavar="SECONDS", help="the time limit of one run")
    add(
        "--compare",
        action="append",
        default=[],
        metavar="PATH",
        help="also compare this file or folder; - is what the command prints",
    )
    add("--vary", choices=["threads"], help="see whether the thread count changes the result")
    add_command_arguments(parser)


def run(options: argparse.Namespace) -> int:
    request = replace(
        request_of(options),
        runs=options.runs,
        compare=options.compare,
        vary_threads=options.vary == "threads",
    )
    arrived: list[int] = []
    try:
        with interrupted_by_signals(arrived), progress_bar() as (show, say):
            found = reproduce(request, show, say)
    except Interrupted as interrupted:
        stopped = f"Stopped by {signal.Signals(arrived[0]).name} before the answer was complete."
        if interrupted.known:
            interrupted.known.notes.append(stopped)
            _print(interrupted.known, options.json)
        elif options.json:
            print_json("no-evidence", error=f"{stopped} {interrupted.progress}", **EMPTY_JSON)
        else:
            print(stopped, interrupted.progress)
        return 128 + arrived[0]
    _print(found, options.json)
    return 0 if found.identical else 1


def _print(found: Reproduction, as_json: bool) -> None:
    if as_json:
        print_json(**asdict(found))
    else:
        print(found)

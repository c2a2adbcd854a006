"""Runs a training command several times, and says where the runs first differ, and why.

Each {run} in the command becomes run-1, run-2 and so on, to give each run its own output folder.
"""

import argparse
from dataclasses import asdict
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from rlconform.cli.output import print_json
from rlconform.repro.runs import Request
from rlconform.repro.search import reproduce

EMPTY_JSON: dict[str, Any] = {"first_divergence": None, "causes": []}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--runs", type=int, default=2, metavar="N", help="runs that must match (default: 2)")
    add("--steps", type=int, metavar="N", help="stop each run after N optimizer steps")
    add("--timeout", type=float, metavar="SECONDS", help="the time limit of one run")
    add(
        "--compare",
        action="append",
        default=[],
        metavar="PATH",
        help="also compare this file or folder; - is what the command prints",
    )
    add("--vary", choices=["threads"], help="see whether the thread count changes the result")
    add("--contain", action="store_true", help="keep Ray on loopback, with a scratch HOME")
    add("--json", action="store_true", help="print one JSON object")
    add("command", nargs=argparse.REMAINDER, metavar="-- COMMAND")


def run(options: argparse.Namespace) -> int:
    request = Request(
        options.command[options.command[:1] == ["--"] :],
        runs=options.runs,
        steps=options.steps,
        timeout=options.timeout,
        compare=options.compare,
        vary_threads=options.vary == "threads",
        contain=options.contain,
    )
    console = Console(stderr=True)
    columns = [
        TextColumn("{task.description}"),
        BarColumn(),
        TextColumn("{task.completed} updates"),
    ]
    with Progress(
        *columns,
        TimeElapsedColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task("starting", total=None)

        def show(label: str, updates: int, last: int | None) -> None:
            bar.update(task, description=label, completed=updates, total=last and last + 1)

        found = reproduce(request, show)
    if options.json:
        print_json(**asdict(found))
    else:
        print(found)
    return 0 if found.identical else 1

"""The options that `repro` and `audit` share, and the request that they make."""

import argparse
import os
import sys

from rlconform.questions.reproducibility.runs import Request


def add_command_arguments(parser: argparse.ArgumentParser) -> None:
    """Each command adds its own `--steps` and `--timeout`."""
    add = parser.add_argument
    add(
        "--own",
        action="append",
        default=[],
        metavar="PACKAGE",
        help="treat this installed package as your own code",
    )
    add("--contain", action="store_true", help="keep the command on loopback, with a scratch HOME")
    add("--json", action="store_true", help="print one JSON object")
    add("command", nargs=argparse.REMAINDER, metavar="-- COMMAND")


def request_of(options: argparse.Namespace) -> Request:
    return Request(
        options.command[options.command[:1] == ["--"] :],
        steps=options.steps,
        timeout=options.timeout,
        contain=options.contain,
        own=options.own,
        stdin=None if sys.__stdin__ is None or os.isatty(0) else 0,
    )

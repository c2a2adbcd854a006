"""The `rlconform` command. Each subcommand is a module of this folder."""

import argparse
import importlib
import sys
from collections.abc import Sequence

from rlconform.cli.output import JSON_SCHEMA, closed_pipes_ignored, print_json
from rlconform.core.errors import InputError
from rlconform.core.verdict import Decided

__all__ = ["JSON_SCHEMA", "main", "print_json"]

_COMMANDS = {
    "faults": "list the known faults of your libraries' versions, without a run",
    "init": "write a first [tool.rlconform] for your config, agent or command",
    "check": "run the suites, from any folder",
    "repro": "find where and why a training does not repeat",
    "audit": "find out whether a training script is wired rightly",
    "events": "find out whether a run's metrics reached TensorBoard",
    "model": "show which network an observation space gets",
    "checkpoint": "show what a checkpoint holds, and what a restore from it loses",
    "report": "show which versions have which faults, from result files",
    "diff": "show what an upgrade changes",
    "bisect": "find the release that changed a verdict or a benchmark's ratio",
    "include-dir": "print where the C++ tracing header is",
}
#: The verdict that `--json` gives when the question cannot be answered.
_UNANSWERED = "no-evidence"


def main(words: Sequence[str] | None = None) -> int:
    with closed_pipes_ignored():
        return _run(list(sys.argv[1:] if words is None else words))


def _run(words: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="rlconform",
        description="Finds the faults of a reinforcement-learning stack that raise no error.",
        epilog="Exit status: 0 the property holds, 1 it does not, 2 no answer was possible.",
    )
    choices = parser.add_subparsers(dest="subcommand", required=True, metavar="COMMAND")
    parsers = {name: choices.add_parser(name, help=text) for name, text in _COMMANDS.items()}
    name = parser.parse_args(words[:1]).subcommand
    module = importlib.import_module(f"rlconform.cli.{name.replace('-', '_')}")
    if name == "check":
        return module.run(words[1:])
    parsers[name].description = module.__doc__
    module.add_arguments(parsers[name])
    options = parsers[name].parse_args(words[1:])
    for stream in (sys.stdout, sys.stderr):  # a folder's name need not be valid in any encoding
        getattr(stream, "reconfigure", dict)(errors="backslashreplace")
    try:
        return module.run(options)
    except KeyboardInterrupt:
        return 130
    except (InputError, Decided, OSError) as error:
        reason = error.judgement.text() if isinstance(error, Decided) else str(error)
        print(f"rlconform {name}: {reason}", file=sys.stderr)
        if getattr(options, "json", False):
            print_json(_UNANSWERED, error=reason, **getattr(module, "EMPTY_JSON", {}))
        return 2

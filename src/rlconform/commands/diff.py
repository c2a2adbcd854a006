"""Compares two result files. Exits with 1 on a regression, also a known fault or a slowdown."""

import argparse
from dataclasses import asdict
from pathlib import Path

from rlconform.changes import Kind, compare
from rlconform.cli import print_json
from rlconform.errors import InputError
from rlconform.results import read_results
from rlconform.speed.ratios import other_hardware
from rlconform.target import STACK

_SHOWN = 25


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", type=Path)
    parser.add_argument("new", type=Path)
    parser.add_argument("--all", action="store_true", help=f"show more than {_SHOWN} of each kind")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(options: argparse.Namespace) -> int:
    old, new = read_results(options.old), read_results(options.new)
    changes = compare(old, new)
    regressed = any(change.kind in (Kind.REGRESSION, Kind.SLOWER) for change in changes)
    if not regressed:
        if not (old.ran() & new.ran()):
            raise InputError("no case ran in both files, so there is nothing to compare")
        if not new.complete:
            raise InputError(
                f"{options.new} is from an interrupted run, which may hide a regression"
            )
    was, now = old.speeds(), new.speeds()
    warnings = sorted({other_hardware(was[c], now[c]) for c in was.keys() & now.keys()} - {""})
    if options.json:
        verdict = "regressed" if regressed else "no-regression"
        print_json(verdict, changes=[asdict(c) for c in changes], warnings=warnings)
        return int(regressed)
    for name in ("python", *STACK):
        if (before := old.versions.get(name, "absent")) != (
            after := new.versions.get(name, "absent")
        ):
            print(f"{name} {before} -> {after}")
    for kind in Kind:
        if found := [change for change in changes if change.kind is kind]:
            print(f"\n{kind} ({len(found)})")
            for change in found if options.all else found[:_SHOWN]:
                print(f"  {change.case.rpartition('::')[2]}: {change.text}")
            if len(found) > _SHOWN and not options.all:
                print(f"  and {len(found) - _SHOWN} more; --all shows them")
    for warning in warnings:
        print(f"\n{warning}")
    print("\nThe upgrade breaks or slows cases that worked." if regressed else "\nNo regression.")
    return int(regressed)

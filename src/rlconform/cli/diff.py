"""Compares two result files. Exits with 1 on a regression, and with 2 where evidence is lost."""

import argparse
import sys
from dataclasses import asdict
from pathlib import Path

from rlconform.cli.output import print_json
from rlconform.results.changes import Change, Kind, Status, compare, missing_evidence
from rlconform.results.file import Results, read_results
from rlconform.results.ratios import other_hardware
from rlconform.target.interpreter import STACK

_SHOWN = 25


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", type=Path)
    parser.add_argument("new", type=Path)
    parser.add_argument(
        "--allow-lost",
        action="append",
        default=[],
        metavar="PATTERN",
        help="cases that may stop running, as in '*-cuda]' or 'test_same_seed[CQL-*]'",
    )
    parser.add_argument("--all", action="store_true", help=f"show more than {_SHOWN} of each kind")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def _unanswered(old: Results, new: Results, changes: list[Change]) -> str | None:
    if reason := missing_evidence(old, new):
        return reason
    if lost := sum(change.kind is Kind.LOST for change in changes):
        return (
            f"{lost} of the cases gave no evidence in the new run, which may hide a regression; "
            "if that is intended, name them with --allow-lost PATTERN"
        )
    if any(change.status is Status.UNANSWERED for change in changes):
        return "a run has problems apart from its cases, so it cannot be relied on"
    return None


def _warnings(old: Results, new: Results) -> list[str]:
    was, now = old.speeds(), new.speeds()
    found = sorted({other_hardware(was[c], now[c]) for c in was.keys() & now.keys()} - {""})
    shared = old.ran() & new.ran()
    if red := sum(old.cases[c].verdict.is_red and new.cases[c].verdict.is_red for c in shared):
        found.append(f"Red in both runs: {red} of the {len(shared)} shared cases.")
    return found


def _print_changes(old: Results, new: Results, changes: list[Change], most: int | None) -> None:
    for name in ("python", *STACK):
        before, after = (results.versions.get(name, "absent") for results in (old, new))
        if before != after:
            print(f"{name} {before} -> {after}")
    for kind in Kind:
        if found := [change for change in changes if change.kind is kind]:
            print(f"\n{kind} ({len(found)})")
            for change in found[:most]:
                print(f"  {change.case.rpartition('::')[2]}: {change.text}")
            if most and len(found) > most:
                print(f"  and {len(found) - most} more; --all shows them")


def run(options: argparse.Namespace) -> int:
    old, new = read_results(options.old), read_results(options.new)
    changes, warnings = compare(old, new, options.allow_lost), _warnings(old, new)
    regressed = any(change.status is Status.REGRESSED for change in changes)
    unanswered = None if regressed else _unanswered(old, new, changes)
    if options.json:
        verdict = "regressed" if regressed else "no-evidence" if unanswered else "no-regression"
        error = {"error": unanswered} if unanswered else {}
        print_json(verdict, changes=[asdict(c) for c in changes], warnings=warnings, **error)
    else:
        _print_changes(old, new, changes, None if options.all else _SHOWN)
        for warning in warnings:
            print(f"\n{warning}")
        if regressed:
            print("\nThe upgrade breaks or slows cases that worked, or turns the run red.")
        elif not unanswered:
            print("\nNo regression.")
    if unanswered:
        print(f"rlconform diff: {unanswered}", file=sys.stderr)
    return int(Status.UNANSWERED if unanswered else regressed)

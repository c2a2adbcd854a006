"""Writes index.html and summary.md, which show faults, speed and cases against versions."""

import argparse
from dataclasses import replace
from pathlib import Path

from rlconform.core.errors import InputError
from rlconform.core.paths import write_atomically
from rlconform.core.text import several
from rlconform.libraries.listing import listed_cases
from rlconform.results.file import read_results
from rlconform.results.last_sweep import read_sweep
from rlconform.results.report.catalogue import load_catalogue
from rlconform.results.report.render import render_html, render_markdown
from rlconform.results.report.table import build_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("results", nargs="*", type=Path, help="result files, or folders of them")
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="FOLDER")
    parser.add_argument(
        "--last-sweep",
        action="store_true",
        help="show the sweep over Ray's releases that ships with rlconform; it needs no run",
    )
    parser.add_argument(
        "--expect",
        action="append",
        default=[],
        metavar="CELL",
        help="show this cell as missing if no file has it; commas separate several",
    )


def run(options: argparse.Namespace) -> int:
    files = [
        file
        for path in options.results
        for file in (sorted(path.rglob("*.json")) if path.is_dir() else [path])
    ]
    expected = [cell for cells in options.expect for cell in cells.split(",") if cell]
    if not (options.results or options.last_sweep):
        raise InputError("name result files, or pass --last-sweep")
    runs, note = [read_results(file) for file in files], ""
    if options.last_sweep:
        sweep = read_sweep()
        runs += sweep.runs
        note = (
            f"{several(len(sweep.runs), 'cell')} here come from the sweep that ships with "
            f"rlconform. It ran the quick cases on {sweep.date}, at commit {sweep.commit}."
        )
    table = replace(build_table(runs, expected), note=note)
    catalogue = replace(load_catalogue(), listed=listed_cases)
    for name, render in (("index.html", render_html), ("summary.md", render_markdown)):
        write_atomically(options.output / name, render(table, catalogue))
        print(options.output / name)
    return 0

"""Writes index.html and summary.md, which show faults, speed and cases against versions."""

import argparse
from dataclasses import replace
from pathlib import Path

from rlconform.core.paths import write_atomically
from rlconform.libraries.listing import listed_cases
from rlconform.results.file import read_results
from rlconform.results.report.catalogue import load_catalogue
from rlconform.results.report.render import render_html, render_markdown
from rlconform.results.report.table import build_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("results", nargs="+", type=Path, help="result files, or folders of them")
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="FOLDER")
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
    table = build_table([read_results(file) for file in files], expected)
    catalogue = replace(load_catalogue(), listed=listed_cases)
    for name, render in (("index.html", render_html), ("summary.md", render_markdown)):
        write_atomically(options.output / name, render(table, catalogue))
        print(options.output / name)
    return 0

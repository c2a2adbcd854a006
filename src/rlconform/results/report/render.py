"""Fills the templates. Text from result files is escaped in both."""

import re
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from rlconform.core.verdict import Verdict
from rlconform.results.file import CaseResult
from rlconform.results.report.chart import build_chart
from rlconform.results.report.table import Table

_MARKDOWN_MARKS = re.compile(r"[\\`*_{}\[\]<>()#+!|~&@:$]")


def _plain(value: object) -> str:
    return _MARKDOWN_MARKS.sub(lambda mark: "\\" + mark[0], " ".join(str(value).split()))


def _environment(*, html: bool) -> Environment:
    return Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=html,
        finalize=None if html else _plain,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def render_html(table: Table) -> str:
    texts: dict[str, int] = {}  # most texts repeat across cases and cells

    def describe(cell: CaseResult) -> list[int]:
        """Labels and their texts in turn, as indexes into `texts`."""
        rows = {"message": cell.message, **cell.details, "cause": cell.cause, "fix": cell.fix}
        rows |= {"upstream": cell.link, "run again": cell.command}
        pairs = [(label, str(text)) for label, text in rows.items() if text]
        return [texts.setdefault(text, len(texts)) for pair in pairs for text in pair]

    details = [[cell and describe(cell) for cell in row.cells] for row in table.rows]
    data = {"details": details, "texts": list(texts), "cells": [c.name for c in table.columns]}
    template = _environment(html=True).get_template("page.html")
    return template.render(table=table, data=data, chart=build_chart(table))


def render_markdown(table: Table) -> str:
    red = [
        (column.name, cell)
        for row in table.rows
        for column, cell in zip(table.columns, row.cells, strict=True)
        if cell and cell.verdict.is_red
    ]
    template = _environment(html=False).get_template("summary.md")
    return template.render(table=table, red=red, verdicts=list(Verdict))

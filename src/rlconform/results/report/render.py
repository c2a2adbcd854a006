"""Fills the templates. Text from result files is escaped in both."""

import re
from collections import defaultdict
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from rlconform.core.text import several
from rlconform.core.verdict import Verdict
from rlconform.results.report.advice import advise
from rlconform.results.report.answers import answer_data, where_seen
from rlconform.results.report.catalogue import Catalogue, load_catalogue
from rlconform.results.report.chart import build_chart
from rlconform.results.report.grid import grid_data
from rlconform.results.report.libraries import build_libraries
from rlconform.results.report.table import Table
from rlconform.results.tally import Tally

_MARKDOWN_MARKS = re.compile(r"[\\`*_{}\[\]<>()#+!|~&@:$]")


def _plain(value: object) -> str:
    return _MARKDOWN_MARKS.sub(lambda mark: "\\" + mark[0], " ".join(str(value).split()))


def _environment(*, html: bool) -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=html,
        finalize=None if html else _plain,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def _tallies(table: Table, catalogue: Catalogue) -> list[Tally | None]:
    return [catalogue.tally(c.results) if c.results else None for c in table.columns]


def render_html(table: Table, catalogue: Catalogue | None = None) -> str:
    catalogue = catalogue or load_catalogue()
    libraries = build_libraries(table, catalogue)
    advice = [list(advise(library, catalogue)) for library in libraries]
    kinds = {one.observation for each in advice for one in each}
    families: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for kind, space in catalogue.spaces.items():
        if kind in kinds:
            families[catalogue.in_words(kind)][kind] = space
    template = _environment(html=True).get_template("page.html")
    return template.render(
        table=table,
        tallies=_tallies(table, catalogue),
        libraries=libraries,
        families=families,
        chart=build_chart(table),
        answers=list(map(answer_data, libraries, advice)),
        grid=grid_data(table),
        several=several,
    )


def render_markdown(table: Table, catalogue: Catalogue | None = None) -> str:
    catalogue = catalogue or load_catalogue()
    tallies = _tallies(table, catalogue)
    template = _environment(html=False).get_template("summary.md")
    return template.render(
        table=table,
        tallies=tallies,
        unexpected=[
            (column.name, alike)
            for column, tally in zip(table.columns, tallies, strict=True)
            for alike in (tally.unexpected if tally else ())
        ],
        libraries=[library for library in build_libraries(table, catalogue) if library.faults],
        verdicts=list(Verdict),
        where_seen=where_seen,
    )

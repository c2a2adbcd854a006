"""Fills the templates. Text from result files is escaped in both."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from rlconform.core.text import several
from rlconform.core.verdict import Verdict
from rlconform.results.report import markdown, remedies
from rlconform.results.report.advice import advise
from rlconform.results.report.answers import answer_data, where_seen
from rlconform.results.report.catalogue import Catalogue, load_catalogue
from rlconform.results.report.chart import build_chart
from rlconform.results.report.grid import grid_data
from rlconform.results.report.libraries import build_libraries
from rlconform.results.report.markup import Fixes, with_code
from rlconform.results.report.table import Table
from rlconform.results.report.unexpected import unexpected_results


def _filled(name: str, table: Table, catalogue: Catalogue, fixes: Fixes, **values: Any) -> str:
    is_html = name.endswith(".html")
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=is_html,
        finalize=None if is_html else markdown.escaped,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters |= {
        "with_code": with_code,
        "inline": markdown.inline,
        "block": markdown.block,
    }
    return environment.get_template(name).render(
        table=table,
        tallies=[catalogue.tally(c.results) if c.results else None for c in table.columns],
        unexpected=unexpected_results(table, fixes),
        several=several,
        **values,
    )


def render_html(table: Table, catalogue: Catalogue | None = None) -> str:
    catalogue = catalogue or load_catalogue()
    libraries, fixes = build_libraries(table, catalogue), Fixes(catalogue.spaces)
    advice = [list(advise(library, catalogue)) for library in libraries]
    kinds = {one.observation for each in advice for one in each}
    families: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for kind, space in catalogue.spaces.items():
        if kind in kinds:
            families[catalogue.in_words(kind)][kind] = space
    return _filled(
        "page.html",
        table,
        catalogue,
        fixes,
        libraries=libraries,
        families=families,
        chart=build_chart(table),
        answers=[answer_data(*pair, fixes) for pair in zip(libraries, advice, strict=True)],
        grid=grid_data(table, fixes),
        named=fixes.named,
        remedies=remedies,
    )


def render_markdown(table: Table, catalogue: Catalogue | None = None) -> str:
    catalogue = catalogue or load_catalogue()
    return _filled(
        "summary.md",
        table,
        catalogue,
        Fixes(catalogue.spaces),
        libraries=[library for library in build_libraries(table, catalogue) if library.faults],
        verdicts=list(Verdict),
        where_seen=where_seen,
    )

"""Lists the cases that the suites have for a result file's stack, with no target to ask."""

import ast
import functools
import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from rlconform.core import paths
from rlconform.libraries.interface import RegistryLibrary, Rows, libraries
from rlconform.probe.protocol import Registry
from rlconform.questions import jobs
from rlconform.results.file import Results
from rlconform.results.report.case_ids import parse_case_id
from rlconform.target.interpreter import Target


def listed_cases(results: Results) -> Mapping[str, Mapping[str, Any]]:
    """The cases of the file's algorithms, whether or not they ran, each with its row's changes.

    Tests that name their own rows are left out, and `test_flattened_model` gets every space.
    """
    names = frozenset(parse_case_id(case).algorithm for case in results.cases)
    return _cases(results.adapter, frozenset(results.versions), names)


@functools.cache
def _cases(
    adapter: str, packages: frozenset[str], names: frozenset[str]
) -> dict[str, Mapping[str, Any]]:
    cases: dict[str, Mapping[str, Any]] = {}
    for library in libraries():
        if not (isinstance(library, RegistryLibrary) and library.package in packages):
            continue
        registry: Registry = {"adapter": adapter if library.NAME == "rllib" else library.NAME}
        target = Target(Path(), {}).with_registry(library.NAME, registry)
        if library.data_file(target, "recipes") not in list(paths.FIXTURES.glob("recipes/*.toml")):
            continue
        recipes = library.recipes(target).algorithms
        registry["algorithms"] = sorted(names & set(recipes))
        rows = library.rows(target)
        rows["flattening_algorithm"] = {
            name: {"changes": {"config": recipes[name]["flattening"]}}
            for name in rows.get("flattening_algorithm", ())
        }
        cases.update(_with_rows(rows))
    return cases


def _with_rows(rows: Rows) -> Iterator[tuple[str, Mapping[str, Any]]]:
    further = {"device": ["cpu"], "accelerator": [], "space": list(jobs.spaces())}
    for test, arguments in _tests().items():
        ends = [further[name] for name in arguments if name in further]
        for name in set(arguments) & set(rows):
            for id, *end in itertools.product(rows[name], *ends):
                changes = row.get("changes", {}) if isinstance(row := rows[name][id], dict) else {}
                yield f"{test}[{'-'.join([id, *end])}]", changes


@functools.cache
def _tests() -> dict[str, list[str]]:
    """Each test's arguments. Benchmarks are left out, since they show no fault."""
    return {
        f"{file.parent.name}/{file.name}::{node.name}": [each.arg for each in node.args.args]
        for file in sorted(paths.SUITES.glob("*/test_*.py"))
        if file.parent.name != "benchmarks"
        for node in ast.parse(file.read_bytes()).body
        if isinstance(node, ast.FunctionDef) and node.name.startswith("test_")
    }

"""Writes docs/faults.md and docs/faults/*.py from the result files of the pinned cells.

tox -m pinned && python tools/fault_page.py results/*.json
"""

import re
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from rlconform import jobs, paths, recipes
from rlconform.expectations import Expectation, load_expectations
from rlconform.models.script import literal, space_source
from rlconform.results import CaseResult, Results, read_results
from rlconform.target import Target
from rlconform.verdict import Facts, Verdict

DOCS = paths.DATA / "docs"
TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("fault_scripts")),
    undefined=StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
_GYM_IDS = {"envs.cartpole": "CartPole-v1", "envs.pendulum": "Pendulum-v1"}
#: The algorithms that most readers know come first, as examples.
_FAMILIAR = ("[PPO", "[IMPALA", "[SAC", "[PG")


def _values(case: CaseResult, results: Results) -> Facts:
    test, algorithm, variant = re.split(r"[\[-]", case.name.rstrip("]"))[:3]
    several = test == "test_same_seed_multi_agent"
    if "multi_agent" in test:  # for a fault in the logs, one agent does in fewer lines
        algorithm = "PPO" if several or results.adapter == "modules" else "PG"
    target = Target(Path(), results.versions, {"adapter": results.adapter})
    recipe = recipes.recipe(target, algorithm)
    runners = 2 if "runner" in test else recipe["runners"]
    settings = recipes.merged(recipe["config"], recipe["models"] if case.suite == "models" else {})
    settings |= recipe["evaluation"] if "evaluation/" in case.message else {}
    settings |= (
        {"num_env_runners": runners}
        if results.adapter == "modules"
        else {"num_workers": runners, "num_gpus": 0}
    )
    settings["framework"] = "torch" if "torch" in results.versions else "tf"
    settings = {k: None if v == {"find": "builtins:None"} else v for k, v in settings.items()}
    space = jobs.spaces()[variant] if case.suite == "models" else recipe["env_config"].get("space")
    env = _GYM_IDS.get(recipe["env"], "")
    return {
        "adapter": results.adapter,
        "algorithm": algorithm,
        "recipe": recipe,
        "test": test,
        "several": several,
        # Without the suites' one thread for TensorFlow, which hides races.
        "budget": {k: v for k, v in recipe.get("where_known", {}).items() if "session" not in k},
        "variant": variant,
        "settings": literal(settings, []),
        "space": space and space_source(space),
        "env": env.replace("Pendulum-v1", "Pendulum-v0") if results.adapter == "trainers" else env,
    }


def _script(entry: Expectation, case: CaseResult, results: Results) -> str:
    is_about_types = case.name.startswith("test_number_gets_a_curve")  # it has no algorithm
    template = TEMPLATES.get_template(
        f"{'number_types' if is_about_types else case.suite}.py.jinja"
    )
    text = template.render(
        {} if is_about_types else _values(case, results),
        title=entry.reason.partition(". ")[0].partition(":")[0],
        cell=results.cell,
    )
    tidy = [sys.executable, "-m", "ruff"]
    for step in (["check", "--fix-only", "--select=F401,I", "--quiet"], ["format"]):
        command = [*tidy, *step, "--stdin-filename=docs/faults/script.py"]
        text = subprocess.run(
            command, input=text, text=True, capture_output=True, check=True
        ).stdout
    return text


def main(files: list[str]) -> None:
    seen: defaultdict[str, list[tuple[CaseResult, Results]]] = defaultdict(list)
    for results in map(read_results, map(Path, files)):
        for case in results.cases.values():
            if case.verdict is Verdict.KNOWN_FAULT:
                seen[case.expectation].append((case, results))
    # Entries with one reason are one fault, split only because their cases differ by version.
    faults: defaultdict[str, list[Expectation]] = defaultdict(list)
    for entry in load_expectations(paths.SUITES / "expectations.toml"):
        if entry.id in seen:
            faults[entry.reason.partition(". ")[0].rstrip(".")].append(entry)
    shutil.rmtree(DOCS / "faults", ignore_errors=True)
    rows = []
    for entry, *others in faults.values():
        sightings = [sighting for each in (entry, *others) for sighting in seen[each.id]]
        case, results = min(
            seen[entry.id],
            key=lambda s: (
                "multi_agent" in s[0].id,
                [name not in s[0].id for name in _FAMILIAR],
                s[1].cell != "default",
            ),
        )
        paths.write_atomically(DOCS / "faults" / f"{entry.id}.py", _script(entry, case, results))
        cells = list(dict.fromkeys(results.cell for _, results in sightings))
        rows.append({"entry": entry, "case": case, "cell": results.cell, "cells": cells})
    paths.write_atomically(
        DOCS / "faults.md", TEMPLATES.get_template("page.md.jinja").render(rows=rows)
    )


if __name__ == "__main__":
    main(sys.argv[1:])

"""Writes docs/faults.md from the expectations, and a script for each fault that the results show.

tox -m pinned && python tools/fault_page.py results/*.json

A fault that none of the given files shows keeps the script that it has. Only the scripts of RLlib
are generated. Those of the other libraries, and of the update and experience suites, are written
one by one.
"""

import os
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import fault_values
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from packaging.version import Version
from run_fault_scripts import cell_of

from rlconform.core import paths
from rlconform.core.tables import merged
from rlconform.core.verdict import Verdict
from rlconform.libraries.interface import all_rows, default_recipe, libraries, recipe
from rlconform.libraries.recipes import read_recipes
from rlconform.libraries.rllib.recipes import multi_agent_recipe
from rlconform.probe.protocol import Recipe
from rlconform.questions import jobs
from rlconform.questions.models.script_parts import literal, space_source
from rlconform.results.expectations import CLASSES, Expectation, load_expectations
from rlconform.results.file import CaseResult, Results, read_results
from rlconform.results.known_faults import current_faults, every_fault
from rlconform.results.report.catalogue import load_catalogue
from rlconform.target.interpreter import Target

TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("fault_scripts")),
    undefined=StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
_GYM_IDS = {"envs.cartpole": "CartPole-v1", "envs.pendulum": "Pendulum-v1"}
#: The tests whose scripts differ from those of their suite.
_OWN_TEMPLATES = {
    "test_number_gets_a_curve": "number_types",
    "test_default_trains": "defaults",
    "test_default_reserves_enough": "defaults",
}
#: The faults that only these cases show keep the scripts that they have.
_NO_TEMPLATE = re.compile(r"^(updates|experience)/|test_whole_model|_its_requirements|\+")
#: The algorithms that most readers know come first, as examples.
_FAMILIAR = ("[PPO", "[IMPALA", "[DQN", "[SAC", "[PG")
#: Variants that would make a script longer, and show no more.
_ROUNDABOUT = (
    "-tune-",
    "-vector-",
    "-runners-",
    "-two_agents-",
    "_state-",
    "-older_",
    "-next_update",
)


def _recipe(case: CaseResult, target: Target) -> Recipe:
    test, _, row = case.name.rstrip("]").partition("[")
    for kind in ("library_default", "seed_default", "resource_default"):
        if test.startswith("test_default_") and row in (rows := all_rows(target)[kind]):
            return default_recipe(target, rows[row])
    first, second, *_ = row.split("-")
    if test == "test_same_seed_multi_agent":
        return multi_agent_recipe(target, "PPO", first)
    if test == "test_same_seed_multi_agent_replay":
        return multi_agent_recipe(target, first, second)
    if "multi_agent" in test:  # for a fault in the logs, one agent does in fewer lines
        first = "PPO" if target.rllib["adapter"] == "modules" else "PG"
    return recipe(target, first, **({"runners": 2} if "runner" in test else {}))


def _values(entry: Expectation, case: CaseResult, results: Results) -> dict[str, object]:
    test, _, variant = re.split(r"[\[-]", case.name.rstrip("]"))[:3]
    names = list(
        read_recipes(paths.FIXTURES / f"recipes/{results.adapter}.toml", "rllib").algorithms
    )
    target = Target(Path(), results.versions, {"adapter": results.adapter, "algorithms": names})
    if case.suite == "learning":
        recipe, more = fault_values.of_learning(case, target)
    elif case.suite == "checkpoints":
        recipe, more = fault_values.of_trip(entry, case, target)
    else:
        recipe, more = _recipe(case, target), {}
    algorithm, runners, several = recipe["algorithm"], recipe["runners"], "policies" in recipe
    settings = merged(recipe["config"], recipe["models"] if case.suite == "models" else {})
    settings |= recipe["evaluation"] if case.code == "not-reported" else {}
    settings |= (
        {"num_env_runners": runners}
        if results.adapter == "modules"
        else {"num_workers": runners, "num_gpus": 0}
    )
    settings["framework"] = "torch" if "torch" in results.versions else "tf"
    settings = {k: None if v == {"find": "builtins:None"} else v for k, v in settings.items()}
    settings |= {"num_gpus_per_worker": 0} if recipe.get("learns_on_runners") else {}
    if test == "test_default_trains" and recipe["env"] == "special_envs.Tasks":
        settings["use_meta_env"] = False  # the script's environment has no tasks
    if case.suite == "checkpoints" and settings.pop("_env_to_module_connector", None):
        more["filtered"] = True
    if algorithm == "AlphaZero":  # the template imports its model
        del settings["model"]
    space = jobs.spaces()[variant] if case.suite == "models" else recipe["env_config"].get("space")
    env = _GYM_IDS.get(recipe["env"], "")
    return more | {
        "adapter": results.adapter,
        "algorithm": algorithm,
        "recipe": recipe,
        "test": test,
        "save_gives_result": Version(results.versions["ray"]) >= Version("2.7"),
        "several": several,
        # Without the suites' one thread for TensorFlow, which hides races.
        "budget": {k: v for k, v in recipe.get("where_known", {}).items() if "session" not in k},
        "variant": variant,
        "settings": literal(settings, []),
        "space": space and space_source(space),
        "env": env.replace("Pendulum-v1", "Pendulum-v0") if results.adapter == "trainers" else env,
    }


def _script(entry: Expectation, case: CaseResult, results: Results) -> str:
    test = case.name.partition("[")[0]
    template = TEMPLATES.get_template(f"{_OWN_TEMPLATES.get(test, case.suite)}.py.jinja")
    text = template.render(
        _values(entry, case, results)
        if "-" in case.name
        else {},  # a number's type has no algorithm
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


def _printed(*words: str) -> str:
    """A `faults` command with its output, which names the checkout's files from its top."""
    command = [sys.executable, "-m", "rlconform", "faults", *words]
    text = subprocess.check_output(command, text=True, env={**os.environ, "COLUMNS": "100"})
    return f"$ rlconform faults {' '.join(words)}\n{text.replace(f'{paths.DATA}/', '').strip()}"


def page() -> str:
    entries = load_catalogue().faults
    current = {fault.first.id for fault in current_faults(entries)}
    sections = []
    for library in libraries():
        if faults := every_fault(entry for entry in entries if entry.package == library.package):
            now = [fault for fault in faults if fault.first.id in current]
            earlier = [fault for fault in faults if fault.first.id not in current]
            newest = max(faults[0].first.tested)
            sections.append({"library": library, "newest": newest, "now": now, "earlier": earlier})
    template = TEMPLATES.get_template("page.md.jinja")
    return template.render(sections=sections, classes=CLASSES, printed=_printed, cell_of=cell_of)


def main(files: list[str]) -> None:
    seen: defaultdict[str, list[tuple[CaseResult, Results]]] = defaultdict(list)
    known = load_expectations(paths.SUITES / "expectations.toml")
    for results in map(read_results, map(Path, files)):
        for case in results.cases.values():
            if case.verdict is Verdict.KNOWN_FAULT and not _NO_TEMPLATE.search(case.id):
                for entry in known:  # one case may show several faults
                    # A script shows what a case leads with, and none of its further symptoms.
                    is_shown = entry.id in case.faults and entry.has_code(case.code)
                    if is_shown and entry.sighting == 0 and entry.covers(case.id):
                        seen[entry.id].append((case, results))
    for fault in every_fault(load_catalogue().faults):
        entry = fault.first
        if sightings := seen[entry.id]:
            case, results = min(
                sightings,
                key=lambda s: (
                    "multi_agent" in s[0].id,
                    [name in s[0].id for name in _ROUNDABOUT],
                    [name not in s[0].id for name in _FAMILIAR],
                    s[1].cell != "default",
                ),
            )
            paths.write_atomically(fault.script, _script(entry, case, results))
        elif not fault.script.exists():
            sys.exit(f"{entry.id} has no script; give a result file that shows it")
    paths.write_atomically(paths.DATA / "docs" / "faults.md", page())


if __name__ == "__main__":
    main(sys.argv[1:])

"""Shows and judges the models of a setup, with a fix that has been run where they are not ok."""

import argparse
import contextlib
from dataclasses import replace
from pathlib import Path
from typing import Any

from rlconform.cli.output import print_json
from rlconform.core.errors import InputError
from rlconform.libraries.interface import library_of
from rlconform.libraries.model_fixes import FixesModels
from rlconform.libraries.rllib.settings import located_source, parse_settings
from rlconform.libraries.sb3.checkpoint_files import is_model, suggest_model
from rlconform.libraries.setups import Asked, library_for
from rlconform.probe.protocol import READ_SPACES, REGISTRY, EnvRequest, Model
from rlconform.questions.models.advice import Answer
from rlconform.questions.models.behaviour_checks import covered
from rlconform.questions.models.checks import check_model, read_model
from rlconform.questions.models.layouts import parse_layouts
from rlconform.questions.models.leaf_checks import Reading, read_leaves
from rlconform.questions.models.script_parts import create
from rlconform.questions.models.setting_values import located
from rlconform.questions.models.spaces.build import check_limits, parse_space
from rlconform.questions.models.spaces.syntax import Misplaced
from rlconform.target.client import Options
from rlconform.target.interpreter import inspect_target
from rlconform.target.pool import Job, ProbePool


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    several: dict[str, Any] = {"action": "append", "default": []}
    add(
        "--algo",
        metavar="NAME|MODULE:CONFIG|FILE.yaml",
        help="an algorithm, or your own config; repeat it to compare",
        **several,
    )
    add("--checkpoint", metavar="PATH", help="one that you trust: its pickles run", **several)
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--space", metavar="TEXT", help="as Gymnasium prints it, or as in Python")
    source.add_argument("--env", metavar="ID|MODULE:CLASS", help="by default the config's own")
    add("--actions", metavar="TEXT", help="the action space that goes with --space")
    add("--config", metavar="KEY=VALUE", help="an algorithm or model setting", **several)
    add("--function", metavar="MODULE:NAME", help="takes the config and returns it", **several)
    add("--import", dest="imports", metavar="MODULE", help="it registers names", **several)
    add("--layout", metavar="[PART=]LAYOUT", help="such as CHW, vector or mask", **several)
    add("--train", action="store_true", help="train on a Ray without RLModules too")
    add("--fix", type=Path, metavar="FILE.py", help="write a training script with the fix")
    add("--rl-python", metavar="PATH", help="the interpreter or environment to ask")
    add("--rl-allow-network", action="store_true", help="run a Ray that cannot be kept on loopback")
    add("--json", action="store_true", help="print one JSON object")


def _common(options: argparse.Namespace) -> Asked:
    """The options that all setups share: all except --algo and --checkpoint."""
    if options.actions is not None and options.space is None:
        raise InputError("--actions goes with --space; an environment has its own")
    pairs = [text.rpartition("=") for text in options.layout]
    imports = [located(f"{name}:_").removesuffix(":_") for name in options.imports]
    settings = parse_settings(options.config)
    env: EnvRequest | None = None
    if options.env is not None:
        env = {"name": located(options.env), "folder": str(Path.cwd()), "config": {}}
        env["imports"] = imports
        for key in [key for key in settings if key.partition(".")[0] == "env_config"]:
            value, inner = settings.pop(key), key.partition(".")[2]
            if not (inner or isinstance(value, dict)):
                raise InputError(f"--config: env_config is {value!r}, but should be a table")
            env["config"] |= {inner: value} if inner else value
    return Asked(
        where="--config",
        folder=Path.cwd(),
        env=env,
        space=None if options.space is None else parse_space(options.space),
        actions=None if options.actions is None else parse_space(options.actions),
        settings=settings,
        functions=list(map(located, options.function)),
        imports=imports,
        layouts=parse_layouts("--layout", {part or "obs": layout for part, _, layout in pairs}),
    )


def _saved_model(name: str) -> str:
    """The absolute path of a file in which Stable-Baselines3 has saved. Empty for all else."""
    path = Path(name).expanduser()
    if name.endswith(".zip") and not path.exists():
        raise InputError(f"{name}: no such file")
    return str(path.absolute()) if is_model(path) else ""


def _checkpoint(name: str) -> str:
    path = Path(name).expanduser().absolute()
    try:
        if not path.exists():
            raise InputError(f"{name}: no such {'file' if path.suffix == '.zip' else 'folder'}")
        return _saved_model(str(path)) or located_source(str(path))
    except InputError:
        suggest_model(path)
        raise


def _questions(options: argparse.Namespace) -> list[Asked]:
    common, found = _common(options), []
    checkpoints = list(map(_checkpoint, options.checkpoint))
    for name in options.algo:
        if source := _saved_model(name) or located_source(name):
            found.append(replace(common, source=source, where=f"the config of {name}"))
        elif common.env or common.space:
            found.append(replace(common, algorithm=name))
        else:
            raise InputError(f"--algo {name} needs --space or --env")
    found += [replace(common, source=path, where=f"the config of {path}") for path in checkpoints]
    if not found:
        raise InputError("name an algorithm or your own config with --algo, or a --checkpoint")
    return found


def _library(probes: ProbePool, asked: Asked) -> FixesModels:
    """Finds the setup's library, and imports only that one, in the probe that will use it."""
    library = library_for(probes, asked)
    if not isinstance(library, FixesModels):
        raise InputError(f"the models of {library.TITLE} cannot be examined")
    probes.target.require(library.PACKAGE)
    (registry,) = probes.each([Job(REGISTRY, {"library": library.NAME})])
    probes.target = probes.target.with_registry(library.NAME, registry)
    return library


def _checked(probes: ProbePool, asked: Asked) -> Asked:
    """Refuses an offline algorithm, and an environment that is broken or too large."""
    if asked.algorithm:
        library = library_of(asked.algorithm)
        recipe = library.recipe(
            probes.target, library.registered_name(probes.target, asked.algorithm)
        )
        if recipe["offline"]:
            name = recipe["algorithm"]
            raise InputError(f"{name} learns from stored data; ask about an online algorithm")
    if asked.env and not asked.source:  # a source may register the name
        found, name = probes.run(Job(READ_SPACES, asked.env)), asked.env["name"]
        if found.get("problem"):
            raise InputError(f"--env {name}: {found['problem']}")
        try:
            check_limits(found["space"])
        except Misplaced as error:
            raise InputError(f"--env {name}: {error.problem}") from None
        if found["only_declares"]:  # it cannot be played, so one with its spaces stands in
            return replace(asked, env=None, space=found["space"], actions=found["actions"])
    return asked


def _summary(name: str, facts: Model) -> dict[str, Any]:
    from rlconform.questions.models.tree import preprocessing, routes

    judgement, reading = check_model(name, facts), read_model(facts)
    leaves = zip(facts["leaves"], read_leaves(facts["leaves"]), strict=True)
    return {
        "algorithm": name,
        "verdict": str(reading),
        "message": judgement.message,
        "code": judgement.code,
        "model": facts["model"],
        "parameters": facts["parameters"],
        "leaves": [
            {"path": leaf["path"], "encoder": read.encoder, "preprocessing": preprocessing(leaf)}
            | {"route": leaf.get("route", []), "routes": routes(leaf)}
            for leaf, read in leaves
        ],
        "holds": covered(facts["behaviour"]) if "behaviour" in facts and not judgement.code else [],
        "policies": {key: _summary(name, each) for key, each in facts.get("policies", {}).items()},
    }


def _print_json(answers: list[Answer]) -> None:
    each: list[dict[str, Any]] = [
        _summary(a.recipe["algorithm"], a.facts)
        | {
            "fix": a.fix and a.fix.text,
            "fixed": a.fix and _summary(a.recipe["algorithm"], a.fix.facts),
            "changed": a.changed,
            "notes": [*a.notes, *filter(None, [a.advice])],
        }
        for a in answers
    ]
    worst = max(each, key=lambda summary: list(Reading).index(summary["verdict"]))
    print_json(**worst, algorithms=each)


def _print_trees(answers: list[Answer]) -> None:
    from rich.console import Console

    from rlconform.questions.models.tree import draw

    console = Console(markup=False, highlight=False, emoji=False)
    for each in answers:
        name = each.recipe["algorithm"]
        console.print(draw(name, each.facts))
        if each.fix:
            console.print(f"\nFix, built and trained: {each.fix.text}", soft_wrap=True)
            console.print(draw(f"{name} with the fix", each.fix.facts))
        elif read_model(each.facts) is not Reading.OK:
            advice = each.advice or "None of the fixes that were tried works here."
            console.print(f"\n{advice}", soft_wrap=True)
        console.print()
        for note in each.notes:
            console.print(f"Note: {note}.", soft_wrap=True)
        if each.changed:
            console.print(f"Changed for this check: {', '.join(each.changed)}.\n", soft_wrap=True)


def run(options: argparse.Namespace) -> int:
    questions = _questions(options)
    if options.fix and (options.fix.exists() or options.fix.is_symlink()):
        raise InputError(f"{options.fix} exists already; name a new file")
    if options.fix and len(questions) > 1:
        raise InputError("--fix writes the script of one algorithm; give --algo once")
    target = inspect_target(options.rl_python, registry=False)
    with contextlib.closing(ProbePool(target, options=Options(options.rl_allow_network))) as probes:
        libraries = [_library(probes, asked) for asked in questions]
        questions = [_checked(probes, asked) for asked in questions]
        answers = [
            library.answer(probes, asked, options.train)
            for library, asked in zip(libraries, questions, strict=True)
        ]
    if options.fix and answers[0].fix:
        create(options.fix, libraries[0].fix_script(options.fix, answers[0].setup))
    (_print_json if options.json else _print_trees)(answers)
    if options.fix and not options.json:
        outcome = "Wrote" if answers[0].fix else "There is no fix to write to"
        print(f"{outcome} {options.fix}.")
    return int(any(read_model(each.facts) is not Reading.OK for each in answers))

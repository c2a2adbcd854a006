"""Shows which network an observation space gets, and a fix that has been run if it is not ok."""

import argparse
import contextlib
from dataclasses import replace
from pathlib import Path
from typing import Any

from rlconform.checks.models import Reading, check_model, read_leaf, read_model
from rlconform.cli.output import print_json
from rlconform.core.errors import InputError
from rlconform.libraries.rllib import recipes
from rlconform.libraries.rllib.advice import Answer, Subject, answer_for
from rlconform.libraries.rllib.settings import located, parse_settings
from rlconform.models.spaces.build import check_limits, parse_space
from rlconform.models.spaces.syntax import Misplaced
from rlconform.probe.protocol import READ_SPACES, REGISTRY, EnvSpaces, Model, Recipe
from rlconform.target.client import Options
from rlconform.target.interpreter import inspect_target
from rlconform.target.pool import Job, ProbePool


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--algo", action="append", required=True, metavar="NAME", help="repeat it to compare")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--space", metavar="TEXT", help="as Gymnasium prints it, or as in Python")
    source.add_argument("--env", metavar="ID|FILE.py:CLASS")
    add(
        "--config",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="an algorithm or model setting",
    )
    add("--train", action="store_true", help="also take a training step; a fix always does")
    add("--fix", type=Path, metavar="FILE.py", help="write a training script with the fix")
    add("--rl-python", metavar="PATH", help="the interpreter or environment to ask")
    add("--rl-allow-network", action="store_true", help="run a Ray that cannot be kept on loopback")
    add("--json", action="store_true", help="print one JSON object")


def _algorithm(lab: ProbePool, name: str) -> Recipe:
    recipe = recipes.recipe(lab.target, recipes.registered_name(lab.target, name))
    if recipe["offline"]:
        raise InputError(
            f"{recipe['algorithm']} learns from stored data; ask about an online algorithm"
        )
    return recipe


def _spaces_of(lab: ProbePool, env: str) -> EnvSpaces:
    found = lab.run(Job(READ_SPACES, {"name": env, "folder": str(Path.cwd()), "config": {}}))
    if found.get("problem"):
        raise InputError(f"--env {env}: {found['problem']}")
    try:
        check_limits(found["space"])
    except Misplaced as error:
        raise InputError(f"--env {env}: {error.problem}") from None
    return found


def _summary(name: str, facts: Model) -> dict[str, Any]:
    from rlconform.models.tree import preprocessing

    return {
        "algorithm": name,
        "verdict": str(read_model(facts)),
        "message": check_model(name, facts).message,
        "model": facts["model"],
        "parameters": facts["parameters"],
        "leaves": [
            {"path": leaf["path"], "encoder": read_leaf(leaf).encoder}
            | {"preprocessing": preprocessing(leaf), "route": leaf.get("route", [])}
            for leaf in facts["leaves"]
        ],
    }


def _print_json(answers: list[Answer]) -> None:
    each: list[dict[str, Any]] = [
        _summary(a.recipe["algorithm"], a.facts)
        | {
            "fix": a.fix and a.fix.text,
            "fixed": a.fix and _summary(a.recipe["algorithm"], a.fix.facts),
        }
        for a in answers
    ]
    worst = max(each, key=lambda summary: list(Reading).index(summary["verdict"]))
    print_json(**worst, algorithms=each)


def _print_trees(answers: list[Answer]) -> None:
    from rich.console import Console

    from rlconform.models.tree import draw

    console = Console(markup=False, highlight=False, emoji=False)
    for answer in answers:
        name = answer.recipe["algorithm"]
        console.print(draw(name, answer.facts))
        if answer.fix:
            console.print(f"\nFix, built and trained: {answer.fix.text}", soft_wrap=True)
            console.print(draw(f"{name} with the fix", answer.fix.facts))
        elif read_model(answer.facts) is not Reading.OK:
            console.print("\nNone of the fixes that were tried works here.")
        console.print()


def run(options: argparse.Namespace) -> int:
    subject: Subject = {"env": options.env and located(options.env)}
    if options.env is None:
        subject["space"] = parse_space(options.space)
    settings = parse_settings(options.config)
    if options.fix and (options.fix.exists() or options.fix.is_symlink()):
        raise InputError(f"{options.fix} exists already; name a new file")
    if options.fix and len(options.algo) > 1:
        raise InputError("--fix writes the script of one algorithm; give --algo once")
    target = inspect_target(options.rl_python, registry=False)
    target.require("ray")
    with contextlib.closing(ProbePool(target, options=Options(options.rl_allow_network))) as lab:
        lab.target = replace(target, rllib=lab.run(Job(REGISTRY, {"library": "rllib"})))
        chosen = [_algorithm(lab, name) for name in options.algo]
        if subject["env"] is not None:
            subject = {**subject, **_spaces_of(lab, subject["env"])}
        answers = [answer_for(lab, recipe, subject, settings, options.train) for recipe in chosen]
    if options.fix and answers[0].fix:
        from rlconform.libraries.rllib.script import write_script

        write_script(options.fix, answers[0].setup)
    (_print_json if options.json else _print_trees)(answers)
    if options.fix and not options.json:
        print(
            f"Wrote {options.fix}."
            if answers[0].fix
            else f"There is no fix to write to {options.fix}."
        )
    return int(any(read_model(answer.facts) is not Reading.OK for answer in answers))

"""Finds a fix for an RLlib setup's models, and gathers what a script needs for it."""

from dataclasses import replace
from pathlib import Path
from typing import cast

from rlconform.core.tables import merged
from rlconform.libraries.rllib.fixes import find_fix
from rlconform.libraries.setups import Asked, Plan
from rlconform.probe.protocol import (
    SETTINGS,
    Recipe,
    Settings,
)
from rlconform.probe.protocol.setups import Own, Source
from rlconform.questions.models.advice import Answer, Subject, answered, subject_of, typed_settings
from rlconform.questions.models.fixes import Examine, Fix, combined
from rlconform.target.pool import Job, ProbePool


class Setup(Subject, total=False):
    """What a script needs, to set a fix up."""

    adapter: str
    framework: str
    algorithm: str
    runners: int
    own: Own
    source: Source
    changes: Recipe
    text: str


def answer_for(
    lab: ProbePool, recipe: Recipe, subject: Subject, settings: Settings, train: bool
) -> Answer:
    """For one of the library's algorithms on a space."""
    space, actions = subject["space"], subject.get("actions")
    asked = Asked("--config", Path.cwd(), recipe["algorithm"], "", None, space, actions, settings)
    return answer(lab, asked, train)


def _setup(lab: ProbePool, plan: Plan, framework: str) -> Setup:
    recipe = plan.recipe
    return cast(Setup, subject_of(lab, recipe)) | {
        "adapter": lab.target.rllib["adapter"],
        "framework": framework,
        "algorithm": recipe["algorithm"],
        "runners": recipe["runners"],
        "own": recipe["own"],
        "source": plan.source,
        "agents": plan.fitted["agents"],
    }


def answer(lab: ProbePool, asked: Asked, train: bool) -> Answer:
    def try_fixes(plan: Plan, examine: Examine) -> Fix | None:
        (known,) = lab.each([Job(SETTINGS, {"recipe": plan.recipe})])
        agents = plan.fitted["agents"]
        return find_fix(plan.recipe, agents[0]["space"], known["model_table"], examine, agents)

    plan, found = answered(lab, asked, train, try_fixes, mendable=("mask-ignored",))
    if not found.fix:
        return found
    recipe = plan.recipe
    (known,) = lab.each([Job(SETTINGS, {"recipe": recipe})])
    theirs: Recipe = {"config": merged(recipe["own"]["filed"], typed_settings(recipe))}
    if "module" in recipe:
        theirs["module"] = recipe["module"]
    setup = _setup(lab, plan, known["framework"])
    setup["changes"], setup["text"] = merged(theirs, combined(found.fix.pieces)), found.fix.text
    return replace(found, setup=setup)

"""Finds a fix for an RLlib setup's models, and gathers what a script needs for it."""

from dataclasses import replace
from typing import cast

from rlconform.core.old_keywords import takes_old_keywords
from rlconform.core.tables import merged
from rlconform.libraries.rllib.fixes import PIECES, find_fix
from rlconform.libraries.setups import Asked, Plan
from rlconform.probe.protocol import SETTINGS, Model, Recipe
from rlconform.probe.protocol.setups import Own, Source
from rlconform.questions.models.advice import (
    Answer,
    EnvDescription,
    answered,
    describe_env,
    typed_settings,
)
from rlconform.questions.models.fixes import Examine, Fix, combined
from rlconform.target.pool import Job, ProbePool


class RLlibFix(EnvDescription, total=False):
    """What a script needs, to set a fix up."""

    adapter: str
    framework: str
    algorithm: str
    runners: int
    own: Own
    source: Source
    changes: Recipe
    text: str


@takes_old_keywords
def answer(probes: ProbePool, asked: Asked, train: bool) -> Answer:
    def try_fixes(plan: Plan, facts: Model, examine: Examine) -> Fix | None:
        (known,) = probes.each([Job(SETTINGS, {"recipe": plan.recipe})])
        return find_fix(plan.recipe, plan.fitted["agents"], known["model_table"], facts, examine)

    plan, found = answered(probes, asked, train, try_fixes, mendable=("mask-ignored", *PIECES))
    if not found.fix:
        return found
    recipe = plan.recipe
    (known,) = probes.each([Job(SETTINGS, {"recipe": recipe})])
    theirs: Recipe = {"config": merged(recipe["own"]["filed"], typed_settings(recipe))}
    if "module" in recipe:
        theirs["module"] = recipe["module"]
    setup = cast(RLlibFix, describe_env(probes, recipe)) | {
        "adapter": probes.target.rllib["adapter"],
        "framework": known["framework"],
        "algorithm": recipe["algorithm"],
        "runners": recipe["runners"],
        "own": recipe["own"],
        "source": plan.source,
        "agents": plan.fitted["agents"],
        "changes": merged(theirs, combined(found.fix.pieces)),
        "text": found.fix.text,
    }
    return replace(found, setup=setup)

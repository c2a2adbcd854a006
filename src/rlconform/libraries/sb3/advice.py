"""Finds a fix for a setup's model, and gathers what a script needs for it."""

from dataclasses import replace

from rlconform.core.old_keywords import takes_old_keywords
from rlconform.core.tables import merged
from rlconform.core.verdict import kind_of
from rlconform.libraries.sb3.fixes import candidates
from rlconform.libraries.setups import Asked
from rlconform.probe.protocol import Recipe
from rlconform.probe.protocol.setups import Own
from rlconform.questions.models.advice import (
    Answer,
    EnvDescription,
    answered,
    describe_env,
    typed_settings,
)
from rlconform.questions.models.behaviour_checks import faults
from rlconform.questions.models.fixes import combined, smallest_fix
from rlconform.target.pool import ProbePool

_USE_MASKS = (
    "Only sb3-contrib's MaskablePPO applies a mask. Use SB3_MaskablePPO, and give the environment "
    "a method action_masks()."
)


class Sb3Fix(EnvDescription, total=False):
    """What a script needs, to set a fix up."""

    algorithm: str
    own: Own
    usual_policy: str
    #: The fix, over the user's own settings.
    changes: Recipe
    text: str


@takes_old_keywords
def answer(probes: ProbePool, asked: Asked, train: bool) -> Answer:
    plan, found = answered(
        probes,
        asked,
        train,
        lambda plan, _, examine: smallest_fix(candidates(plan), examine),
        mendable=("action-outside-space",),
    )
    if any(kind_of(fault.code) == "mask-ignored" for fault in faults(found.facts)):
        return replace(found, advice=_USE_MASKS)
    if not found.fix:
        return found
    recipe = plan.recipe
    changes = merged(Recipe(config=typed_settings(recipe)), combined(found.fix.pieces))
    setup = Sb3Fix(algorithm=recipe["algorithm"], own=recipe["own"], changes=changes)
    setup |= {"usual_policy": plan.fitted["usual_policy"], "text": found.fix.text}
    return replace(found, setup={**describe_env(probes, recipe), **setup})

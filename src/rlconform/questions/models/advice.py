"""Examines the models of a setup, and has its library find a fix where they are not ok.

A library's `advice.py` has `answer`, and its `script.py` has `fix_script`.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, cast

from rlconform.core.tables import merged
from rlconform.core.verdict import Decided, Judgement, kind_of
from rlconform.libraries.setups import Asked, Plan, examine, judged
from rlconform.probe.protocol import READ_SPACES, EnvRequest, EnvSpaces, Model, Recipe, Settings
from rlconform.probe.protocol.layouts import readings
from rlconform.probe.protocol.setups import OWN_ENV
from rlconform.questions.models.checks import check_model, fault_codes, read_model
from rlconform.questions.models.fixes import Examine, Fix
from rlconform.questions.models.layouts import laid_out
from rlconform.questions.models.leaf_checks import Reading, ambiguity
from rlconform.target.pool import Job, ProbePool

_NO_ANSWER = ("not-run", "cannot-judge", "probe-died", "probe-timeout")
_NO_FIXED_SIZE = (
    "The library has no encoder for a {kind}, whose values have no fixed form. Pad or encode "
    "{name} as a Box in a wrapper, or give the algorithm a module that reads it."
)


class EnvDescription(EnvSpaces, total=False):
    """What the user asks about: a space, or an environment with its spaces."""

    env: str | None
    env_config: Settings


@dataclass(frozen=True)
class Answer:
    recipe: Recipe
    facts: Model
    fix: Fix | None
    #: What the library's `fix_script` takes.
    setup: Mapping[str, Any]
    #: The settings that were shrunk for a short run, and notes on how the setup was interpreted.
    changed: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    #: Why there is no fix, where none was tried.
    advice: str = ""


def _why_no_fix(plan: Plan, facts: Model, mendable: Collection[str]) -> str:
    """Why none of our fixes could help. Empty if one might."""
    if any(code not in mendable and kind_of(code) not in mendable for code in fault_codes(facts)):
        return "rlconform has no fix to try for this fault."
    if plan.source.get("form") == "saved":
        return "A checkpoint's weights fit only its own model. For a fix, name its config instead."
    for agent in plan.fitted["agents"]:
        for name, leaf in laid_out(agent, {}):
            if "of" in leaf:
                return _NO_FIXED_SIZE.format(kind=leaf["kind"], name=name)
    return ""


def _layout_notes(plan: Plan) -> list[str]:
    """For each leaf whose shape allows several layouts, the one that the fix assumes."""
    layouts = plan.recipe["layouts"]
    leaves = [leaf for agent in plan.fitted["agents"] for leaf in laid_out(agent, layouts)]
    return [
        ambiguity(name, leaf.get("shape", ()), readings(leaf)[0], readings(leaf))
        for name, leaf in leaves
    ]


def typed_settings(recipe: Recipe) -> Settings:
    return {k: v for k, v in recipe["config"].items() if k not in recipe["own"]["budget"]}


def describe_env(lab: ProbePool, recipe: Recipe) -> EnvDescription:
    if recipe["env"] != OWN_ENV:
        shown = recipe["env_config"]
        return EnvDescription(env=None, space=shown["space"], actions=shown["actions"])
    if recipe["own"]["keeps_env"]:
        return EnvDescription(env=None)
    env = cast(EnvRequest, recipe["env_config"])
    spaces = cast(EnvDescription, lab.run(Job(READ_SPACES, env)))
    return spaces | {"env": env["name"], "env_config": env["config"]}


def answered(
    lab: ProbePool,
    asked: Asked,
    train: bool,
    try_fixes: Callable[[Plan, Model, Examine], Fix | None],
    *,
    mendable: Collection[str],
) -> tuple[Plan, Answer]:
    """A setup whose behaviour can be examined is trained, whatever `train` says.

    `mendable` has the codes or kinds of the faults that one of the library's fixes may remove.
    """
    tries: list[tuple[Plan, Model]] = []

    def judge(plan: Plan) -> Judgement:
        tries.append((plan, examine(lab, plan, train=train or plan.fitted["whole"])))
        return check_model(plan.recipe["algorithm"], tries[-1][1])

    judgement = judged(lab, asked, judge, examined=True)
    changed = judgement.details["settings changed"]
    counted = [each for each in tries if each[0].details["settings changed"] == changed]
    if not counted or kind_of(judgement.code) in _NO_ANSWER:
        raise Decided(judgement)
    plan, facts = counted[0]
    fix, advice, notes = None, "", judgement.details["notes"].splitlines()

    def with_changes(changes: Recipe, train: bool) -> Model:
        return examine(lab, plan, merged(plan.recipe, changes), train=train)

    is_ok = read_model(facts) is Reading.OK
    if not is_ok and not (advice := _why_no_fix(plan, facts, mendable)) and plan.fitted["agents"]:
        fix = try_fixes(plan, facts, with_changes)
    if kind_of(judgement.code) == "raised" and judgement.cause:
        notes.append(f"{judgement.cause} {judgement.fix}".removesuffix("."))
    notes += _layout_notes(plan) if fix and not facts["leaves"] else []
    notes = list(dict.fromkeys(filter(None, notes)))
    return plan, Answer(plan.recipe, facts, fix, {}, plan.fitted["changed"], notes, advice)


# Their names in an earlier release.
Subject = EnvDescription
subject_of = describe_env

"""Examines the models of a setup, and finds a fix where they are not ok."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from rlconform.checks.behaviour import faults
from rlconform.checks.leaves import ambiguity
from rlconform.checks.models import Reading, check_model, read_model
from rlconform.core.tables import merged
from rlconform.core.verdict import Decided, Judgement, kind_of
from rlconform.libraries.rllib.fixes import find_fix
from rlconform.libraries.setups import Asked, Plan, examine, judged
from rlconform.models.fixes import Fix, combined
from rlconform.models.layouts import laid_out
from rlconform.probe.protocol import (
    READ_SPACES,
    SETTINGS,
    EnvRequest,
    EnvSpaces,
    Model,
    Recipe,
    Settings,
)
from rlconform.probe.protocol.layouts import readings
from rlconform.probe.protocol.setups import OWN_ENV, Own, Source
from rlconform.target.pool import Job, ProbePool

_NO_ANSWER = ("not-run", "cannot-judge", "probe-died", "probe-timeout")
_NO_FIXED_SIZE = (
    "RLlib has no encoder for a {kind}, whose values have no fixed form. Pad or encode {name} as a "
    "Box in a wrapper, or give the algorithm a module that reads it."
)


class Subject(EnvSpaces, total=False):
    """What the user asks about: a space, or an environment with its spaces."""

    env: str | None
    env_config: Settings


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


@dataclass(frozen=True)
class Answer:
    recipe: Recipe
    facts: Model
    fix: Fix | None
    setup: Setup
    #: The settings that the budget changed, and how the setup was taken.
    changed: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    #: Why there is no fix, where none was tried.
    advice: str = ""


def answer_for(
    lab: ProbePool, recipe: Recipe, subject: Subject, settings: Settings, train: bool
) -> Answer:
    """For one of the library's algorithms on a space."""
    space, actions = subject["space"], subject.get("actions")
    asked = Asked("--config", Path.cwd(), recipe["algorithm"], "", None, space, actions, settings)
    return answer(lab, asked, train)


def _untried(plan: Plan, facts: Model) -> str:
    """Why no fix of ours could help, or else nothing."""
    codes = {
        kind_of(f.code) for m in facts.get("policies", {"": facts}).values() for f in faults(m)
    }
    if codes - {"mask-ignored"}:
        return "The fault lies in the setup's own code, so no fix was tried."
    if plan.source.get("form") == "saved":
        return "A checkpoint's weights fit only its own model. For a fix, name its config instead."
    for agent in plan.fitted["agents"]:
        for name, leaf in laid_out(agent, {}):
            if "of" in leaf:
                return _NO_FIXED_SIZE.format(kind=leaf["kind"], name=name)
    return ""


def _readings_taken(plan: Plan) -> list[str]:
    """Those of a fix, where a shape leaves a choice."""
    layouts = plan.recipe["layouts"]
    leaves = [leaf for agent in plan.fitted["agents"] for leaf in laid_out(agent, layouts)]
    return [
        ambiguity(name, leaf.get("shape", ()), readings(leaf)[0], readings(leaf))
        for name, leaf in leaves
    ]


def _setup(lab: ProbePool, plan: Plan, framework: str) -> Setup:
    recipe, setup = plan.recipe, Setup(env=None)
    if recipe["env"] != OWN_ENV:
        setup |= {
            "space": recipe["env_config"]["space"],
            "actions": recipe["env_config"]["actions"],
        }
    elif not recipe["own"]["keeps_env"]:
        env = cast(EnvRequest, recipe["env_config"])
        setup |= cast(Setup, lab.run(Job(READ_SPACES, env)))
        setup |= {"env": env["name"], "env_config": env["config"]}
    return setup | {
        "adapter": lab.target.rllib["adapter"],
        "framework": framework,
        "algorithm": recipe["algorithm"],
        "runners": recipe["runners"],
        "own": recipe["own"],
        "source": plan.source,
        "agents": plan.fitted["agents"],
    }


def answer(lab: ProbePool, asked: Asked, train: bool) -> Answer:
    """Where the whole model can be judged it is trained, whatever `train` says."""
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
    recipe, agents, fix, advice = plan.recipe, plan.fitted["agents"], None, ""
    (known,) = lab.each([Job(SETTINGS, {"recipe": recipe})])
    notes = judgement.details["notes"].splitlines()

    def with_changes(changes: Recipe, train: bool) -> Model:
        return examine(lab, plan, merged(recipe, changes), train=train)

    if read_model(facts) is not Reading.OK and not (advice := _untried(plan, facts)) and agents:
        fix = find_fix(recipe, agents[0]["space"], known["model_table"], with_changes, agents)
    setup = Setup()
    if fix:
        typed = {k: v for k, v in recipe["config"].items() if k not in recipe["own"]["budget"]}
        theirs: Recipe = {"config": merged(recipe["own"]["filed"], typed)}
        if "module" in recipe:
            theirs["module"] = recipe["module"]
        setup = _setup(lab, plan, known["framework"])
        setup["changes"], setup["text"] = merged(theirs, combined(fix.pieces)), fix.text
        notes += _readings_taken(plan) if not facts["leaves"] else []
    notes = list(dict.fromkeys(filter(None, notes)))
    return Answer(recipe, facts, fix, setup, plan.fitted["changed"], notes, advice)

"""Examines the model that RLlib gives a space, and finds a fix where it is not ok."""

from dataclasses import dataclass
from typing import cast

from rlconform.checks.models import Reading, read_model
from rlconform.core.tables import merged
from rlconform.libraries import jobs
from rlconform.libraries.rllib.fixes import find_fix
from rlconform.libraries.rllib.settings import as_changes
from rlconform.models.fixes import Fix, combined
from rlconform.models.spaces.build import parse_space
from rlconform.probe.protocol import SETTINGS, EnvSpaces, Model, Recipe, Settings
from rlconform.target.pool import Job, ProbePool

_ACTIONS = {"discrete": "Discrete(3)", "continuous": "Box(-1, 1, (2,))"}


class Subject(EnvSpaces, total=False):
    """What the user asks about: a space, or an environment with its spaces."""

    env: str | None


class Setup(Subject, total=False):
    """What a script needs, to set a fix up."""

    adapter: str
    framework: str
    algorithm: str
    runners: int
    changes: Recipe
    text: str


@dataclass(frozen=True)
class Answer:
    recipe: Recipe
    facts: Model
    fix: Fix | None
    setup: Setup


def answer_for(
    lab: ProbePool, recipe: Recipe, subject: Subject, settings: Settings, train: bool
) -> Answer:
    known = lab.run(Job(SETTINGS, {"recipe": recipe}))
    asked = as_changes(settings, known)
    actions = subject.get("actions") or parse_space(_ACTIONS[str(recipe["actions"])])
    budget = merged(recipe, {"config": recipe["models"]}) | {"models": {}, "actions": actions}

    def examine(changes: Recipe, train: bool) -> Model:
        changed = merged(merged(budget, asked), changes)
        return lab.run(jobs.model(changed, subject["space"], train=train))

    facts = examine({}, train)
    fix = None
    if read_model(facts) is not Reading.OK:
        fix = find_fix(recipe, subject["space"], known["model_table"], examine)
    setup = Setup(
        adapter=lab.target.rllib["adapter"],
        framework=known["framework"],
        algorithm=recipe["algorithm"],
        runners=recipe["runners"],
    )
    setup |= cast(Setup, {**subject, "actions": actions})
    if fix:
        setup["changes"], setup["text"] = merged(asked, combined(fix.pieces)), fix.text
    return Answer(recipe, facts, fix, setup)

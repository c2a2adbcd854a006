"""Turns a project's algorithms and environments into recipes and jobs."""

import re
from collections.abc import Callable
from dataclasses import replace

from rlconform.core.errors import InputError
from rlconform.core.old_keywords import takes_old_keywords
from rlconform.core.verdict import Judgement, Verdict, not_run
from rlconform.libraries import setups
from rlconform.libraries.custom.learning import judge_learning
from rlconform.libraries.custom.recipes import agent_outcome, recipe_for
from rlconform.libraries.setups import Asked, Plan, for_any_space, library_for
from rlconform.probe.protocol import (
    PLAY,
    READ_SPACES,
    RUN_CHECKER,
    EnvRequest,
    EnvSpaces,
    Fitted,
    PlayRequest,
    Recipe,
    Run,
)
from rlconform.probe.protocol.scripted import PLAY_ENDINGS, Endings
from rlconform.probe.protocol.setups import Checked, Source
from rlconform.project.config import Environment, Training
from rlconform.project.remedies import note_on_missing_remedies, trying_remedies
from rlconform.questions import jobs
from rlconform.questions.devices import as_on_the_cpu
from rlconform.questions.scripted.jobs import Check, ScriptedTraining
from rlconform.remedies.catalogue import LEARNING
from rlconform.target.pool import Job, ProbePool

_OUR_REMEDY = re.compile(r"(rlconform\.)?remedies\b")


def _request(probes: ProbePool, environment: Environment) -> EnvRequest:
    if "gym" not in probes.target.versions:
        probes.target.require("gymnasium")
    return setups.environment(environment.as_facts())


@takes_old_keywords
def episodes(probes: ProbePool, environment: Environment, seed: int) -> Job[PlayRequest, Run]:
    return Job(PLAY, {**_request(probes, environment), "seed": seed})


@takes_old_keywords
def checker(probes: ProbePool, environment: Environment) -> Job[EnvRequest, Checked]:
    return Job(RUN_CHECKER, _request(probes, environment))


def endings(probes: ProbePool, environment: Environment) -> Job[EnvRequest, Endings]:
    return Job(PLAY_ENDINGS, _request(probes, environment))


def _asked(training: Training) -> Asked:
    environment = training.environment
    return Asked(
        where=f"the config of {training.name}",
        folder=environment.folder,
        algorithm=training.algorithm,
        source=training.source,
        env=None if environment.source == training.source else environment.as_facts(),
        settings=training.config,
        functions=training.functions,
        imports=environment.imports,
        layouts=training.layouts,
    )


@takes_old_keywords
def training_recipe(probes: ProbePool, training: Training, *, for_models: bool = False) -> Recipe:
    """The project's own setup, under a tiny budget. The cases choose the seed."""
    if training.agent:
        environment = _request(probes, training.environment)
        return recipe_for(training.name, training.agent, environment, training.config)
    asked = _asked(training)
    plan = library_for(probes, asked).plan(probes, asked, examined=for_models, full_size=False)
    return for_any_space(plan.recipe) if for_models else plan.recipe


@takes_old_keywords
def judged(
    probes: ProbePool,
    training: Training,
    judge: Callable[[Plan], Judgement],
    *,
    examined: bool = False,
    mends: str = "",
) -> Judgement:
    """What `judge` finds under the tiny budget, with the settings that this has changed.

    Where the budget may have caused an error, the setup is judged again at its own sizes.
    A failure is tried again with the known remedies of the kind `mends`.
    """
    if training.agent:
        return _judged_as_agent(probes, training, judge)
    judge = trying_remedies(probes, judge, mends) if mends else judge
    found = setups.judged(probes, _asked(training), judge, examined=examined)
    remedies = [name for name in training.functions if _OUR_REMEDY.match(name) and training.source]
    note = f"only this check has {', '.join(remedies)}; your own training must call that too"
    return _noted(found, note if remedies else "")


def _noted(found: Judgement, *more: str) -> Judgement:
    notes = "\n".join(filter(None, [found.details.get("notes"), *more]))
    return replace(found, details={**found.details, "notes": notes})


def judged_on_scripts(
    probes: ProbePool,
    training: Training,
    seed: int,
    check: Check,
    note: Callable[[ScriptedTraining], str] = lambda _: "",
) -> Judgement:
    """What `check` finds when the setup trains on scripted rewards and episode endings."""
    probes.target.require("torch")

    def judge(plan: Plan) -> Judgement:
        scripted = ScriptedTraining(probes, training.name, plan.recipe, seed)
        return _noted(check(scripted), note(scripted), note_on_missing_remedies(probes, plan))

    return judged(probes, training, judge, mends=LEARNING)


def trains_on(probes: ProbePool, training: Training, accelerator: str) -> Judgement:
    """Whether the setup trains with its learner on a device."""

    def judge(plan: Plan) -> Judgement:
        def train(device: str) -> Judgement:
            probes.each([jobs.training(plan.recipe, device)])
            return Judgement(Verdict.PASS, f"{training.name} trains with no tensor out of place.")

        return as_on_the_cpu(probes.facts, training.name, accelerator, train)

    return judged(probes, training, judge)


def _judged_as_agent(
    probes: ProbePool, training: Training, judge: Callable[[Plan], Judgement]
) -> Judgement:
    if len(spaces_of(probes, training.environment)["agents"]) > 1:
        raise not_run("one agent", "a class of your own gets only environments with one agent")
    plan = Plan(training_recipe(probes, training), Fitted(changed=[], notes=[]), Source())
    return agent_outcome(lambda: judge(plan))


def require_library(training: Training, capability: str) -> None:
    if training.agent:
        reason = f"the {capability} of a class of your own are not checked"
        raise not_run(capability, reason)


def learns(probes: ProbePool, training: Training, seed: int, question: str = "") -> Judgement:
    """Whether a user's class learns the values that `question` asks for, or else the actions."""
    spaces = spaces_of(probes, training.environment)
    return judged(
        probes, training, lambda plan: judge_learning(probes, plan.recipe, spaces, seed, question)
    )


@takes_old_keywords
def spaces_of(probes: ProbePool, environment: Environment) -> EnvSpaces:
    (found,) = probes.each([Job(READ_SPACES, _request(probes, environment))])
    if problem := found.get("problem"):
        raise InputError(f"The environment {environment.name} cannot be used: {problem}")
    return found

"""Turns a project's algorithms and environments into recipes and jobs."""

from collections.abc import Callable

from rlconform.core.errors import InputError
from rlconform.core.verdict import Judgement
from rlconform.libraries import setups
from rlconform.libraries.setups import Asked, Plan, for_any_space, library_for
from rlconform.probe.protocol import (
    PLAY,
    READ_SPACES,
    RUN_CHECKER,
    EnvRequest,
    EnvSpaces,
    PlayRequest,
    Recipe,
    Run,
)
from rlconform.probe.protocol.setups import Checked
from rlconform.project.config import Environment, Training
from rlconform.target.pool import Job, ProbePool


def _request(lab: ProbePool, environment: Environment) -> EnvRequest:
    if "gym" not in lab.target.versions:
        lab.target.require("gymnasium")
    return setups.environment(environment.as_facts())


def episodes(lab: ProbePool, environment: Environment, seed: int) -> Job[PlayRequest, Run]:
    return Job(PLAY, {**_request(lab, environment), "seed": seed})


def checker(lab: ProbePool, environment: Environment) -> Job[EnvRequest, Checked]:
    return Job(RUN_CHECKER, _request(lab, environment))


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


def training_recipe(lab: ProbePool, training: Training, *, for_models: bool = False) -> Recipe:
    """The project's own setup, under a tiny budget. The cases choose the seed."""
    asked = _asked(training)
    plan = library_for(lab, asked).plan(lab, asked, examined=for_models, full_size=False)
    return for_any_space(plan.recipe) if for_models else plan.recipe


def judged(
    lab: ProbePool,
    training: Training,
    judge: Callable[[Plan], Judgement],
    *,
    examined: bool = False,
) -> Judgement:
    """What `judge` finds under the tiny budget, with the settings that this has changed.

    Where the budget may have caused an error, the setup is judged again at its own sizes.
    """
    return setups.judged(lab, _asked(training), judge, examined=examined)


def spaces_of(lab: ProbePool, environment: Environment) -> EnvSpaces:
    found = lab.run(Job(READ_SPACES, _request(lab, environment)))
    if problem := found.get("problem"):
        raise InputError(f"The environment {environment.name} cannot be used: {problem}")
    return found

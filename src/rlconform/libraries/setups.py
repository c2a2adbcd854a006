"""Has a library turn a team's setup into a recipe, and judges that under a tiny budget."""

import functools
import re
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast

from rlconform.core.errors import InputError
from rlconform.core.old_keywords import takes_old_keywords
from rlconform.core.raised import judge_error
from rlconform.core.tables import merged
from rlconform.core.verdict import Judgement, Verdict, kind_of, not_run, outcome
from rlconform.libraries.interface import Library, libraries, library_of
from rlconform.probe.protocol import (
    FIT,
    READ_SOURCE,
    EnvRequest,
    Fitted,
    Model,
    Raised,
    Recipe,
    Settings,
    Space,
)
from rlconform.probe.protocol.layouts import mask_like
from rlconform.probe.protocol.setups import Own, Source
from rlconform.questions import jobs
from rlconform.questions.models.spaces.build import parse_space
from rlconform.target.pool import Job, ProbePool

_ACTIONS = {"discrete": "Discrete(3)", "continuous": "Box(-1, 1, (2,))"}
_NO_FILE = re.compile(r"No such file or directory: '([^']+)'")
_NO_GPU = re.compile(r"not compiled with CUDA|No CUDA GPUs|no NVIDIA driver|Expected all tensors")


@dataclass(frozen=True)
class Asked:
    """A setup as the user names it."""

    #: How an error names its settings.
    where: str
    folder: Path
    #: A name in a library's registry. With a `source`, it counts only if that names none.
    algorithm: str = ""
    #: A config in Python, a file of settings, or a checkpoint.
    source: str = ""
    #: `env` replaces the source's own environment. So does a stand-in with `space` and `actions`.
    env: EnvRequest | None = None
    space: Space | None = None
    actions: Space | None = None
    settings: Settings = field(default_factory=dict)
    functions: Sequence[str] = ()
    imports: Sequence[str] = ()
    layouts: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    fitted: Fitted
    source: Source

    @property
    def details(self) -> dict[str, str]:
        changed, notes = self.fitted["changed"], self.fitted["notes"]
        return {"settings changed": ", ".join(changed), "notes": "\n".join(notes)}


class TakesSetups(Library):
    """The capability to run a team's config, file of settings or checkpoint."""

    @abstractmethod
    def plan(self, probes: ProbePool, asked: Asked, *, examined: bool, full_size: bool) -> Plan:
        """The setup under a tiny budget, or with `full_size` under the user's sizes.

        With `examined`, for `examine`. Raises InputError for a setting that is wrong.
        """

    def claims(self, probes: ProbePool, asked: Asked) -> bool:
        """Whether a setup is this library's, even if the algorithm's name is another's."""
        return False

    def environment(self, given: EnvRequest) -> EnvRequest:
        """If `given` is a file of this library's settings, the environment that the file names."""
        return given

    def explain_error(
        self, probes: ProbePool, error: Raised, plan: Callable[[], Plan]
    ) -> Judgement | None:
        """The error with its cause, if that can be found. `plan` gives the setup to try."""
        return None


def _taking_setups() -> list[TakesSetups]:
    return [library for library in libraries() if isinstance(library, TakesSetups)]


@takes_old_keywords
def library_for(probes: ProbePool, asked: Asked) -> TakesSetups:
    named = library_of(asked.algorithm)
    others = (library for library in _taking_setups() if library is not named)
    found = next((library for library in others if library.claims(probes, asked)), named)
    if not isinstance(found, TakesSetups):
        raise not_run("setups", f"{found.TITLE} runs only its own recipes")
    return found


def environment(given: EnvRequest) -> EnvRequest:
    """The environment that a library's file of settings names. Any other stays as it is."""
    for library in _taking_setups():
        given = library.environment(given)
    return given


def probed_source(probes: ProbePool, library: Library, asked: Asked, own: Own) -> Source:
    (source,) = probes.each([Job(READ_SOURCE, {"library": library.NAME, "own": own})])
    if problem := source.get("problem"):
        raise InputError(f"{asked.source} cannot be loaded: {problem}")
    return source


def on_a_stand_in(recipe: Recipe, asked: Asked) -> Recipe:
    """The recipe, on an environment that has the observation space that was asked about.

    If the user names no action space, it has one that fits the mask, or else a default.
    """
    assert asked.space
    size = next((size for _, size in mask_like(asked.space, asked.layouts) if size > 1), 0)
    masked = f"Discrete({size})" if size and recipe["actions"] == "discrete" else ""
    actions = asked.actions or parse_space(masked or _ACTIONS[str(recipe["actions"])])
    shown = {"space": asked.space, "actions": actions, "layouts": asked.layouts}
    return recipe | {"env": recipe["showing"], "env_config": recipe["env_config"] | shown}


@takes_old_keywords
def fitted_to(probes: ProbePool, asked: Asked, recipe: Recipe) -> Fitted:
    (fitted,) = probes.each([Job(FIT, {"recipe": recipe})])
    if problem := fitted.get("problem"):
        raise InputError(f"{asked.where} cannot be built: {problem}")
    return fitted


def for_any_space(recipe: Recipe) -> Recipe:
    """A setup's recipe for `jobs.model`, which shows it a space in place of its environment."""
    own = recipe["own"]
    smaller = {
        k: v for k, v in recipe["models"].items() if k in own["budget"] or k not in recipe["config"]
    }
    changes = {"budget": list(dict.fromkeys([*own["budget"], *smaller])), "examined": False}
    return merged(recipe, {"config": smaller, "own": changes}) | {"models": {}}


@takes_old_keywords
def examine(probes: ProbePool, plan: Plan, recipe: Recipe | None = None, *, train: bool) -> Model:
    """The models of a plan, or of a changed `recipe` of it."""
    recipe, agents = recipe or plan.recipe, plan.fitted["agents"]
    if recipe["offline"]:
        raise not_run(recipe["algorithm"], "it learns from stored data, and samples with no model")
    if plan.fitted["whole"]:
        return probes.run(jobs.whole_model(recipe, train=train))
    if "unfollowed" in plan.fitted:
        raise not_run("RLModules", plan.fitted["unfollowed"])
    shown = for_any_space(recipe) | {"actions": agents[0]["actions"]}
    return probes.run(jobs.model(shown, agents[0]["space"], train=train))


def may_be_ours(judgement: Judgement) -> bool:
    """Whether a budget that is too small could have caused this."""
    return kind_of(judgement.code) in ("raised", "refused") or judgement.code.endswith(":idle")


def latest_error(probes: ProbePool, found: Judgement) -> Raised | None:
    """The error that this judgement rests on, if it is that of the latest run."""
    error = cast(Raised | None, probes.facts[-1].get("error")) if probes.facts else None
    return error if error and judge_error(error).evidence == found.evidence else None


def _reclassified(asked: Asked, plan: Plan, found: Judgement) -> Judgement:
    """Reclassifies an error that our code, our working folder or our budget has caused."""
    if found.details.get("raised at", "").startswith("rlconform/probe/"):
        message = f"rlconform's own code cannot handle this setup, but should. {found.evidence}"
        return Judgement(Verdict.CRASH, message, details=found.details, code="cannot-judge")
    file = _NO_FILE.search(found.evidence)
    if file and not Path(file[1]).is_absolute() and (asked.folder / file[1]).exists():
        reason = f"the setup reads {file[1]}, and a training does not run in the project's folder"
        return not_run("folder", reason, "Find the file from __file__.").judgement
    if _NO_GPU.search(found.evidence) and any("gpu" in line for line in plan.fitted["changed"]):
        return not_run("cuda", "the setup needs the GPU that the budget took away").judgement
    return found


@takes_old_keywords
def judged(
    probes: ProbePool, asked: Asked, judge: Callable[[Plan], Judgement], *, examined: bool = False
) -> Judgement:
    """An error under the tiny budget counts only if the user's own sizes have one too."""
    library = library_for(probes, asked)
    plan = library.plan(probes, asked, examined=examined, full_size=False)
    found, notes = outcome(judge, plan), []
    error = latest_error(probes, found)
    is_custom = asked.source or asked.env or asked.functions or asked.settings
    full = None
    if is_custom and may_be_ours(found):
        full = library.plan(probes, asked, examined=examined, full_size=True)
    if full and full.fitted["changed"] != plan.fitted["changed"]:
        again = outcome(judge, full)
        if kind_of(again.code) in ("out-of-time", "probe-timeout"):
            reason = f"at its own sizes it runs out of time, and under the budget: {found.message}"
            again = not_run("time", reason, "Raise --rl-timeout.").judgement
        elif again.verdict is Verdict.PASS:
            notes.append("the tiny budget does not fit this setup, so it ran at its own sizes")
        if (again.code, again.evidence) != (found.code, found.evidence):
            found, plan, error = again, full, latest_error(probes, again)
    if error and is_custom and not found.symptoms:
        usual = functools.partial(library.plan, probes, asked, examined=False, full_size=False)
        found = library.explain_error(probes, error, usual) or found
    found = _reclassified(asked, plan, found)
    notes = [plan.details["notes"], found.details.get("notes", ""), *notes]
    details = {**found.details, **plan.details, "notes": "\n".join(filter(None, notes))}
    return replace(found, details=details)

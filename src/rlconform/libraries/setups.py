"""The seam for a team's own setup: a library's `setups.py` turns one into a recipe."""

import importlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

from rlconform.core.errors import InputError
from rlconform.core.tables import merged
from rlconform.core.verdict import Decided, Judgement, Verdict, kind_of, not_run
from rlconform.libraries.interface import Library, libraries, library_of
from rlconform.probe.protocol import FIT, EnvRequest, Fitted, Model, Recipe, Settings, Space
from rlconform.probe.protocol.layouts import mask_like
from rlconform.probe.protocol.setups import Source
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
    #: In place of the source's own environment: another, or one that shows `space`.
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


class Setups(Protocol):
    def plan(self, lab: ProbePool, asked: Asked, *, examined: bool, full_size: bool) -> Plan:
        """The setup under a tiny budget, or with `full_size` under its own sizes.

        With `examined`, for `examine`. Raises InputError for a setting that is wrong.
        """

    def claims(self, lab: ProbePool, asked: Asked) -> bool:
        """Whether a source is this library's, where the algorithm's name does not say."""

    def environment(self, given: EnvRequest) -> EnvRequest:
        """The environment that a file of settings names. Any other stays as it is."""


def part_of(library: Library, name: str) -> Any:
    """The module of this name in a library's folder."""
    return importlib.import_module(f".{library.NAME}.{name}", __package__)


def setups_of(algorithm: str = "") -> Setups:
    return part_of(library_of(algorithm), "setups")


def library_for(lab: ProbePool, asked: Asked) -> Library:
    named = library_of(asked.algorithm)
    if named.PREFIX or not asked.source:
        return named
    return next((one for one in libraries() if part_of(one, "setups").claims(lab, asked)), named)


def on_a_stand_in(recipe: Recipe, asked: Asked) -> Recipe:
    """On an environment that shows the space that was asked about.

    Where the user names no actions, it has those that a mask suggests, or the algorithm's usual.
    """
    assert asked.space
    size = next((size for _, size in mask_like(asked.space, asked.layouts) if size > 1), 0)
    masked = f"Discrete({size})" if size and recipe["actions"] == "discrete" else ""
    actions = asked.actions or parse_space(masked or _ACTIONS[str(recipe["actions"])])
    shown = {"space": asked.space, "actions": actions, "layouts": asked.layouts}
    return recipe | {"env": recipe["showing"], "env_config": recipe["env_config"] | shown}


def fitted_to(lab: ProbePool, asked: Asked, recipe: Recipe) -> Fitted:
    (fitted,) = lab.each([Job(FIT, {"recipe": recipe})])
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


def examine(lab: ProbePool, plan: Plan, recipe: Recipe | None = None, *, train: bool) -> Model:
    """The models of a plan, or of a changed `recipe` of it."""
    recipe, agents = recipe or plan.recipe, plan.fitted["agents"]
    if recipe["offline"]:
        raise not_run(recipe["algorithm"], "it learns from stored data, and samples with no model")
    if plan.fitted["whole"]:
        return lab.run(jobs.whole_model(recipe, train=train))
    if "unfollowed" in plan.fitted:
        raise not_run("RLModules", plan.fitted["unfollowed"])
    shown = for_any_space(recipe) | {"actions": agents[0]["actions"]}
    return lab.run(jobs.model(shown, agents[0]["space"], train=train))


def may_be_ours(judgement: Judgement) -> bool:
    """Whether a budget that is too small could have caused this."""
    return kind_of(judgement.code) in ("raised", "refused") or judgement.code.endswith(":idle")


def _outcome(judge: Callable[[Plan], Judgement], plan: Plan) -> Judgement:
    try:
        return judge(plan)
    except Decided as decided:
        return decided.judgement


def _excuse(asked: Asked, plan: Plan, found: Judgement) -> Judgement:
    """For an error that is ours, or comes of the place where we run the setup."""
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


def judged(
    lab: ProbePool, asked: Asked, judge: Callable[[Plan], Judgement], *, examined: bool = False
) -> Judgement:
    """An error under the tiny budget counts only if the user's own sizes have one too."""
    setups: Setups = part_of(library_for(lab, asked), "setups")
    plan = setups.plan(lab, asked, examined=examined, full_size=False)
    found, notes = _outcome(judge, plan), []
    is_own = asked.source or asked.env or asked.functions or asked.settings
    doubtful = bool(is_own) and may_be_ours(found)
    full = doubtful and setups.plan(lab, asked, examined=examined, full_size=True)
    if full and full.fitted["changed"] != plan.fitted["changed"]:
        again = _outcome(judge, full)
        if kind_of(again.code) in ("out-of-time", "probe-timeout"):
            reason = f"at its own sizes it runs out of time, and under the budget: {found.message}"
            again = not_run("time", reason, "Raise --rl-timeout.").judgement
        elif again.verdict is Verdict.PASS:
            notes.append("the tiny budget does not fit this setup, so it ran at its own sizes")
        if (again.code, again.evidence) != (found.code, found.evidence):
            found, plan = again, full
    found = _excuse(asked, plan, found)
    notes = [plan.details["notes"], found.details.get("notes", ""), *notes]
    details = {**found.details, **plan.details, "notes": "\n".join(filter(None, notes))}
    return replace(found, details=details)

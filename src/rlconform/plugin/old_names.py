"""The fixtures and attributes that suites written for earlier releases use."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pytest

from rlconform.core.old_keywords import takes_old_keywords
from rlconform.libraries.interface import Library, learning_recipe
from rlconform.probe.protocol import Recipe
from rlconform.questions.checkpoints.jobs import CheckpointJudge
from rlconform.questions.checkpoints.rows import CheckpointRow
from rlconform.questions.learning.jobs import LearningJudge
from rlconform.questions.learning.rows import LearningRow


def _alias(name: str) -> property:
    def get(owner: object) -> Any:
        found = getattr(owner, name)
        return takes_old_keywords(found) if inspect.ismethod(found) else found

    return property(get)


for _class, _names in {
    Library: {
        "lesson_recipe": "learning_recipe",
        "trip_recipe": "checkpoint_recipe",
        "usual_way": "restore_method",
    },
    CheckpointJudge: {
        "lab": "probes",
        "act_alone": "act_standalone",
        "acts_alone": "acts_standalone",
    },
    CheckpointRow: {"way": "method"},
    LearningJudge: {"lab": "probes"},
    LearningRow: {"lesson": "environment", "plain": "baseline"},
}.items():
    for _old, _new in _names.items():
        setattr(_class, _old, _alias(_new))

for _class, _methods in {
    CheckpointJudge: "keeps restore",
    LearningJudge: "actions clipping figures memory offline schedule unknown_key values",
}.items():
    for _method in _methods.split():
        setattr(_class, _method, takes_old_keywords(getattr(_class, _method)))


@dataclass(frozen=True)
class Tutor(LearningJudge):
    lesson_recipe: Callable[..., Recipe] = learning_recipe

    def __post_init__(self) -> None:
        object.__setattr__(self, "make_recipe", self.lesson_recipe)


@pytest.fixture
def tutor(learning_judge: LearningJudge) -> Tutor:
    return Tutor(**vars(learning_judge))


@pytest.fixture
def traveller(checkpoint_judge: Any) -> Any:
    return checkpoint_judge


@pytest.fixture
def lab(probes: Any) -> Any:
    return probes


@pytest.fixture(scope="session")
def warm_lab(warm_probes: Any) -> Any:
    return warm_probes


@pytest.fixture(scope="session")
def timing_lab(timing_probes: Any) -> Any:
    return timing_probes

"""Gives a lesson to an algorithm, and passes what it has learnt to the lesson's check."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

from rlconform.core.verdict import Decided, Judgement, Verdict, not_run
from rlconform.libraries import interface as seam
from rlconform.probe.protocol import Answer, Operation, Recipe, learning
from rlconform.probe.protocol.learning import Lesson, Movement, RemarkRequest, StudyRequest
from rlconform.questions import jobs
from rlconform.questions.learning.checks import actions, figures, settings, values
from rlconform.questions.learning.probe_environments import UNKNOWN_KEY, Study
from rlconform.questions.learning.rows import UNCOVERED
from rlconform.target.interpreter import Target
from rlconform.target.pool import Job, ProbePool


def _of_its_library(target: Target, study: Study, changes: Recipe) -> Recipe:
    return seam.library_of(study.algorithm).lesson_recipe(target, study, changes)


def require_nightly(wanted: bool) -> None:
    if not wanted:
        raise not_run("nightly", "the case belongs to the nightly run", "Pass --rl-nightly.")


@dataclass(frozen=True)
class Tutor:
    lab: ProbePool
    seed: int = jobs.SEED
    #: Whether the studies of the nightly run are made.
    nightly: bool = True
    lesson_recipe: Callable[[Target, Study, Recipe], Recipe] = _of_its_library

    def _recipe(self, study: Study, changes: Recipe) -> Recipe:
        if study.lesson == UNCOVERED:
            message = f"{study.algorithm} has no lesson, but every algorithm should have."
            fix = f"Add [algorithms.{study.algorithm}] to its library's file in fixtures/learning."
            raise Decided(Judgement(Verdict.FAIL, message, fix=fix, code="not-covered"))
        if study.not_run:
            raise not_run(study.algorithm, study.not_run)
        recipe = self.lesson_recipe(self.lab.target, study, changes)
        require_nightly(self.nightly or not study.nightly)
        return recipe

    def _train(
        self, operation: Operation[StudyRequest, Answer], study: Study
    ) -> tuple[Lesson, Answer]:
        recipe = self._recipe(study, study.changes)
        request = StudyRequest(recipe=recipe, seed=self.seed, steps=study.steps)
        (facts,) = self.lab.each([Job(operation, request)])
        return cast(Lesson, recipe["env_config"]), facts

    def values(self, study: Study) -> Judgement:
        lesson, facts = self._train(learning.LEARN_VALUES, study)
        return values.check_values(study.name, lesson, facts, study.question)

    def actions(self, study: Study) -> Judgement:
        return actions.check_actions(study.name, *self._train(learning.LEARN_ACTIONS, study))

    def memory(self, study: Study) -> Judgement:
        return actions.check_memory(study.name, *self._train(learning.LEARN_ACTIONS, study))

    def offline(self, study: Study) -> Judgement:
        return actions.check_actions(study.name, *self._train(learning.LEARN_OFFLINE, study))

    def figures(self, study: Study) -> Judgement:
        recipe = self._recipe(study, study.changes)
        lags = bool(recipe["runners"] and (recipe["threaded"] or recipe.get("learns_on_runners")))
        facts = self._train(learning.COUNT_FIGURES, study)[1]
        return figures.check_figures(study.name, facts, asynchronous=lags)

    def _movements(self, study: Study) -> list[Movement]:
        """Without the lesson's setting, and with it."""
        recipes = [self._recipe(study, changes) for changes in (study.plain, study.changes)]
        steps = settings.SETTING_STEPS
        requests = [StudyRequest(recipe=one, seed=self.seed, steps=steps) for one in recipes]
        return self.lab.each([Job(learning.MEASURE_MOVEMENT, request) for request in requests])

    def schedule(self, study: Study) -> Judgement:
        return settings.check_schedule(study.name, *self._movements(study))

    def clipping(self, study: Study) -> Judgement:
        return settings.check_clipping(study.name, *self._movements(study))

    def unknown_key(self, study: Study) -> Judgement:
        request = RemarkRequest(recipe=self._recipe(study, study.changes), word=UNKNOWN_KEY)
        facts = self.lab.run(Job(learning.LISTEN, request))
        return settings.check_unknown_key(study.name, UNKNOWN_KEY, facts)

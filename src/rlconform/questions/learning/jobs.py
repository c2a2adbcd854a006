"""Trains an algorithm on a probe environment, and passes what it has learnt to a check."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

from rlconform.core.verdict import Decided, Judgement, Verdict, not_run
from rlconform.libraries.interface import learning_recipe
from rlconform.probe.protocol import Answer, Operation, Recipe, learning
from rlconform.probe.protocol.learning import LearningRequest, Movement, RemarkRequest, Task
from rlconform.questions import jobs
from rlconform.questions.learning.checks import actions, figures, settings, values
from rlconform.questions.learning.probe_environments import UNKNOWN_KEY
from rlconform.questions.learning.rows import UNCOVERED, LearningRow
from rlconform.target.interpreter import Target
from rlconform.target.pool import Job, ProbePool


def require_nightly(wanted: bool) -> None:
    if not wanted:
        raise not_run("nightly", "the case belongs to the nightly run", "Pass --rl-nightly.")


@dataclass(frozen=True)
class LearningJudge:
    probes: ProbePool
    seed: int = jobs.SEED
    #: Whether the rows of the nightly run are judged.
    nightly: bool = True
    make_recipe: Callable[[Target, LearningRow, Recipe], Recipe] = learning_recipe

    def _recipe(self, row: LearningRow, changes: Recipe) -> Recipe:
        if row.environment == UNCOVERED:
            message = f"{row.algorithm} has no probe environment, but every algorithm should."
            fix = f"Add [algorithms.{row.algorithm}] to its library's file in fixtures/learning."
            raise Decided(Judgement(Verdict.FAIL, message, fix=fix, code="not-covered"))
        if row.not_run:
            raise not_run(row.algorithm, row.not_run)
        recipe = self.make_recipe(self.probes.target, row, changes)
        require_nightly(self.nightly or not row.nightly)
        return recipe

    def _train(
        self, operation: Operation[LearningRequest, Answer], row: LearningRow
    ) -> tuple[Task, Answer]:
        recipe = self._recipe(row, row.changes)
        request = LearningRequest(recipe=recipe, seed=self.seed, steps=row.steps)
        (facts,) = self.probes.each([Job(operation, request)])
        return cast(Task, recipe["env_config"]), facts

    def values(self, row: LearningRow) -> Judgement:
        if row.judge:
            return row.judge(self.probes, row, self.seed)
        environment, facts = self._train(learning.LEARN_VALUES, row)
        return values.check_values(row.name, environment, facts, row.question)

    def actions(self, row: LearningRow) -> Judgement:
        if row.judge:
            return row.judge(self.probes, row, self.seed)
        return actions.check_actions(row.name, *self._train(learning.LEARN_ACTIONS, row))

    def memory(self, row: LearningRow) -> Judgement:
        return actions.check_memory(row.name, *self._train(learning.LEARN_ACTIONS, row))

    def offline(self, row: LearningRow) -> Judgement:
        return actions.check_actions(row.name, *self._train(learning.LEARN_OFFLINE, row))

    def figures(self, row: LearningRow) -> Judgement:
        recipe = self._recipe(row, row.changes)
        lags = bool(recipe["runners"] and (recipe["threaded"] or recipe.get("learns_on_runners")))
        facts = self._train(learning.COUNT_FIGURES, row)[1]
        return figures.check_figures(row.name, facts, asynchronous=lags)

    def _movements(self, row: LearningRow) -> list[Movement]:
        """Without the setting under test, and with it."""
        recipes = [self._recipe(row, changes) for changes in (row.baseline, row.changes)]
        steps = settings.SETTING_STEPS
        requests = [LearningRequest(recipe=one, seed=self.seed, steps=steps) for one in recipes]
        return self.probes.each([Job(learning.MEASURE_MOVEMENT, request) for request in requests])

    def schedule(self, row: LearningRow) -> Judgement:
        return settings.check_schedule(row.name, *self._movements(row))

    def clipping(self, row: LearningRow) -> Judgement:
        return settings.check_clipping(row.name, *self._movements(row))

    def unknown_key(self, row: LearningRow) -> Judgement:
        request = RemarkRequest(recipe=self._recipe(row, row.changes), word=UNKNOWN_KEY)
        facts = self.probes.run(Job(learning.LISTEN, request))
        return settings.check_unknown_key(row.name, UNKNOWN_KEY, facts)

"""Runs a row's training once, and passes its comparisons to the check of each question."""

from collections.abc import Callable
from dataclasses import dataclass

from rlconform.core.verdict import Decided, Judgement, Verdict, not_run
from rlconform.libraries.interface import exact_recipe
from rlconform.probe.protocol import Recipe, SeededRequest, exact
from rlconform.questions import jobs
from rlconform.questions.exact import checks
from rlconform.questions.exact.rows import ExactRow
from rlconform.target.interpreter import Target
from rlconform.target.pool import Job, ProbePool


@dataclass(frozen=True)
class ExactJudge:
    probes: ProbePool
    seed: int = jobs.SEED
    make_recipe: Callable[[Target, ExactRow], Recipe] = exact_recipe

    def request(self, row: ExactRow) -> SeededRequest:
        if row.not_run is None:
            message = f"{row.algorithm} has no reference, but every algorithm should."
            fix = f"Add [algorithms.{row.algorithm}] to its library's file in fixtures/exact."
            raise Decided(Judgement(Verdict.FAIL, message, fix=fix, code="not-covered"))
        if row.not_run:
            raise not_run(row.algorithm, row.not_run)
        return SeededRequest(recipe=self.make_recipe(self.probes.target, row), seed=self.seed)

    def answer(self, row: ExactRow, question: str) -> Judgement:
        (facts,) = self.probes.each([Job(exact.WATCH, self.request(row))])
        return checks.check_comparisons(row.name, facts, question)

    def settings(self, row: ExactRow) -> Judgement:
        request = exact.SettingsRequest(**self.request(row), exempt=list(row.exempt))
        facts = self.probes.run(Job(exact.VARY_SETTINGS, request))
        return checks.check_settings(row.name, facts, row.exempt)

    def two_learners(self, row: ExactRow) -> Judgement:
        facts = self.probes.run(Job(exact.SPLIT_LEARNERS, self.request(row)))
        return checks.check_comparisons(row.name, facts, "gradients")

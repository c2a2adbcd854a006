"""Runs a command until two runs differ or enough runs match, and then diagnoses a difference.

These are the plain runs: unlike the experiments that follow, they pin nothing.
"""

import contextlib
import os
import re
from collections.abc import Mapping
from pathlib import Path

from rlconform.core.errors import InputError
from rlconform.questions.reproducibility import answers
from rlconform.questions.reproducibility.causes import describe, in_words
from rlconform.questions.reproducibility.close_up import close_up
from rlconform.questions.reproducibility.crashes import find_crash
from rlconform.questions.reproducibility.experiments import Diagnosis, Experiments
from rlconform.questions.reproducibility.hash_seeds import seed_that_reorders, unused_seed
from rlconform.questions.reproducibility.outcome import Reproduction
from rlconform.questions.reproducibility.outputs import (
    PRINTED,
    Output,
    could_show_a_difference,
    first_change,
    read_printed,
)
from rlconform.questions.reproducibility.preload.library import (
    Unavailable,
    build_preload,
    why_untraceable,
)
from rlconform.questions.reproducibility.protocol import Note, Plan
from rlconform.questions.reproducibility.runs import (
    SILENCE_SECONDS,
    CommandRun,
    Request,
    Runner,
    Say,
    Show,
)
from rlconform.questions.reproducibility.traces import INITIAL, WEIGHT_STAGES
from rlconform.questions.reproducibility.warnings import find_warnings
from rlconform.target.guard.files import FileGuard, PathFilter

#: Most faults show at once, so the first run is cut short, and each later one goes this much
#: further than the one it is compared with.
_GROWTH = 10
#: After its first step, the first run goes on for this share of its time so far, up to a limit.
_EXTRA_SHARE, _MOST_EXTRA_SECONDS = 0.5, 2.0
_LEAST_SECONDS = 4.0
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


class Interrupted(KeyboardInterrupt):
    """Raise it from a signal handler. `reproduce` adds what is known so far."""

    #: The difference, if one was found, and otherwise how far the runs came.
    known: Reproduction | None = None
    progress: str = "No run had begun."


def reproduce(request: Request, show: Show | None = None, say: Say | None = None) -> Reproduction:
    request.validate()
    with contextlib.ExitStack() as stack:
        environment, asked_for = {**os.environ, **request.env}, _outputs_of(request)
        files = FileGuard(request.folder, environment, say or (lambda _: None), asked_for)
        search: _Search | None = None
        stack.callback(files.finish, lambda run, path: bool(search and search.keeps(run, path)))
        runner = stack.enter_context(contextlib.closing(Runner(request, show, say, files)))
        search = _Search(runner)
        try:
            found = search.answer()
            if request.vary_threads and not search.diverged:
                found = search.with_other_threads(found)
        except Interrupted as interrupted:
            interrupted.known = search.diverged and search.with_diagnosis(search.diverged)
            interrupted.progress = answers.so_far(runner.runs)
            raise
        found.runs = len(runner.runs)
        found.notes += search.notes + answers.about_files(files, runner.runs)
    found.notes += files.notes
    return found


def _named_by_run(request: Request, run: str, path: Path) -> bool:
    words = [*request.command, *request.compare]
    return any("{run}" in word for word in words) and bool(re.search(rf"{run}(?!\d)", str(path)))


def _is_compared(request: Request, path: Path) -> bool:
    return any(path.is_relative_to((request.folder / name).resolve()) for name in request.compare)


def _outputs_of(request: Request) -> PathFilter:
    return lambda run, path: _named_by_run(request, run, path) or _is_compared(request, path)


class _Search:
    def __init__(self, runner: Runner) -> None:
        self.runner, self.request = runner, runner.request
        #: The seconds after which the next run is cut short. The first run's first step sets it.
        self.budget_seconds: float | None = None
        self.notes: list[str] = []
        #: The answer so far, once a difference is known.
        self.diverged: Reproduction | None = None
        self._diagnosis = Diagnosis()
        self._first_difference: tuple[str, int] | None = None
        self._last_ended = ""
        runner.looks_for_libtorch = True
        runner.on_difference = self._announce

    def keeps(self, run: str, path: Path) -> bool:
        """Whether a file that this run made is left in place.

        If the runs differ, only the outputs that the user named stay. Any other file, such as a
        cache, could hide the difference the next time.
        """
        if _named_by_run(self.request, run, path):
            return True
        return run == self._last_ended and (not self.diverged or _is_compared(self.request, path))

    def _announce(self, run: CommandRun) -> None:
        if not self.diverged:
            assert run.divergence
            self.diverged = answers.traces_differ(run)
            self.runner.say(f"first difference: {run.divergence}")

    def _is_over_budget(self, run: CommandRun, seconds: float) -> bool:
        if self.request.compare or not (run.notes("python") or run.notes("native")):
            return False
        if self.budget_seconds is None and run.steps:
            extra = min(_EXTRA_SHARE * seconds, _MOST_EXTRA_SECONDS)
            self.budget_seconds = max(_LEAST_SECONDS, seconds + extra)
        return self.budget_seconds is not None and seconds > self.budget_seconds

    def _plain_run(
        self,
        against: CommandRun | None,
        *,
        to_the_end: bool,
        env: Mapping[str, str] | None = None,
        hash_seed: str | None = None,
    ) -> CommandRun:
        runner, steps = self.runner, self.request.steps
        number = len(runner.runs) + 1
        run = runner.run(
            "training",
            Plan(last_step=steps, final_check=steps, perturb=number % 2 == 0),
            hash_seed=runner.users_hash_seed() or hash_seed or unused_seed(runner.runs),
            against=against,
            budget=None if to_the_end else self._is_over_budget,
            env=env,
        )
        runner.looks_for_libtorch = False
        if run.stopped == "libtorch":
            runner.forget_last()
            self._preload()
            return self._plain_run(against, to_the_end=to_the_end, env=env)
        if run.status is not None:
            self._last_ended = run.name
        if run.status:
            raise run.failure(f"the command exits with status {run.status} in {run.name}")
        if crash := find_crash(run):
            raise crash
        if run.stopped == "timeout":
            limit = self.request.timeout
            problem = (
                f"is not done after {limit:g} s" if limit else f"is silent for {SILENCE_SECONDS} s"
            )
            raise run.failure(f"the command {problem}; --steps N stops a long training early")
        if run.whole and (unknown := set(self.request.own) - run.notes("own").keys()):
            raise InputError(f"the command never imports {min(unknown)}, which --own names")
        return run

    def _preload(self) -> None:
        assert self.runner.libtorch
        self.budget_seconds = None
        try:
            self.runner.preload = build_preload(self.runner.libtorch, self.runner.say)
        except Unavailable as missing:
            self.notes.append(f"The libtorch program cannot be traced from outside: {missing}.")
            self.runner.say(self.notes[-1])

    def answer(self) -> Reproduction:
        reference: CommandRun | None = None
        outputs: list[dict[str, Output]] = []
        finished: list[CommandRun] = []
        while True:
            compared = finished or ([reference] if reference else [])
            seed = None if self.runner.users_hash_seed() else seed_that_reorders(compared)
            if len(finished) >= self.request.runs and not seed:
                break
            run = self._plain_run(reference, to_the_end=bool(finished), hash_seed=seed)
            if reference and run.divergence:
                return self._diagnose(reference, run)
            if run.stopped == "budget":
                self.budget_seconds = _GROWTH * run.seconds
            else:
                finished.append(run)
                outputs.append(self._evidence_besides_trace(run))
                if change := first_change(outputs[0], outputs[-1]):
                    self.diverged = answers.outputs_differ(run, *change)
                    return self.diverged
            reference = run
        assert reference
        ended, cut_short = len(finished), len(self.runner.runs) - len(finished)
        if not answers.has_trained(reference):
            self._require_evidence(reference, outputs[0])
            return answers.outputs_match(ended, list(outputs[0]), cut_short)
        found = answers.traces_match(
            reference, ended, list(outputs[0]), self.request.steps, cut_short
        )
        found.warnings = find_warnings(reference)
        if meeting := reference.notes("starts processes") and reference.notes("first come"):
            found.notes.append(
                f"Results are taken as they come at {in_words(meeting[''].made)}. If two processes "
                f"race there, {ended} runs match 1 time in {2 ** (ended - 1):,}; "
                "--runs asks for more."
            )
        return found

    def _evidence_besides_trace(self, run: CommandRun) -> dict[str, Output]:
        if run.stopped == "steps" and self.request.compare:
            raise InputError("--compare needs the command to finish, which --steps prevents")
        found = dict(run.files)
        untraced = not run.progress.records and not run.notes("python")
        if untraced and not self.notes and self.runner.program:
            self.notes += why_untraceable(Path(self.runner.program), bool(run.notes("native")))
        if "-" in self.request.compare or (untraced and not self.request.compare):
            found[PRINTED] = read_printed(run.box.output, run.name)
        # Final weights alone are no proof of training, but they may still differ in the next run.
        final_weights = run.progress.networks and not run.progress.updates
        wrote = any(output.size for output in found.values())
        if not (answers.has_trained(run) or wrote or final_weights):
            self._require_evidence(run, found)
        return found

    def _require_evidence(self, run: CommandRun, outputs: dict[str, Output]) -> None:
        if any(could_show_a_difference(*item) for item in outputs.items()):
            return
        if any(output.size for output in outputs.values()):
            problem = "what it prints is too little to show a difference"
        elif run.progress.updates:
            problem = "its weights never move"
        else:
            problem = "no torch optimizer or Gymnasium environment steps"
        raise run.failure(
            f"the command trains nothing that can be traced: {problem}. "
            + "".join(f"{note} " for note in self.notes)
            + "If it trains by other means, name its results with --compare FILE, or print them "
            "in full and use --compare -"
        )

    def _diagnose(self, reference: CommandRun, twin: CommandRun) -> Reproduction:
        first = twin.divergence
        assert first
        self._first_difference = first.stage, first.record
        earlier, later = reference, twin
        # An environment that differs may be used only for evaluation. To find out, more runs
        # compare the weights to the end.
        while answers.weights_are_open(earlier, later) and first.stage not in WEIGHT_STAGES:
            self.budget_seconds = _GROWTH * later.seconds
            seed, whole = earlier.hash_seed, answers.has_ended(later)
            earlier, later = later, self._plain_run(later, to_the_end=whole, hash_seed=seed)
        found = self.diverged = answers.traces_differ(twin, (earlier, later))
        found.warnings = find_warnings(reference)
        if twin.notes("python") or twin.notes("native"):
            Experiments(self.runner, reference, twin, self._diagnosis).diagnose()
        else:
            found.notes.append(_NATIVE_HINTS.get(first.stage, _NATIVE_HINTS[""]))
        return self.with_diagnosis(found)

    def with_diagnosis(self, found: Reproduction) -> Reproduction:
        diagnosis = self._diagnosis
        found.causes, found.ruled_out = diagnosis.causes, diagnosis.ruled_out
        found.notes += diagnosis.notes
        here = (d for d in diagnosis.close_ups if (d.stage, d.record) == self._first_difference)
        if found.first_divergence:
            found.first_divergence["detail"] = next(filter(None, map(close_up, here)), None)
        return found

    def with_other_threads(self, found: Reproduction) -> Reproduction:
        """For a command that repeats: compares its traces and outputs with two thread counts."""
        few, many = 1, max(2, os.cpu_count() or 2)

        def run_with(count: int, against: CommandRun | None) -> CommandRun:
            variables = dict.fromkeys(_THREAD_VARIABLES, str(count))
            return self._plain_run(against, to_the_end=True, env=variables)

        first = run_with(few, None)
        outputs = self._evidence_besides_trace(first)
        second = run_with(many, first)
        if not self.diverged and (
            change := first_change(outputs, self._evidence_besides_trace(second))
        ):
            self.diverged = answers.outputs_differ(second, *change)
        if not self.diverged:
            found.notes.append(f"The result is the same with {few} and with {many} threads.")
            return found
        return Reproduction(
            "diverged",
            f"The training repeats, but differs between {few} and {many} threads.",
            evidence=self.diverged.evidence,
            first_divergence=self.diverged.first_divergence,
            causes=[describe(Note(kind="thread-count", own=True), confirmed=True)],
            warnings=found.warnings,
        )


#: A program that is traced only through rlconform.hpp allows no experiments. The stage of its first
#: difference still gives a hint.
_NATIVE_HINTS = {
    INITIAL: "Suspect a network built before torch::manual_seed, or a seed that varies.",
    "": "Suspect a generator with a seed that varies: srand(time(0)), std::random_device.",
}

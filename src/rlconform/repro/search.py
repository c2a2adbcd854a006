"""Runs a command until its runs differ, or have all ended alike; then has the cause found."""

import contextlib
import os

from rlconform.core.errors import InputError
from rlconform.core.verdict import Facts
from rlconform.repro.causes import describe
from rlconform.repro.close_up import close_up
from rlconform.repro.experiments import Experiments
from rlconform.repro.outcome import Reproduction
from rlconform.repro.outputs import fingerprints
from rlconform.repro.runs import SILENCE_SECONDS, Request, Run, Runner, Show
from rlconform.repro.traces import Divergence
from rlconform.repro.warnings import find_warnings

#: Most faults show at once, so the first run is cut short, and each later one goes this much
#: further than the one it is compared with.
_GROWTH = 10
_FIRST_LOOK = 1.5
_LEAST_SECONDS = 4.0
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


def reproduce(request: Request, show: Show | None = None) -> Reproduction:
    if not request.command:
        raise InputError("there is no command to run; put it after --")
    if request.runs < 2:
        raise InputError("--runs should be at least 2")
    for name, value in (("steps", request.steps), ("timeout", request.timeout)):
        if value is not None and not value > 0:
            raise InputError(f"--{name} should be above zero")
    with contextlib.closing(Runner(request, show)) as runner:
        found = _Search(runner).answer()
        found.runs = len(runner.runs)
        return found


def _where(divergence: Divergence) -> Facts:
    place = {"stage": divergence.stage, "step": divergence.step, "tensor": divergence.tensor}
    return {**place, "text": str(divergence), "detail": None}


class _Search:
    def __init__(self, runner: Runner) -> None:
        self.runner, self.request = runner, runner.request
        self.allowance: float | None = None

    def _used_up(self, run: Run, seconds: float) -> bool:
        if self.request.compare or not run.notes("python"):
            return False
        if self.allowance is None and run.progress.updates:
            self.allowance = max(_LEAST_SECONDS, _FIRST_LOOK * seconds)
        return self.allowance is not None and seconds > self.allowance

    def _plain_run(self, against: Run | None, **options: object) -> Run:
        number = len(self.runner.runs) + 1
        run = self.runner.run(
            "training",
            {"last_step": self.request.steps, "reverse_listings": number % 2 == 0},
            hash_seed=self.runner.users_hash_seed() or str(number),
            against=against,
            **options,  # type: ignore[arg-type]
        )
        if run.status:
            raise run.failure(f"the command exits with status {run.status} in {run.name}")
        if run.stopped == "timeout":
            limit = self.request.timeout
            problem = (
                f"is not done after {limit:g} s" if limit else f"is silent for {SILENCE_SECONDS} s"
            )
            raise run.failure(f"the command {problem}; --steps N stops a long training early")
        return run

    def answer(self) -> Reproduction:
        reference, outputs, ended = None, [], 0
        while ended < self.request.runs:
            run = self._plain_run(reference, budget=None if ended else self._used_up)
            if reference and run.divergence:
                return self._diagnosed(reference, run)
            if run.stopped == "budget":
                self.allowance = _GROWTH * run.seconds
            else:
                ended += 1
                outputs.append(self._evidence_besides_trace(run))
                if changed := [
                    n for n in outputs[0] | outputs[-1] if outputs[0].get(n) != outputs[-1].get(n)
                ]:
                    return self._by_output(run, changed[0])
            reference = run
        assert reference
        if not reference.progress.weights_moved:
            return self._by_output(reference, None)
        updates = reference.progress.updates
        found = Reproduction(
            "identical",
            f"The training is identical in {ended} runs, over "
            f"{'' if reference.whole else 'the first '}{updates:,} optimizer steps.",
            warnings=find_warnings(reference),
        )
        return self._with_other_threads(found) if self.request.vary_threads else found

    def _evidence_besides_trace(self, run: Run) -> dict[str, str]:
        """A Python program that steps no optimizer trains nothing, whatever it prints."""
        untraced = not run.progress.records and not run.notes("python")
        if run.stopped == "steps" and self.request.compare:
            raise InputError("--compare needs the command to finish, which --steps prevents")
        found = fingerprints(run, self.request.compare, untraced, self.request.folder)
        if not found and not run.progress.weights_moved:
            problem = (
                "its weights never move" if run.progress.updates else "no torch optimizer steps"
            )
            raise run.failure(
                f"the command trains nothing that can be traced: {problem}. If it trains by other "
                "means, name its results with --compare FILE, or --compare - for what it prints"
            )
        return found

    def _by_output(self, run: Run, changed: str | None) -> Reproduction:
        if run.progress.weights_moved:
            note = "The traced training is identical, so the difference arises outside it."
        else:
            note = "There is no trace of the training, so this is weaker evidence than a trace."
        if changed is None:
            message = f"The command's output is identical in {self.request.runs} runs."
            return Reproduction("identical", message, "output", notes=[note])
        first = {
            "stage": "output",
            "step": None,
            "tensor": changed,
            "text": changed,
            "detail": None,
        }
        message = "The command's output differs between runs, but should be identical."
        return Reproduction("diverged", message, "output", first, notes=[note])

    def _diagnosed(self, reference: Run, twin: Run) -> Reproduction:
        first = twin.divergence
        assert first
        message = "The training differs between two runs, but should be identical."
        found = Reproduction("diverged", message, first_divergence=_where(first))
        found.warnings = find_warnings(reference)
        if not twin.notes("python"):
            found.notes.append(_NATIVE_HINTS.get(first.stage, _NATIVE_HINTS[""]))
            return found
        diagnosis = Experiments(self.runner, reference, twin).diagnose()
        found.causes, found.ruled_out = diagnosis.causes, diagnosis.ruled_out
        found.notes = diagnosis.notes
        here = (
            d for d in diagnosis.close_ups if (d.stage, d.record) == (first.stage, first.record)
        )
        found.first_divergence = _where(first) | {
            "detail": next(filter(None, map(close_up, here)), None)
        }
        return found

    def _with_other_threads(self, found: Reproduction) -> Reproduction:
        few, many = 1, max(2, os.cpu_count() or 2)
        single = self._plain_run(None, env=dict.fromkeys(_THREAD_VARIABLES, str(few)))
        several = self._plain_run(single, env=dict.fromkeys(_THREAD_VARIABLES, str(many)))
        if not several.divergence:
            found.notes.append(f"The result is the same with {few} and with {many} threads.")
            return found
        return Reproduction(
            "diverged",
            f"The training repeats, but differs between {few} and {many} threads.",
            first_divergence=_where(several.divergence),
            causes=[describe({"kind": "thread-count"}, confirmed=True)],
            warnings=found.warnings,
        )


#: Experiments need Python. For a native program, the stage narrows the cause down.
_NATIVE_HINTS = {
    "initial weights": "Suspect a network built before torch::manual_seed, or a seed that varies.",
    "": "Suspect a generator with a seed that varies: srand(time(0)), std::random_device.",
}

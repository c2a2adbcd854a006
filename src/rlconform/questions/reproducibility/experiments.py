"""Confirms causes: pin every suspect until the runs match, then release each in turn.

A suspect is a possible source of variation, such as an unseeded generator or the clock. A pinned
one gives the same values in every run, and a released one behaves as usual. The base run has every
suspect pinned. A control run repeats it, to show that pinned runs match.
"""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from rlconform.questions.reproducibility.causes import Cause, describe
from rlconform.questions.reproducibility.comparison import Comparison, Divergence
from rlconform.questions.reproducibility.crashes import find_crash
from rlconform.questions.reproducibility.protocol import Note, Plan
from rlconform.questions.reproducibility.runs import ADDRESSES, CommandRun, Runner
from rlconform.questions.reproducibility.suspects import (
    HASH,
    HEAP,
    Suspect,
    likeliest,
    races_seen,
    suspects_of,
)
from rlconform.questions.reproducibility.traces import GRADIENTS, INITIAL, UPDATE
from rlconform.target.guard.launcher import can_fix_addresses

#: A suspect is confirmed once chance would give the same evidence less than once in this many
#: times. That takes seven pinned runs that match, and seven released runs that differ.
ODDS = 3000
_MOST_REPEATS = 24
#: How often a suspect is released if it may change the result only in some runs.
_TRIES = 5
#: Processes that a library starts count as a possible race only in runs shorter than this. Ruling
#: a race out takes many runs.
_SLOW_SECONDS = 8
#: Up to this many likely suspects are released one by one. More are released as a group.
_MOST_SINGLES = 4
#: A pinned clock stays far enough from the real one for any rounding to tell them apart.
_CLOCK_SHIFT = 98_765.432
_NOT_EXAMINED = {
    "python": "entropy and clocks read by native code or from /dev/urandom, the order of memory "
    "addresses, the network",
    "native": "uninitialised stack memory, std::thread, LLVM's OpenMP, libraries loaded with "
    "dlopen, the GPU, the network",
}


@dataclass
class Diagnosis:
    """It is filled in as the experiments go, so that an interrupted search can report it."""

    causes: list[Cause] = field(default_factory=list)
    ruled_out: list[Cause] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    #: The differences between experiments, at which the tracer may have kept the values.
    close_ups: list[Divergence] = field(default_factory=list)


class _PinnedRunsDiffer(Exception):
    """Something that cannot be pinned changes the result, so no experiment proves anything."""


def _differ(one: CommandRun, other: CommandRun) -> bool:
    comparison = Comparison(one.trace, one.whole, other.trace)
    return comparison.finish(other.whole, caught_up=True) is not None


def _can_be_compared(run: CommandRun) -> bool:
    """A run that fails after it began to train can be compared up to there."""
    failed = run.status or run.stopped == "crash"
    return bool(
        run.progress.updates
        or run.progress.environment_steps
        or (run.progress.records and not failed)
    )


def _keys(suspects: Sequence[Suspect]) -> tuple[str, ...]:
    return tuple(key for suspect in suspects for key in suspect.keys)


class Experiments:
    def __init__(
        self, runner: Runner, reference: CommandRun, twin: CommandRun, found: Diagnosis
    ) -> None:
        assert twin.divergence
        self._runner, self._found, self._plain = runner, found, (reference, twin)
        self._time_limit = 30 + 5 * max(reference.seconds, twin.seconds)
        # Anything but an optimizer's record may have come after the last step.
        needed = max(reference.steps, 1) + (
            twin.divergence.stage not in (INITIAL, GRADIENTS, UPDATE)
        )
        limit = runner.request.steps
        self._plan = Plan(
            pinning=True,
            last_step=limit if reference.whole or twin.whole else min(needed, limit or needed),
            final_check=limit,
            zoom=(twin.divergence.stage, twin.divergence.record),
            epoch=round(time.time()) - _CLOCK_SHIFT,
        )
        self._base = reference
        self._suspects: list[Suspect] = []
        #: The runs that gave the base run's result, as the keys that each released.
        self._matched: list[tuple[str, ...]] = []
        #: Whether runs with every suspect pinned have ever differed.
        self._controls_differed = False

    def diagnose(self) -> None:
        found = self._found
        explained = self._attempt()
        if not explained and self._base.notes("package"):
            self._runner.say("Your own code explains nothing. Searching installed packages too.")
            narrow = self._base, self._suspects
            self._plan = replace(self._plan, wide=True)
            explained = self._attempt()
            if not _can_be_compared(self._base):
                self._base, self._suspects = narrow
                self._plan = replace(self._plan, wide=False)
        if not self._base.whole and (last := min(self._base.steps, self._plan.last_step or 0)):
            unit = "optimizer" if self._base.progress.updates else "environment"
            found.notes.append(
                f"The experiments cover {last:,} {unit} steps. A cause that acts only later "
                "shows once these are fixed."
            )
        if not explained:
            self._report_unconfirmed()

    def _attempt(self) -> bool:
        """Makes a new base run and tries its suspects. Returns whether a cause is confirmed."""
        self._found.causes.clear()
        self._found.ruled_out.clear()
        base = self._base = self._run([], None)
        self._matched = [()]
        self._suspects = suspects_of(base, len({run.hash_seed for run in self._plain}) > 1)
        if base.notes("native") and can_fix_addresses():
            self._suspects.append(Suspect((ADDRESSES,), Note(kind=ADDRESSES), used=False))
        if not _can_be_compared(base):
            failure = find_crash(base) or base.failure("the command fails")
            self._found.notes.append(f"With its suspects pinned, {failure}")
            return False
        try:
            self._try_suspects()
        except _PinnedRunsDiffer:
            self._controls_differed = True
            self._found.causes.clear()
            self._found.ruled_out.clear()
        return any(cause.confirmed for cause in self._found.causes)

    def _run(
        self, released: Sequence[Suspect], against: CommandRun | None, hash_seed: str = ""
    ) -> CommandRun:
        label = f"releasing {released[0].note.kind}" if released else "all suspects pinned"
        keys = _keys(released)
        run = self._runner.run(
            label + (f" and {len(released) - 1} more" if len(released) > 1 else ""),
            replace(self._plan, released=keys),
            hash_seed=hash_seed or self._plain[HASH in keys].hash_seed,
            against=against,
            budget=lambda _, seconds: seconds > self._time_limit,
            same_second=not any(suspect.note.kind == "clock" for suspect in released),
        )
        if run.divergence:
            self._found.close_ups.append(run.divergence)
        return run

    def _release(self, suspects: Sequence[Suspect], hash_seed: str = "") -> CommandRun | None:
        """Returns None if the run gives the base run's result, and otherwise the run."""
        run = self._run(suspects, self._base, hash_seed)
        goal = min(self._base.steps, self._plan.last_step or self._base.steps)
        if run.divergence or run.steps < goal or (self._base.whole and not run.whole):
            return run
        self._matched.append(_keys(suspects))
        return None

    def _controls(self, suspect: Suspect) -> int:
        """The number of matching runs in which the suspect was pinned."""
        return sum(suspect.keys[0] not in keys for keys in self._matched)

    def _control(self) -> None:
        """Makes a control run, which must give the base run's result."""
        if self._release([]):
            raise _PinnedRunsDiffer

    def _try_suspects(self) -> None:
        likely = likeliest(self._suspects, self._base)
        racy = [suspect for suspect in self._suspects if suspect.races and suspect.note.own]
        others = [suspect for suspect in self._suspects if suspect not in likely + racy]
        # Where the first of these runs matches, it also shows that pinned runs match.
        changing = self._search(others) if others else []
        for group in [[s] for s in likely] if len(likely) <= _MOST_SINGLES else [likely]:
            changing += self._search(group)
        if len(self._matched) < 2:
            self._control()
        for suspect, run in changing:
            if suspect.races:
                racy.append(suspect)
            else:
                self._confirm(suspect, run, only_suspect=len(changing) == 1 and not racy)
        for suspect in racy:
            self._try_race(suspect)
        if not any(cause.confirmed for cause in self._found.causes):
            self._try_again([s for s in self._suspects if s not in racy + [m[0] for m in changing]])
        blamed = {(cause.kind, cause.file, cause.line) for cause in self._found.causes}
        cleared = [s for s in self._suspects if s.used and self._was_cleared(s)]
        causes = [suspect.cause(self._base) for suspect in cleared]
        self._found.ruled_out += [c for c in causes if (c.kind, c.file, c.line) not in blamed]

    def _was_cleared(self, suspect: Suspect) -> bool:
        return not suspect.races and self._controls(suspect) < len(self._matched)

    def _search(self, suspects: list[Suspect]) -> list[tuple[Suspect, CommandRun]]:
        """The suspects that change the result when released alone, each with that run."""
        run = self._release(suspects)
        if run and len(self._matched) < 2:
            self._control()
        if not run or len(suspects) == 1:
            return [(suspects[0], run)] if run else []
        half = len(suspects) // 2
        return self._search(suspects[:half]) + self._search(suspects[half:])

    def _try_again(self, suspects: list[Suspect]) -> None:
        """Releases them a few more times: by chance, one may have given its pinned value."""
        for _ in range(_TRIES):
            if self._release(suspects):
                break
        else:
            return
        for _ in range(_TRIES if self._may_race() else 0):  # a race is the likelier reason
            self._control()
        for _ in range(_TRIES):
            self._control()
            for suspect, run in self._search(suspects) if suspects else []:
                if suspect.races:
                    self._try_race(suspect)
                else:
                    self._confirm(suspect, run, only_suspect=False)
            if self._found.causes:
                return

    def _may_race(self) -> bool:
        """Whether a race with more than two outcomes could pass for a cause."""
        base = self._base
        started = base.notes("starts processes")
        seen = "user" in started or base.notes("starts threads") or base.notes("first come")
        return bool(self._controls_differed or seen or (started and base.seconds < _SLOW_SECONDS))

    def _confirm(self, suspect: Suspect, first: CommandRun, only_suspect: bool) -> None:
        """For a suspect that is no race. `first` released it, and gave another result."""
        if not first.divergence:
            failure = find_crash(first) or first.failure(f"{first.name} fails")
            self._found.notes.append(f"With one suspect released, {failure}")
            self._found.causes.append(suspect.cause(self._base, first))
            return
        # With every other suspect cleared, the plain runs are runs with this one released.
        three_results = (
            only_suspect
            and all(_differ(self._base, run) for run in self._plain)
            and all(_differ(run, first) for run in self._plain)
        )
        if not self._repeat_until_sure(suspect, [first], 1, three_results):
            self._found.causes.append(suspect.cause(self._base, first))
            return
        found = self._heap_lines(suspect) if suspect.keys == (HEAP,) else [suspect]
        for each in found:
            self._add(each.cause(self._base, first, confirmed=True))

    def _repeat_until_sure(
        self, suspect: Suspect, differing: list[CommandRun], tries: int, three_results: bool
    ) -> bool:
        """Releases the suspect again, in turn with control runs. Returns whether it is confirmed.

        It has been released `tries` times so far, and the `differing` runs gave another result
        than the base run. An unseen race with two outcomes cannot give three different results,
        so those confirm it at once, unless there is a sign of a race.
        """
        while self._may_race() or not three_results:
            if self._beats_chance(suspect, differing, tries):
                break
            if tries == _MOST_REPEATS:
                return False
            if self._controls(suspect) <= tries:
                self._control()
                continue
            tries += 1
            # Another hash seed may give a third result, which saves the remaining repeats.
            seed = str(100 + tries) if suspect.keys == (HASH,) and tries == 2 else ""
            if (run := self._release([suspect], seed)) and run.divergence:
                if not suspect.races:
                    three_results = three_results or _differ(differing[0], run)
                differing.append(run)
        return True

    def _beats_chance(self, suspect: Suspect, differing: list[CommandRun], tries: int) -> bool:
        """Fisher's exact test: could all the runs that differ be released ones by chance?"""
        runs = self._controls(suspect) + tries
        return math.comb(runs, len(differing)) >= ODDS * math.comb(tries, len(differing))

    def _try_race(self, suspect: Suspect) -> None:
        """Confirmed where runs with only this released differ from each other, and no others do."""
        first = self._run([suspect], None)
        runs = [first]
        while len(runs) < _TRIES and not runs[-1].divergence:
            runs.append(self._run([suspect], first))
        if not runs[-1].divergence:
            self._found.ruled_out.append(suspect.cause(self._base))
            return
        differing = [run for run in runs if _differ(self._base, run)]
        confirmed = self._repeat_until_sure(suspect, differing, len(runs), three_results=False)
        self._add(suspect.cause(self._base, first, confirmed=confirmed))

    def _add(self, cause: Cause) -> None:
        self._found.causes.append(cause)
        self._runner.say(f"{'cause, confirmed' if cause.confirmed else 'suspect'}: {cause}")

    def _heap_lines(self, heap: Suspect) -> list[Suspect]:
        """The lines that allocate the memory to blame. This is slow, so it is done last."""
        kept = self._plan, self._base, self._matched
        try:
            self._plan = replace(self._plan, heap_lines=True)
            self._base, self._matched = self._run([], None), [()]
            lines = [s for s in suspects_of(self._base, False) if s.note.kind == heap.note.kind]
            return [suspect for suspect, _ in self._search(lines)] or [heap]
        finally:
            self._plan, self._base, self._matched = kept

    def _report_unconfirmed(self) -> None:
        found, base = self._found, self._base
        races = races_seen(base)
        if self._controls_differed and not found.ruled_out:
            found.notes.append(
                "The runs still differ with every suspect pinned, so there is a cause beyond them."
            )
            # A race would explain that. Without one, all that the program used is still a suspect.
            in_use = [s for s in self._suspects if s.used and s.keys != (HEAP,)]
            found.causes += [] if races else [suspect.cause(base) for suspect in in_use]
            started = base.notes("starts processes").get("library")
            if not races and started and len(base.progress.processes) > 1:
                races.append(describe(Note(kind="processes", made=started.made), confirmed=False))
        found.causes[:0] = races
        missed = [text for language, text in _NOT_EXAMINED.items() if base.notes(language)]
        if base.notes("native") and not can_fix_addresses():
            missed.append("address randomisation, which this system does not let us turn off")
        if base.notes("python"):
            missed.append("clocks and entropy inside torch, NumPy, Ray's core and like plumbing")
        if not self._plan.wide and (packages := base.notes("package")):
            missed.append(f"those inside {', '.join(sorted(packages))}")
        found.notes.append(f"Not examined: {'; '.join(missed)}.")

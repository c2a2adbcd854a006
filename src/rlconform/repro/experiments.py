"""Confirms causes: pin every suspect until the runs match, then release each in turn."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from rlconform.core.verdict import Facts
from rlconform.repro.causes import Cause, describe, hash_dependent_lines
from rlconform.repro.runs import Run, Runner
from rlconform.repro.traces import Divergence

_HASH = "hash-order"
#: Released, these may still give the pinned result, or give another that repeats all the same.
_BY_CHANCE = ("threads", "clock-bound", "cuda-kernel", "cudnn-benchmark", "cublas-workspace")
_TRIES_FOR_A_RACE = 4
_LIKELY = ("global-generator",)
#: A pinned clock stays far enough from the real one for any rounding to tell them apart.
_CLOCK_SHIFT = 98_765.432


@dataclass
class Diagnosis:
    causes: list[Cause] = field(default_factory=list)
    ruled_out: list[Cause] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    #: Pairs of runs that differ and were watched closely.
    close_ups: list[Divergence] = field(default_factory=list)


class Experiments:
    def __init__(self, runner: Runner, reference: Run, twin: Run) -> None:
        assert twin.divergence
        self._runner = runner
        self._hash_seeds = reference.hash_seed, twin.hash_seed
        self._seconds = 30 + 5 * reference.seconds
        reached = max(reference.progress.updates, 1)
        self._plan: Facts = {
            "pinning": True,
            "last_step": runner.request.steps if reference.whole else reached,
            "zoom": [twin.divergence.stage, twin.divergence.record],
            "epoch": round(time.time()) - _CLOCK_SHIFT,
        }
        #: Suspects shown to be harmless stay free: a pinned name for a folder would collide.
        self._cleared: list[str] = []
        self._found = Diagnosis()
        self._base = self._run("all suspects pinned", [], None)
        self._suspects = self._base.notes("suspect")
        if len(set(self._hash_seeds)) > 1:
            self._suspects[_HASH] = {"kind": _HASH}

    def _run(self, label: str, released: Sequence[str], against: Run | None) -> Run:
        free = [*self._cleared, *released]
        run = self._runner.run(
            label,
            self._plan | {"released": free},
            hash_seed=self._hash_seeds[_HASH in free],
            against=against,
            budget=lambda _, seconds: seconds > self._seconds,
        )
        if run.divergence:
            self._found.close_ups.append(run.divergence)
        return run

    def _release(self, keys: Sequence[str]) -> Run:
        label = f"releasing {self._suspects[keys[0]]['kind']}" if keys else "all suspects pinned"
        more = f" and {len(keys) - 1} more" if len(keys) > 1 else ""
        return self._run(label + more, keys, self._base)

    def _matches(self, run: Run) -> bool:
        """A run that failed early matches nothing."""
        return not run.divergence and run.progress.updates >= self._base.progress.updates

    def diagnose(self) -> Diagnosis:
        found, suspects = self._found, self._suspects
        if not self._base.progress.records:
            found.notes.append(
                str(self._base.failure("With its suspects pinned, the command fails"))
            )
            return self._leave_open(list(suspects))
        if last := self._plan["last_step"]:
            found.notes.append(
                f"The experiments cover {last:,} optimizer steps. A cause that acts only later "
                "shows once these are fixed."
            )
        racy = [key for key, suspect in suspects.items() if suspect["kind"] in _BY_CHANCE]
        likely = [k for k, s in suspects.items() if s.get("likely") or s["kind"] in _LIKELY]
        unlikely = [key for key in suspects if key not in racy + likely]

        # Where this run matches, it also shows that pinned runs match.
        opening = self._release(unlikely)
        controls = (not self._matches(opening)) + 2 * bool(racy)
        if self._matches(opening):
            self._clear(unlikely)
        elif not unlikely:
            return self._unexplained(list(suspects))
        if not all(self._matches(self._release([])) for _ in range(controls)):
            return self._unexplained([key for key in suspects if key not in self._cleared])
        if not self._matches(opening):
            self._search(unlikely, opening)
        for group in [[key] for key in likely] if len(likely) <= 4 else [likely]:
            self._search(group, self._release(group))
        for key in racy:
            self._try_race(key)
        return found

    def _search(self, keys: list[str], released: Run) -> None:
        if self._matches(released):
            self._clear(keys)
        elif len(keys) > 1:
            for half in (keys[: len(keys) // 2], keys[len(keys) // 2 :]):
                self._search(half, self._release(half))
        else:
            self._found.causes.append(self._cause(keys[0], released, bool(released.divergence)))

    def _try_race(self, key: str) -> None:
        """Confirmed where two runs with only this released differ from each other."""
        label = f"releasing {self._suspects[key]['kind']}"
        first = self._run(label, [key], None)
        for _ in range(_TRIES_FOR_A_RACE - 1):
            if self._run(label, [key], first).divergence:
                self._found.causes.append(self._cause(key, first, True))
                return
        self._found.ruled_out.append(describe(self._suspects[key], confirmed=False))

    def _clear(self, keys: list[str]) -> None:
        self._cleared += keys
        self._found.ruled_out += [describe(self._suspects[key], confirmed=False) for key in keys]

    def _cause(self, key: str, released: Run, confirmed: bool) -> Cause:
        suspect = dict(self._suspects[key])
        if draw := released.notes("first draw").get(key):
            suspect["made"] = suspect["user"] = draw["at"]
        if seeded := self._base.notes("seeded").get(key):
            suspect["seeded"] = seeded["at"]
        if key == _HASH:
            lines = hash_dependent_lines(self._base.notes("user file"))
            suspect |= {"made": lines[0]} if len(lines) == 1 else {"candidates": lines[:8]}
        return describe(suspect, confirmed=confirmed)

    def _unexplained(self, keys: list[str]) -> Diagnosis:
        self._found.notes.append(
            "The runs still differ with every suspect pinned, so there is a cause beyond them."
        )
        for operation, note in self._base.notes("no deterministic form").items():
            suspect = {"kind": "cuda-no-deterministic-form", "operation": operation}
            self._found.causes.append(describe(suspect | {"made": note["at"]}, confirmed=False))
        return self._leave_open(keys)

    def _leave_open(self, keys: list[str]) -> Diagnosis:
        self._found.causes += [describe(self._suspects[key], confirmed=False) for key in keys]
        return self._found

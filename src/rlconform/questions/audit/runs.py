"""Runs the user's command with one part of the audit inside it, and reads what that part tells."""

import contextlib
import json
import re
import signal
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rlconform.core.errors import InputError
from rlconform.questions.audit.outcome import place_in_words
from rlconform.questions.reproducibility.crashes import find_crash
from rlconform.questions.reproducibility.protocol import Plan
from rlconform.questions.reproducibility.runs import CommandRun, Runner, Say, Show
from rlconform.questions.reproducibility.traces import lines

#: The time limit of one run, unless the user gives another.
TIMEOUT_SECONDS = 300.0
#: With no time limit given, a run that tells nothing and prints nothing for this long has hung.
SILENCE_SECONDS = 90.0
_FRAME = re.compile(r'^  File "(.+)", line (\d+)', re.MULTILINE)
Fact = dict[str, Any]


class NothingToAudit(InputError):
    """The command works, but is not of a kind that can be audited."""


@dataclass
class Facts:
    """What the processes of one run have told so far, by topic and in order."""

    _told: defaultdict[str, list[Fact]] = field(default_factory=lambda: defaultdict(list))
    _offset: int = 0
    _progress: dict[int, Fact] = field(default_factory=dict)
    #: Why the run failed, as one line. It is empty if the run finished or ended with status 0.
    failure: str = ""
    #: Whether that failure is the time limit or a hang.
    timed_out: bool = False
    #: Whether the command came to its end by itself.
    ended: bool = False
    seconds: float = 0.0

    def of(self, topic: str) -> list[Fact]:
        return self._told[topic]

    @property
    def updates(self) -> int:
        return max((told["updates"] for told in self._progress.values()), default=0)

    @property
    def environment_steps(self) -> int:
        return sum(told["environment_steps"] for told in self._progress.values())

    def read(self, file: Path) -> bool:
        """Returns whether there was anything new."""
        before = self._offset
        for line in lines(file, self._offset) if file.exists() else ():
            self._offset += len(line)
            with contextlib.suppress(ValueError):  # cut off by a process that was killed
                told = json.loads(line)
                if told["topic"] == "progress":
                    self._progress[told["process"]] = told
                else:
                    self._told[told["topic"]].append(told)
        return self._offset > before


class AuditRunner:
    def __init__(self, runner: Runner, show: Show, say: Say, detects_silence: bool) -> None:
        self._runner, self.show, self._detects_silence = runner, show, detects_silence
        self.request = runner.request
        self.say = say

    def is_running(self) -> bool:
        """Whether the command of the present run is still running."""
        return self._runner.runs[-1].box.status() is None

    def run(
        self,
        part: str,
        label: str,
        settings: Mapping[str, Any],
        *,
        enough: Callable[[Facts], bool] = lambda _: False,
        env: Mapping[str, str] | None = None,
    ) -> Facts:
        """Runs until the part calls `finish`, `enough` says so, or the command ends or fails."""
        told: dict[Path, Facts] = defaultdict(Facts)
        heard, printed, silent = 0.0, 0, False

        def is_over(run: CommandRun, seconds: float) -> bool:
            nonlocal heard, printed, silent
            facts = told[run.trace]
            if facts.read(run.trace / "facts") or printed != (printed := run.box.printed_bytes()):
                heard = seconds
            facts.seconds = seconds
            self.show(label, facts.updates, None)
            silent = self._detects_silence and seconds - heard > SILENCE_SECONDS
            return bool(facts.of("finished")) or enough(facts) or silent

        run = self._runner.run(
            label,
            Plan(audit={**settings, "part": part}),
            hash_seed=self._runner.users_hash_seed() or "1",
            budget=is_over,
            env=env,
            same_second=True,
        )
        facts = told[run.trace]
        facts.read(run.trace / "facts")
        facts.seconds, facts.ended = run.seconds, run.whole
        if not facts.of("finished"):
            facts.timed_out = silent or run.stopped == "timeout"
            facts.failure = _failure(run, silent, self.request.timeout)
        if not run.notes("python") and not facts.failure:
            raise NothingToAudit("the command starts no Python process that can be watched")
        if not facts.failure and (unknown := set(self.request.own) - run.notes("own").keys()):
            raise InputError(f"the command never imports {min(unknown)}, which --own names")
        return facts


def _failure(run: CommandRun, silent: bool, timeout: float | None) -> str:
    for note in run.all_notes("crashed"):
        frames = _FRAME.findall(note.text)
        own = [frame for frame in frames if "-packages" not in frame[0]] or frames
        where = f" at {place_in_words(*own[-1])}" if own else ""
        last = note.text[note.text.rfind('\n  File "') + 1 :].splitlines()
        error = next((line for line in last if line[:1].strip()), "")
        return f"the command crashes{where}: {error}"
    if run.status or find_crash(run):
        last = run.box.tail(1).splitlines()[-1:]
        ending = f"exits with status {run.status}" if run.status else "loses a process"
        if run.status and run.status - 128 in set(signal.Signals):
            ending += f" ({signal.Signals(run.status - 128).name})"
        return f"the command {ending}" + (f": {last[0]}" if last else ", and prints nothing")
    if silent:
        return f"the command hangs: it neither steps nor prints for {SILENCE_SECONDS:g} s"
    return f"the command is not done after {timeout:g} s" if run.stopped == "timeout" else ""

"""Finds a process of a run that crashed, although the command itself exits with 0."""

import os
import signal

from rlconform.core.errors import InputError
from rlconform.questions.reproducibility.runs import CommandRun


def find_crash(run: CommandRun) -> InputError | None:
    for note in run.all_notes("crashed"):
        return InputError(f"a process of the command crashed in {run.name}:\n{note.text.rstrip()}")
    if not run.whole:
        return None
    signalled = run.notes("signalled")
    for child, note in run.notes("child failed").items():
        if child in run.progress.processes and child not in signalled and "0" not in signalled:
            status = os.waitstatus_to_exitcode(note.status)
            end = f"status {status}" if status > 0 else f"signal {-status}"
            if status != -signal.SIGTERM:
                return run.failure(f"a traced child process ended with {end} in {run.name}")
    # A shell hides its children's failures, as in `python train.py | tee log`.
    ended = {str(note.process) for note in run.all_notes("ended")} | signalled.keys()
    for note in run.all_notes("first process"):
        if run.progress.processes[str(note.process)] and str(note.process) not in ended:
            return run.failure(f"a process that was training died in {run.name}")
    return None

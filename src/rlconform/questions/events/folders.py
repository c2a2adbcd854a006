"""Judges the log folder of a training command."""

from pathlib import Path

from rlconform.core.errors import InputError
from rlconform.core.verdict import Judgement
from rlconform.questions.events.checks import check_trials


def judge_folder(name: str, folder: Path) -> Judgement:
    # Imported late: it needs protobuf, and collecting the suites must not.
    from rlconform.questions.events.trial import find_trials, read_trial, with_runs_below

    try:
        found = find_trials(folder)
    except InputError:  # it holds no logs, which the check will report
        found = [folder]
    parents = with_runs_below(found)
    return check_trials(name, [read_trial(path, has_runs_below=path in parents) for path in found])

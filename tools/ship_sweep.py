"""Packs the result files of a sweep into the file that `rlconform report --last-sweep` draws.

python tools/ship_sweep.py FOLDER

It keeps each verdict with its message, cause and fix. Facts, details and commands are left out,
since they are large and name the folders of the machine that ran the sweep.
"""

import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from rlconform.core import paths
from rlconform.core.errors import InputError
from rlconform.results.file import Results, read_results
from rlconform.results.last_sweep import FILE, Sweep

_PYTHON = re.compile(r"/\S+/bin/python\b")


def compact(run: Results) -> Results:
    if not run.complete or run.problems or any(case.verdict.is_red for case in run.cases.values()):
        raise InputError(f"{run.cell} is incomplete or has unexpected results; run it again")
    cases = {
        name: replace(
            case, facts=[], details={}, command="", seconds=0.0, fix=_PYTHON.sub("python", case.fix)
        )
        for name, case in run.cases.items()
    }
    return replace(run, cases=cases)


def commit_at(time: str) -> str:
    latest = ["git", "log", "-1", f"--before={time}", "--format=%h"]
    return subprocess.check_output(latest, cwd=paths.DATA, text=True).strip()


def packed(folder: Path) -> Sweep:
    runs = [compact(read_results(file)) for file in sorted(folder.glob("ray-*.json"))]
    if not runs:
        raise InputError(f"{folder} holds no ray-VERSION.json; `tox -e sweep` writes them")
    starts = sorted(run.started for run in runs)
    commits = dict.fromkeys(map(commit_at, (starts[0], starts[-1])))
    return Sweep(starts[0][:10], " to ".join(commits), runs)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    try:
        packed(Path(sys.argv[1])).write()
    except InputError as error:
        sys.exit(f"ship_sweep: {error}")
    print(FILE)

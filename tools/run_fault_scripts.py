"""Runs the scripts in docs/faults that belong to a cell and show a fault of a current release.

Each runs inside the probes' containment. The script of a crash must print the library's error,
that of a hang must not end, and any other must end well and print something.
"""

import argparse
import contextlib
import os
import re
import sys
import time
from pathlib import Path

from rlconform.core.errors import InputError
from rlconform.core.tables import suggestion
from rlconform.results.known_faults import KnownFault, crashes, current_faults
from rlconform.results.report.catalogue import load_catalogue
from rlconform.target.client import ray_containment
from rlconform.target.interpreter import find_interpreter
from rlconform.target.sandbox import Contained

_SECONDS, _SECONDS_OF_A_HANG = 600, 120


def cell_of(fault: KnownFault) -> str:
    """The cell that the script's docstring names."""
    (cell,) = re.findall(r"\(cell (\S+)\)", fault.script.read_text())
    return cell


def problem(fault: KnownFault, status: int | None, output: str, errors: str) -> str:
    """Empty if the script ended as its fault should make it. A `status` of None is no end."""
    if fault.first.has_code("hangs"):
        return "" if status is None and output else "it does not hang in its training"
    if status is None:
        return f"it did not end in {_SECONDS} s"
    errors_known = [e.evidence.pattern for e in fault.history if crashes(e) and e.evidence.pattern]
    if any(re.search(known, output + errors, re.IGNORECASE) for known in errors_known):
        return ""
    if errors_known and fault.effect == "crash":
        return f"it does not print /{errors_known[0]}/"
    return f"it exits with {status}" if status else "" if output else "it prints nothing"


def run(fault: KnownFault, python: Path) -> bool:
    seconds = _SECONDS_OF_A_HANG if fault.first.has_code("hangs") else _SECONDS
    with contextlib.closing(Contained()) as box:
        variables = ray_containment(box.scratch, os.environ)
        command = [str(python), str(fault.script)]
        box.start(command, variables, cwd=box.scratch, loopback=True, piped=False)
        deadline = time.monotonic() + seconds
        while (status := box.status()) is None and time.monotonic() < deadline:
            time.sleep(0.1)
        output, errors = (file.read_text(errors="replace") for file in (box.output, box.log))
        found = problem(fault, status, output, errors)
        print(f"== {fault.first.id}: {found or 'ok'}")
        print(box.tail() if found or not output else output.strip(), flush=True)
    return not found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cell")
    parser.add_argument("python", help="the cell's interpreter or environment")
    parser.add_argument("ids", nargs="*", metavar="ID", help="only these faults")
    options = parser.parse_args()
    faults = current_faults(load_catalogue().faults)
    own = {fault.first.id: fault for fault in faults if cell_of(fault) == options.cell}
    if unknown := next((name for name in options.ids if name not in own), None):
        raise InputError(f"{options.cell} has no script {unknown!r}; {suggestion(unknown, own)}")
    python = find_interpreter(options.python)
    passed = [run(own[name], python) for name in options.ids or own]
    print(f"{options.cell}: {sum(passed)} of {len(passed)} scripts end as they should")
    return int(not all(passed))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except InputError as error:
        print(f"run_fault_scripts: {error}", file=sys.stderr)
        sys.exit(2)

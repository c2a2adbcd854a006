"""Runs one command for the driver, and kills its processes when either of the two ends.

    python -I supervisor.py SCRATCH OWNER_PIDS {loopback|open} COMMAND...

When the command ends, an owner dies or a signal arrives, the supervisor kills all that the command
started. It then waits for the driver to read the log and remove the scratch folder, and removes
the folder itself if the driver is gone. It is a process of its own, so that all this also happens
after the driver is killed.
"""

import itertools
import os
import runpy
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

_POLL_SECONDS = 0.05
#: Checking the owners and reaping orphans takes several times as long as the rest of a poll.
_POLLS_BETWEEN_CHECKS = 8


def main(scratch: Path, owners: list[int], confine: bool, command: list[str]) -> None:
    system = SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("system.py"))))
    signalled: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda number, _: signalled.append(number))

    def is_needed() -> bool:
        return scratch.exists() and all(map(system.is_alive, owners))

    system.adopt_orphans()
    if confine:
        os.environ["RLCONFORM_NAMESPACE"] = "1" if system.enter_loopback_namespace() else ""
    try:
        child = subprocess.Popen(command, **system.own_group())
    except OSError as error:
        sys.exit(f"cannot start {command[0]}: {error.strerror}")
    os.close(0)
    os.close(1)
    stop, polls = scratch / "stop", itertools.count()
    while child.poll() is None and not signalled and not stop.exists():
        if next(polls) % _POLLS_BETWEEN_CHECKS == 0:
            if not is_needed():
                break
            system.reap_orphans(child)
        time.sleep(_POLL_SECONDS)
    system.kill_tree(child)
    try:
        # The status goes into a folder's name: making one is atomic, and works on a full disk.
        (scratch / f"exit{child.returncode}").mkdir()
        while is_needed() and not signalled:
            time.sleep(_POLL_SECONDS)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    folder, pids, network, *words = sys.argv[1:]
    main(Path(folder), [int(pid) for pid in pids.split(",")], network == "loopback", words)

"""The parent of the user's command. It saves each file that the command is about to change.

It runs as `python -I -S`, so it imports only the standard library. It is a process of its own
because Linux lets only an ancestor read the paths from the command's memory.
"""

import contextlib
import ctypes
import json
import os
import runpy
import signal
import subprocess
import sys
import threading
from dataclasses import asdict, dataclass
from pathlib import Path
from queue import SimpleQueue

from rlconform.core import paths
from rlconform.repro.guard import system_calls

_SUBREAPER, _FIXED_ADDRESSES, _ASK = 36, 0x0040000, 0xFFFFFFFF
_LINUX = sys.platform == "linux"
_START = (
    "import sys; sys.path.append(sys.argv[1]); "
    "from rlconform.repro.guard.launcher import main; main(*sys.argv[2:])"
)
#: A file in the journal. It is written over in place, which works on a full disk too.
PROBLEM = "problem"


@dataclass(frozen=True)
class Launch:
    #: The file for the command's standard output.
    output: str
    #: The journal's folder, where system calls are to be watched.
    journal: str | None = None
    fixed_addresses: bool = False

    def words(self, *command: str) -> list[str]:
        python = [sys.executable, "-I", "-S", "-B", "-c", _START, str(paths.PACKAGE.parent)]
        return [*python, json.dumps(asdict(self)), *command]


def can_fix_addresses() -> bool:
    """Containers often forbid turning address randomisation off."""
    if not _LINUX:
        return False
    personality = ctypes.CDLL(None).personality
    before = personality(ctypes.c_ulong(_ASK))
    allowed = personality(before | _FIXED_ADDRESSES) != -1
    personality(before)
    return allowed


def _run(launch: Launch, command: tuple[str, ...], listeners: SimpleQueue[int]) -> int:
    """Runs in a thread of its own: the filter, and the addresses, apply to one thread."""
    with Path(launch.output).open("ab") as output:
        if launch.journal:
            listeners.put(system_calls.hold_calls())
        if launch.fixed_addresses:
            personality = ctypes.CDLL(None).personality
            personality(personality(ctypes.c_ulong(_ASK)) | _FIXED_ADDRESSES)
        child = subprocess.Popen(command, stdout=output, start_new_session=_LINUX)
    os.close(0)
    if not _LINUX:
        return child.wait()
    while (ended := os.wait())[0] != child.pid:
        pass  # an orphan that this process adopted
    return os.waitstatus_to_exitcode(ended[1])


def main(settings: str, *command: str) -> None:
    launch, listeners = Launch(**json.loads(settings)), SimpleQueue[int]()
    if _LINUX:
        ctypes.CDLL(None).prctl(_SUBREAPER, 1, 0, 0, 0)
    for number in (signal.SIGINT, signal.SIGTERM):  # the command may signal its own group
        signal.signal(number, lambda *_: None)

    def run() -> None:
        status = 127
        try:
            status = _run(launch, command, listeners)
        except OSError as error:
            print(f"cannot start {command[0]}: {error.strerror}", file=sys.stderr, flush=True)
        finally:
            os._exit(128 - status if status < 0 else status)

    threading.Thread(target=run).start()
    if launch.journal:
        journal = runpy.run_path(str(paths.PROBE / "tracer" / "journal.py"))["Journal"]
        try:
            system_calls.serve(listeners.get(), journal(launch.journal))
        except Exception as error:
            with contextlib.suppress(OSError), Path(launch.journal, PROBLEM).open("r+b") as file:
                file.write(os.fsencode(str(error)))
        finally:
            os._exit(1)

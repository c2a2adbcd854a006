"""The parent of the user's command. It saves each file that the command is about to change.

It runs as `python -I -S`, so it imports only the standard library. It is a process of its own
because Linux lets only an ancestor follow the command and read the paths from its memory.
"""

import contextlib
import ctypes
import json
import os
import signal
import subprocess
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NoReturn

from rlconform.core import paths
from rlconform.target.guard import shared, system_calls
from rlconform.target.guard.tracing import Tracer

_DIE_WITH_PARENT, _SUBREAPER, _FIXED_ADDRESSES, _QUERY_PERSONALITY = 1, 36, 0x0040000, 0xFFFFFFFF
_LINUX = sys.platform == "linux"
_START = (
    "import sys; sys.path.append(sys.argv[1]); "
    "from rlconform.target.guard.launcher import main; main(*sys.argv[2:])"
)


@dataclass(frozen=True)
class Launch:
    #: The file for the command's standard output.
    output: str
    #: The journal's folder, where system calls are to be watched.
    journal: str | None = None
    fixed_addresses: bool = False

    def words(self, *command: str) -> list[str]:
        bytecode = f"-Xpycache_prefix={paths.cache_dir('bytecode')}"
        python = [sys.executable, "-I", "-S", bytecode, "-c", _START, str(paths.PACKAGE.parent)]
        return [*python, json.dumps(asdict(self)), *command]


def can_fix_addresses() -> bool:
    """Containers often forbid turning address randomisation off."""
    if not _LINUX:
        return False
    personality = ctypes.CDLL(None).personality
    before = personality(ctypes.c_ulong(_QUERY_PERSONALITY))
    allowed = personality(before | _FIXED_ADDRESSES) != -1
    personality(before)
    return allowed


def _cannot_start(command: tuple[str, ...], error: OSError) -> NoReturn:
    print(f"cannot start {command[0]}: {error.strerror}", file=sys.stderr, flush=True)
    os._exit(127)


def _exec_command(launch: Launch, command: tuple[str, ...], output: int, go: int) -> NoReturn:
    """Runs in the child. It waits for a byte on `go`, so that the parent can attach first."""
    try:
        if not os.read(go, 1):
            os._exit(127)
        os.setsid()
        os.dup2(output, 1)
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these
            signal.signal(number, signal.SIG_DFL)
        if launch.fixed_addresses:
            personality = ctypes.CDLL(None).personality
            personality(personality(ctypes.c_ulong(_QUERY_PERSONALITY)) | _FIXED_ADDRESSES)
        if launch.journal:
            # LeakSanitizer needs ptrace for itself, and fails the program if it cannot have it.
            os.environ["LSAN_OPTIONS"] = f"{os.environ.get('LSAN_OPTIONS', '')}:detect_leaks=0"
            system_calls.hold_calls()
        os.execvp(command[0], command)
    except OSError as error:
        _cannot_start(command, error)


def _follow(tracer: Tracer, folder: str) -> int:
    journal = shared.journal.Journal(folder)
    try:
        with journal.opened():
            return tracer.follow(system_calls.Saver(journal).before)
    except Exception as error:
        with contextlib.suppress(OSError):
            journal.report(error)
        os._exit(1)


def _run_on_linux(launch: Launch, command: tuple[str, ...], output: int) -> int:
    libc = ctypes.CDLL(None)
    libc.prctl(_SUBREAPER, 1, 0, 0, 0)
    libc.prctl(_DIE_WITH_PARENT, signal.SIGKILL, 0, 0, 0)
    if launch.journal:
        system_calls.check_system()
    waits, go = os.pipe()
    if (child := os.fork()) == 0:
        os.close(go)
        _exec_command(launch, command, output, waits)
    os.close(0)
    tracer = Tracer(child) if launch.journal else None
    os.write(go, b"!")
    if tracer and launch.journal:
        return os.waitstatus_to_exitcode(_follow(tracer, launch.journal))
    while (ended := os.wait())[0] != child:
        pass  # an orphan that this process adopted
    return os.waitstatus_to_exitcode(ended[1])


def main(settings: str, *command: str) -> None:
    launch = Launch(**json.loads(settings))
    for number in (signal.SIGINT, signal.SIGTERM):  # the command may signal its own group
        signal.signal(number, lambda *_: None)
    try:
        with Path(launch.output).open("ab") as output:
            if _LINUX:
                status = _run_on_linux(launch, command, output.fileno())
            else:
                child = subprocess.Popen(command, stdout=output)
                os.close(0)
                status = child.wait()
    except OSError as error:
        _cannot_start(command, error)
    os._exit(128 - status if status < 0 else status)

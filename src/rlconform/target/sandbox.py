"""Runs one command under a supervisor, with a scratch folder and a log."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from rlconform.target import system

#: Besides this process, the ones whose death ends every command: the controller of an xdist run.
OWNERS: list[int] = []
_TAIL_BYTES = 4000
_SECONDS_TO_END = 5


class Contained:
    """Create it, fill `scratch`, `start` it, and always `close` it."""

    def __init__(self) -> None:
        self.scratch = Path(tempfile.mkdtemp(prefix="rlc-", dir=system.short_temp_root()))
        self.log, self.output = self.scratch / "log", self.scratch / "output"
        self._supervisor: subprocess.Popen[bytes] | None = None

    def start(
        self,
        command: Sequence[str],
        env: Mapping[str, str],
        *,
        cwd: Path,
        loopback: bool,
        piped: bool = True,
    ) -> "subprocess.Popen[bytes]":
        """The command's errors go to `log`. Its input and output are pipes, or else it gets no
        input and its output goes to `output`."""
        owners = ",".join(map(str, [os.getpid(), *OWNERS]))
        supervisor = [
            sys.executable,
            "-I",
            "-S",
            str(Path(__file__).with_name("supervisor.py")),
            str(self.scratch),
        ]
        with self.log.open("ab") as log, self.output.open("ab") as output:
            self._supervisor = subprocess.Popen(
                [*supervisor, owners, "loopback" if loopback else "open", *command],
                stdin=subprocess.PIPE if piped else subprocess.DEVNULL,
                stdout=subprocess.PIPE if piped else output,
                stderr=log,
                env=env,
                cwd=cwd,
                **system.own_group(),
            )
        return self._supervisor

    def status(self) -> int | None:
        """The command's exit status, once it and all that it started have ended."""
        for marker in self.scratch.glob("exit*"):
            return int(marker.name.removeprefix("exit"))
        return self._supervisor.poll() if self._supervisor else 0

    def stop(self) -> int:
        """Kill whatever still runs. The scratch folder stays."""
        try:
            (self.scratch / "stop").touch()
        except OSError:
            if self._supervisor:
                self._supervisor.terminate()
        while (status := self.status()) is None:
            time.sleep(0.01)
        return status

    def printed_bytes(self) -> int:
        return self.log.stat().st_size + self.output.stat().st_size

    def tail(self, lines: int = 15) -> str:
        """The end of the output, then the end of the errors."""
        found: list[str] = []
        for path in (self.output, self.log):
            with contextlib.suppress(OSError), path.open("rb") as file:
                file.seek(max(0, path.stat().st_size - _TAIL_BYTES))
                found += file.read().decode(errors="replace").strip().splitlines()[-lines:]
        return "\n".join(found)

    def close(self) -> None:
        self.stop()
        if self._supervisor:
            self._supervisor.terminate()
            # A signal that interrupts `poll` can leave Popen's lock held, which `wait` waits for.
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._supervisor.wait(_SECONDS_TO_END)
            if self._supervisor.stdin:
                with contextlib.suppress(OSError):
                    self._supervisor.stdin.close()
        shutil.rmtree(self.scratch, ignore_errors=True)

"""Keeps a run's result file up to date, whenever and however the run ends."""

import contextlib
import hashlib
import tempfile
import threading
import time
from pathlib import Path

from filelock import FileLock, Timeout

from rlconform.core import paths
from rlconform.core.errors import InputError
from rlconform.results.file import Results

#: A write is followed by a pause this many times as long, so that saving costs little.
_PAUSE = 100


class ResultFile:
    """Change the results only under `lock`: a write that had to wait comes from a timer."""

    def __init__(self, path: Path, results: Results) -> None:
        self.path, self.lock = path, threading.RLock()
        self._results = results
        self._free_at = 0.0
        self._timer: threading.Timer | None = None
        self._check_writable()
        key = hashlib.sha256(bytes(path.resolve())).hexdigest()[:16]
        self._claim = FileLock(paths.cache_dir("locks") / key, timeout=0)
        try:
            self._claim.acquire()
        except Timeout:
            raise InputError(f"--rl-results {path}: another run is writing this file") from None
        except OSError:  # with no room for a lock, each write is still atomic
            pass

    def _check_writable(self) -> None:
        """Find out now, and not after the run."""
        if self.path.is_dir():
            raise InputError(f"--rl-results {self.path}: this is a folder, but should be a file")
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryFile(dir=self.path.parent, buffering=0) as trial:
                trial.write(b"check")
        except OSError as error:
            raise InputError(f"--rl-results {self.path}: cannot write: {error.strerror}") from None

    def save_soon(self) -> None:
        with self.lock:
            if (wait := self._free_at - time.monotonic()) <= 0:
                self._save_quietly()
            elif self._timer is None:
                self._timer = threading.Timer(wait, self._save_quietly)
                self._timer.daemon = True
                self._timer.start()

    def _save_quietly(self) -> None:
        with self.lock, contextlib.suppress(OSError):  # the last write will say so
            self._timer, start = None, time.monotonic()
            self._results.write(self.path)
            self._free_at = start + _PAUSE * (time.monotonic() - start)

    def finish(self) -> str | None:
        """The last write. Where it fails, the results go elsewhere, and the answer says where."""
        with self.lock:
            if self._timer:
                self._timer.cancel()
            try:
                self._results.write(self.path)
            except OSError as error:
                return f"Cannot write {self.path}: {error.strerror}.{self._rescue()}"
        return None

    def _rescue(self) -> str:
        for folder in (Path(tempfile.gettempdir()), paths.cache_dir("rescued")):
            with contextlib.suppress(OSError):
                spare = folder / f"rlconform-{time.time_ns()}-{self.path.name}"
                self._results.write(spare)
                return f" The results are in {spare}."
        return ""

    def release(self) -> None:
        self._claim.release()

"""Finds out whether a run is still writing. The open files are listed once for all trials."""

import contextlib
import functools
import time
from collections.abc import Iterable
from pathlib import Path

from rlconform.questions.events.data import TUNE_PARAMETERS, EventFile, Trial, Writer

_RECENT_SECONDS, _GROWTH_SECONDS = 10, 0.5
#: A trial has reported lately if its last result is at most this many seconds or iterations old.
_LATELY_SECONDS, _LATELY_ITERATIONS = 120, 2


def reported_lately(trial: Trial) -> bool:
    reference = trial.reference
    if not reference or reference.done is not False or trial.died:
        return False
    longest_wait = max(_LATELY_SECONDS, _LATELY_ITERATIONS * reference.iteration_seconds)
    return abs(time.time() - reference.times[-1]) < longest_wait


class Activity:
    def __init__(self, files: Iterable[Path]) -> None:
        self._start = time.time()
        self.sizes = {path: path.stat().st_size for path in files}

    @functools.cached_property
    def _open_for_writing(self) -> set[Path]:
        """Only Linux tells a writer from a reader, and only among this user's processes."""
        import psutil

        found = set()
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error, OSError):
                found |= {
                    Path(file.path)
                    for file in process.open_files()
                    if "tfevents" in file.path and getattr(file, "mode", "r") != "r"
                }
        return found

    @functools.cached_property
    def _staged(self) -> set[tuple[str, ...]]:
        """Each open file's folder name and file name.

        Tune writes in a staging folder, and the copies in the results keep both names.
        """
        return {path.parts[-2:] for path in self._open_for_writing}

    def is_being_written(self, file: EventFile, writer: Writer | None) -> bool:
        path = file.path.resolve()
        if path in self._open_for_writing:
            return True
        if writer is not Writer.SB3 and path.parts[-2:] in self._staged:
            return writer is Writer.TUNE or (path.parent / TUNE_PARAMETERS).exists()
        if time.time() - path.stat().st_mtime < _RECENT_SECONDS:
            time.sleep(max(0, self._start + _GROWTH_SECONDS - time.time()))
        return path.stat().st_size > self.sizes.get(file.path, 0)

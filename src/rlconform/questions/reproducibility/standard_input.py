"""Gives every run the same standard input."""

import contextlib
import os
import tempfile
import threading
from typing import IO

_BLOCK = 65_536


class Replay:
    """Reads the source only as far as a run asks for it, because it may never end."""

    def __init__(self, source: int | None) -> None:
        self._source = source
        self._kept = tempfile.TemporaryFile() if source is not None else None  # noqa: SIM115
        self._size = 0
        self._reading, self._seeking = threading.Lock(), threading.Lock()
        #: Why the input could not be read or kept. A run's input was then cut short.
        self.error: OSError | None = None

    def feed(self, pipe: IO[bytes]) -> None:
        threading.Thread(target=self._copy, args=(os.dup(pipe.fileno()),), daemon=True).start()
        pipe.close()

    def _copy(self, pipe: int) -> None:
        offset = 0
        with contextlib.suppress(OSError, ValueError):  # the run has ended
            while block := self._block(offset):
                offset += os.write(pipe, block)
        os.close(pipe)

    def _block(self, offset: int) -> bytes:
        if self._kept is None:
            return b""
        if offset == self._size:
            with self._reading:
                if offset == self._size:
                    self._read_more(self._kept)
        with self._seeking:
            self._kept.seek(offset)
            return self._kept.read(_BLOCK)

    def _read_more(self, kept: IO[bytes]) -> None:
        block = b""
        with contextlib.suppress(OSError):  # `nohup` leaves an input that cannot be read
            block = b"" if self._source is None else os.read(self._source, _BLOCK)
        if not block:
            self._source = None
        with self._seeking:
            try:
                kept.seek(self._size)
                kept.write(block)
                kept.flush()
                self._size += len(block)
            except OSError as error:
                self.error, self._source = error, None

    def close(self) -> None:
        if self._kept:
            with self._seeking, contextlib.suppress(OSError):
                self._kept.close()

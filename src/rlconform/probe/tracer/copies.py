"""Copies and compares files, without reading or filling their holes. The file guard uses it too."""

from __future__ import annotations

import errno
import os
from typing import IO, Callable, Iterator

#: Called with the offset that has been reached, after each block.
Progress = Callable[[int], None]
_BLOCK = 1 << 20


def _blocks(file: IO[bytes], size: int) -> Iterator[tuple[int, int]]:
    """The offset and length of each block of data in the first `size` bytes."""
    start = 0
    while start < size:
        end = size
        if hasattr(os, "SEEK_DATA"):
            try:
                start = file.seek(start, os.SEEK_DATA)
                end = min(size, file.seek(start, os.SEEK_HOLE))
            except OSError as error:
                if error.errno == errno.ENXIO:  # only a hole is left
                    return
                raise
        for offset in range(start, end, _BLOCK):
            yield offset, min(_BLOCK, end - offset)
        start = end


def _read(file: IO[bytes], offset: int, length: int) -> bytes:
    file.seek(offset)
    return file.read(length)


def copy_bytes(source: str, target: str, progress: Progress) -> None:
    """An existing target keeps its inode."""
    with open(source, "rb", 0) as old, open(target, "wb") as new:  # noqa: PTH123
        size = os.fstat(old.fileno()).st_size
        for offset, length in _blocks(old, size):
            new.seek(offset)
            new.write(_read(old, offset, length))
            progress(offset + length)
        if new.tell() != size:
            new.truncate(size)


def begins_with(path: str, start: str, progress: Progress) -> bool:
    """Whether the file at `path` begins with all the bytes of the file at `start`."""
    with open(path, "rb", 0) as whole, open(start, "rb", 0) as part:  # noqa: PTH123
        size = os.fstat(part.fileno()).st_size
        if os.fstat(whole.fileno()).st_size < size:
            return False
        for offset, length in sorted({*_blocks(whole, size), *_blocks(part, size)}):
            if _read(whole, offset, length) != _read(part, offset, length):
                return False
            progress(offset + length)
    return True

"""Splits an event file into records, verifies every checksum, and reads on past damage.

A record is its length (8 bytes), a checksum of the length (4), the data, and a checksum of the
data (4). The checksums are masked CRC-32C.
"""

import os
import re
import struct
from collections.abc import Iterator
from typing import BinaryIO

from google_crc32c import extend
from google_crc32c import value as crc32c

from rlconform.questions.events.data import Damage

_HEADER = struct.Struct("<QI")
_FOOTER = struct.Struct("<I")
_CHUNK = 1 << 20
MASK_OFFSET = 0xA282EAD8
#: Finds possible headers: the upper four bytes of any length that protobuf allows are zero.
#: A run of zeros is one match, so that it is skipped at once.
_HIGH_ZEROS = re.compile(rb"\x00{4,}")


def _mask(crc: int) -> int:
    return (((crc >> 15) | (crc << 17)) + MASK_OFFSET) & 0xFFFFFFFF


def masked(data: bytes) -> int:
    return _mask(crc32c(data))


def frame(data: bytes) -> bytes:
    header = _HEADER.pack(len(data), masked(len(data).to_bytes(8, "little")))
    return header + data + _FOOTER.pack(masked(data))


def starts_with_a_record(start: bytes) -> bool:
    return start[8:12] == _FOOTER.pack(masked(start[:8]))


def read_records(file: BinaryIO, size: int | None = None) -> Iterator[tuple[int, bytes] | Damage]:
    """Each whole record with its offset, and each damaged stretch, from the file's position on.

    A file that is still being written is read up to `size`, or up to its size at the start.
    """
    size = os.fstat(file.fileno()).st_size if size is None else size
    lengths: dict[bytes, int] = {}  # most records share a few headers, verified once each
    offset, read, pack = file.tell(), file.read, _FOOTER.pack
    while offset < size:
        header = read(12)
        if len(header) < 12 or offset + 12 > size:
            yield Damage("truncated", offset, size - offset)
            return
        length = lengths.get(header)
        if length is None:
            length, checksum = _HEADER.unpack(header)
            if masked(header[:8]) != checksum:
                following = _next_header(file, offset + 1, size)
                yield Damage("corrupt", offset, following - offset)
                file.seek(offset := following)
                continue
            if len(lengths) < 10_000:
                lengths[header] = length
        end = offset + 16 + length
        if end <= size and (length < _CHUNK or _checksum_holds(file, length)):
            data = read(length)
            crc = crc32c(data)  # `masked` is inlined below, because calls dominate this loop
            if read(4) == pack((((crc >> 15) | (crc << 17)) + MASK_OFFSET) & 0xFFFFFFFF):
                yield offset, data
                offset = end
                continue
        # If a writer appended to a truncated record, whole records lie within its stated length.
        following = _next_header(file, offset + 12, size)
        cut = end > size and following == size
        yield Damage("truncated" if cut else "corrupt", offset, following - offset)
        file.seek(offset := following)


def _checksum_holds(file: BinaryIO, length: int) -> bool:
    """Verify a long record piece by piece, so that a wrong length takes no memory."""
    start, crc = file.tell(), 0
    for done in range(0, length, _CHUNK):
        crc = extend(crc, file.read(min(_CHUNK, length - done)))
    holds = file.read(4) == _FOOTER.pack(_mask(crc))
    file.seek(start)
    return holds


def _next_header(file: BinaryIO, start: int, size: int) -> int:
    """The offset of the next header whose checksum holds, or the end of the file."""
    for base in range(start, size, _CHUNK):
        file.seek(base)
        window = file.read(min(_CHUNK + 11, size - base))
        for zeros in _HIGH_ZEROS.finditer(window):
            for at in range(max(0, zeros.start() - 4), min(zeros.start(), zeros.end() - 7)):
                if starts_with_a_record(window[at : at + 12]):
                    return base + at
    return size

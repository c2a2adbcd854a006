"""Decodes many records at once with NumPy.

Nearly every record of a large file has one layout:

    0x09, the time (8 bytes) | 0x10, the step (a varint; absent for 0) | label | value (4 bytes)

The label is all the bytes between the step and the value, and is the same for every point of a
tag. So protobuf parses each label once. Any other record is handed back, to be parsed by itself.
"""

import functools
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from google_crc32c import extend

from rlconform.questions.events.data import Series
from rlconform.questions.events.records import MASK_OFFSET, masked, starts_with_a_record

if TYPE_CHECKING:  # small files are read without NumPy, which takes longer to import
    from numpy import ndarray

#: What follows the value where a scalar is stored as a tensor, as TensorFlow 2 does.
_TENSOR_METADATA = b"\x4a\x0b\x0a\x09\x0a\x07scalars"
_TIME_FIELD, _STEP_FIELD, _SIMPLE_VALUE_FIELD = 0x09, 0x10, 0x15
_SHORTEST_DATA, _LONGEST_LABEL = 16, 256
_SMALLEST_GROUP = 4
_ODD_MULTIPLIER = 0x9E3779B97F4A7C15
_MOST_STEP_BYTES = 8
#: Lets a read of several bytes start at any byte of the chunk.
_PADDING = bytes(2 * _LONGEST_LABEL)

#: Takes an event's bytes. Returns its tag and value if it holds one plain scalar and nothing else.
ScalarParser = Callable[[bytes], tuple[str, float] | None]


@dataclass
class Batch:
    """The unbroken run of whole records at the start of a chunk. All their checksums hold."""

    length: int = 0
    series: dict[str, Series] = field(default_factory=dict)
    #: The records with another layout, with their offsets in the file.
    others: list[tuple[int, bytes]] = field(default_factory=list)


def decode(chunk: bytes, offset: int, parse: ScalarParser) -> Batch:
    """`offset` is where the chunk starts in its file."""
    if not starts_with_a_record(chunk) or int.from_bytes(chunk[:8], "little") > len(chunk):
        return Batch()

    import numpy as np

    data = chunk + _PADDING
    starts, ends = _record_bounds(data, len(chunk))
    if len(starts) and not _all_checksums_hold(data, starts, ends):
        sums = np.array([masked(record) for record in _slices(data, starts, ends)], np.uint32)
        count = _count_leading(sums == _numbers(data, "<u4")[ends])
        starts, ends = starts[:count], ends[:count]
    if not len(starts):
        return Batch()

    steps, labels_at = _steps(data, starts + 9)
    values_at = _value_positions(data, ends)
    values = _numbers(data, "<f4")[values_at].astype("=f4")
    sizes = values_at - labels_at
    usual = (labels_at >= 0) & (sizes > 0) & (sizes <= _LONGEST_LABEL)
    usual &= np.isfinite(_numbers(data, "<f8")[starts + 1])

    batch, offsets = Batch(int(ends[-1]) + 4), starts + (offset - 12)
    is_other = np.ones(len(starts), bool)
    candidates = np.flatnonzero(usual)
    for members in _equal_slices(data, labels_at[candidates], values_at[candidates]):
        group = candidates[members]
        tag = _tag_of(data[labels_at[group[0]] : values_at[group[0]]], parse)
        if tag is not None and tag not in batch.series:
            series = batch.series[tag] = Series()
            series.steps.frombytes(steps[group].tobytes())
            series.values.frombytes(values[group].tobytes())
            series.offsets.frombytes(offsets[group].tobytes())
            is_other[group] = False
    records = _slices(data, starts[is_other], ends[is_other])
    batch.others += zip(offsets[is_other].tolist(), records, strict=True)
    return batch


@functools.lru_cache(maxsize=20_000)
def _tag_of(label: bytes, parse: ScalarParser) -> str | None:
    """The label's tag, if the four bytes after it are the value of the event's only scalar."""
    tail = b"" if label[-1] == _SIMPLE_VALUE_FIELD else _TENSOR_METADATA
    one, two = (parse(label + struct.pack("<f", value) + tail) for value in (1.5, -3.0))
    return one[0] if one and one[1] == 1.5 and two == (one[0], -3.0) else None


def _equal_slices(data: bytes, starts: "ndarray", ends: "ndarray") -> Iterator["ndarray"]:
    """Groups of indices whose slices of `data` are equal. Rare slices are in no group."""
    import numpy as np

    if not len(starts):
        return
    # Each slice becomes a row of 8-byte words: its bytes, zeros, and its length in the last word.
    sizes = ends - starts
    width = (int(sizes.max()) + 15) // 8 * 8
    table = _numbers(data, f"V{width}")[starts].view(np.uint64).reshape(len(starts), -1)
    masks = (np.tri(width, k=-1, dtype=np.uint8) * 0xFF).view(np.uint64)
    table &= masks.take(sizes, axis=0)
    table[:, -1] = sizes
    factors = np.cumprod(np.full(width // 8, _ODD_MULTIPLIER, np.uint64))
    hashes = (table @ factors >> 48).astype(np.uint16)  # NumPy sorts this type in linear time
    order = np.argsort(hashes, kind="stable")
    counts = np.bincount(hashes)
    stops = np.cumsum(counts)
    for bucket in np.flatnonzero(counts >= _SMALLEST_GROUP):
        members = order[stops[bucket] - counts[bucket] : stops[bucket]]
        while len(members) >= _SMALLEST_GROUP:
            rows = table.take(members, axis=0)
            if rows.tobytes() == rows[0].tobytes() * len(rows):
                yield members
                break
            same = (rows == rows[0]).all(axis=1)  # different slices share this hash
            yield members[same]
            members = members[~same]


def _numbers(data: bytes | bytearray, dtype: str) -> "ndarray":
    """A view whose element i is the number that starts at byte i."""
    import numpy as np

    return np.ndarray(len(data) - np.dtype(dtype).itemsize, dtype, data, strides=1)


def _slices(data: bytes, starts: "ndarray", ends: "ndarray") -> list[bytes]:
    return [data[a:b] for a, b in zip(starts.tolist(), ends.tolist(), strict=True)]


def _record_bounds(data: bytes, size: int) -> tuple["ndarray", "ndarray"]:
    """Where each record's data starts and ends, for as long as one record follows another."""
    import numpy as np

    octets = np.frombuffer(data, np.uint8)
    # Candidates for a header are found by the zeros in its length, and checked by its checksum.
    guesses = octets[12 : size + 12] == _TIME_FIELD
    guesses &= octets[7 : size + 7] == 0
    heads = np.flatnonzero(guesses)
    lengths = _numbers(data, "<u8")[heads]
    fits = (lengths >= _SHORTEST_DATA) & (lengths <= size)
    heads, lengths = heads[fits], lengths[fits].astype(np.int64)
    distinct = np.sort(lengths)
    distinct = distinct[np.diff(distinct, prepend=0) > 0]
    sums = np.array([masked(struct.pack("<Q", n)) for n in distinct.tolist()], np.uint32)
    ends = heads + 12 + lengths
    is_header = _numbers(data, "<u4")[heads + 8] == sums[np.searchsorted(distinct, lengths)]
    is_header &= ends + 4 <= size
    heads, ends = heads[is_header], ends[is_header]
    count = _count_leading(heads == np.append(0, ends + 4)[:-1])
    return heads[:count] + 12, ends[:count]


def _all_checksums_hold(data: bytes, starts: "ndarray", ends: "ndarray") -> bool:
    """Verifies the data of all records with one pass of the processor's CRC instruction.

    A CRC's register returns to zero when it is fed its own content, and zero bytes keep it there.
    So each stored checksum is turned into the register's content that it stands for, the headers
    are zeroed, and each record's first four bytes are inverted, which is how a CRC starts. The
    register ends at zero if every record is right. One wrong record always shows, and several
    cancel out as rarely as a damaged record passes its own checksum: once in 2**32.
    """
    import numpy as np

    copy = bytearray(data)
    words = _numbers(copy, "<u4")
    rotated = words[ends] - np.uint32(MASK_OFFSET)
    words[ends] = ~((rotated << 15) | (rotated >> 17))
    _numbers(copy, "<u8")[starts - 12] = 0
    words[starts - 4] = 0
    words[starts] = ~words[starts]
    zero = 0xFFFFFFFF  # the library takes and gives the register inverted
    return extend(zero, bytes(memoryview(copy)[: ends[-1] + 4])) == zero


def _count_leading(flags: "ndarray") -> int:
    return len(flags) if flags.all() else int(flags.argmin())


def _steps(data: bytes, at: "ndarray") -> tuple["ndarray", "ndarray"]:
    """The step that is stored at each position, and the position behind it, or -1 if too long."""
    import numpy as np

    octets = np.frombuffer(data, np.uint8)
    steps = np.zeros(len(at), np.int64)
    goes_on = octets[at] == _STEP_FIELD
    at = at + goes_on
    for place in range(_MOST_STEP_BYTES):
        if not goes_on.any():
            break
        octet = octets[at] * goes_on
        steps |= (octet & 0x7F).astype(np.int64) << 7 * place
        at += goes_on
        goes_on = octet >= 0x80
    return steps, np.where(goes_on, -1, at)


def _value_positions(data: bytes, ends: "ndarray") -> "ndarray":
    """Where each record's value would start, or 0 if it ends in neither of the two known ways."""
    import numpy as np

    octets = np.frombuffer(data, np.uint8)
    is_simple = octets[ends - 5] == _SIMPLE_VALUE_FIELD
    before_metadata = ends - len(_TENSOR_METADATA) - 4
    is_tensor = octets[before_metadata - 1] != _SIMPLE_VALUE_FIELD
    for place, octet in enumerate(_TENSOR_METADATA, 4):
        if is_tensor.any():
            is_tensor &= octets[before_metadata + place] == octet
    return np.where(is_tensor, before_metadata, (ends - 4) * is_simple)

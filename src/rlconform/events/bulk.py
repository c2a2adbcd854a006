"""Decodes many records at once with NumPy.

Nearly every record of a large file has one layout:

    0x09, the time (8 bytes) | 0x10, the step (a varint; absent for 0) | label | value (4 bytes)

The label is all the bytes between the step and the value, and is the same for every point of a
tag. So protobuf parses each label once. Any other record is handed back, to be parsed by itself.
"""

import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from google_crc32c import value as crc32c

from rlconform.checks.event_data import Series
from rlconform.events.records import mask, masked

if TYPE_CHECKING:  # small files are read without NumPy, which takes longer to import
    from numpy import ndarray

#: What follows the value where a scalar is stored as a tensor, as TensorFlow 2 does.
_TENSOR_METADATA = b"\x4a\x0b\x0a\x09\x0a\x07scalars"
_TIME_FIELD, _STEP_FIELD, _SIMPLE_VALUE_FIELD = 0x09, 0x10, 0x15
_SHORTEST_DATA = 16
_MOST_STEP_BYTES = 8
#: Lets a read of several bytes start at any byte of the chunk.
_PADDING = bytes(32)

#: Takes an event's bytes. Gives its tag and value if it holds one plain scalar and nothing else.
ScalarParser = Callable[[bytes], tuple[str, float] | None]


@dataclass
class Batch:
    """The unbroken run of whole records at the start of a chunk. All their checksums hold."""

    length: int = 0
    series: dict[str, Series] = field(default_factory=dict)
    #: The records with another layout, with their offsets in the file.
    others: list[tuple[int, bytes]] = field(default_factory=list)


class _Labels(dict[bytes, int]):
    """Each label's index in `tags`, or -1 if the four bytes behind it are not a scalar's value."""

    def __init__(self, parse: ScalarParser) -> None:
        self.parse = parse
        self.tags: list[str] = []

    def __missing__(self, label: bytes) -> int:
        tail = b"" if label.endswith(bytes([_SIMPLE_VALUE_FIELD])) else _TENSOR_METADATA
        one, two = (self.parse(label + struct.pack("<f", value) + tail) for value in (1.5, -3.0))
        self[label] = -1
        if one and one[1] == 1.5 and two == (one[0], -3.0):
            self[label] = len(self.tags)
            self.tags.append(one[0])
        return self[label]


class Decoder:
    def __init__(self, parse: ScalarParser) -> None:
        self._labels = _Labels(parse)

    def decode(self, chunk: bytes, offset: int) -> Batch:
        """`offset` is where the chunk starts in its file."""
        import numpy as np

        data = chunk + _PADDING
        starts, ends = _verified(data, *_framed(data, len(chunk)))
        if not len(starts):
            return Batch()
        steps, labels_at = _steps(data, starts + 9)
        values_at = _value_positions(data, ends)
        usual = np.isfinite(_numbers(data, "<f8")[starts + 1])
        usual &= (labels_at >= 0) & (labels_at < values_at)
        labels = _slices(data, labels_at * usual, values_at * usual)
        indices = np.fromiter(map(self._labels.__getitem__, labels), np.int32, len(starts))

        batch, offsets = Batch(int(ends[-1]) + 4), starts + (offset - 12)
        values = _numbers(data, "<f4")[values_at].astype("=f4")
        order = np.argsort(indices, kind="stable")
        for group in np.split(order, np.flatnonzero(np.diff(indices[order])) + 1):
            index = indices[group[0]]
            if index < 0 or (tag := self._labels.tags[index]) in batch.series:
                records = _slices(data, starts[group], ends[group])
                batch.others += zip(offsets[group].tolist(), records, strict=True)
                continue
            series = batch.series[tag] = Series()
            series.steps.frombytes(steps[group].tobytes())
            series.values.frombytes(values[group].tobytes())
            series.offsets.frombytes(offsets[group].tobytes())
        batch.others.sort()
        return batch


def _numbers(data: bytes, dtype: str) -> "ndarray":
    """A view whose element i is the number that starts at byte i."""
    import numpy as np

    return np.ndarray(len(data) - 8, dtype, data, strides=1)


def _slices(data: bytes, starts: "ndarray", ends: "ndarray") -> Iterator[bytes]:
    return iter([data[a:b] for a, b in zip(starts.tolist(), ends.tolist(), strict=True)])


def _framed(data: bytes, size: int) -> tuple["ndarray", "ndarray"]:
    """Where each record's data starts and ends, for as long as one record follows another."""
    import numpy as np

    octets = np.frombuffer(data, np.uint8)
    # A header is guessed from the zeros in its length, and then proved by its checksum.
    guesses = octets[12 : size + 12] == _TIME_FIELD
    guesses &= octets[7 : size + 7] == 0
    heads = np.flatnonzero(guesses)
    lengths = _numbers(data, "<u8")[heads]
    fits = (lengths >= _SHORTEST_DATA) & (lengths <= size)
    heads, lengths = heads[fits], lengths[fits].astype(np.int64)
    distinct = np.unique(lengths)
    sums = np.array([masked(struct.pack("<Q", n)) for n in distinct.tolist()], np.uint32)
    ends = heads + 12 + lengths
    proved = _numbers(data, "<u4")[heads + 8] == sums[np.searchsorted(distinct, lengths)]
    proved &= ends + 4 <= size
    heads, ends = heads[proved], ends[proved]
    count = _leading(heads == np.append(0, ends + 4)[:-1])
    return heads[:count] + 12, ends[:count]


def _verified(data: bytes, starts: "ndarray", ends: "ndarray") -> tuple["ndarray", "ndarray"]:
    """The records before the first whose data fails its checksum."""
    import numpy as np

    sums = np.fromiter(map(crc32c, _slices(data, starts, ends)), np.uint32, len(starts))
    count = _leading(mask(sums) == _numbers(data, "<u4")[ends])
    return starts[:count], ends[:count]


def _leading(flags: "ndarray") -> int:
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

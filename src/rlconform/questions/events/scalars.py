"""The scalars of one event file, by tag, in arrays."""

import math
import struct
from array import array
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

from google.protobuf.message import DecodeError

from rlconform.questions.events.bulk import decode
from rlconform.questions.events.data import Damage, EventFile, Series
from rlconform.questions.events.records import read_records, starts_with_a_record
from rlconform.questions.events.schema import Event

_FLOAT32 = 1
#: TensorFlow's numbers for the dtypes that a scalar may have: struct code and typed field.
_DTYPES = {
    _FLOAT32: ("<f", "float_val"),
    2: ("<d", "double_val"),
    3: ("<i", "int_val"),
    9: ("<q", "int64_val"),
}
_SCALAR_CLASS = 1
#: Bytes that are decoded in bulk at a time, and the fewest for which that pays.
CHUNK, SMALL = 1 << 21, 1 << 16


def _tensor_scalar(tensor: Any) -> float | None:
    if tensor.dtype not in _DTYPES or tensor.tensor_shape.dim:
        return None
    code, typed = _DTYPES[tensor.dtype]
    if len(tensor.tensor_content) == struct.calcsize(code):
        return struct.unpack(code, tensor.tensor_content)[0]
    return next(iter(getattr(tensor, typed)), None)


def _is_marked_as_scalar(value: Any) -> bool:
    if value.metadata.data_class:
        return value.metadata.data_class == _SCALAR_CLASS
    return value.HasField("simple_value") or value.metadata.plugin_data.plugin_name == b"scalars"


def only_scalar(data: bytes) -> tuple[str, float] | None:
    """The tag and value of an event that has no time, no step and one float32 scalar."""
    reader = _Reader(EventFile(Path(), 0))
    reader.add_record(0, data)
    file = reader.file
    if file.damage or file.other_tags or file.wide_tags or file.scalars() != 1:
        return None
    event = Event.FromString(data)
    ((tag, series),) = file.series.items()
    is_bare = not event.HasField("step") and not event.HasField("wall_time")
    return (tag, series.values[0]) if is_bare else None


class _Reader:
    def __init__(self, file: EventFile) -> None:
        self.file = file
        #: Tags with points that were decoded in bulk and singly, and so may be out of order.
        self._mixed: set[str] = set()

    def add_record(self, offset: int, data: bytes) -> list[str]:
        """Returns the tags that got a point."""
        file, added = self.file, []
        try:
            event = Event.FromString(data)
            values = [(value.tag.decode(), value) for value in event.summary.value[:]]
        except (DecodeError, UnicodeDecodeError):
            file.damage.append(Damage("corrupt", offset, len(data) + 16))
            return []
        if not math.isfinite(event.wall_time):
            passed = math.isinf(event.wall_time)
            file.damage.append(Damage("bad-clock", offset, len(data) + 16, parses=passed))
            return []
        file.records += 1
        for tag, value in values:
            is_simple = value.HasField("simple_value")
            number = value.simple_value if is_simple else _tensor_scalar(value.tensor)
            if number is None or not _is_marked_as_scalar(value):
                file.other_tags.setdefault(tag, offset)
            by_tag = file.blanks if number is None else file.series
            series = by_tag.get(tag) or by_tag.setdefault(tag, Series())
            series.steps.append(event.step)
            series.offsets.append(offset)
            if number is not None:
                series.values.append(number)
                added.append(tag)
                if not is_simple and value.tensor.dtype != _FLOAT32:
                    file.wide_tags.add(tag)
        return added

    def read_singly(self, stream: BinaryIO, offset: int, until: int) -> int:
        """Reads on past `until`, and past any damage there. Returns the offset reached."""
        stream.seek(offset)
        for record in read_records(stream, self.file.size):
            if isinstance(record, Damage):
                parses = record.kind == "corrupt" and _still_parses(stream, record)
                self.file.damage.append(replace(record, parses=parses))
                offset = record.offset + record.length
            else:
                self.add_record(*record)
                offset = record[0] + len(record[1]) + 16
            if offset >= until:
                return offset
        return self.file.size

    def read(self, stream: BinaryIO, chunk: int, small: int) -> None:
        file, offset = self.file, 0
        while offset < file.size:
            length = 0
            if file.size - offset >= small:
                stream.seek(offset)
                batch = decode(stream.read(min(chunk, file.size - offset)), offset, only_scalar)
                for tag, part in batch.series.items():
                    series = file.series.setdefault(tag, Series())
                    series.steps += part.steps
                    series.values += part.values
                    series.offsets += part.offsets
                    file.records += len(part.steps)
                for record in batch.others:
                    self._mixed.update(batch.series.keys() & self.add_record(*record))
                length = batch.length
                offset += length
            if length < chunk // 2 and offset < file.size:  # damage, a long record, or the end
                offset = self.read_singly(stream, offset, offset + chunk // 4)
        for tag in self._mixed:
            series = file.series[tag]
            order = sorted(range(len(series.offsets)), key=series.offsets.__getitem__)
            points = series.at(order)
            file.series[tag] = Series(
                points.steps, points.values, array("q", sorted(series.offsets))
            )


def _still_parses(stream: BinaryIO, damage: Damage) -> bool:
    """Whether the damage lies inside one record, which a loader that skips checksums accepts."""
    position = stream.tell()
    stream.seek(damage.offset)
    record = stream.read(min(damage.length, CHUNK))
    stream.seek(position)
    if not starts_with_a_record(record) or int.from_bytes(record[:8], "little") != len(record) - 16:
        return False
    reader = _Reader(EventFile(Path(), 0))
    reader.add_record(0, record[12:-4])
    return not reader.file.damage


def read_event_file(path: Path, *, chunk: int = CHUNK, small: int = SMALL) -> EventFile:
    reader = _Reader(EventFile(path, path.stat().st_size))
    with path.open("rb", buffering=1 << 16) as stream:
        reader.read(stream, chunk, small)
    return reader.file

"""The scalars of one event file, by tag, in arrays."""

import struct
from array import array
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError

from rlconform.events.records import Damage, read_records
from rlconform.events.schema import Event

#: TensorFlow's numbers for the dtypes that a scalar may have: struct code and typed field.
_DTYPES = {
    1: ("<f", "float_val"),
    2: ("<d", "double_val"),
    3: ("<i", "int_val"),
    9: ("<q", "int64_val"),
}


class Series:
    """The points of one tag. Values are float32, as TensorBoard shows them."""

    def __init__(self) -> None:
        self.steps, self.values, self.offsets = array("q"), array("f"), array("q")


@dataclass
class EventFile:
    path: Path
    size: int
    series: dict[str, Series] = field(default_factory=dict)
    #: Tags of histograms, images and text.
    other_tags: set[str] = field(default_factory=set)
    damage: list[Damage] = field(default_factory=list)
    records: int = 0

    def scalars(self, *, after: int = -1) -> int:
        if after < 0:
            return sum(len(series.steps) for series in self.series.values())
        return sum(offset > after for series in self.series.values() for offset in series.offsets)


def _tensor_scalar(tensor: Any) -> float | None:
    if tensor.dtype not in _DTYPES or tensor.tensor_shape.dim:
        return None
    code, typed = _DTYPES[tensor.dtype]
    if len(tensor.tensor_content) == struct.calcsize(code):
        return struct.unpack(code, tensor.tensor_content)[0]
    return next(iter(getattr(tensor, typed)), None)


def read_event_file(path: Path) -> EventFile:
    found = EventFile(path, path.stat().st_size)
    series: defaultdict[bytes, Series] = defaultdict(Series)
    parse = Event.FromString
    with path.open("rb", buffering=1 << 16) as file:
        for record in read_records(file):
            if isinstance(record, Damage):
                found.damage.append(record)
                continue
            offset, data = record
            try:
                event = parse(data)
            except DecodeError:
                found.damage.append(Damage("corrupt", offset, len(data) + 16))
                continue
            found.records += 1
            for value in event.summary.value[
                :
            ]:  # a list is faster to loop over than protobuf's own
                number = value.simple_value
                if not number and not value.HasField("simple_value"):
                    number = _tensor_scalar(value.tensor)
                if number is not None:
                    points = series[value.tag]
                    points.steps.append(event.step)
                    points.values.append(number)
                    points.offsets.append(offset)
                else:
                    found.other_tags.add(value.tag.decode(errors="replace"))
    found.series = {tag.decode(errors="replace"): points for tag, points in series.items()}
    return found

"""A trace is read while its program still writes it."""

import io
from types import SimpleNamespace

from rlconform.questions.reproducibility.traces import lines


class Growing(io.RawIOBase):
    """The reader meets the end in the middle of a record, whose rest then arrives."""

    def __init__(self):
        self.parts = [b"whole\nha", b"", b"lf\nnext\n"]

    def readable(self):
        return True

    seekable = readable

    def seek(self, *_):
        return 0

    def readinto(self, buffer):
        part = self.parts.pop(0) if self.parts else b""
        buffer[: len(part)] = part
        return len(part)


def test_the_rest_of_a_half_written_record_is_no_record():
    file = SimpleNamespace(open=lambda _: io.BufferedReader(Growing()))
    assert list(lines(file)) == [b"whole\n"]

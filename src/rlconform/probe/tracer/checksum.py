"""The checksum of a block of memory. It depends on where in the block each byte lies."""

from __future__ import annotations

import functools
import sys
from typing import Any
from zlib import crc32

#: From this size on, NumPy is faster than CRC-32.
LARGE_BYTES = 32_768
_WORDS_IN_A_ROW = 512


@functools.lru_cache(maxsize=None)
def _factors(numpy: Any) -> Any:
    """An odd number for each word of a row, by SplitMix64. NumPy's generators are being traced."""
    word = numpy.uint64
    mixed = numpy.arange(1, _WORDS_IN_A_ROW + 1, dtype=word) * word(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> word(30)) * word(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ mixed >> word(27)) * word(0x94D049BB133111EB)
    return mixed ^ mixed >> word(31) | word(1)


def checksum(block: Any, size: int) -> int:
    """A large block is cut into rows of 64-bit words, and CRC-32 covers two sums for each row.

    Each word is multiplied by the factor of its position. A product loses a word's highest bits, so
    that two flipped signs would cancel. The second sum therefore reads the bytes of each word
    backwards: whatever changes is in the lower half of a word in one of the two.
    """
    numpy = sys.modules.get("numpy")
    if size < LARGE_BYTES or numpy is None:
        return crc32(block)
    data = numpy.frombuffer(block, "u1")
    whole = size - size % (8 * _WORDS_IN_A_ROW)
    found = crc32(data[whole:])
    for order in ("<u8", ">u8"):
        rows = data[:whole].view(order).reshape(-1, _WORDS_IN_A_ROW)
        found = crc32(numpy.einsum("ij,j->i", rows, _factors(numpy)), found)
    return found

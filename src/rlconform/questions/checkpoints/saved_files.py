"""What the checkpoint files of all libraries have in common."""

import pickletools
import re
from pathlib import Path

from rlconform.core.errors import InputError

#: For a format that does not name its class.
STOCK_CLASS = (
    "It does not name its class, so the library's own was run. If a subclass wrote it, give "
    "--algo FILE.py:CLASS."
)


def require_intact_pickle(file: Path) -> None:
    try:
        with file.open("rb") as stream:
            for _ in pickletools.genops(stream):  # reads the opcodes, and runs none
                pass
    except (ValueError, MemoryError, OverflowError):  # a damaged length may be of any size
        raise InputError(f"{file} is cut short or damaged") from None


def in_number_order(path: Path) -> list[tuple[str, int]]:
    """A key by which step 99000 sorts before step 200000."""
    return [(text, int(digits or 0)) for text, digits in re.findall(r"(\D*)(\d*)", str(path))]

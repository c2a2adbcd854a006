"""Opens text files with any line ending, byte-order mark or UTF-16, and writes plurals."""

import json
from pathlib import Path
from typing import TextIO

from rlconform.core.errors import InputError


def open_text(path: Path) -> TextIO:
    try:
        with path.open("rb") as file:
            encoding = json.detect_encoding(file.read(4))
        return path.open(encoding=encoding, errors="replace")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def read_text(path: Path) -> str:
    with open_text(path) as file:
        text = file.read()
    if (at := text.find("\ufffd")) >= 0:
        line = text.count("\n", 0, at) + 1
        raise InputError(f"{path}, line {line}: this is not UTF-8; save the file as UTF-8")
    return text


def several(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"

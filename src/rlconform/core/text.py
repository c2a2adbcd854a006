"""Opens text files as people save them: any line ending, a byte-order mark, UTF-16."""

import codecs
from pathlib import Path
from typing import TextIO

from rlconform.core.errors import InputError


def open_text(path: Path) -> TextIO:
    try:
        with path.open("rb") as file:
            start = file.read(2)
        wide = start in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        return path.open(encoding="utf-16" if wide else "utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def read_text(path: Path) -> str:
    with open_text(path) as file:
        text = file.read()
    if (at := text.find("\ufffd")) >= 0:
        line = text.count("\n", 0, at) + 1
        raise InputError(f"{path}, line {line}: this is not UTF-8; save the file as UTF-8")
    return text

"""Tells event files from the files that other programs put beside them, under a similar name."""

import os
import re
from pathlib import Path

from rlconform.questions.events.records import read_records, starts_with_a_record

#: How Windows' mark on a download begins, and the AppleDouble file of macOS and of file servers.
_SIGNATURES = (b"[ZoneTransfer]", b"\x00\x05\x16\x07")
#: A hidden file, a stream of NTFS (WSL writes its colon as U+F03A), a checksum or DVC's pointer.
_USUAL_NAME = re.compile(r"^\.|[:\uf03a][A-Za-z][\w.]+([:\uf03a]\$DATA)?$|\.(crc|md5|sha\d+|dvc)$")
#: What a writer adds to the name of the host: numbers, and TensorFlow's version.
_WRITER_SUFFIX = re.compile(r"[\w-]*(\.v?\d+)*")


def _is_named_after_another(path: Path) -> bool:
    others = (other.name for other in path.parent.glob("*tfevents*"))
    added = (path.name.removeprefix(other) for other in others if path.name.startswith(other))
    return not all(map(_WRITER_SUFFIX.fullmatch, added))


def is_sidecar(path: Path) -> bool:
    """A file with even one whole record is no sidecar, so a damaged event file is reported."""
    if path.name.startswith("._") or path.name.endswith(".profile-empty"):
        return True
    if not (os.access(path, os.R_OK) and path.is_file()):
        return False
    with path.open("rb") as file:
        start = file.read(40)
        if starts_with_a_record(start):
            return False
        if start.startswith(_SIGNATURES):
            return True
        if not (_USUAL_NAME.search(path.name) or _is_named_after_another(path)):
            return False
        file.seek(0)
        return not any(isinstance(found, tuple) for found in read_records(file))

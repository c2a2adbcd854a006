"""Reads error.txt, to which Tune adds a traceback each time that a trial fails."""

import re
from pathlib import Path

from rlconform.core.text import open_text
from rlconform.questions.events.data import TUNE_PARAMETERS, Failure, Reference, Writer

NAME = "error.txt"
_HEADING = re.compile(r"^Failure # \d+(?: \(occurred at ([\d_-]+)\))?", re.MULTILINE)
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_LONGEST_LINE = 500


def read_failure(folder: Path, reference: Reference | None = None) -> Failure | None:
    if not (folder / NAME).is_file():
        return None
    with open_text(folder / NAME) as file:
        text = _COLOUR.sub("", file.read()).strip()
    dates = _HEADING.findall(text)
    is_tunes = reference.writer is Writer.TUNE if reference else (folder / TUNE_PARAMETERS).exists()
    if not (dates or is_tunes):
        return None  # another program's file
    recovered = False
    if reference:
        # Tune writes both dates in one format, which sorts. They are exact only to the second.
        failed_at = dates[-1] if dates else ""
        is_ordered = failed_at and reference.date and failed_at != reference.date
        recovered = reference.date > failed_at if is_ordered else bool(reference.done)
    last_line = text.splitlines()[-1].strip() if text else f"({NAME} is empty)"
    return Failure(last_line[:_LONGEST_LINE], recovered)

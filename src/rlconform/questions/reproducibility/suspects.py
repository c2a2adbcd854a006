"""Turns the notes of a pinned run into suspects, and says which have evidence against them."""

import re
from dataclasses import dataclass, replace

from rlconform.questions.reproducibility.causes import Cause, describe, read_source
from rlconform.questions.reproducibility.hash_order import hash_dependent_lines
from rlconform.questions.reproducibility.preload.symbols import locate
from rlconform.questions.reproducibility.protocol import Note, Place
from rlconform.questions.reproducibility.runs import CommandRun

HASH, HEAP = "hash-order", "heap"
#: The kinds whose result depends on timing. When released, such a suspect may by chance give the
#: pinned result, or the same other result twice.
_RACES = ("threads", "clock-bound", "cuda-kernel", "cudnn-benchmark", "cublas-workspace")
#: Most programs read these for names and logs only.
_READ_FOR_LOGS = ("clock", "process-id", "os-entropy")
_READ_INTO_DATA = ("listing-order", "uninitialised-memory", HASH)
_SEEDING = re.compile(r"seed|rng|srand|mt19937|Random|Generator")
_CANDIDATES_SHOWN = 8


@dataclass(frozen=True)
class Suspect:
    #: The keys that release it. A native line may be reached along several paths.
    keys: tuple[str, ...]
    note: Note
    #: Whether the program was seen to use it.
    used: bool = True
    #: The lines that may be to blame, where no single one is known.
    candidates: tuple[Place, ...] = ()

    @property
    def races(self) -> bool:
        return self.note.kind in _RACES

    def cause(
        self, base: CommandRun, released: CommandRun | None = None, *, confirmed: bool = False
    ) -> Cause:
        note, key = self.note, self.keys[0]
        if released and (draw := released.notes("first draw").get(key)):
            note = replace(note, made=draw.made, user=draw.made)
        seeded = base.notes("seeded").get(key)
        return describe(
            note,
            confirmed=confirmed,
            cells=base.notes("cell") | (released.notes("cell") if released else {}),
            seeded=locate([seeded])[0].made if seeded else None,
            candidates=self.candidates,
            native=bool(base.notes("native")) and (bool(note.frames) or not note.made.file),
        )


def users_sources(run: CommandRun) -> dict[str, str]:
    cells = run.notes("cell")
    return {file: read_source(file, cells) for file in run.notes("user file") | cells}


def suspects_of(run: CommandRun, hashes_vary: bool) -> list[Suspect]:
    by_line: dict[object, Suspect] = {}
    unused = run.notes("undrawn").keys() - run.notes("moved").keys()
    for note in locate(list(run.notes("suspect").values())):
        named = note.frames and note.made != Place() and note.kind != "global-generator"
        line = (note.kind, note.own, note.made) if named else note.key
        keys = by_line[line].keys if line in by_line else ()
        by_line[line] = Suspect((*keys, note.key), note, used=note.key not in unused)
    found = list(by_line.values())
    if hashes_vary and run.notes("python"):
        lines = [Place(*line) for line in hash_dependent_lines(users_sources(run))]
        note = Note(kind=HASH, own=True, made=lines[0] if len(lines) == 1 else Place())
        several = tuple(lines[:_CANDIDATES_SHOWN]) if len(lines) > 1 else ()
        found.append(Suspect((HASH,), note, used=bool(lines), candidates=several))
    return found


def likeliest(suspects: list[Suspect], base: CommandRun) -> list[Suspect]:
    """The suspects that get runs of their own. A good guess only saves runs: all are tried."""
    used = [s for s in suspects if s.used and not s.races]
    traced = base.progress.processes
    training = {note.key for note in base.all_notes("suspect") if str(note.process) in traced}
    # Little of the user's code runs in a library's workers, and that little is the environment.
    remote = "library" in base.notes("starts processes")
    generators = [s for s in used if s.note.kind not in _READ_FOR_LOGS + _READ_INTO_DATA]
    return (
        [s for s in generators if s.note.own and s.note.kind != "global-generator"]
        or [s for s in used if remote and s.note.own and s.keys[0] in training]
        or [s for s in generators if s.note.kind == "global-generator" and s.keys[0] in training]
        or [s for s in used if s.note.own and _SEEDING.search(s.cause(base).source or "")]
        or [s for s in used if s.note.own and s.note.kind in _READ_INTO_DATA]
    )


def races_seen(run: CommandRun) -> list[Cause]:
    """The races that the run was seen to have, and that cannot be pinned."""
    cells = run.notes("cell")
    started = run.notes("starts processes")
    found = [
        Note(kind="cuda-no-deterministic-form", call=operation, made=note.made, own=True)
        for operation, note in run.notes("no deterministic form").items()
    ]
    if started and (shared := run.notes("shared weights")):
        found.append(Note(kind="shared-memory", made=shared[""].made, own=True))
    elif started and (place := run.notes("first come").get("") or started.get("user")):
        found.append(Note(kind="processes", made=place.made, own=True))
    causes = [describe(note, confirmed=False, cells=cells) for note in found]
    for note in locate(list(run.notes("starts threads").values())):
        thread = replace(note, kind="threads", own=True)
        causes.append(describe(thread, confirmed=False, native=True))
    return causes

"""Reports the originals that earlier commands left in the state folder, as after a SIGKILL."""

import contextlib
import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from rlconform.target.guard import shared, sidecars
from rlconform.target.guard.entries import Original, inode_of, read_journal
from rlconform.target.guard.restore import same_bytes, stat_names, temporary_name

#: The prefix of a store, which is one command's folder of journals. Earlier versions used the
#: second prefix, and delete any such folder whose journals they cannot read.
STORE, _EARLIER_STORE = "command-", "run-"
#: A store that holds a file of this name is never deleted.
KEEP = "keep"
_MOST_SHOWN = 20


def remove_store(store: Path) -> None:
    with contextlib.suppress(OSError, ValueError):
        for line in (store / "nearby").read_text().splitlines():
            shutil.rmtree(json.loads(line), ignore_errors=True)
    shutil.rmtree(store, ignore_errors=True)


def shortened(sentences: list[str], file: Path) -> list[str]:
    """Writes a long list to the file, and returns its first few sentences and a pointer to it."""
    if len(sentences) > _MOST_SHOWN:
        with contextlib.suppress(OSError):
            file.write_bytes(os.fsencode("\n".join(sentences) + "\n"))
            more = len(sentences) - _MOST_SHOWN
            return [*sentences[:_MOST_SHOWN], f"{more:,} more are listed in {file}."]
    return sentences


def report_abandoned(home: Path) -> Iterator[str]:
    """A store is deleted only if the user's files hold all that it holds."""
    for store in sorted([*home.glob(f"{_EARLIER_STORE}*"), *home.glob(f"{STORE}*")]):
        try:
            with FileLock(store / "lock", timeout=0):
                journals = sorted(store.glob("journal-*"))
                if store.name.startswith(_EARLIER_STORE):
                    yield from (line for each in journals for line in _earlier_losses(each))
                    continue
                logs = [log for each in journals if (log := each / shared.journal.LOG).exists()]
                running = any(map(shared.claims.is_locked, logs))
                lost = [line for log in logs for line in _losses(log.parent)]
                yield from shortened(lost, store / "originals.txt")
                if not (lost or running or (store / KEEP).exists()):
                    remove_store(store)
        except Timeout:  # its command is still at work
            continue
        except OSError as error:
            yield f"An earlier run left {store}, which cannot be read: {error.strerror}."


def _lost(path: str, original: str) -> str:
    return (
        f"An earlier run could not put {path} back. The original is {original}; move it back, "
        "or delete it."
    )


def _differs(path: str, copy: str) -> bool:
    try:
        return Path(copy).exists() and not same_bytes(path, copy)
    except OSError:
        return True


def _earlier_losses(journal: Path) -> Iterator[str]:
    """Earlier versions wrote one JSON file for each path."""
    for file in sorted(journal.glob("*.json")):
        with contextlib.suppress(ValueError):
            entry = json.loads(file.read_bytes())
            if entry["was"] == "file" and _differs(entry["path"], entry["content"]):
                yield _lost(entry["path"], entry["content"])


def _is_at(path: str, original: Original) -> bool:
    found = shared.journal.lstat(path)
    return bool(found) and inode_of(found) == original.inode and original.same_kind(found)


def _losses(journal: Path) -> Iterator[str]:
    entries = read_journal(journal)
    present = stat_names(entries, lambda *_: None)
    now_at = {inode_of(found): path for path, found in present.items()}
    for original in entries.originals:
        if original.copy:
            yield from (
                _lost(n, original.copy) for n in original.names if _differs(n, original.copy)
            )
        elif not original.removed:
            for path in entries.changed.intersection(original.names):
                if _is_at(path, original):
                    continue
                moved = temporary_name(journal.parent.name, original)
                places = [original.link, now_at.get(original.inode, "")]
                places += [str(Path(folder, moved)) for folder in present if not original.link]
                if place := next(
                    (each for each in places if each and _is_at(each, original)), None
                ):
                    yield _lost(path, place)
    written = sidecars.Sidecars((n for o in entries.originals if o.copy for n in o.names), ())
    for path in present:
        if not entries.names[path] and (old := written.by_name(path)):
            yield (
                f"An earlier run left {path}, which may belong to {old}. Move it away before you "
                "use that file."
            )

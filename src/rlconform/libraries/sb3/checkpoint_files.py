"""Recognises a saved model and the files that belong to it, with none of their pickles run."""

import contextlib
import itertools
import pickletools
import re
import shutil
import zipfile
import zlib
from pathlib import Path

from rlconform.core.errors import InputError
from rlconform.libraries.round_trips import Opened, Repair
from rlconform.libraries.sb3 import recipes
from rlconform.probe.protocol.checkpoints import REPLAY, Subject
from rlconform.target.interpreter import Target, package_of

_VERSION = "_stable_baselines3_version"
#: A class that a pickle begins with, and the name under which the probe looks for its file.
_BESIDE = {"VecNormalize": "vecnormalize", "ReplayBuffer": "replay_buffer"}
_OPCODES_READ = 12
_STEPS = re.compile(r"_(\d+)_steps$")
_KEEP_BUFFER = Repair(
    (REPLAY,),
    "save_replay_buffer",
    "CheckpointCallback(..., save_replay_buffer=True), and model.load_replay_buffer(FILE) after "
    "loading",
)


def _written_by(file: Path) -> str | None:
    """The library's version. None for a file that is not its own."""
    with contextlib.suppress(zipfile.BadZipFile, zlib.error), zipfile.ZipFile(file) as archive:
        if _VERSION in archive.namelist() and not archive.testzip():
            if lacking := sorted({"data", "policy.pth"} - set(archive.namelist())):
                raise InputError(f"{file} is incomplete: it lacks {lacking[0]}")
            return archive.read(_VERSION).decode().strip()
    if file.suffix == ".zip":
        raise InputError(f"{file} is cut short or damaged, or is no model of {recipes.TITLE}")
    return None


def _holds(file: Path, kind: str) -> bool:
    with file.open("rb") as stream, contextlib.suppress(ValueError):
        first = itertools.islice(pickletools.genops(stream), _OPCODES_READ)  # it runs none
        return any(str(argument).endswith(kind) for _, argument, _ in first)
    return False


def _steps(file: Path) -> list[str]:
    return _STEPS.findall(file.stem)


def _beside(model: Path, kind: str) -> Path | None:
    """CheckpointCallback puts the step into each name, and RL Zoo makes a folder for the rest."""
    near = sorted({*model.parent.glob("*.pkl"), *model.with_suffix("").glob("*.pkl")})
    found = [file for file in near if _steps(file) == _steps(model) and _holds(file, kind)]
    start = _STEPS.sub("", model.stem)
    found = [file for file in found if file.name.startswith(start)] or found
    if len(found) > 1:
        raise InputError(
            f"{found[0]} and {found[1]} both hold a {kind}; copy {model.name} and its own files "
            "into a folder by themselves"
        )
    return next(iter(found), None)


def open_checkpoint(target: Target, path: Path, copy: Path, algorithm: str) -> Opened | None:
    """Copies it to `copy`. None if it has nothing of this library's."""
    if path.is_dir():
        if models := [file for file in sorted(path.glob("*.zip")) if zipfile.is_zipfile(file)]:
            raise InputError(f"{path} is a folder; did you mean {models[-1]}?")
        return None
    if (written_by := _written_by(path)) is None:
        return None
    name = recipes.registered_name(target, algorithm or recipes.ANY)
    subject = Subject(
        library=recipes.NAME, checkpoint=str(copy), recipe=recipes.recipe(target, name)
    )
    copy.mkdir()
    shutil.copyfile(path, copy / "rl_model_0_steps.zip")
    notes = []
    for kind, word in _BESIDE.items():
        if file := _beside(path, kind):
            shutil.copyfile(file, copy / f"rl_model_{word}_0_steps.pkl")
            notes.append(f"{file} is taken as its {kind}.")
    ours = target.versions[package_of(recipes.NAME)]
    other = f"{recipes.TITLE} {written_by} wrote it, and this is {ours}" * (written_by != ours)
    return Opened(subject | {"algorithm": name if algorithm else ""}, other, [_KEEP_BUFFER], notes)

"""Recognises a saved model and the files that belong to it, with none of their pickles run."""

import contextlib
import itertools
import json
import pickletools
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path

from rlconform.core.errors import InputError
from rlconform.libraries.interface import Library
from rlconform.probe.protocol.checkpoints import REPLAY, Subject
from rlconform.questions.checkpoints.jobs import Opened, Repair
from rlconform.questions.checkpoints.saved_files import (
    STOCK_CLASS,
    in_number_order,
    require_intact_pickle,
)
from rlconform.questions.models.setting_values import located
from rlconform.target.interpreter import Target

#: The recipe for a model whose algorithm shows only once it is built.
ANY = "SB3_PPO"
_VERSION = "_stable_baselines3_version"
#: A class that a pickle begins with, and the name under which the probe looks for its file.
_BESIDE = {"VecNormalize": "vecnormalize", "ReplayBuffer": "replay_buffer"}
_OPCODES_READ = 12
_ZIP_START = b"PK\x03\x04"
#: What reading a damaged or encrypted zip file may raise.
_DAMAGE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)
_STEPS = re.compile(r"_(\d+)_steps$")
_KEEP_BUFFER = Repair(
    (REPLAY,),
    "save_replay_buffer",
    "CheckpointCallback(..., save_replay_buffer=True), and model.load_replay_buffer(FILE) after "
    "loading",
)


def _written_by(file: Path) -> str | None:
    """The library's version. None for a file that it did not write."""
    with contextlib.suppress(*_DAMAGE_ERRORS), zipfile.ZipFile(file) as archive:
        if _VERSION not in archive.namelist():
            # A model holds zip files of weights. If it is truncated, zipfile opens one of those.
            is_intact = any(member.header_offset == 0 for member in archive.infolist())
            if is_intact and file.suffix != ".zip":
                return None
        elif not archive.testzip():
            if lacking := sorted({"data", "policy.pth"} - set(archive.namelist())):
                raise InputError(f"{file} is incomplete: it lacks {lacking[0]}")
            if isinstance(json.loads(archive.read("data")), dict):
                return archive.read(_VERSION).decode().strip()
    with file.open("rb") as stream:
        if file.suffix == ".zip" or stream.read(len(_ZIP_START)) == _ZIP_START:
            raise InputError(f"{file} is cut short or damaged, or is no model of Stable-Baselines3")
    return None


def is_model(path: Path) -> bool:
    """Looks inside the file, since a model may have any suffix. A damaged model is an error."""
    return path.is_file() and _written_by(path) is not None


def _steps_trained(file: Path) -> int | None:
    """None for a file that is no model."""
    if file.is_file():
        with (
            contextlib.suppress(*_DAMAGE_ERRORS, OSError, KeyError),
            zipfile.ZipFile(file) as archive,
        ):
            if _VERSION in archive.namelist():
                return int(json.loads(archive.read("data")).get("num_timesteps", 0))
    return None


def _most_trained(files: Iterable[Path]) -> Path | None:
    """The model that has trained for the most steps."""
    models = {file: steps for file in files if (steps := _steps_trained(file)) is not None}
    return max(models, key=lambda file: (models[file], in_number_order(file)), default=None)


def suggest_model(path: Path) -> None:
    """Raises an error that names the model which a folder or a missing file may stand for."""
    if path.is_file():
        return
    # The library adds the suffix, and RL Zoo has a folder of the model's name beside it.
    meant = _most_trained([Path(f"{path}.zip")])
    if meant := meant or _most_trained(path.glob("*")) or _most_trained(path.glob("*/*")):
        problem = " is a folder" if path.is_dir() else ": no such file or folder"
        raise InputError(f"{path}{problem}; did you mean {meant}?")


def _holds(file: Path, kind: str) -> bool:
    """Whether a pickle begins with this class. If it is damaged before that, its name decides."""
    with file.open("rb") as stream:
        first = itertools.islice(pickletools.genops(stream), _OPCODES_READ)  # it runs none
        try:
            return any(str(argument).endswith(kind) for _, argument, _ in first)
        except ValueError:
            return _BESIDE[kind] in file.name and not file.name.startswith(".")


def _steps(file: Path) -> list[str]:
    return _STEPS.findall(file.stem)


def _beside(model: Path, kind: str) -> Path | None:
    """The model's pickle of this kind, if it has one.

    CheckpointCallback puts the step into each name. RL Zoo uses a folder of the model's name.
    """
    near = sorted({*model.parent.glob("*.pkl"), *model.with_suffix("").glob("*.pkl")})
    near = [file for file in near if file.is_file() and _steps(file) == _steps(model)]
    found = [file for file in near if _holds(file, kind)]
    start = _STEPS.sub("", model.stem)
    found = [file for file in found if file.name.startswith(start)] or found
    if len(found) > 1:
        raise InputError(
            f"{found[0]} and {found[1]} both hold a {kind}; copy {model.name} and its own files "
            "into a folder by themselves"
        )
    for file in found:
        require_intact_pickle(file)
    return next(iter(found), None)


def open_checkpoint(
    library: Library, target: Target, path: Path, copy: Path, algorithm: str
) -> Opened | None:
    if path.is_dir():
        suggest_model(path)
        return None
    if (written_by := _written_by(path)) is None:
        return None
    subclass = located(algorithm) if ":" in algorithm or algorithm.endswith(".py") else ""
    name = library.registered_name(target, algorithm if algorithm and not subclass else ANY)
    subject = Subject(
        library=library.NAME, checkpoint=str(copy), recipe=library.recipe(target, name)
    )
    copy.mkdir()
    shutil.copyfile(path, copy / "rl_model_0_steps.zip")
    notes = []
    for kind, word in _BESIDE.items():
        if file := _beside(path, kind):
            shutil.copyfile(file, copy / f"rl_model_{word}_0_steps.pkl")
            notes.append(f"{file} is taken as its {kind}.")
    notes += [STOCK_CLASS] * (not subclass)
    ours = target.versions[library.PACKAGE]
    other = f"{library.TITLE} {written_by} wrote it, and this is {ours}" * (written_by != ours)
    subject["algorithm"] = subclass or (name if algorithm else "")
    return Opened(subject, other, [_KEEP_BUFFER], notes)

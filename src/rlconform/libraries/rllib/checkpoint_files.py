"""Recognises RLlib's checkpoints by their files, with none of their pickles run."""

import json
import shutil
from pathlib import Path

from rlconform.core.errors import InputError
from rlconform.libraries.interface import Library
from rlconform.probe.protocol.checkpoints import Subject
from rlconform.questions.checkpoints.jobs import Opened
from rlconform.questions.checkpoints.saved_files import (
    STOCK_CLASS,
    in_number_order,
    require_intact_pickle,
)
from rlconform.questions.models.setting_values import located
from rlconform.target.interpreter import Target

_FORMATS = {
    "modules": "Ray 2.x on RLModules",
    "policies": "Ray 2.x on policies",
    "trainers": "Ray 1.x",
}


def _format(folder: Path) -> str | None:
    if any(folder.glob("algorithm_state.*")):
        return "modules" if (folder / "learner_group").is_dir() else "policies"
    return "trainers" if any(folder.glob("checkpoint-*.tune_metadata")) else None


def _pickles(folder: Path) -> list[Path]:
    return sorted({*folder.rglob("*.pkl"), *folder.glob("checkpoint-*")})


def _written_by(folder: Path) -> str:
    for file in filter(Path.exists, [folder / "rllib_checkpoint.json", folder / "metadata.json"]):
        try:
            return str(json.loads(file.read_bytes())["ray_version"])
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{file} is cut short or damaged") from None
    return ""


def open_checkpoint(
    library: Library, target: Target, path: Path, copy: Path, algorithm: str
) -> Opened | None:
    folder = path if path.is_dir() else path.parent
    if not (kind := _format(folder)) or not (path.is_dir() or path.name.startswith("checkpoint-")):
        around = list(path.absolute().parents)
        for pattern in ("*/", "*/*/"):
            around += sorted(path.glob(pattern), key=in_number_order)
        if near := [other for other in around if _format(other)]:
            raise InputError(f"{path} is no whole checkpoint; did you mean {near[-1]}?")
        return None
    library.require(target)
    written_by, ours = _written_by(folder), target.versions["ray"]
    if kind == "policies" and (folder / "class_and_ctor_args.pkl").exists():
        raise InputError(f"{folder} is incomplete: it lacks the folder learner_group")
    if kind != target.rllib["adapter"] and (kind, written_by) != ("policies", ours):
        raise InputError(
            f"{folder} has the format of {_FORMATS[kind]}{f' ({written_by})' * bool(written_by)}, "
            f"but this is Ray {ours}; name an environment that has its Ray with --rl-python"
        )
    for file in _pickles(folder):
        require_intact_pickle(file)
    shutil.copytree(folder, copy, copy_function=shutil.copyfile)
    for inner in (copy, *copy.rglob("*/")):  # the original may be read-only
        inner.chmod(0o700)
    subject = Subject(library=library.NAME, checkpoint=str(copy))
    notes = []
    if kind == "trainers":
        if not (algorithm and (settings := folder.absolute().parent / "params.pkl").exists()):
            raise InputError(
                f"{folder} is of Ray 1.x, and does not say what it is; give --algo, and leave the "
                "trial's params.pkl in the folder above it"
            )
        shutil.copyfile(settings, copy / "params.pkl")
        if ":" in algorithm:
            subject["algorithm"] = located(algorithm)
        else:
            subject["algorithm"] = library.registered_name(target, algorithm)
            notes.append(STOCK_CLASS)
    elif algorithm:
        notes.append("It names its own class, which was run in place of --algo.")
    other = f"Ray {written_by} wrote it, and this is {ours}" * (written_by not in ("", ours))
    return Opened(subject, other, library.repairs(target) if kind == "modules" else [], notes)

"""Builds target environments with uv, and keeps them. Nothing here starts Ray."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock
from packaging.version import InvalidVersion, Version

from rlconform.core import paths
from rlconform.core.errors import InputError
from rlconform.target.interpreter import find_interpreter


class InstallError(InputError):
    """These requirements cannot be installed."""


def _uv(*words: str | Path) -> subprocess.CompletedProcess[str]:
    search_path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', '')}"
    if not (uv := shutil.which("uv", path=search_path)):
        raise InputError("uv builds the environments, and is not installed: pip install uv")
    environment = dict(os.environ)
    if links := environment.get("PIP_FIND_LINKS"):  # uv reads none of pip's variables
        environment.setdefault("UV_FIND_LINKS", ",".join(links.split()))
    return subprocess.run([uv, *words], capture_output=True, text=True, env=environment)


def _python(version: str) -> str:
    """uv does not see through pyenv's shims, so pyenv's own folders are looked at first."""
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    return str(next(iter(sorted(pyenv.glob(f"versions/{version}.*/bin/python"))), version))


def build(
    requirements: Sequence[str], python: str, cutoff: str = "", *, fresh: bool = False
) -> Path:
    """The folder of an environment with these requirements, as they resolved on `cutoff`."""
    key = json.dumps([sorted(requirements), python, cutoff, os.environ.get("PIP_FIND_LINKS")])
    folder = paths.cache_dir("environments") / hashlib.sha256(key.encode()).hexdigest()[:16]
    folder.parent.mkdir(parents=True, exist_ok=True)
    finished = folder / "rlconform.json"
    with FileLock(f"{folder}.lock"):
        if finished.exists() and not fresh:
            return folder
        shutil.rmtree(folder, ignore_errors=True)
        if (made := _uv("venv", "--python", _python(python), folder)).returncode:
            raise InputError(
                f"Python {python} was not found. Get it with `uv python install {python}` or "
                f"`pyenv install {python}`. uv said: {made.stderr.strip()}"
            )
        cutoff_flags = ["--exclude-newer", cutoff] if cutoff else []
        installed = _uv("pip", "install", "--python", folder, *cutoff_flags, "--", *requirements)
        if installed.returncode:
            shutil.rmtree(folder, ignore_errors=True)
            raise InstallError(" ".join(installed.stderr.split())[-400:])
        finished.write_text(key)
    return folder


def releases(package: str, python: str) -> list[Version]:
    """A package's final releases for this Python, oldest first. uv cannot list them; pip can."""
    pip = find_interpreter(str(build(["pip"], python)))
    listed = subprocess.run(
        [pip, "-m", "pip", "index", "versions", "--", package], capture_output=True, text=True
    )
    if not (found := re.search(r"^Available versions: (.*)$", listed.stdout, re.MULTILINE)):
        raise InputError(f"cannot list the releases of {package}: {listed.stderr.strip()[-300:]}")
    return sorted({parse_version(text.partition("+")[0]) for text in found[1].split(", ")})


def parse_version(text: str) -> Version:
    try:
        return Version(text)
    except InvalidVersion:
        raise InputError(f"{text!r} is not a version") from None

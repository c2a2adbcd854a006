"""The interpreter under test: where it is, what it has installed, what its libraries offer."""

import contextlib
import hashlib
import json
import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path

from packaging.utils import canonicalize_name

from rlconform.core import paths
from rlconform.core.errors import InputError
from rlconform.core.verdict import Decided, Judgement, Verdict, not_run
from rlconform.probe.protocol import LIBRARIES, REGISTRY, Installed, Registry
from rlconform.target.client import Probe

#: The packages whose versions a run shows.
STACK = (
    "ray",
    "stable-baselines3",
    "torch",
    "tensorflow",
    "gymnasium",
    "gym",
    "tensorboardx",
    "numpy",
)
_REQUIREMENT = {"ray": "ray[rllib]"}
_INTERPRETERS = ("bin/python", "Scripts/python.exe", "python.exe")


def package_of(library: str) -> str:
    return canonicalize_name(LIBRARIES[library])


@dataclass(frozen=True)
class Target:
    python: Path
    #: Every installed distribution by its canonical name, and "python".
    versions: dict[str, str]
    #: Empty without Ray.
    rllib: Registry = field(default_factory=Registry)
    #: The registries of the other libraries that it has, by the name of their folder.
    others: dict[str, Registry] = field(default_factory=dict)

    def has_library(self, library: str) -> bool:
        return package_of(library) in self.versions

    def registry(self, library: str) -> Registry:
        return self.rllib if library == "rllib" else self.others.get(library, {})

    def with_registry(self, library: str, registry: Registry) -> "Target":
        if library == "rllib":
            return replace(self, rllib=registry)
        return replace(self, others={**self.others, library: registry})

    def require_library(self, library: str, title: str) -> None:
        """It is installed, and imports."""
        self.require(package := package_of(library))
        if missing := self.registry(library).get("missing"):
            raise not_run(package, missing["reason"], self.install_command(package))
        if problem := self.registry(library).get("problem"):
            message = f"crash: importing {title} raises an error, but should work. {problem}"
            raise Decided(Judgement(Verdict.CRASH, message, code="raised:import", evidence=problem))

    def stack(self) -> dict[str, str]:
        return {name: self.versions[name] for name in ("python", *STACK) if name in self.versions}

    def install_command(self, package: str) -> str:
        requirement = _REQUIREMENT.get(package, package)
        return shlex.join([str(self.python), "-m", "pip", "install", requirement])

    def require(self, *packages: str) -> None:
        for package in packages:
            if canonicalize_name(package) not in self.versions:
                raise not_run(package, f"{package} is not installed", self.install_command(package))


def inspect_target(where: str | None, *, registry: bool = True) -> Target:
    """`where` is an interpreter, a command on PATH, or an environment's folder."""
    found = _installed(find_interpreter(where or sys.executable))
    python = Path(found["executable"])
    versions = {str(canonicalize_name(name)): v for name, v in found["versions"].items()}
    target = Target(python, versions)
    for library in filter(target.has_library, LIBRARIES if registry else ()):
        target = target.with_registry(library, _registry(python, found, library))
    return target


def find_interpreter(where: str) -> Path:
    path = Path(where).expanduser()
    if path.is_dir():
        for name in _INTERPRETERS:
            if (path / name).exists():
                return (path / name).absolute()
        raise InputError(f"--rl-python {where}: this folder holds no bin/python")
    if command := shutil.which(path):
        return Path(command).absolute()
    problem = "this file is not executable" if path.exists() else "no such file or command"
    raise InputError(f"--rl-python {where}: {problem}")


def _installed(python: Path) -> Installed:
    script = (paths.PROBE / "runtime" / "installed.py").read_text()
    try:
        done = subprocess.run(
            [python, "-c", script],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=60,
            cwd=paths.SUITES,
        )
        return json.loads(done.stdout.rpartition(b"\nrlconform:")[2].splitlines()[0])["installed"]
    except (OSError, subprocess.TimeoutExpired, ValueError, LookupError, TypeError):
        raise InputError(f"--rl-python {python}: not a working Python 3.8 or newer") from None


def _registry(python: Path, installed: Installed, library: str) -> Registry:
    """Asking imports the library, so the answer is kept until the installation changes."""
    ours = [path.read_text() for path in sorted((paths.PROBE / library).glob("*.py"))]
    key = json.dumps([installed, ours, os.environ.get("PYTHONPATH")], sort_keys=True)
    cached = paths.cache_dir("registry") / f"{hashlib.sha256(key.encode()).hexdigest()}.json"
    with contextlib.suppress(OSError, ValueError):
        return json.loads(cached.read_text())
    with contextlib.closing(Probe(python)) as probe:
        try:
            reply = probe.ask(REGISTRY, library=library)
        except Decided as lost:
            return {"problem": str(lost)}
    if "missing" in reply:
        return {"missing": reply["missing"]}
    if "error" in reply:
        return {"problem": "{type}: {message}".format(**reply["error"])}
    with contextlib.suppress(OSError):
        paths.write_atomically(cached, json.dumps(reply["facts"]))
    return reply["facts"]

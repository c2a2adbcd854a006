"""Imports RLlib as if only its declared requirements were installed."""

from __future__ import annotations

import importlib.metadata
import subprocess
import sys

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ..protocol.exact import Imports

#: What the manual tells a user to install. A virtualenv comes with setuptools.
_WANTED = ("ray[rllib]", "torch", "setuptools")
_MISSING_STATUS = 3
#: Its arguments are the modules to hide. Ray's own copies of some packages stay visible.
_SCRIPT = f"""
import sys
from importlib.machinery import PathFinder

find = PathFinder.find_spec

def find_unless_hidden(name, path=None, target=None):
    spec = find(name, path, target)
    return None if name in sys.argv[1:] and spec and "/ray/" not in str(spec.origin) else spec

PathFinder.find_spec = find_unless_hidden
try:
    import ray.rllib.algorithms.ppo
except ImportError as error:
    while error.name is None and isinstance(error.__context__, ImportError):
        error = error.__context__  # Ray raises its own error from the real one
    print(error.name)
    sys.exit({_MISSING_STATUS})
"""


def _required(texts: tuple[str, ...]) -> set[str]:
    seen: set[tuple[str, str]] = set()
    waiting = [Requirement(text) for text in texts]
    while waiting:
        name, extras = canonicalize_name((wanted := waiting.pop()).name), wanted.extras
        for extra in {"", *extras} - {extra for known, extra in seen if known == name}:
            seen.add((name, extra))
            try:
                needs = map(Requirement, importlib.metadata.requires(name) or ())
            except importlib.metadata.PackageNotFoundError:
                continue
            waiting += [n for n in needs if not n.marker or n.marker.evaluate({"extra": extra})]
    return {name for name, _ in seen}


def _other_modules(required: set[str]) -> dict[str, str]:
    """The top-level modules that no required package has, each with its package."""
    owners: dict[str, set[str]] = {}
    for package in importlib.metadata.distributions():
        for file in package.files or ():
            module = file.parts[0].partition(".")[0]
            owners.setdefault(module, set()).add(canonicalize_name(package.metadata["Name"]))
    return {
        module: min(names) for module, names in owners.items() if module and not names & required
    }


def undeclared() -> Imports:
    """Hides every other package, and allows them one by one until RLlib can be imported."""
    packages = _other_modules(_required(_WANTED))
    needed: list[str] = []
    while True:
        allowed = _required(tuple(needed))
        hidden = [module for module, package in packages.items() if package not in allowed]
        done = subprocess.run(
            [sys.executable, "-c", _SCRIPT, *hidden], capture_output=True, text=True
        )
        if done.returncode != _MISSING_STATUS:
            done.check_returncode()
            break
        module = done.stdout.split()[-1].partition(".")[0]
        needed.append(packages.get(module, module))
        if module not in hidden:  # it is not installed at all
            break
    return {"undeclared": needed, "requirement": _WANTED[0]}

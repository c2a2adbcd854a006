"""Finds the classes and functions that a recipe names."""

from __future__ import annotations

import contextlib
import hashlib
import importlib
import importlib.util
import operator
import sys
from pathlib import Path
from typing import Any, Iterable, Iterator, Mapping

from . import import_paths
from .exceptions import stage


def find(name: str) -> Any:
    """`package.module:attribute` or `FILE.py:attribute`.

    With no colon it is `remedies.module.attribute`, or else `module.attribute` in fixtures/.
    """
    source, colon, attribute = name.rpartition(":")
    if not colon:
        name = name[len("rlconform.") :] if name.startswith("rlconform.remedies.") else name
        package = "rlconform" if name.startswith("remedies.") else "rlconform_fixtures"
        source, _, attribute = f"{package}.{name}".rpartition(".")
    return operator.attrgetter(attribute)(load(source))


def load(source: str) -> Any:
    """A module, by its name or its file."""
    if not source.endswith(".py"):
        return importlib.import_module(source)
    import_paths.add(Path(source).parent, last=True)  # a script can import the files beside it
    name = _name_in_package(Path(source))
    return importlib.import_module(name) if name else _load_file(source)


@contextlib.contextmanager
def in_project(project: Mapping[str, Any]) -> Iterator[None]:
    """Runs the block in the user's `folder`, if there is one, after loading their `imports`."""
    folder = project.get("folder")
    with contextlib.nullcontext() if folder is None else import_paths.inside(folder):
        for module in project.get("imports", ()):
            load(module)
        yield


def is_instance(value: Any, module: str, name: str) -> bool:
    """`isinstance` with no import: the class of a module that is not loaded has no instances."""
    return is_subclass(type(value), module, name)


def is_subclass(kind: type, module: str, name: str) -> bool:
    loaded = sys.modules.get(module)
    return loaded is not None and issubclass(kind, operator.attrgetter(name)(loaded))


def import_all(modules: Iterable[str]) -> None:
    with stage("import"):
        for module in modules:
            importlib.import_module(module)


def _name_in_package(file: Path) -> str | None:
    """The file's dotted name if it is in a package, under which its relative imports work."""
    outside = next(folder for folder in file.parents if not (folder / "__init__.py").exists())
    roots = [root for root in file.parent.parents if str(root) in import_paths.FIRST]
    for root in [*roots, *([outside] if outside != file.parent else [])]:
        words = file.relative_to(root).with_suffix("").parts
        import_paths.add(root)
        if any("." in word for word in words):
            continue
        top = importlib.util.find_spec(words[0])
        if top and str(root / words[0]) in (top.submodule_search_locations or ()):
            return ".".join(word for word in words if word != "__init__")
    return None


def _load_file(path: str) -> Any:
    name = f"rlconform_file_{hashlib.sha1(path.encode()).hexdigest()[:8]}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec and spec.loader
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
    cloudpickle = sys.modules.get("ray.cloudpickle")
    if cloudpickle and hasattr(cloudpickle, "register_pickle_by_value"):
        cloudpickle.register_pickle_by_value(sys.modules[name])  # workers cannot import this name
    return sys.modules[name]


def resolve(value: Any) -> Any:
    """A config in which `{"find": NAME}` is that object, and `{"make": NAME}` what it returns."""
    if not isinstance(value, dict):
        return value
    if set(value) == {"find"}:
        return find(value["find"])
    if set(value) == {"make"}:
        return find(value["make"])()
    return {key: resolve(item) for key, item in value.items()}

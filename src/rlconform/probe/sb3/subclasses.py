"""Finds what a user's zip file holds beyond the library's own class: it does not name its class."""

from __future__ import annotations

import dis
import inspect
import json
import re
import zipfile
from types import CodeType
from typing import Any, Iterator

import stable_baselines3
import torch
from stable_baselines3.common.base_class import BaseAlgorithm

from ..protocol import Settings
from ..runtime.exceptions import Missing
from ..runtime.named import find
from . import algorithms, saved

#: Earlier versions set these, and a model that is loaded and saved again keeps them.
_FORMER = {"_last_dones", "n_episodes_rollout", "remove_time_limit_termination", "sde_net_arch"}
_VARIABLES = ("pytorch_variables.pth", "tensors.pth")
_NAME_THE_CLASS = "Name the class that wrote it, with --algo FILE.py:CLASS"


def _assigned(code: CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "STORE_ATTR")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _assigned(constant)


def attributes_of(cls: Any) -> set[str]:
    """The attributes that its methods may assign, under any settings."""
    members = (member for base in cls.__mro__ for member in vars(base).values())
    functions = (inspect.unwrap(member) for member in members if inspect.isfunction(member))
    return {name for f in functions if inspect.isfunction(f) for name in _assigned(f.__code__)}


def _contents(file: str, attributes: Settings) -> tuple[set[str], set[str], str]:
    """The names of all that the file holds, of what is torch's in it, and the library's version."""
    with zipfile.ZipFile(file) as archive:
        plain = set(json.loads(archive.read("data")))
        version = archive.read("_stable_baselines3_version").decode().strip()
        members = [name for name in archive.namelist() if name.endswith(".pth")]
        paths = {name[: -len(".pth")] for name in members if name not in _VARIABLES}
        for name in set(members).intersection(_VARIABLES):
            with archive.open(name) as member:
                paths.update(torch.load(member, map_location="cpu") or ())
    kinds = (torch.nn.Module, torch.optim.Optimizer, torch.Tensor)
    of_torch = paths | {name for name, value in attributes.items() if isinstance(value, kinds)}
    return plain | paths, of_torch, version


def _is_known(path: str, known: set[str]) -> bool:
    """The library saves an optimizer that a network owns under a path, as `actor.optimizer`."""
    owner, _, member = path.partition(".")
    return owner in known and member in ("", "optimizer")


def _may_have_more_settings(version: str) -> bool:
    """Whether the file is from a newer version than the installed one, or from before 2.0."""
    theirs, ours = (
        [int(number) for number in re.findall(r"\d+", text)[:3]]
        for text in (version, stable_baselines3.__version__)
    )
    return not [2] <= theirs <= ours


def named_class(name: str) -> Any:
    """The class that `--algo` names. None where that is only the name of an algorithm."""
    if ":" not in name:
        return None
    try:
        cls = find(name)
    except (AttributeError, ImportError) as error:
        raise Missing(name, f"{name} cannot be loaded: {error}", "Correct --algo.") from None
    if not (isinstance(cls, type) and issubclass(cls, BaseAlgorithm)):
        reason = f"{name} is no class of an algorithm of Stable-Baselines3"
        raise Missing(name, reason, f"{_NAME_THE_CLASS}.")
    return cls


def class_to_run(file: str, attributes: Settings, name: str) -> tuple[Any, list[str]]:
    """The class, and a note on what the file holds that it does not use.

    `name` is the value of `--algo`. Raises `Missing` if another class seems to have written the
    file, because the verdict would then be about code that the user never ran.
    """
    own = named_class(name)
    stock = saved.nearest_class(attributes)
    cls = own or stock or saved.class_of(attributes, name)
    held, of_torch, version = _contents(file, attributes)
    known = attributes_of(cls) | _FORMER
    extra = sorted(path for path in held if not _is_known(path, known))
    if own and stock and not issubclass(own, stock) and attributes_of(stock).intersection(extra):
        reason = (
            f"it has the settings of {stock.__name__}, from which {own.__name__} does not derive"
        )
        raise Missing(name, reason, f"{_NAME_THE_CLASS}.")
    if not extra:
        return cls, []
    listed = ", ".join(extra)
    is_stock = algorithms.is_the_librarys(cls)
    reason = f"it holds more than {cls.__name__} has: {listed}"
    if is_stock and of_torch.intersection(extra):
        raise Missing(name, reason, f"{_NAME_THE_CLASS}.")
    is_explained = _may_have_more_settings(version) and len(extra) <= saved.MOST_UNKNOWN
    if not (name or is_explained):
        itself = f"if {cls.__name__} itself did, say so with --algo {algorithms.nearest(cls)}"
        raise Missing(name, reason, f"{_NAME_THE_CLASS}; {itself}.")
    return cls, [f"{cls.__name__} never sets what the file holds as {listed}"]

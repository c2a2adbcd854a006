"""The kinds of value that each setting takes, from RLlib's own annotations and defaults."""

from __future__ import annotations

import collections.abc
import inspect
import typing
from typing import Any, Dict, Iterator, List

from ..protocol import Settings
from .adapter import Adapter

Table = Dict[str, List[str]]
_KINDS: tuple[tuple[Any, str], ...] = (
    (bool, "truth"),
    (int, "whole"),
    (float, "number"),
    (str, "text"),
    (collections.abc.Mapping, "table"),
    (collections.abc.Collection, "list"),
)
_ANY = "any"
#: What a setting with no annotation takes, by its default's kind. 0 may stand for any number.
_KINDS_BY_DEFAULT = {"truth": "truth", "whole": "number", "number": "number"}
_ACTIVATIONS = ["linear", "relu", "tanh", "swish", "silu", "elu"]


def _kind(of: type) -> str:
    return next((kind for base, kind in _KINDS if issubclass(of, base)), _ANY)


def _annotated(annotation: Any) -> set[str]:
    origin, inside = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Union:
        return {kind for each in inside if each is not type(None) for kind in _annotated(each)}
    if origin is list and inside == (int,):
        return {"wholes"}
    of = origin or annotation
    return {_kind(of) if isinstance(of, type) else _ANY}


def _parameters(config: Any) -> Iterator[tuple[str, Any]]:
    """The annotated parameters of methods such as `training`, which are named as the settings."""
    for base in type(config).__mro__:
        for name, method in vars(base).items():
            if inspect.isfunction(method) and not name.startswith(("_", "get_", "build")):
                yield from getattr(method, "__annotations__", {}).items()


def _kinds(defaults: Settings, annotations: list[tuple[str, Any]]) -> Table:
    found: dict[str, set[str]] = {key: set() for key in defaults}
    for key, annotation in annotations:
        found.get(key, set()).update(_annotated(annotation))
    for key, value in defaults.items():
        if not found[key]:
            kind = _kind(type(value))
            found[key] = {_KINDS_BY_DEFAULT.get(kind, _ANY)}
            if key.startswith(("lr", "entropy", "rollout")):  # these take a schedule, or "auto"
                found[key] |= {"list", "text"}
        elif value is not None and "wholes" not in found[key]:
            found[key].add(_kind(type(value)))
    return {key: sorted(kinds) for key, kinds in found.items() if _ANY not in kinds}


def kinds_and_words(adapter: Adapter, algorithm: str) -> tuple[Table, Table]:
    config = adapter.default_config(algorithm)
    if isinstance(config, dict):
        defaults = adapter.algorithm_class(algorithm)._default_config
    else:
        defaults = {**vars(config), adapter.sizes.batch: 1}
    kinds = _kinds(defaults, list(_parameters(config)))
    tables = {key: value for key, value in defaults.items() if isinstance(value, dict) and value}
    words = {key: sorted(map(str, table)) for key, table in tables.items() if key != "policies"}
    if adapter.can_examine_models(config):
        import torch
        from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig

        usual = vars(DefaultModelConfig())
        model = _kinds(usual, list(DefaultModelConfig.__annotations__.items()))
        activations = [*_ACTIVATIONS, *torch.nn.modules.activation.__all__]
        words.update({f"model.{key}": activations for key in usual if key.endswith("_activation")})
    else:
        usual = defaults["model"]
        model = _kinds(usual, [(key, List[int]) for key in usual if key.endswith("_hiddens")])
    return {**kinds, **{f"model.{key}": value for key, value in model.items()}}, words

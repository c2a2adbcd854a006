"""Finds the weights, generators and other members of a user's object."""

from __future__ import annotations

import collections
import random
from typing import Any, Container, Dict, Iterable, NamedTuple

import numpy as np

from ..envs.gym_api import gym
from ..observe.checkpoints.members import is_torch, members
from ..observe.checkpoints.walk import Path, is_left_out
from .environments import Counted

#: A larger array is taken for stored experience without an experiment.
_LARGE_BYTES = 2**24


class Member(NamedTuple):
    owner: Any
    key: Any
    value: Any
    #: It is a buffer or a log: a deque, a list that training fills, or a very large array.
    is_history: bool


Members = Dict[Path, Member]


def is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) or is_torch(value, "Tensor")


def is_weight(value: Any) -> bool:
    is_trained = is_torch(value, "Tensor") and value.requires_grad and value.is_leaf
    return is_trained or is_torch(value, "nn.Parameter")


def _is_history(value: Any, was_full: bool) -> bool:
    if is_array(value):
        return not is_weight(value) and getattr(value, "nbytes", 0) > _LARGE_BYTES
    if isinstance(value, list) and value and value[0] is not None:
        return not (was_full or is_weight(value[0]) or is_torch(value[0], "nn.Module"))
    return isinstance(value, (list, collections.deque))


def all_members(root: Any, initial: Container[Path] | None = None) -> Members:
    """`initial` has the paths of the lists that the constructor has filled."""
    found, seen, ahead = {}, {id(root)}, collections.deque([(("self",), root)])  # type: Any, Any, Any
    while ahead:
        above, owner = ahead.popleft()
        for name, container, key in members(owner):
            path, value = (*above, name), container[key]
            is_history = _is_history(value, initial is None or path in initial)
            found[path] = Member(owner, key, value, is_history)
            is_end = is_history or is_array(value) or isinstance(value, Counted)
            if not (is_end or id(value) in seen or is_left_out(owner, name, value)):
                seen.add(id(value))
                ahead.append((path, value))
    return found


def reseed(values: Iterable[Any], seed: int) -> None:
    for value in values:
        if isinstance(value, Counted):
            value.action_space.seed(seed)
        elif isinstance(value, (random.Random, np.random.RandomState, gym.Space)):
            value.seed(seed)
        elif isinstance(value, np.random.Generator):
            value.bit_generator.state = type(value.bit_generator)(seed).state
        elif is_torch(value, "Generator"):
            value.manual_seed(seed)

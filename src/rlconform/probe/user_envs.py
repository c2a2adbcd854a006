"""Reads the spaces of the user's own environment."""

from __future__ import annotations

import inspect
import os
import sys
from typing import Any

import numpy as np
from rlconform_fixtures.envs import gym

from .named import find


def _bound(values: Any) -> Any:
    return values.flat[0].item() if np.all(values == values.flat[0]) else values.tolist()


def spec_of(space: Any) -> dict[str, Any]:
    """The plain description that `make_space` builds the same space from."""
    spaces = gym.spaces
    if isinstance(space, spaces.Dict):
        return {"kind": "Dict", "spaces": {k: spec_of(v) for k, v in space.spaces.items()}}
    if isinstance(space, spaces.Tuple):
        return {"kind": "Tuple", "spaces": [spec_of(child) for child in space.spaces]}
    if isinstance(space, spaces.Box):
        bounds = {"low": _bound(space.low), "high": _bound(space.high)}
        return {
            "kind": "Box",
            "shape": list(map(int, space.shape)),
            "dtype": str(space.dtype),
            **bounds,
        }
    for kind in ("Discrete", "MultiDiscrete", "MultiBinary"):
        if isinstance(space, getattr(spaces, kind)):
            sizes, start = (
                np.asarray(getattr(space, "nvec", getattr(space, "n", 0))),
                np.asarray(getattr(space, "start", 0)),
            )
            return {
                "kind": kind,
                "n": sizes.tolist(),
                "start": start.tolist() if start.any() else 0,
            }
    raise TypeError(f"rlconform cannot judge a {type(space).__name__} space")


def _takes_config(maker: Any) -> bool:
    try:
        inspect.signature(maker).bind()
    except TypeError:
        return True
    return False


def spaces(name: str, folder: str) -> dict[str, Any]:
    """`name` is a Gymnasium ID or `FILE.py:CLASS`, and is made in `folder`, as the user would."""
    is_class, home = ".py:" in name, os.getcwd()  # noqa: PTH109
    sys.path.append(folder)
    os.chdir(folder)
    try:
        takes_config = is_class and _takes_config(find(name))
        env = find(name)(*[{}] * takes_config) if is_class else gym.make(name)
        found = {"space": spec_of(env.observation_space), "actions": spec_of(env.action_space)}
        getattr(env, "close", bool)()
    except Exception as error:
        return {"problem": f"{type(error).__name__}: {' '.join(str(error).split())}"}
    finally:
        os.chdir(home)
    return {**found, "env_is_class": is_class, "env_takes_config": takes_config}

"""Reads a user's zip file, and works out which algorithm wrote it: the file does not say."""

from __future__ import annotations

import zipfile
from typing import Any

import numpy as np
from stable_baselines3.common.save_util import load_from_zip_file

from ..envs.spaces import spec_of
from ..protocol import Settings
from . import algorithms

#: Another version of the library may have had a few more settings.
MOST_UNKNOWN = 3
#: Parts of the names of attributes that an algorithm gets only with an environment and a model.
_SET_UP_LATER = ("_space", "n_envs", "_schedule", "batch_norm")


def is_saved_model(source: str) -> bool:
    """The library keeps any suffix that the user has given the file."""
    return source.endswith(".zip") or zipfile.is_zipfile(source)


def read(file: str) -> Settings:
    """The attributes that the model had."""
    return load_from_zip_file(file, device="cpu")[0]


def spaces(saved: Settings) -> Settings:
    return {"space": spec_of(saved["observation_space"]), "actions": spec_of(saved["action_space"])}


def _misfit(cls: Any, saved: Settings) -> tuple[int, int, int, list[str]]:
    """How badly a class fits the saved attributes, as a key to sort by.

    That is the number of settings that one side lacks, of defaults that were not kept, and
    of the class's settings. The names that the class does not know come last.
    """
    new = vars(cls(policy=saved["policy_class"], env=None, _init_setup_model=False))
    settings = algorithms.defaults(cls).keys()
    unknown = saved.keys() - new.keys() - settings
    unknown = {key for key in unknown if not any(word in key for word in _SET_UP_LATER)}
    lacking = (new.keys() & settings) - saved.keys() - {"policy"}
    unlike = sum(saved.get(k) != v for k, v in new.items() if isinstance(v, (int, float)))
    return len(unknown) + len(lacking), unlike, len(settings), sorted(unknown)


def nearest_class(saved: Settings) -> Any:
    """The installed algorithm that fits best. None if none takes its policy."""
    known = {**algorithms.registry(), **algorithms.contributed()}.values()
    policy = saved["policy_class"]
    fitting = [cls for cls in known if issubclass(policy, tuple(cls.policy_aliases.values()))]
    return min(fitting, key=lambda cls: _misfit(cls, saved), default=None)


def class_of(saved: Settings, otherwise: str = "") -> Any:
    """`otherwise` names the algorithm to take where none fits."""
    best = nearest_class(saved)
    unknown = _misfit(best, saved)[-1] if best else []
    if best and len(unknown) <= MOST_UNKNOWN:
        return best
    if otherwise:
        return algorithms.registry()[otherwise]
    signs = f"the settings {', '.join(unknown)}" if best else f"a {saved['policy_class'].__name__}"
    raise ValueError(f"no installed algorithm has {signs}; name the nearest with --algo")


def was_normalized(saved: Settings) -> bool:
    """An on-policy model keeps a second observation only under VecNormalize.

    An off-policy one always does, and shows it only if its last observation has left its space.
    """
    last, space = saved["_last_obs"], saved["observation_space"]
    if "learning_starts" not in saved:
        return saved["_last_original_obs"] is not None
    is_array = isinstance(last, np.ndarray) and last.dtype.kind == "f" and hasattr(space, "low")
    raw = saved["_last_original_obs"]

    def leaves_it(observations: Any) -> bool:
        return bool(np.any((observations < space.low) | (observations > space.high)))

    return is_array and leaves_it(last) and raw is not None and not leaves_it(raw)

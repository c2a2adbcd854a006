"""What Stable-Baselines3 adds to environments."""

from __future__ import annotations

import sys
from typing import Any

from ..runtime.library import Host
from . import log_files  # noqa: F401  (before any of the user's code runs)


def is_model(made: Any) -> bool:
    module = sys.modules.get("stable_baselines3.common.base_class")
    return bool(module) and isinstance(made, module.BaseAlgorithm)  # type: ignore[union-attr]


def is_vectorized(made: Any) -> bool:
    module = sys.modules.get("stable_baselines3.common.vec_env")
    return bool(module) and isinstance(made, module.VecEnv)  # type: ignore[union-attr]


class Sb3Host(Host):
    def adopted(self, made: Any) -> Any:
        """Of a model or a VecEnv, the first Gymnasium environment."""
        if is_model(made) and (made := made.get_env()) is None:
            raise ValueError("the model has no environment")
        if not is_vectorized(made):
            return made
        inner = made.unwrapped
        if hasattr(inner, "envs"):
            return inner.envs[0]
        made.close()
        if not hasattr(inner, "first_maker"):
            raise ValueError(
                f"a {type(inner).__name__} has no Gymnasium environment to play by itself"
            )
        return inner.first_maker()


HOST = Sb3Host()

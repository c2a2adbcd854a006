"""What Stable-Baselines3 adds to environments."""

from __future__ import annotations

from typing import Any

from ..runtime.library import EnvSupport
from ..runtime.named import is_instance
from . import log_files  # noqa: F401  (before any of the user's code runs)


def is_model(made: Any) -> bool:
    return is_instance(made, "stable_baselines3.common.base_class", "BaseAlgorithm")


def is_vectorized(made: Any) -> bool:
    return is_instance(made, "stable_baselines3.common.vec_env", "VecEnv")


class Sb3EnvSupport(EnvSupport):
    def adopted(self, made: Any) -> Any:
        """The first Gymnasium environment of a model or a VecEnv. Any other object is returned."""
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


HOST = Sb3EnvSupport()

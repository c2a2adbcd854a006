"""Gymnasium, as the experience suite sees it: vector environments, with one wrapper at a time."""

from collections.abc import Sequence
from pathlib import Path

from rlconform.core import paths
from rlconform.libraries.data_files import case_name
from rlconform.libraries.interface import Library, Rows
from rlconform.probe.protocol.exact import StackRequest
from rlconform.target.interpreter import Target

_MODES = ("next_step", "same_step", "disabled")
_ENVIRONMENTS: dict[str, dict[str, object]] = {
    "plain": {},
    "dict": {"observations": "dict"},
    "reused_array": {"reuses": True},
}
#: For each wrapper, the autoreset modes that it takes. One of a single environment needs no more.
_WRAPPERS = {
    **dict.fromkeys(("statistics", "vector_statistics", "vector_normal_rewards"), _MODES),
    **dict.fromkeys(("frame_stack", "vector_info_list"), _MODES),
    **dict.fromkeys(("zero_stack", "delay", "time_aware", "time_limit"), _MODES[:1]),
    **dict.fromkeys(("normal_observations", "normal_rewards"), _MODES[:1]),
    **dict.fromkeys(("vector_normal_observations", "vector_flatten"), _MODES[:1]),
}


class Gymnasium(Library):
    NAME, TITLE, PACKAGE, PREFIX = "gymnasium", "Gymnasium", "gymnasium", "Gymnasium"
    EXPECTATIONS = paths.SUITES / "expectations-gymnasium.toml"

    def algorithms(self, target: Target) -> Sequence[str]:
        return ()

    def data_file(self, target: Target, kind: str) -> Path | None:
        return None

    def can_run(self, target: Target) -> bool:
        return self.is_installed(target)

    def rows(self, target: Target) -> Rows:
        stacks = [
            (vector, mode, "", env)
            for vector in ("sync", "async")
            for mode in _MODES
            for env in _ENVIRONMENTS
        ]
        stacks += [
            ("sync", mode, wrapper, "dict" if wrapper == "vector_flatten" else "plain")
            for wrapper, modes in _WRAPPERS.items()
            for mode in modes
        ]
        stacks += [("sync", "next_step", "frame_stack", "reused_array")]
        rows = {
            case_name(self.PREFIX, vector, mode, wrapper, env): StackRequest(
                vector=vector, autoreset=mode, wrapper=wrapper, env_config=_ENVIRONMENTS[env]
            )
            for vector, mode, wrapper, env in stacks
        }
        return {"vector_row": rows}

    def rows_if_missing(self) -> Rows:
        """A library that needs it says so, and Ray 1.x has Gym in its place."""
        return {}

"""What RLlib's MeanStdFilter should make of the observations, in the order that it got them."""

from __future__ import annotations

import contextlib
from typing import Any, Iterator
from unittest.mock import patch

import numpy as np
from ray.rllib.utils.filter import MeanStdFilter

from ...envs.numbered import Step, flat, mapped
from ...observe.exact.preprocessing import Moments, changed
from ...observe.exact.tally import Tally

_CLIP, _EPSILON = 10, 1e-6


def _key(observation: Any) -> bytes:
    return flat(observation).tobytes()


class WatchedFilters:
    def __init__(self) -> None:
        #: Each observation that a filter of this process has counted, with that filter.
        self._counted: list[tuple[Any, Any]] = []

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        call = MeanStdFilter.__call__

        def watched(own: Any, observation: Any, update: bool = True) -> Any:
            self._counted += [(own, mapped(np.array, observation))] * update
            return call(own, observation, update=update)

        with patch.object(MeanStdFilter, "__call__", watched):
            yield

    def applied(self, steps: list[Step]) -> list[Step]:
        """Each observation is counted, and then normalised. None where no filter here got it."""
        moments: dict[int, Moments] = {}
        normalised: dict[bytes, Any] = {}
        for own, observation in self._counted:
            kept, row = moments.setdefault(id(own), Moments(prior=0)), flat(observation)
            kept.add([row])
            spread = np.sqrt(np.abs(kept.variance) * kept.count / max(kept.count - 1, 1))
            result = ((row - kept.mean) / (spread + _EPSILON)).clip(-_CLIP, _CLIP)
            shape = -1 if isinstance(observation, dict) else observation.shape
            normalised.setdefault(_key(observation), result.reshape(shape))
        return changed(steps, lambda observation: normalised.get(_key(observation)))

    def compare_counts(self, steps: list[Step], starts: list[Any], tally: Tally) -> None:
        """`starts` are the first observations of the episodes that may have begun since."""
        given = {_key(one): step for step in steps for one in (step.following, step.observation)}
        allowed, counts = {*given, *map(_key, starts)}, dict.fromkeys(given, 0)
        for number, (_, observation) in enumerate(self._counted, 1):
            key = _key(observation)
            counts[key] = counts.get(key, 0) + 1
            if key not in allowed:
                where, mistake = f"the filter's input {number}", "an observation is filtered twice"
                tally.mismatch("statistics", where, "not the environment's", "raw", mistake)
        for key, step in given.items():
            found = f"counted {counts[key]} times"
            tally.expect("statistics", counts[key] == 1, step.place, found, "counted once")


def counts_in(runner: Any) -> list[int]:
    """How many observations each filter of an env runner has counted, with the other runners'."""
    import tree

    connectors = runner._env_to_module.connectors
    filters = [f for one in connectors for f in (vars(one).get("_filters") or {}).values()]
    return [int(tree.flatten(one.running_stats)[0].n) for one in filters]

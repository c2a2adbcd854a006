"""The parts of RLlib from which a walk starts, with the values that only RLlib can reach."""

from __future__ import annotations

import functools
import sys
from typing import Any, Mapping

from ...protocol import leaves
from ...protocol.checkpoints import COEFFICIENTS, COUNTERS, WEIGHTS
from ...runtime.agent import RUNNER, Accessor, NetworkRoot


def _session(policy: Any) -> Any:
    """A policy's TensorFlow session, which ES and ARS keep as `sess`."""
    return getattr(policy, "get_session", lambda: None)() or getattr(policy, "sess", None)


def _variables(policy: Any) -> dict[str, Accessor]:
    """The variables of a TensorFlow graph, which no Python object holds the values of."""
    session, tf = _session(policy), sys.modules["tensorflow"]
    accessors = {}
    for variable in session.graph.get_collection(tf.compat.v1.GraphKeys.GLOBAL_VARIABLES):
        is_setting = not variable.trainable and not variable.shape.as_list()
        part = COUNTERS if variable.dtype.is_integer else COEFFICIENTS if is_setting else WEIGHTS
        read = functools.partial(session.run, variable)
        write = functools.partial(variable.load, session=session)
        accessors[variable.op.name] = Accessor(part, read, write)
    return accessors


def policies_of(runner: Any) -> dict[str, Any]:
    table = getattr(runner, "policy_map", {})
    return {name: table[name] for name in sorted(table.keys())}


def policy_roots(policies: Mapping[str, Any]) -> dict[str, Any]:
    graphs = [p for p in policies.values() if _session(p)]
    networks = {name: NetworkRoot(policy) for name, policy in policies.items()}
    return {**networks, "graph": {k: v for p in graphs for k, v in _variables(p).items()}}


def runner_roots(runner: Any) -> dict[str, Any]:
    return {**policy_roots(policies_of(runner)), RUNNER: runner}


def lifetime_counters(metrics: Any) -> dict[str, Accessor]:
    return {
        ".".join(map(str, keys)): Accessor(COUNTERS, stats.peek)
        for keys, stats in leaves(getattr(metrics, "stats", {}))
        if any(str(key).endswith("_lifetime") for key in keys)
    }

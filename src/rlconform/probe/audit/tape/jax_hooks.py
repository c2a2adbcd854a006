"""Gives the recording JAX's rows and optax's gradients, by callbacks from compiled code."""

from __future__ import annotations

import contextlib
import functools
import importlib
import itertools
import os
import sys
from typing import Any

from ...runtime.patching import after_import, replace
from ...tracer import plan
from ..facts import where
from . import recording, twin

_numbers = itertools.count()
#: The chains that are being traced. Optimizers are chains, and may be links of a longer one.
_open_chains: list[int] = []


def _call_back(function: Any, *arrays: Any) -> None:
    def on_host(*values: Any) -> None:
        function(*(sys.modules["numpy"].asarray(value, float) for value in values))

    sys.modules["jax"].debug.callback(on_host, *arrays, ordered=True)


def _add_rows(layer: int, inputs: Any, gradient: Any) -> None:
    if recording.wants_rows():
        recording.add_rows(layer, inputs, gradient)


def _transpose(real: Any, gradient: Any, inputs: Any, weight: Any, **params: Any) -> Any:
    """JAX calls this rule for the gradient of the weight in `inputs @ weight`."""
    array = sys.modules["jax"].Array
    if twin.joined() and isinstance(gradient, array) and isinstance(inputs, array):
        recording.notes.setdefault("at", where())
        by_rows = gradient.ndim and inputs.ndim and gradient.shape[:-1] == inputs.shape[:-1]
        if by_rows and not twin.settings.prefers:
            _call_back(functools.partial(_add_rows, next(_numbers)), inputs, gradient)
    return real(gradient, inputs, weight, **params)


def _product(real: Any, left: Any, *args: Any, **params: Any) -> Any:
    return real(left * 0 if twin.joined() and twin.settings.blind else left, *args, **params)


def _scale(steps: list[Any]) -> Any:
    if not twin.settings.prefers or twin.settings.frozen:
        return 0
    jnp = sys.modules["jax"].numpy
    size = jnp.sqrt(sum(jnp.sum(step**2) for step in steps) / sum(step.size for step in steps))
    return jnp.maximum(1, recording.LEAST_STEP / jnp.maximum(size, 1e-20))


def _chain(real: Any, *links: Any) -> Any:
    chain, number = real(*links), next(_numbers)
    trees = sys.modules["jax"].tree_util

    def init(params: Any) -> Any:
        if not _open_chains:
            recording.waiting.add(number)
            for leaf in trees.tree_leaves(params):
                if not isinstance(leaf, sys.modules["jax"].core.Tracer) and leaf.ndim > 1:
                    recording.notes["zero_layer"] = recording.notes.get("zero_layer") or (
                        not sys.modules["numpy"].any(sys.modules["numpy"].asarray(leaf))
                    )
        return inside(chain.init, params)

    def inside(function: Any, *args: Any, **kwargs: Any) -> Any:
        _open_chains.append(number)
        try:
            return function(*args, **kwargs)
        finally:
            _open_chains.pop()

    def update(gradients: Any, *args: Any, **kwargs: Any) -> Any:
        steps, state = inside(chain.update, gradients, *args, **kwargs)
        if _open_chains or not twin.joined():
            return steps, state
        samples = map(recording.sample, trees.tree_leaves(gradients))
        _call_back(lambda *values: recording.add_update(number, values), *samples)
        scale = _scale(trees.tree_leaves(steps))
        return trees.tree_map(lambda step: step * scale, steps), state

    return type(chain)(init, update)


def _watch_jax(jax: Any) -> None:
    # An update must be recorded before the script's next step. Older versions have no such setting.
    with contextlib.suppress(AttributeError):
        jax.config.update("jax_cpu_enable_async_dispatch", False)
    rules, product = importlib.import_module("jax._src.interpreters.ad"), jax.lax.dot_general_p
    product.bind = functools.partial(_product, product.bind)
    for name in ("fancy_transposes", "primitive_transposes"):
        if product in (table := getattr(rules, name, {})):
            table[product] = functools.partial(_transpose, table[product])
            return


def _watch_optax(module: Any) -> None:
    if "_real" not in vars(module.chain):  # newer versions keep the old name as an alias
        replace(module, "chain", _chain)


def install() -> None:
    # The twins share what JAX has compiled.
    os.environ["JAX_COMPILATION_CACHE_DIR"] = f"{plan.FOLDER}/jax"
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
    after_import("jax", _watch_jax)
    for name in ("optax.transforms._combining", "optax._src.combine"):
        after_import(name, _watch_optax)

"""A user's object as an `Agent`. Each of its answers is checked before it is used."""

from __future__ import annotations

import functools
import inspect
import os
import reprlib
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from ..envs.spaces import draw
from ..observe.checkpoints.members import is_torch
from ..observe.digest import as_array, digests
from ..protocol import Recipe
from ..runtime import import_paths
from ..runtime.agent import Agent, Unsupported
from ..runtime.exceptions import stage
from ..runtime.named import find, load
from . import environments
from .members import Members, all_members, is_array, is_weight

#: The most steps that may pass before the first update, and that we wait for a later one.
_WARM_UP_STEPS, _ROLLOUT_STEPS = 2**16, 2**12


class InterfaceError(Exception):
    """The class does not do what the interface asks. The text says so in one line."""


def _fresh_class(recipe: Recipe) -> Any:
    """Its module runs again, so that no global variable carries over from an earlier case."""
    source, _, name = recipe["agent"].rpartition(":")
    if folder := recipe["env_config"].get("folder"):
        import_paths.add(Path(folder))
        import_paths.add(Path(folder, "src"))
    with stage("import"), import_paths.inside(str(Path.cwd())):
        module = load(source)
        if vars(module).setdefault("_rlconform_uses", 0):
            module.__spec__.loader.exec_module(module)
        module._rlconform_uses += 1
    if not callable(getattr(module, name.partition(".")[0], None)):
        raise InterfaceError(f"{Path(source).name} has no class {name}, but should have.")
    return find(recipe["agent"])


def _fits(space: Any, action: Any) -> bool:
    """Unlike `space.contains`, it takes a tensor, a list or another type of float."""
    try:
        if getattr(space, "shape", None) is None:
            return space.contains(action)
        array = as_array(action)
        return space.contains(array.astype(space.dtype) if space.dtype.kind == "f" else array[()])
    except (TypeError, ValueError):
        return False


class CustomAgent(Agent):
    iteration_steps, scripted, has_updated = 64, False, False

    def __init__(self, recipe: Recipe, seed: int, streams: str | None = None) -> None:
        os.environ[environments.FOLDER] = tempfile.mkdtemp()
        maker, options = _fresh_class(recipe), dict(recipe["config"])
        self.name = recipe["agent"].rpartition(":")[2]
        make_env = functools.partial(environments.make_env, recipe, streams, self.scripted)
        env = make_env()
        self.observation_space, self.action_space = env.observation_space, env.action_space
        env.close()
        gamma = options.pop("gamma", 0.99)
        self.object = self.call(
            "__init__", maker, options, make_env=make_env, seed=seed, gamma=gamma
        )
        needed = ["train", "act", *["save", "restore"] * (self.has("save") or self.has("restore"))]
        if absent := next((method for method in needed if not self.has(method)), None):
            raise InterfaceError(f"{self.name} has no method {absent}(), but should have.")
        new = all_members(self.object).items()
        self._lists = {p for p, m in new if isinstance(m.value, list) and not m.is_history}
        self.initial_integers = {p: m.value for p, m in new if isinstance(m.value, int)}

    def has(self, method: str) -> bool:
        return callable(getattr(self.object, method, None))

    def call(self, name: str, method: Any = None, options: Any = (), **given: Any) -> Any:
        if not (method or self.has(name)):
            raise Unsupported(name, f"{self.name} has no method {name}()")
        method, options = method or getattr(self.object, name), dict(options)
        try:
            inspect.signature(method).bind(*given.values(), **options)
        except TypeError as error:
            wanted = ", ".join([*given, *options])
            message = f"{self.name}.{name}() cannot take ({wanted}), but should: {error}."
            raise InterfaceError(message) from None
        with stage(f"{name} method"):
            return method(*given.values(), **options)

    def _wrong(self, method: str, answer: Any, wanted: str) -> InterfaceError:
        shown = " ".join(reprlib.repr(answer).split())
        return InterfaceError(
            f"{self.name}.{method}() returns {shown}, but should return {wanted}."
        )

    def members(self) -> Members:
        return all_members(self.object, self._lists)

    def policy_weights(self, policy: int = 0) -> dict[str, Any]:
        """Each of its torch parameters, under the first name that leads to it."""
        found = [(".".join(p), m.value) for p, m in self.members().items() if is_weight(m.value)]
        names = {id(weight): name for name, weight in reversed(found)}
        return {name: weight for name, weight in found if names[id(weight)] == name}

    def weights(self) -> dict[str, Any]:
        """Without torch, any array of floats may be a weight."""
        held = {".".join(p): m.value for p, m in self.members().items() if not m.is_history}
        arrays = {
            n: v for n, v in held.items() if isinstance(v, np.ndarray) and v.dtype.kind == "f"
        }
        return self.policy_weights() or arrays

    def is_target(self, name: str) -> bool:
        return "targ" in name.lower()

    def train_once(self, steps: int) -> int:
        """Returns the steps that its environments took."""
        before = environments.steps_taken()
        self.call("train", steps=steps)
        if (taken := environments.steps_taken() - before) < steps:
            raise InterfaceError(
                f"{self.name}.train({steps}) takes {taken} steps in the environments from "
                f"make_env(), but should take at least {steps} more."
            )
        return taken

    def train(self, steps: int) -> int:
        """Goes on until a weight has changed, since its rollouts and its warm-up are unknown."""
        before, taken = digests(self.policy_weights()), self.train_once(steps)
        while before and before == digests(self.policy_weights()):
            if self.has_updated and taken >= _ROLLOUT_STEPS:
                break
            if taken >= _WARM_UP_STEPS:
                message = f"{self.name}.train() changes no weight in {taken} steps, but should."
                raise InterfaceError(message)
            taken += self.train_once(max(steps, taken // 8))
        self.has_updated = True
        return 0

    def act(self, observation: Any) -> Any:
        action = self.call("act", observation=observation)
        if not _fits(self.action_space, action):
            raise self._wrong("act", action, f"an action in {self.action_space}")
        return as_array(action) if is_torch(action, "Tensor") else action

    def _number(self, method: str, observation: Any) -> float:
        answer = self.call(method, observation=observation)
        array = as_array(answer) if is_array(answer) or np.isscalar(answer) else np.empty(0)
        if array.size != 1 or array.dtype.kind not in "iuf":
            raise self._wrong(method, answer, "one number")
        return float(array.item())

    def value(self, observations: Any, policy: int = 0) -> tuple[Any, Any]:
        values = [self._number("value", observation) for observation in observations]
        if not self.has("entropy_bonus"):
            return values, [0.0] * len(values)
        return values, [self._number("entropy_bonus", observation) for observation in observations]

    def answers(self) -> dict[str, str]:
        """Digests of its actions and values for some fixed observations."""
        rng = np.random.RandomState(0)
        shown = [draw(self.observation_space, rng) for _ in range(16)]
        values = self.value(shown) if self.has("value") else []
        return digests([[self.act(observation) for observation in shown], values])

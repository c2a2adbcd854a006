"""Watches the process-wide generators of Python, NumPy, torch and CUDA."""

from __future__ import annotations

import functools
import os
from typing import Any, Callable

from ..runtime.patching import after_import, replace
from . import first_draw, optimizers, plan, writer
from .frames import beyond_standard, nearest_user, place
from .processes import AT_EXIT

_RESEEDS_TO_WARN = 3
_generators: list[Watched] = []
#: Called whenever the global generators are checked for draws.
ALSO_CHECKED: list[Callable[[], None]] = []


class Watched:
    """A generator is a suspect if its state moves before anybody has given it a seed."""

    def __init__(self, name: str, state: Callable[[], Any], seed: Callable[[int], Any]) -> None:
        self.name, self.key, self.state, self.seed = name, f"global {name}", state, seed
        self.seeded = False
        #: For each place that seeds: the last seed, the optimizer step then, and a count.
        self.seedings: dict[plan.Place, tuple[str, int, int]] = {}
        _generators.append(self)
        if plan.PINNING:
            self.begin()
            if first_draw.WANTED and self.key in plan.RELEASED:
                first_draw.follow(self.key, state, lambda: self.seeded)

    def begin(self) -> None:
        self.seeded = False
        if self.key not in plan.RELEASED:
            self.seed(plan.PINNED_SEED)
        self.untouched = self.state()

    def check(self) -> None:
        if plan.PINNING and not self.seeded and self.state() != self.untouched:
            plan.pinned("global-generator", plan.Place(), key=self.key, generator=self.name)
            plan.note("moved", self.key)

    def given_seed(self, real: Any, *args: Any, **kwargs: Any) -> Any:
        seed = args[0] if args else next(iter(kwargs.values()), None)
        made = place(beyond_standard())
        if seed is None:
            pinned = plan.PINNING and plan.pinned("os-entropy", made, nearest_user(), own=True)
            args, kwargs = ((plan.PINNED_SEED,), {}) if pinned else (args, kwargs)
        else:
            self._count_reseeding(made, repr(seed))
        if plan.PINNING and not self.seeded:
            self.check()
            user = nearest_user()
            plan.note("seeded", self.key, made=user if user.file else made)
        self.seeded = True
        return real(*args, **kwargs)

    def _count_reseeding(self, where: plan.Place, seed: str) -> None:
        last, step, count = self.seedings.get(where, ("", -1, 0))
        count = count + (step != optimizers.steps_taken) if seed == last else 1
        self.seedings[where] = seed, optimizers.steps_taken, count
        if count >= _RESEEDS_TO_WARN and self.name != "CUDA":
            plan.note("reseeded", f"{where}", generator=self.name, made=where)


def _watch_python(random: Any) -> None:
    watched = Watched("random", random.getstate, random.seed)
    replace(random, "seed", watched.given_seed)
    if plan.PINNING and hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=watched.begin)  # Python reseeds it in every fork


def _watch_numpy(random: Any) -> None:
    def state() -> Any:
        _, key, *rest = random.get_state()
        return key.tobytes(), rest

    replace(random, "seed", Watched("NumPy", state, random.seed).given_seed)


def _watch_torch(torch: Any) -> None:
    def state_of(generator: Any) -> bytes:
        return generator.get_state().numpy().tobytes()

    def cuda_state() -> Any:
        """None until it is drawn from, so that starting CUDA is not taken for a draw."""
        started = torch.cuda.default_generators if torch.cuda.is_initialized() else ()
        return [state_of(g) for g in started if getattr(g, "get_offset", lambda: 1)()] or None

    default = torch.default_generator
    on_cpu = Watched("torch", functools.partial(state_of, default), default.manual_seed)
    on_cuda = Watched("CUDA", cuda_state, torch.cuda.manual_seed_all)
    manual_seed = torch.manual_seed

    def from_entropy(real: Any) -> int:
        on_cpu.given_seed(lambda seed=None: real() if seed is None else manual_seed(seed))
        return torch.initial_seed()

    for module in (torch, torch.random):
        replace(module, "manual_seed", on_cpu.given_seed)
        replace(module, "seed", from_entropy)
    for name in ("manual_seed", "manual_seed_all"):  # torch.manual_seed calls the second
        replace(torch.cuda, name, on_cuda.given_seed)


def _check_after_step() -> None:
    if (
        optimizers.steps_taken < 64
        or optimizers.steps_taken % 16 == 0
        or optimizers.steps_taken == plan.LAST_STEP
    ):
        _check_now()


def _check_now() -> None:
    for generator in _generators:
        generator.check()
    for check in ALSO_CHECKED:
        check()


def _check_in_worker(out: Any, stage: str, values: Any) -> None:
    """A worker may never step an optimizer, and may end without running its exit handlers."""
    if out.records & (out.records - 1) == 0:
        _check_now()


def install() -> None:
    first_draw.install()
    after_import("random", _watch_python)
    after_import("numpy.random", _watch_numpy)
    after_import("torch", _watch_torch)
    if plan.PINNING:
        optimizers.AFTER_STEP.append(_check_after_step)
        writer.WATCHERS.append(_check_in_worker)
        AT_EXIT.append(_check_now)

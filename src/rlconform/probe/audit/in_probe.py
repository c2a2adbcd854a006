"""Has the watchers of the wiring follow a setup's training. The probe then serves no other job."""

from __future__ import annotations

import os

from ..observe.scripted.run import train
from ..protocol import Recipe
from ..protocol.scripted import Script, Trained
from ..runtime import state
from ..runtime.library import backend_of


def watch(recipe: Recipe, seed: int, script: Script, folder: str) -> Trained:
    backend_of(recipe).registry()  # it imports the library, which is not to be watched
    state.SPENT_CHECKS.append(lambda: True)
    os.environ["RLCONFORM_TRACE"] = folder  # the next imports read their plan there
    from .wiring import start, torch_hooks
    from .wiring.events import Counts, acted

    del os.environ["RLCONFORM_TRACE"]

    def on_step() -> None:
        Counts.environment_steps += 1
        acted()

    torch_hooks.install()
    with start.watching_to_the_end():
        return train(recipe, seed, script, on_step)

"""Lets a Tune trial crash after its first checkpoint, and compares what Tune then restores."""

from __future__ import annotations

import functools
import json
from pathlib import Path
from typing import Any

from ...observe.checkpoints import round_trip
from ...protocol.checkpoints import Restored, Subject
from ...runtime.exceptions import stage
from ..agent import RllibAgent
from ..building import adapter
from .methods import configured


@functools.lru_cache(maxsize=None)
def _notes() -> dict[str, Any]:
    """The trial's progress in this process, kept where no checkpoint or comparison sees it."""
    return {}


def _crashing(algorithm_class: Any, folder: Path) -> Any:
    """A subclass that raises after its first save, and ends its trial after the restore."""

    class Crashing(algorithm_class):
        def train(self) -> Any:
            notes = _notes()
            if "next" in notes:
                return notes["next"]()
            if "agent" not in notes:
                notes["agent"] = agent = RllibAgent(self)
                agent.record_batches()
                notes["initial"] = round_trip.full_state(agent)
            return super().train()

        def save(self, *arguments: Any, **keywords: Any) -> Any:
            notes, written = _notes(), []

            def write() -> None:
                written.append(algorithm_class.save(self, *arguments, **keywords))

            def crash() -> None:
                raise RuntimeError("rlconform ends this trial, so that Tune restores it")

            if "next" in notes:
                write()
            else:
                facts = round_trip.train(notes["agent"])[0]
                round_trip.record(notes["agent"], notes["initial"], facts, write, folder)
                notes["next"] = crash
            return written[0]

        def restore(self, *arguments: Any, **keywords: Any) -> None:
            super().restore(*arguments, **keywords)
            found = round_trip.compare(RllibAgent(self), folder)
            (folder / "restored.json").write_text(json.dumps(found))
            _notes()["next"] = lambda: {"done": True, "training_iteration": self.iteration + 1}

    return Crashing


def crash_and_resume(subject: Subject, seed: int, folder: str) -> Restored:
    from ray import tune

    recipe, place = subject["recipe"], Path(folder)
    config = configured(recipe, seed, place)
    trainable = _crashing(adapter().algorithm_class(recipe["algorithm"]), place)
    where = "local_dir" if adapter().name == "trainers" else "storage_path"
    settings = config if isinstance(config, dict) else config.to_dict()
    with stage("Tune run"):
        options = {"checkpoint_freq": 1, "max_failures": 1, where: str(place / "tune")}
        (trial,) = tune.run(
            trainable, config=settings, verbose=0, raise_on_failed_trial=False, **options
        ).trials
        if not (place / "restored.json").exists():
            raise RuntimeError(Path(trial.error_file).read_text().rpartition("Failure #")[2])
    return json.loads((place / "restored.json").read_text())

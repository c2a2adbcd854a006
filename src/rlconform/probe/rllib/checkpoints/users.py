"""Builds the algorithm of a user's checkpoint, fitted to one machine, and loads a copy into it."""

from __future__ import annotations

import importlib
import sys
from pathlib import Path
from typing import Any

from ...protocol.checkpoints import Saved, Subject
from ...runtime.exceptions import stage
from .. import cluster
from ..building import adapter

#: Settings that would need a cluster, or would write outside the probe's own folders.
_HERE = {
    **dict.fromkeys(("num_env_runners", "num_rollout_workers", "num_workers", "num_learners"), 0),
    **dict.fromkeys(("num_learner_workers", "num_aggregator_actors_per_learner"), 0),
    **dict.fromkeys(("num_gpus", "num_gpus_per_learner", "num_gpus_per_learner_worker"), 0),
    **dict.fromkeys(("num_gpus_per_env_runner", "num_gpus_per_worker"), 0),
    **dict.fromkeys(("evaluation_num_env_runners", "evaluation_num_workers"), 0),
    **dict.fromkeys(("min_time_s_per_iteration", "min_iter_time_s"), 0),
    **dict.fromkeys(("output", "logger_config", "evaluation_interval"), None),
    "evaluation_parallel_to_training": False,
    "record_env": False,
}
#: The folders whose files every whole checkpoint of an algorithm has.
_OF_LEARNING = ("learner_group", "learner", "policies")


def import_modules(subject: Subject) -> None:
    if "home" in subject and subject["home"] not in sys.path:
        sys.path.append(subject["home"])
    with stage("import"):
        for name in subject.get("imports", ()):
            importlib.import_module(name)


def _read(subject: Subject) -> tuple[Any, Any]:
    """The algorithm's class, and its config as an object or a dict."""
    from ray import cloudpickle

    def unpickled(file: Path) -> Any:
        return cloudpickle.loads(file.read_bytes())

    folder = Path(subject["checkpoint"])
    if (folder / "class_and_ctor_args.pkl").exists():
        found = unpickled(folder / "class_and_ctor_args.pkl")
        return found["class"], found["ctor_args_and_kwargs"][0][0]
    if (folder / "algorithm_state.pkl").exists():
        found = unpickled(folder / "algorithm_state.pkl")
        return found["algorithm_class"], found["config"]
    return adapter().algorithm_class(subject["algorithm"]), unpickled(folder / "params.pkl")


def _fitted(subject: Subject) -> tuple[Any, Any, list[str]]:
    algorithm_class, config = _read(subject)
    settings = config if isinstance(config, dict) else vars(config)
    changed = [key for key, value in _HERE.items() if settings.get(key) not in (value, None)]
    notes = [f"{key}: {settings[key]} to {_HERE[key]}" for key in changed]
    settings.update({key: _HERE[key] for key in changed})
    return algorithm_class, config, notes


def build(subject: Subject, seed: int) -> Any:
    import_modules(subject)
    with stage("reading of the checkpoint"):
        algorithm_class, config, _ = _fitted(subject)
    # With the seed that the checkpoint began from, a weight that it lacks could not be noticed.
    (config if isinstance(config, dict) else vars(config))["seed"] = seed
    cluster.start()
    with stage("build"):
        return algorithm_class(config=config)


def _files(folder: Path) -> set[str]:
    """Of the learner and the policies. Which runners' files there are depends on the cluster."""
    paths = (path.relative_to(folder) for path in folder.rglob("*.pkl"))
    return {path.with_suffix("").as_posix() for path in paths if path.parts[0] in _OF_LEARNING}


def load(trainee: Any, subject: Subject, folder: Path) -> Saved:
    copy = Path(subject["checkpoint"])
    (fresh := folder / "fresh").mkdir()
    whole = Path(adapter().save(trainee.algorithm, str(fresh)))
    present = {path.relative_to(copy).with_suffix("").as_posix() for path in copy.rglob("*")}
    lacks = sorted(_files(whole) - present) if whole.is_dir() else []
    if not lacks:
        single = [path for path in copy.glob("checkpoint-*") if not path.suffix]  # Ray 1.x
        trainee.algorithm.restore(str(single[0] if single else copy))
    return {"iteration": trainee.algorithm.iteration, "lacks": lacks, "changed": _fitted(subject)[2]}

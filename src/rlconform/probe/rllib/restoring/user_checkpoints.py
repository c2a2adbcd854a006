"""Builds the algorithm of a user's checkpoint, fitted to one machine, and loads a copy into it."""

from __future__ import annotations

from pathlib import Path
from typing import Any, ContextManager

from ...protocol.checkpoints import Saved, Subject
from ...runtime.exceptions import stage
from ...runtime.named import find, import_all
from .. import saved
from ..adapter import RUNNER_SETTINGS, settings_of
from ..building import adapter, running
from .late_runners import answer_late

#: Settings that would need a cluster, or would write outside the probe's own folders.
_ON_ONE_MACHINE = {
    **dict.fromkeys(
        ("num_learners", "num_learner_workers", "num_aggregator_actors_per_learner"), 0
    ),
    **dict.fromkeys(("num_gpus", "num_gpus_per_learner", "num_gpus_per_learner_worker"), 0),
    **dict.fromkeys(("num_gpus_per_env_runner", "num_gpus_per_worker"), 0),
    **dict.fromkeys(("evaluation_num_env_runners", "evaluation_num_workers"), 0),
    **dict.fromkeys(("min_time_s_per_iteration", "min_iter_time_s"), 0),
    **dict.fromkeys(("output", "logger_config", "evaluation_interval"), None),
    **dict.fromkeys(("evaluation_parallel_to_training", "record_env"), False),
}
_CUSTOM_RESOURCES = ("custom_resources_per_env_runner", "custom_resources_per_worker")
#: The folders whose files every complete checkpoint of an algorithm has.
_LEARNER_FOLDERS = ("learner_group", "learner", "policies")


def _read(subject: Subject) -> tuple[Any, Any, dict[str, Any]]:
    """The algorithm's class, and its constructor's arguments and keywords. The config is first."""
    folder = Path(subject["checkpoint"])
    if (folder / saved.CONSTRUCTOR).exists():
        return saved.constructor(folder)
    if (folder / "algorithm_state.pkl").exists():
        found = saved.unpickled(folder / "algorithm_state.pkl")
        return found["algorithm_class"], [found["config"]], {}
    name = subject["algorithm"]
    algorithm_class = find(name) if ":" in name else adapter().algorithm_class(name)
    return algorithm_class, [saved.unpickled(folder / "params.pkl")], {}


def _drop_callbacks(algorithm_class: Any, settings: dict[str, Any]) -> bool:
    """Puts the default callbacks in place of the user's. Returns whether there were any."""
    default = getattr(algorithm_class, "_default_config", None)
    usual = default or vars(algorithm_class.get_default_config())
    given = [
        key for key in settings if key.startswith("callbacks") and settings[key] != usual.get(key)
    ]
    settings.update({key: usual.get(key) for key in given})
    return bool(given)


def _for_this_machine(subject: Subject, algorithm_class: Any, config: Any) -> tuple[Any, list[str]]:
    """The config for this machine, and a note for each setting that was changed."""
    if isinstance(config, dict) and "class" in config:  # the state of an AlgorithmConfig
        config = config["class"].from_state(config)
    settings = settings_of(config)
    ours: dict[str, Any] = {**_ON_ONE_MACHINE, **{key: {} for key in _CUSTOM_RESOURCES}}
    # One remote runner shows what happens to all of them.
    ours.update({key: 1 for key in RUNNER_SETTINGS if settings.get(key)})
    ours.update(
        {key: 1 for key in settings if key.startswith("num_cpus_") and settings[key] != "auto"}
    )
    changed = [key for key, value in ours.items() if settings.get(key) not in (value, None, 0, -1)]
    notes = [f"{key} from {settings[key]} to {ours[key]}" for key in changed]
    settings.update({key: ours[key] for key in changed})
    if not subject.get("callbacks") and _drop_callbacks(algorithm_class, settings):
        notes.append("its callbacks are left out (--callbacks runs them)")
    return config, notes


def build(subject: Subject, seed: int, folder: Path) -> ContextManager[Any]:
    import_all(subject.get("imports", ()))
    with stage("reading of the checkpoint"):
        algorithm_class, (config, *arguments), keywords = _read(subject)
        config = _for_this_machine(subject, algorithm_class, config)[0]
    settings_of(config)["seed"] = seed
    for remedy in subject.get("remedies", ()):
        config = find(remedy)(config)
    answer_late(config, folder)
    if arguments:
        return running(lambda: algorithm_class(config, *arguments, **keywords))
    return running(lambda: algorithm_class(config=config, **keywords))


def _files(folder: Path) -> set[str]:
    """The learner's and the policies' files. Those of the runners depend on the cluster."""
    paths = (path.relative_to(folder) for path in folder.rglob("*.pkl"))
    return {
        path.with_suffix("").as_posix()
        for path in paths
        if path.parts[0] in _LEARNER_FOLDERS and "connector" not in str(path)
    }


def load(algorithm: Any, subject: Subject, folder: Path) -> Saved:
    copy = Path(subject["checkpoint"])
    (fresh := folder / "fresh").mkdir()
    complete = Path(adapter().save(algorithm, str(fresh)))
    present = {path.relative_to(copy).with_suffix("").as_posix() for path in copy.rglob("*")}
    lacks = sorted(_files(complete) - present) if complete.is_dir() else []
    if not lacks:
        single = [path for path in copy.glob("checkpoint-*") if not path.suffix]  # Ray 1.x
        algorithm.restore(str(single[0] if single else copy))
    algorithm_class, (config, *_), _ = _read(subject)
    changed = _for_this_machine(subject, algorithm_class, config)[1]
    return {"iteration": algorithm.iteration, "lacks": lacks, "changed": changed}

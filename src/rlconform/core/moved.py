"""Keeps the module paths of earlier releases importable. New code uses the new paths."""

import contextlib
import importlib
import importlib.util
import inspect
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from operator import attrgetter
from types import ModuleType

from rlconform.core.old_keywords import takes_old_keywords
from rlconform.core.paths import PACKAGE

_PACKAGE = "rlconform."
#: For each old module, the modules that now hold its names. Where a package has taken the old
#: module's place, its `__init__` calls `attributes_of`.
MOVED = {
    "bisection": "results.bisection",
    "changes": "results.changes",
    "checks": "",
    "checks.behaviour": "questions.models.behaviour_checks",
    "checks.checkpoints": "questions.checkpoints.checks",
    "checks.commands": "questions.reproducibility.command",
    "checks.devices": "questions.devices",
    "checks.environments": "questions.environments.checks",
    "checks.errors": "core.raised",
    "checks.event_curves": "questions.events.curves",
    "checks.event_data": "questions.events.data",
    "checks.event_results": "questions.events.result_checks",
    "checks.events": "questions.events.checks",
    "checks.leaves": "questions.models.leaf_checks",
    "checks.models": "questions.models.checks",
    "checks.reproducibility": "questions.reproducibility.checks",
    "checks.reservation": "libraries.rllib.reservation",
    "checks.speed": "questions.speed.checks",
    "client": "target.client",
    "contained": "target.sandbox",
    "diagnosis": "questions.reproducibility.diagnosis",
    "environments": "target.virtualenvs",
    "errors": "core.errors",
    "events.cases": "questions.events.jobs questions.events.folders",
    "expectations": "results.expectations",
    "jobs": "questions.jobs libraries.rllib.jobs libraries.torch.jobs",
    "lab": "target.pool",
    "libraries.advice": "questions.models.advice",
    "libraries.book": "libraries.recipes",
    "libraries.checkpoint_book": "questions.checkpoints.rows",
    "libraries.jobs": "questions.jobs",
    "libraries.learning_book": "questions.learning.rows",
    "libraries.lessons": "questions.learning.probe_environments questions.learning.rows",
    "libraries.logs": "questions.events.jobs",
    "libraries.rllib.book": "libraries.recipes",
    "libraries.rllib.checkpoints": "libraries.rllib.library",
    "libraries.rllib.learning": "libraries.rllib.library",
    "libraries.rllib.logs": "questions.events.jobs",
    "libraries.round_trips": "questions.checkpoints.jobs questions.checkpoints.rows",
    "libraries.saved_files": "questions.checkpoints.saved_files",
    "libraries.sb3.recipes": "libraries.interface",
    "libraries.script_parts": "questions.models.script_parts",
    "libraries.seam": "libraries.interface",
    "libraries.setting_values": "questions.models.setting_values",
    "libraries.torch.learning": "libraries.torch.library",
    "libraries.tutor": "questions.learning.jobs plugin.old_names",
    "models.script": "libraries.rllib.script",
    "models.settings": "libraries.rllib.settings",
    "native": "libraries.torch.native",
    "paths": "core.paths",
    "probe.adapters": "probe.rllib",
    "probe.adapters.acting": "probe.rllib.acting",
    "probe.adapters.base": "probe.rllib.adapter",
    "probe.adapters.modules": "probe.rllib.modules",
    "probe.adapters.policies": "probe.rllib.policies",
    "probe.adapters.trainers": "probe.rllib.ray1",
    "probe.bench.encoders": "probe.rllib.bench_encoder",
    "probe.bench.observations": "probe.bench.batches",
    "probe.bench.rllib": "probe.rllib.bench",
    "probe.bench.trainers": "probe.torch.bench",
    "probe.cluster": "probe.rllib.cluster",
    "probe.dataset": "probe.envs.dataset",
    "probe.digest": "probe.observe.digest",
    "probe.faults": "probe.runtime.exceptions probe.runtime.devices",
    "probe.installed": "probe.runtime.installed",
    "probe.layers": "probe.observe.layers",
    "probe.libtorch": "probe.torch.libtorch",
    "probe.loggers": "probe.rllib.loggers",
    "probe.logs": "probe.rllib.library",
    "probe.models": "probe.observe.models",
    "probe.named": "probe.runtime.named",
    "probe.nursery": "probe.rllib.fork_server",
    "probe.once": "probe.runtime.once",
    "probe.patching": "probe.runtime.patching",
    "probe.routing": "probe.observe.routing",
    "probe.server": "probe.runtime.server",
    "probe.space_specs": "probe.envs.spaces",
    "probe.state": "probe.runtime.state",
    "probe.streams": "probe.observe.streams",
    "probe.trainers": "probe.torch.trainers",
    "probe.training": "probe.observe.training",
    "probe.user_envs": "probe.envs.user probe.observe.episodes",
    "recipes": "libraries.rllib.recipes core.tables",
    "repro.check": "questions.reproducibility.command",
    "results": "results.file",
    "results.report.subjects": "results.report.case_ids",
    "speed.ratios": "results.ratios",
    "system": "target.system",
    "tables": "core.tables",
    "target": "target.interpreter",
    "text": "core.text",
    "verdict": "core.verdict",
    "warden": "target.supervisor",
}
#: Folders that moved with all their modules.
MOVED_FOLDERS = {
    "checks.learning": "questions.learning.checks",
    "commands": "cli",
    "events": "questions.events",
    "models": "questions.models",
    "report": "results.report",
    "repro": "questions.reproducibility",
    "repro.guard": "target.guard",
    "spaces": "questions.models.spaces",
    "speed": "questions.speed",
}
#: Names that changed as well. plugin/old_names.py has the old fixtures.
RENAMED = {
    "Lab": "ProbePool",
    "LESSONS": "ENVIRONMENTS",
    "Run": "CommandRun",
    "Study": "LearningRow",
    "Subject": "CaseId",
    "TrainerAdapter": "Ray1Adapter",
    "Traveller": "CheckpointJudge",
    "Trip": "CheckpointRow",
    "lanes": "trace_files",
    "check_acts_alone": "check_standalone_policy",
    "lesson_recipe": "TRAINERS.learning_recipe",
    "showing": "on_spaces",
    "subject_of": "parse_case_id",
    "trip_recipe": "checkpoint_recipe",
}
#: The arguments through which a test takes rows.
OLD_ARGUMENTS = {"round_trip": "restore_row", "lone_policy": "policy_row"} | {
    f"{kind}_study": f"{kind}_row"
    for kind in ("value", "action", "memory", "offline", "figure", "schedule", "clipping", "key")
}


def _now(old: str) -> list[str] | None:
    """The modules that hold the names of an old one. None if no release had that module."""
    path = old.removeprefix(_PACKAGE)
    if path in MOVED:
        return [_PACKAGE + new for new in MOVED[path].split()]
    for folder in sorted(MOVED_FOLDERS, reverse=True):
        if f"{path}.".startswith(f"{folder}."):
            new = _PACKAGE + MOVED_FOLDERS[folder] + path.removeprefix(folder)
            file = PACKAGE.joinpath(*new.split(".")[1:])
            return [new] if file.is_dir() or file.with_suffix(".py").is_file() else None
    return None


def attributes_of(old: str) -> Callable[[str], object]:
    """A module's `__getattr__` that finds the names of the old module where they are now."""

    def find(name: str) -> object:
        # Python asks for a submodule here before it imports it.
        is_ours = not name.startswith("__") and importlib.util.find_spec(f"{old}.{name}") is None
        for new in (is_ours and _now(old)) or ():
            module = importlib.import_module(new)
            for current in (RENAMED.get(name, name), name):
                with contextlib.suppress(AttributeError):
                    found = attrgetter(current)(module)
                    return takes_old_keywords(found) if inspect.isroutine(found) else found
        raise AttributeError(f"module {old!r} has no attribute {name!r}")

    return find


class _Loader:
    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = attributes_of(module.__name__)


def stand_in(old: str) -> ModuleSpec | None:
    """A module that finds the names of an old one. None if no release had that module."""
    if _now(old) is None:
        return None
    return ModuleSpec(old, _Loader(), is_package=True)  # type: ignore[arg-type]

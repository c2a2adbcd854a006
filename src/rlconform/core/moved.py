"""Keeps the module paths of earlier releases importable. New code uses the new paths."""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType

_PACKAGE = "rlconform."
#: For each old module, the modules that now hold its names. Where a package has taken the old
#: module's place, its `__init__` calls `attributes_of`.
MOVED = {
    "bisection": "results.bisection",
    "changes": "results.changes",
    "checks.commands": "repro.check",
    "checks.errors": "core.raised",
    "client": "target.client",
    "commands": "cli",
    "commands.bisect": "cli.bisect",
    "commands.check": "cli.check",
    "commands.diff": "cli.diff",
    "commands.events": "cli.events",
    "commands.include_dir": "cli.include_dir",
    "commands.model": "cli.model",
    "commands.report": "cli.report",
    "commands.repro": "cli.repro",
    "contained": "target.sandbox",
    "diagnosis": "repro.diagnosis",
    "environments": "target.virtualenvs",
    "errors": "core.errors",
    "events.cases": "libraries.logs libraries.rllib.logs events.folders",
    "expectations": "results.expectations",
    "jobs": "libraries.jobs libraries.rllib.jobs libraries.torch.jobs",
    "lab": "target.pool",
    "libraries.rllib.book": "libraries.book",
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
    "report": "results.report",
    "report.chart": "results.report.chart",
    "report.render": "results.report.render",
    "report.table": "results.report.table",
    "results": "results.file",
    "spaces": "models.spaces",
    "spaces.build": "models.spaces.build",
    "spaces.syntax": "models.spaces.syntax",
    "speed.ratios": "results.ratios",
    "system": "target.system",
    "tables": "core.tables",
    "target": "target.interpreter",
    "text": "core.text",
    "verdict": "core.verdict",
    "warden": "target.supervisor",
}
#: Names that changed as well.
RENAMED = {"Lab": "ProbePool", "TrainerAdapter": "Ray1Adapter"}


def attributes_of(old: str) -> Callable[[str], object]:
    """A module's `__getattr__` that finds the names of the old module where they are now."""

    def find(name: str) -> object:
        # Python asks for a submodule here before it imports it.
        is_ours = not name.startswith("__") and importlib.util.find_spec(f"{old}.{name}") is None
        for new in MOVED[old.removeprefix(_PACKAGE)].split() if is_ours else ():
            module = importlib.import_module(_PACKAGE + new)
            if hasattr(module, current := RENAMED.get(name, name)):
                return getattr(module, current)
        raise AttributeError(f"module {old!r} has no attribute {name!r}")

    return find


class _OldPaths:
    """Finds and loads a stand-in for each old module."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        old = name.removeprefix(_PACKAGE)
        if old == name or old not in MOVED:
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = attributes_of(module.__name__)


def install() -> None:
    sys.meta_path.append(_OldPaths())

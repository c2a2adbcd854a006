"""Runs a plain torch trainer from fixtures/trainers, and traces it."""

from __future__ import annotations

import importlib.util
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import rlconform_fixtures

from ..observe.digest import Trace, devices, nan_in
from ..protocol import Returns, Run
from ..runtime.devices import require_device, torch_name


def load(path: str) -> Any:
    """A trainer's module. Like a script, it finds the kit beside the shipped trainers."""
    kit = str(Path(rlconform_fixtures.__path__[0], "trainers"))
    if kit not in sys.path:
        sys.path.append(kit)
    spec = importlib.util.spec_from_file_location(f"trainer_{Path(path).stem}", path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def trace(
    path: str, env: str, device: str, seed: int, steps: int, save: bool = False, resume: str = ""
) -> Run:
    """Train up to step `steps`, from the start or from the checkpoint `resume`."""
    require_device(device)
    import torch

    recorded = Trace()
    run = load(path).Trainer(env, seed, torch_name(device), observe=recorded.add)
    if resume:
        run.restore(Path(resume))
    run.train(steps)
    facts: Run = {
        "seed": seed,
        "trace": recorded.events,
        "nan_in": nan_in(run.nets.state_dict()),
        "device": torch.cuda.get_device_name() if device == "cuda" else device,
        "asked_device": device,
        "weights_on": devices(run.nets.state_dict()),
        "deterministic": torch.are_deterministic_algorithms_enabled(),
        "cudnn_benchmark": torch.backends.cudnn.benchmark,
        "cublas_workspace": os.environ.get("CUBLAS_WORKSPACE_CONFIG"),
    }
    if save:
        checkpoint = Path(tempfile.mkdtemp(), "checkpoint.pt")
        run.save(checkpoint)
        facts["checkpoint"] = str(checkpoint)
    return facts


def returns(path: str, env: str, seed: int, steps: int) -> Returns:
    """The mean return of random actions, and of the policy after training."""
    run = load(path).Trainer(env, seed)
    run.train(steps)
    return {"random": run.evaluate(at_random=True), "trained": run.evaluate()}

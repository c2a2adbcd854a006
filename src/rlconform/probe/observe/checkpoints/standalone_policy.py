"""Loads a saved policy with no algorithm around it, and shows it what the env runner saw."""

from __future__ import annotations

import pickle
from pathlib import Path
from typing import Any

import numpy as np

from ...protocol import leaves
from ...protocol.checkpoints import Acted, Saved, Subject
from ...runtime.agent import Unsupported
from ...runtime.exceptions import stage
from ...runtime.library import backend_named
from ..digest import as_array
from .round_trip import start

_STEPS = 12
_RECORD = "rlconform-steps.pkl"


def save_and_act(subject: Subject, seed: int, folder: str) -> Saved:
    place = Path(folder)
    with backend_named(subject["library"]).build_to_save(subject, seed, place) as agent:
        facts = start(agent, subject, place)[1]
        with stage("save"):
            agent.settle()
            agent.save(place)
        try:
            steps: Any = agent.play(_STEPS)
        except Unsupported as reason:
            steps = str(reason)
        except Exception as error:  # which says nothing about the checkpoint
            steps = f"its env runner does not sample with exploration off: {error!r}"[:300]
    (place / _RECORD).write_bytes(pickle.dumps(steps))
    return facts


def _numbers(action: Any) -> list[float]:
    parts = [as_array(part).reshape(-1) for _, part in leaves(action)]
    return np.concatenate(parts).astype(float).tolist()


def act(subject: Subject, seed: int, folder: str) -> Acted:
    steps = pickle.loads(Path(folder, _RECORD).read_bytes())
    if isinstance(steps, str):
        return {"problem": steps}
    observations, actions = zip(*steps)
    backend = backend_named(subject["library"])
    with stage("loading of the policy alone"):
        standalone = backend.act_standalone(subject, Path(folder), list(observations))
    return {"by_runner": list(map(_numbers, actions)), "alone": list(map(_numbers, standalone))}

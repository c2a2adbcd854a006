"""Shows whether a setting has any effect: on the weights, or as an error or a warning."""

from __future__ import annotations

import logging
import warnings
from typing import Any

import numpy as np

from ...protocol import Recipe
from ...protocol.learning import Movement, Remark
from ..checkpoints.members import optimised_by
from ..digest import nan_in
from ..training import after_each_update
from .training import start_training


def movement(recipe: Recipe, seed: int, steps: int) -> Movement:
    changes, updates = [], []

    def note(optimizer: Any) -> None:
        updates.append(any(w.grad is not None and w.grad.any() for w in optimised_by(optimizer)))

    with start_training(recipe, seed) as training, after_each_update(note):
        for third in (1, 2, 3):
            before = training.weights()
            training.train(max(steps * third // 3, training.progress["steps"] + 1))
            after = training.weights()
            changes.append(max(float(np.abs(after[n] - before[n]).max()) for n in before))
    facts = Movement(early=changes[0], middle=changes[1], late=changes[2], updates=sum(updates))
    return {**training.progress, **facts, "nan_in": nan_in(after)}


def remark(recipe: Recipe, word: str) -> Remark:
    """The first error or warning that names `word`, in a build and one iteration."""
    said: list[str] = []
    usual = logging.getLogRecordFactory()

    def note(*arguments: object, **keywords: object) -> logging.LogRecord:
        record = usual(*arguments, **keywords)
        if record.levelno >= logging.WARNING:
            said.append(record.getMessage())
        return record

    logging.setLogRecordFactory(note)  # a library's loggers need not pass their records on
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            with start_training(recipe, seed=0) as training:
                training.train(1)
    except Exception as error:
        if word not in str(error):
            raise
        said.append(f"{type(error).__name__}: {error}")
    finally:
        logging.setLogRecordFactory(usual)
    said += [str(warning.message) for warning in caught]
    return {"said": next((text for text in said if word in text), "")}

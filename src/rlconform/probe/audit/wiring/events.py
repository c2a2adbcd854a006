"""The events of a run, and the counts that every watcher shares."""

from __future__ import annotations

import collections
import time
from typing import Any, Callable, TypeVar

from .. import facts

_Handler = TypeVar("_Handler", bound=Callable[..., Any])
HANDLERS: dict[str, list[Callable[..., Any]]] = collections.defaultdict(list)
_failed: set[str] = set()


class Counts:
    environment_steps = 0
    episodes = 0
    backward_passes = 0
    updates = 0
    #: How often the program has gone back to its environment after learning.
    rounds = 0
    #: How many environments act at once.
    environments = 1
    #: When the last step of an environment began.
    stepped_at = 0.0
    in_optimizer = False
    #: The widths that a policy's last layer can have for the action spaces seen.
    action_widths: set[int] = set()  # noqa: RUF012


def on(*events: str) -> Callable[[_Handler], _Handler]:
    def register(handler: _Handler) -> _Handler:
        for event in events:
            HANDLERS[event].append(handler)
        return handler

    return register


def emit(event: str, *arguments: Any) -> list[Any]:
    """A watcher that raises is switched off and reported, and the user's program goes on."""
    results = []
    for handler in HANDLERS.get(event, ()):
        if handler.__module__ not in _failed:
            try:
                results.append(handler(*arguments))
            except Exception as error:
                _failed.add(handler.__module__)
                watcher = handler.__module__.rpartition(".")[2]
                facts.tell("watcher failed", watcher=watcher, error=repr(error)[:200])
    return results


def acted() -> None:
    Counts.stepped_at = time.time()
    emit("acted")


def key_of(at: dict[str, Any]) -> tuple[Any, ...]:
    return tuple(at.values())

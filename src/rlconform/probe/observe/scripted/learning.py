"""What a library tells of a user's own training."""

from __future__ import annotations

import functools
import inspect
from abc import ABC, abstractmethod
from typing import Any, Callable, Sequence

from ...envs.scripted import ScriptedLog
from ...protocol.scripted import Row
from ...runtime.agent import Agent
from ...runtime.exceptions import Missing

#: The most steps between two updates of a target network.
TARGET_PERIOD = 8


class Unfollowed(Missing):
    """The setup is of a kind whose learning cannot be followed."""

    def __init__(self, reason: str) -> None:
        super().__init__("learning", reason, "Check its learning by other means.")


class Learning(ABC):
    """A setup that has been built in this process, with its environments, and has not trained."""

    agent: Agent
    #: Each copy of the environment, with all its wrappers.
    envs: Sequence[Any]
    gamma: float
    #: The most steps whose rewards one row may sum.
    n_step = 1
    #: It has a critic.
    bootstraps = True
    #: The setting that was lowered to TARGET_PERIOD, if it has target networks.
    target_period = ""
    #: The key of an info under which it wants each step's ticket, if any.
    ticket_key = ""

    @abstractmethod
    def iterate(self, log: ScriptedLog) -> None:
        """The user's own loop, until it has made at least one update or iteration."""

    @abstractmethod
    def rows(self, log: ScriptedLog) -> list[Row]:
        """The rows that the learner has got, once the training is over. A step may have several."""

    @abstractmethod
    def own_parts(self) -> dict[str, Callable[[], None]]:
        """For each of the user's own parts, a function that puts the library's in its place."""

    @abstractmethod
    def exploit(self, steps: int) -> None:
        """Acts without exploration, if its exploration ignores what it has learnt."""

    @abstractmethod
    def draw_actions(self, count: int) -> tuple[Any, Any] | None:
        """Continuous actions for one observation, and the log-probabilities that an update uses."""


def overridden(owner: Any, is_librarys: Callable[[type], bool]) -> dict[str, Callable[[], None]]:
    """The methods in which the user's subclass replaces the library's, as `own_parts` has them."""
    bases = type(owner).__mro__
    stock = next(filter(is_librarys, bases), object)
    parts: dict[str, Callable[[], None]] = {}
    for base in (base for base in bases if base not in stock.__mro__):
        for name in () if "remedies" in base.__module__ else vars(base):
            usual = inspect.getattr_static(stock, name, None)
            if inspect.isfunction(usual) and not name.startswith("__"):
                put = functools.partial(setattr, owner, name, usual.__get__(owner))
                parts[f"{base.__name__}.{name}"] = put
    return parts

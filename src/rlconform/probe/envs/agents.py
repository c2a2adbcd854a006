"""One view of environments with one agent and with several."""

from __future__ import annotations

from typing import Any, Iterable, Mapping

from ..protocol import AgentSpaces
from ..runtime.library import EnvSupport, hosts
from .masks import Masks
from .spaces import spec_of


class Agents:
    """An environment's agents. The only one of a Gymnasium environment is named None."""

    def __init__(self, env: Any, layouts: Mapping[str, str] | None = None) -> None:
        self.env, self._layouts = env, layouts or {}
        #: The library whose multi-agent environment it is. None where it has one agent.
        self.host = next((host for host in hosts() if host.agents(env) is not None), None)
        self._masks: dict[Any, Masks] = {}

    @property
    def names(self) -> list[Any]:
        return (self.host.agents(self.env) or []) if self.host else [None]

    def spaces(self, agent: Any) -> tuple[Any, Any]:
        return (self.host or EnvSupport()).spaces(self.env, agent)

    def masks(self, agent: Any) -> Masks:
        if agent not in self._masks:
            self._masks[agent] = Masks(*self.spaces(agent), self._layouts)
        return self._masks[agent]

    def split(self, value: Any) -> dict[Any, Any]:
        """Observations, infos or actions, by agent."""
        return dict(value) if self.host else {None: value}

    def joined(self, values: dict[Any, Any]) -> Any:
        """The reverse of `split`."""
        return values if self.host else values[None]

    def flagged(self, flags: Iterable[Any]) -> set[Any]:
        """The agents for which any of these is true, such as a step's terminated and truncated."""
        return {agent for each in flags for agent, flag in self.split(each).items() if flag}

    def legal(self, agent: Any, observation: Any, info: Any) -> Any:
        """The mask in the observation, in the info, or from `action_masks()`. Else None."""
        masks = self.masks(agent)
        if (found := masks.within(observation)) is not None:
            return found
        if isinstance(info, Mapping) and "action_mask" in info:
            return masks.flat(info["action_mask"])
        for owner in () if self.host else (self.env, getattr(self.env, "unwrapped", None)):
            if hasattr(type(owner), "action_masks"):
                return masks.flat(owner.action_masks())  # type: ignore[union-attr]
        return None

    def described(self) -> list[AgentSpaces]:
        names = self.names
        if not names:  # it declares no agents, so they are read from its first observations
            start = self.env.reset()
            names = list(start[0] if isinstance(start, tuple) else start)
        found = [(name, *self.spaces(name)) for name in names]
        for name, *spaces in found:
            if any(space is None for space in spaces):
                raise ValueError(f"it declares no observation or action space for {name!r}")
        return [
            {"agent": _plain(name), "space": spec_of(seen), "actions": spec_of(actions)}
            for name, seen, actions in found
        ]


def _plain(name: Any) -> Any:
    return name if name is None or isinstance(name, (str, int)) else str(name)

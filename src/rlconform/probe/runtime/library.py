"""Finds the backend that a recipe names, and passes it the operations that it answers itself."""

from __future__ import annotations

import importlib.util
from typing import Any, Callable

from ..protocol import LIBRARIES, Recipe
from .agent import Backend, Unsupported
from .named import find

_PROBE = __name__.rsplit(".", 2)[0]


class EnvSupport:
    """What a library adds to Gymnasium's environments. Its `environments.py` has one as `HOST`."""

    def context(self, config: Any) -> Any:
        """An environment's config, as the library hands it to a constructor."""
        return config

    def creator(self, name: str) -> Callable[[Any], Any] | None:
        """The function behind a name that the library knows."""
        return None

    def adopted(self, made: Any) -> Any:
        """The environment that the library makes of this object, or else the object."""
        return made

    def agents(self, env: Any) -> list[Any] | None:
        """The agents that an environment declares. None if it is no multi-agent environment."""
        return None

    def spaces(self, env: Any, agent: Any) -> tuple[Any, Any]:
        """One agent's observation and action space."""
        return env.observation_space, env.action_space

    def check_agents(self, env: Any) -> str:
        """Run the library's checker for several agents, and return its name."""
        raise Unsupported("check_agents")


def hosts() -> list[EnvSupport]:
    """One for each installed library. This imports none of the libraries."""
    names = [name for name, package in LIBRARIES.items() if importlib.util.find_spec(package)]
    return [find(f"{_PROBE}.{name}.environments:HOST") for name in names]


def backend_named(library: str) -> Backend:
    """`library` is a folder of the probe, or names a backend as in `package.module:BACKEND`."""
    backend = find(library if ":" in library else f"{_PROBE}.{library}.library:BACKEND")
    if not isinstance(backend, Backend):
        raise TypeError(f"{library} is a {type(backend).__name__}, but should be a Backend")
    return backend


def backend_of(recipe: Recipe) -> Backend:
    return backend_named(recipe["library"])


def call_backend(method: str, library: str = "", **arguments: Any) -> Any:
    """The request names the library, or else its recipe does."""
    backend = backend_named(library) if library else backend_of(arguments["recipe"])
    return getattr(backend, method)(**arguments)

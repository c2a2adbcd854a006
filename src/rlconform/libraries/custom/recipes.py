"""Makes the recipe of a user's class, and words the errors of its runs."""

from collections.abc import Callable
from dataclasses import replace

from rlconform.core.verdict import Judgement, Verdict, outcome
from rlconform.probe.protocol import EnvRequest, Recipe, Settings

_INTERFACE_ERROR = "InterfaceError: "


def recipe_for(name: str, agent: str, environment: EnvRequest, config: Settings) -> Recipe:
    """`config` has the keywords of its constructor."""
    env = Recipe(env="rlconform_probe.envs.user:from_context", env_config=dict(environment))
    plain = Recipe(runners=0, offline=False, threaded=False, learns=True, runs=2)
    return Recipe(library="custom", algorithm=name, agent=agent, config=config) | env | plain


def agent_outcome(judge: Callable[[], Judgement]) -> Judgement:
    """What `judge` returns or raises. A breach of the interface is a failure of one line."""
    found = outcome(judge)
    if not found.evidence.startswith(_INTERFACE_ERROR):
        return found
    message = found.evidence.removeprefix(_INTERFACE_ERROR)
    return replace(found, verdict=Verdict.FAIL, message=message, details={}, code="interface")

"""Says what a user's setup is, and what our budget makes of it."""

from __future__ import annotations

import contextlib
import inspect
from typing import Any

from ..envs.spaces import spec_of
from ..protocol import AgentSpaces, Fitted, Recipe
from ..protocol.setups import Own, Source
from ..runtime.exceptions import in_one_line
from . import algorithms, saved, vectors
from .building import budgeted, built, user_object
from .environments import is_model


def _needs_env(function: Any) -> bool:
    first = list(inspect.signature(function).parameters.values())[:1]
    return any(p.default is p.empty and p.kind < p.VAR_POSITIONAL for p in first)


def _returns_a_model(function: Any) -> bool:
    made = function()
    if is_model(made) and made.env:
        made.env.close()
    return is_model(made)


def read_source(own: Own) -> Source:
    """A function's algorithm shows only once `fit` has called it."""
    try:
        if saved.is_saved_model(own["source"]):
            attributes = saved.read(own["source"])
            name = algorithms.nearest(saved.class_of(attributes))
            return {"algorithm": name, "form": "saved", "spaces": saved.spaces(attributes)}
        found = user_object(own, own["source"])
        if is_model(found) or not callable(found):
            problem = "it should be a function that makes the model and returns it"
            return {"problem": problem, "claimed": is_model(found)}
        if _needs_env(found):
            return {"algorithm": "", "form": "function", "claimed": True}
        claimed = _returns_a_model(found)
        return {"algorithm": "", "form": "function", "env": "class", "claimed": claimed}
    except (Exception, SystemExit) as error:
        return {"problem": in_one_line(error)}


def _agents(env: Any) -> list[AgentSpaces]:
    space, actions = spec_of(env.observation_space), spec_of(env.action_space)
    return [{"agent": None, "space": space, "actions": actions}]


def fit(recipe: Recipe) -> Fitted:
    """Without a source nothing is built, so that a failing build is a finding, not bad input."""
    fitted = Fitted(algorithm=recipe["algorithm"], runners=recipe["runners"], whole=True, notes=[])
    try:
        if "source" not in recipe["own"]:
            settings, changed = budgeted(recipe)
            with contextlib.closing(vectors.bare(recipe)) as env:
                agents = _agents(env.unwrapped if hasattr(env, "num_envs") else env)
            policy, policy_kwargs = settings.get("policy", ""), settings.get("policy_kwargs") or {}
            fitted["normalizes"] = bool(settings.get("normalize"))
        else:
            with built(recipe, seed=0) as (model, _, changed):
                fitted["algorithm"] = algorithms.nearest(type(model))
                agents = _agents(model.env.unwrapped)
            policy, policy_kwargs = model.policy_class, model.policy_kwargs
            fitted["normalizes"] = model.get_vec_normalize_env() is not None
    except (Exception, SystemExit) as error:
        return {"problem": in_one_line(error)}
    parts = (policy, policy_kwargs.get("features_extractor_class", ""))
    classes = [cls for cls in parts if isinstance(cls, type)]
    own_classes = [cls.__name__ for cls in classes if not algorithms.is_the_librarys(cls)]
    cls = algorithms.registry()[fitted["algorithm"]]
    fitted["usual_policy"] = algorithms.usual_policy(cls, agents[0]["space"])
    return {**fitted, "agents": agents, "changed": changed, "own_classes": own_classes}

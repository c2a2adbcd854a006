"""Says what a user's config is for, and what our budget makes of it. Trains nothing."""

from __future__ import annotations

import contextlib
import inspect
import json
import re
from pathlib import Path
from typing import Any

from ..envs.agents import Agents
from ..envs.spaces import spec_of
from ..envs.user import is_gym_id
from ..protocol import AgentSpaces, Fitted, Recipe, Settings
from ..protocol.setups import Own, Source
from ..runtime.exceptions import Missing, in_one_line
from ..runtime.import_paths import inside
from ..runtime.named import find
from . import environments, saved
from .adapter import Adapter
from .user_config import LoadedConfig, as_written, fitted, source_config, source_object

#: Some old algorithms default to 32 runners. At full size, a probe's Ray has room for 8.
_MOST_RUNNERS, _MOST_AT_FULL_SIZE = 2, 8


def _algorithm(adapter: Adapter, config: Any) -> Source:
    made = getattr(config, "algo_class", None)
    if not isinstance(made, type):
        return {"algorithm": made or ""}
    for base in made.__mro__:
        if base.__module__.startswith("ray.rllib.algorithms."):
            name = {"Impala": "IMPALA"}.get(base.__name__, base.__name__)
            if name in adapter.registry():
                return {"algorithm": name}
    return {"algorithm": made.__name__, "is_new": True}


def _env(env: Any) -> Source:
    if env is None:
        return {}
    if not isinstance(env, str):
        return {"env": "class"}
    if environments.in_tunes_registry(env):
        return {"env": "registered"}
    is_known = is_gym_id(env) or ":" in env or "." in env or is_gym_id(f"{env}-v0")
    return {"env": "id"} if is_known else {"unknown_env": env}


def read_source(adapter: Adapter, own: Own) -> Source:
    try:
        if Path(own["source"]).is_dir():
            return _read_saved(adapter, own)
        made = source_object(own)
        if isinstance(made, dict):
            form = "dict function" if callable(find(own["source"])) else "dict"
            return {"algorithm": "", "form": form, **_env(made.get("env"))}
        form = "function" if callable(find(own["source"])) else "object"
        return {**_algorithm(adapter, made), "form": form, **_env(made.env)}
    except Missing:
        raise
    except (Exception, SystemExit) as error:
        return {"problem": in_one_line(error)}


def _read_saved(adapter: Adapter, own: Own) -> Source:
    folder, config = Path(own["source"]), source_config(adapter, own, "PPO")
    found: Source = {**_algorithm(adapter, config), "form": "saved", **_env(config.env)}
    if saved.is_module(folder):  # its class may show which algorithm it is for
        paths = [base.__module__.split(".") for base in config._rl_module_spec.module_class.__mro__]
        folders = [path[3] for path in paths if path[:3] == ["ray", "rllib", "algorithms"]]
        known = {name.lower(): name for name in adapter.registry()}
        found["algorithm"] = next((known[name] for name in folders if name in known), "PPO")
    if "env" not in found and set(config.policies) == {"default_policy"}:
        with inside(own["folder"]), contextlib.suppress(OSError, KeyError, ValueError):
            space, actions = saved.spaces_of(folder)
            found["spaces"] = {"space": spec_of(space), "actions": spec_of(actions)}
    return found


def _agents(own: Own, setup: LoadedConfig, env_config: Any, runners: int) -> list[AgentSpaces]:
    """Empty if the environment cannot be made. The cases will report that."""
    with contextlib.suppress(Exception), inside(own.get("folder", ".")):
        assert setup.creator
        env = setup.creator(environments.context(dict(env_config), runners))
        found = Agents(env).described()
        getattr(env, "close", bool)()
        return found
    return []


def _plain(table: Settings) -> Settings:
    """A value that JSON cannot hold becomes None, which suits any setting."""
    named = {key: value for key, value in table.items() if isinstance(key, str)}
    return json.loads(json.dumps(named, skipkeys=True, default=_as_plain))


def _as_plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") and not isinstance(value, type) else None


def _words(classes: list[type]) -> list[str]:
    """All words in these classes' source files. Any setting that they read is among them."""
    files = {
        code.co_filename
        for each in classes
        for member in vars(each).values()
        if (code := getattr(inspect.unwrap(member), "__code__", None))
    }
    texts = [Path(file).read_text(errors="replace") for file in files if Path(file).is_file()]
    return sorted({word for text in texts for word in re.findall(r"\w+", text)})


def _unknown_settings(config: Any) -> list[str]:
    """The attributes that a new config lacks. RLlib accepts any key, and never reads these."""
    with contextlib.suppress(TypeError):  # its class may need arguments
        return sorted(set(vars(config)) - set(vars(type(config)())))
    return []


def fit(adapter: Adapter, recipe: Recipe) -> Fitted:
    own, name = recipe["own"], recipe["algorithm"]
    try:
        written = as_written(adapter, recipe)
    except Missing:
        raise
    except (Exception, SystemExit) as error:
        return {"problem": in_one_line(error)}
    config = written.config
    theirs = runners = adapter.setting(name, config, adapter.sizes.runners)
    if "runners" not in own:
        runners = min(theirs, _MOST_AT_FULL_SIZE if own.get("full_size") else _MOST_RUNNERS)
    facts = Fitted(
        algorithm=_algorithm(adapter, config)["algorithm"] or name,
        runners=recipe["runners"] if own.get("examined") else runners,
        evaluates=bool(adapter.setting(name, config, "evaluation_interval")),
        whole=adapter.can_examine_models(config),
        agents=_agents(own, written, adapter.setting(name, config, "env_config"), theirs),
        has_policies=adapter.policy_names(config) not in ([["default_policy"]], [[]]),
        model_settings=list(map(_plain, adapter.model_settings(config))),
        strays=[] if isinstance(config, dict) else _unknown_settings(config),
    )
    if classes := adapter.own_classes(config):
        facts["own_words"] = _words(classes)
    trained = adapter.setting(name, config, "policies_to_train")
    if facts["whole"] and isinstance(trained, (list, tuple, set)):
        facts["trained"] = sorted(map(str, trained))
        facts["policies"] = adapter.policy_names(config)[0]
    notes = written.notes
    if facts["whole"]:
        usual = adapter.default_config(name).model
        if ignored := [key for key, value in config.model.items() if value != usual.get(key)]:
            notes.append(
                f"RLlib ignores {', '.join(ignored)} in config.model on RLModules; "
                "use config.rl_module(model_config=...)"
            )
    tiny: Recipe = {**recipe, "runners": facts["runners"], "offline": False, "remedies": []}
    facts["changed"], facts["notes"] = fitted(adapter, tiny, written, seed=None)[1], notes
    return facts

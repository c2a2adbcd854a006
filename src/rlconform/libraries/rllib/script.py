"""Writes a fix as a training script that needs nothing of rlconform."""

import textwrap
from pathlib import Path

from rlconform.core.errors import InputError
from rlconform.libraries.model_fixes import Script
from rlconform.libraries.rllib.advice import RLlibFix
from rlconform.probe.protocol import Settings
from rlconform.probe.protocol.layouts import mask_keys, parts
from rlconform.questions.models import source_text
from rlconform.questions.models.script_parts import UserImports, literal, remedy_named, space_source

_MODEL = "_model_config"
_IMPORTS = """
import os
import sys
from pathlib import Path

import numpy as np
import ray
from ray import tune
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.tune.registry import ENV_CREATOR, _global_registry, get_trainable_cls, register_env
"""
#: The names that the template itself gives a meaning.
_TAKEN = "YourEnv config create env env_config gym iterations main make_config make_env own_policy"


def _config_source(setup: RLlibFix, users: UserImports) -> tuple[str, list[str]]:
    """The expression for the config, and statements that fill it."""
    source, form = setup["own"].get("source"), setup["source"].get("form", "")
    own = source and users.name(source) + "()" * form.endswith("function")
    if setup["adapter"] == "trainers":
        return f"dict({own or ''})", []
    default = f"get_trainable_cls({setup['algorithm']!r}).get_default_config()"
    if not own or form.startswith("dict"):
        return default, [f"config.update_from_dict({own})"] if own else []
    return own if form == "function" else f"{own}.copy(copy_frozen=False)", []


def _settings(setup: RLlibFix) -> Settings:
    """With no config of the user's, the script asks for no more than one process and no GPU."""
    own, settings = setup["own"], dict(setup["changes"].get("config", {}))
    runners = "num_env_runners" if setup["adapter"] == "modules" else "num_workers"
    if "runners" in own:
        settings[runners] = own["runners"]
    if env_config := setup.get("env_config"):
        settings["env_config"] = env_config
    if own.get("source") or own["filed"]:
        return settings
    usual = {"framework": setup["framework"], runners: setup["runners"]}
    return usual | ({} if setup["adapter"] == "modules" else {"num_gpus": 0}) | settings


def _statements(setup: RLlibFix, users: UserImports, used: list[str]) -> list[tuple[str, str]]:
    """Each is an expression, with the text that stands before it."""
    settings, old = _settings(setup), setup["adapter"] == "trainers"
    model = settings.pop(_MODEL, None)
    update = "config.update" if old else "config.update_from_dict"
    found = [("", f"{update}({literal(settings, used)})")] if settings else []
    if model:
        merged = f"{{**config.model_config, {literal(model, used)[1:]}"
        found.append(("", f"config.rl_module(model_config={merged})"))
    if module := setup["changes"].get("module"):
        if setup["adapter"] == "modules":
            spec = f"RLModuleSpec(module_class={users.name(module)})"
            found.append(("", f"config.rl_module(rl_module_spec={spec})"))
        else:
            table = 'config.setdefault("model", {})' if old else "config.model"
            found.append((f'{table}["custom_model"] = ', users.name(module)))
    if agents := setup["own"].get("agents"):
        policies = f"policies={list(map(str, agents))!r}, policy_mapping_fn=own_policy"
        found.append(("", f"config.multi_agent({policies})"))
    return found + [("config = ", f"{users.name(f)}(config)") for f in setup["own"]["functions"]]


def _env_source(setup: RLlibFix, users: UserImports) -> tuple[str, str]:
    """The expression that makes the environment, and one for `create` if the first uses that."""
    registered = "_global_registry.get(ENV_CREATOR, {})"
    if setup["own"].get("keeps_env"):
        env = 'config["env"]' if setup["adapter"] == "trainers" else "config.env"
        if setup["source"]["env"] == "id":
            return "gym.make(create, **env_config)", env
        is_class = setup["source"]["env"] == "class"
        return "create(env_config)", env if is_class else registered.format(env)
    if not (env := setup["env"] or ""):
        return "YourEnv()", ""
    if setup["env_kind"] == "config":
        raise InputError(f"{env} is a config; for a script, name it after --algo")
    module, _, name = env.rpartition(":")
    is_class_path = "." in name and all(map(str.isidentifier, name.split(".")))
    creator = ""
    if setup["env_kind"] == "class":
        make = f"{users.name(env)}({'' if setup['env_takes_config'] else '**'}env_config)"
    elif setup["env_kind"] == "registered" and is_class_path:
        make = f"{users.name(':'.join(name.rsplit('.', 1)))}(env_config)"
    else:
        if module:
            users.module(module)
        if setup["env_kind"] == "id":
            make = f"gym.make({name!r}, **env_config)"
        else:
            make, creator = "create(env_config)", registered.format(repr(name))
    if wrapper := setup.get("env_wrapper"):
        make = f"{users.name(wrapper)}({make})"
    return make, creator


def _mask_indexes(setup: RLlibFix) -> list[str]:
    """For the stand-in: the index of each part of its action mask."""
    layouts = setup["changes"].get("config", {}).get(_MODEL, {}).get("layouts", {})
    if (keys := mask_keys(setup["space"], setup["actions"], layouts)) is None:
        return []
    found = [
        k for k, part in parts(setup["space"]) if k[: len(keys)] == keys and "spaces" not in part
    ]
    indexes = [[source_text.quoted(k) if isinstance(k, str) else k for k in each] for each in found]
    return ["".join(f"[{index}]" for index in each) for each in indexes]


def fix_script(path: Path, setup: RLlibFix) -> str:
    gym = "import gym" if setup["adapter"] == "trainers" else "import gymnasium as gym"
    script = Script(path, setup, _IMPORTS + gym, _TAKEN, "*.py")
    changes, users, used = setup["changes"], script.users, script.used
    start, filling = _config_source(setup, users)
    statements = [*(("", line) for line in filling), *_statements(setup, users, used)]
    steps = [remedy_named(f"remedies.observations.{step}", used) for step in changes["wrap"]]
    several = any(agent["agent"] is not None for agent in setup["agents"])
    wrapper = ""
    if steps:
        name = "agent_observations.PreparedAgents" if several else "observations.Prepared"
        layouts = f", {changes['wrap_layouts']!r}" if changes.get("wrap_layouts") else ""
        wrapper = f"{remedy_named(f'remedies.{name}', used)}(env, [{', '.join(steps)}]{layouts})"
    replaces_env = steps or not setup["own"].get("keeps_env")
    make, creator = _env_source(setup, users) if replaces_env else ("", "")
    stands_in = make == "YourEnv()"
    values = {
        "adapter": setup["adapter"],
        "algorithm": setup["algorithm"],
        "start": start,
        "statements": [*statements, *([("create = ", creator)] if creator else [])],
        "agents_get_policies": bool(setup["own"].get("agents")),
        "make": make,
        "wrapper": wrapper,
        "remedies": [remedy_named(name, used) for name in changes.get("remedies", ())],
        "stands_in": stands_in,
        "mask": stands_in and _mask_indexes(setup),
        "observation_space": stands_in and space_source(setup["space"]),
        "action_space": stands_in and space_source(setup["actions"]),
    }
    what = textwrap.fill(f"Trains {setup['algorithm']} with this fix: {setup['text']}", 85)
    usage = (
        "Usage: python SCRIPT [ITERATIONS], from where your own modules import.\n"
        "Tune writes the results and the TensorBoard files into the folder results."
    )
    return script.text(Path(__file__).with_name("train.py.jinja"), values, [what, usage])

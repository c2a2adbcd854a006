"""Writes a fix as a training script that needs nothing of rlconform.

For a model that the user's own function makes, it writes the parts for that function to import.
"""

import textwrap
from pathlib import Path

from rlconform.core.tables import merged
from rlconform.libraries.model_fixes import Script
from rlconform.libraries.sb3.advice import Sb3Fix
from rlconform.questions.models.script_parts import UserImports, literal, remedy_named, space_source

_IMPORTS = """
import sys

import gymnasium as gym
import numpy as np
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DDPG, DQN, PPO, SAC, TD3
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize
"""
#: The names that the template itself gives a meaning.
_TAKEN = "SETTINGS YourEnv env main make_env model settings steps wrap"
#: The settings that the script applies itself, and does not pass to the algorithm.
_SCRIPT_SETTINGS = ("n_envs", "normalize", "frame_stack", "n_timesteps")


def _env_source(setup: Sb3Fix, users: UserImports) -> str:
    if not (env := setup.get("env")):
        return "" if setup["own"]["keeps_env"] else "YourEnv()"
    config = literal(setup["env_config"], [])
    if setup["env_kind"] == "class":
        return f"{users.name(env)}({config if setup['env_takes_config'] else f'**{config}'})"
    module, _, name = env.rpartition(":")
    if module:
        users.module(module)
    return f"gym.make({name!r}, **{config})"


def fix_script(path: Path, setup: Sb3Fix) -> str:
    if "filed" in setup["own"]:  # the Zoo trains it, so only the parts of the fix are written
        setup = merged(setup, {"own": {"source": "", "keeps_env": True}, "env": None})
    script = Script(path, setup, _IMPORTS, _TAKEN, "sb3_*.py")
    own, changes, users, used = setup["own"], setup["changes"], script.users, script.used
    settings = {k: v for k, v in changes["config"].items() if not k.startswith("save_")}
    around = {key: settings.pop(key, None) for key in _SCRIPT_SETTINGS}
    if "source" not in own:
        settings = {"policy": setup["usual_policy"], **settings}
    make = _env_source(setup, users)
    values = around | {
        "algorithm": setup["algorithm"].partition("_")[2],
        "is_program": "source" not in own,
        "settings": literal(settings, used, users),
        "wrappers": [remedy_named(name, used) for name in changes["wrap"]],
        "functions": [users.name(function) for function in own["functions"]],
        "make": make.replace(", **{})", ")").replace("(**{})", "()"),
        "spaces": make == "YourEnv()" and [space_source(setup[k]) for k in ("space", "actions")],
    }
    if "source" in own:
        what = f"The parts of this fix: {setup['text']}"
        usage = "Add SETTINGS to those that your function gives the algorithm."
        usage += " Put the environment through wrap." * bool(changes["wrap"])
    else:
        what = f"Trains {setup['algorithm']} with this fix: {setup['text']}"
        usage = "Usage: python SCRIPT [STEPS], from where your own modules import."
    heading = [textwrap.fill(paragraph, 85) for paragraph in (what, usage)]
    return script.text(Path(__file__).with_name("train.py.jinja"), values, heading)

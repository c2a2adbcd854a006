"""Writes a fix as a training script that needs nothing of rlconform.

For a model that the user's own function makes, it writes the parts for that function to import.
"""

import textwrap
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from rlconform.core import paths
from rlconform.libraries.sb3.advice import Setup
from rlconform.questions.models import source_text
from rlconform.questions.models.script_parts import (
    Users,
    create,
    literal,
    remedy_named,
    space_source,
)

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
_OURS = "SETTINGS YourEnv env main make_env model settings steps wrap"
_NO_ARGUMENTS = ("n_envs", "normalize", "frame_stack", "n_timesteps")


def _making(setup: Setup, users: Users) -> str:
    if not (env := setup.get("env")):
        return "" if setup["own"]["keeps_env"] else "YourEnv()"
    config = literal(setup["env_config"], [])
    if setup["env_kind"] == "class":
        return f"{users.name(env)}({config if setup['env_takes_config'] else f'**{config}'})"
    module, _, name = env.rpartition(":")
    if module:
        users.module(module)
    return f"gym.make({name!r}, **{config})"


def _script(setup: Setup, folders: list[Path]) -> str:
    own, changes, used = setup["own"], setup["changes"], list[str]()
    texts = {f.stem: f.read_text() for f in (paths.FIXTURES / "remedies").glob("sb3_*.py")}
    offered = [i for text in (_IMPORTS, *texts.values()) for i in source_text.imports_of(text)]
    defined = {k: v for text in texts.values() for k, v in source_text.definitions(text).items()}
    users = Users(folders, [*_OURS.split(), *defined, *(i[2] or i[1] or i[0] for i in offered)])
    for module in own["imports"]:
        users.module(module)
    settings = {k: v for k, v in changes["config"].items() if not k.startswith("save_")}
    around = {key: settings.pop(key, None) for key in _NO_ARGUMENTS}
    if "source" not in own:
        settings = {"policy": setup["usual_policy"], **settings}
    make = _making(setup, users)
    values = around | {
        "algorithm": setup["algorithm"].partition("_")[2],
        "is_whole": "source" not in own,
        "settings": literal(settings, used, users),
        "wrappers": [remedy_named(name, used) for name in changes["wrap"]],
        "functions": [users.name(function) for function in own["functions"]],
        "make": make.replace(", **{})", ")").replace("(**{})", "()"),
        "spaces": make == "YourEnv()" and [space_source(setup[k]) for k in ("space", "actions")],
    }
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["wrapped"] = source_text.wrapped
    template = environment.get_template("train.py.jinja")
    roots = source_text.names_in(template.render(values, sources=[]))
    body = template.render(values, sources=source_text.needed(defined, roots))
    imports = source_text.import_block(offered, list(dict.fromkeys(users.imports)), body)
    gap = "\n\n\n" if body.startswith(("def ", "class ")) else "\n\n"
    return f'"""{_heading(setup)}\n"""\n\n{imports}{gap}{body}'


def _heading(setup: Setup) -> str:
    if "source" in setup["own"]:
        what = f"The parts of this fix: {setup['text']}"
        usage = "Add SETTINGS to those that your function gives the algorithm."
        usage += " Put the environment through wrap." * bool(setup["changes"]["wrap"])
    else:
        what = f"Trains {setup['algorithm']} with this fix: {setup['text']}"
        usage = "Usage: python SCRIPT [STEPS], from where your own modules import."
    return f"{textwrap.fill(what, 85)}\n\n{textwrap.fill(usage, 85)}"


def write_script(path: Path, setup: Setup) -> None:
    folder = Path(setup["own"]["folder"])
    create(path, _script(setup, [folder / "src", path.absolute().parent, folder]))

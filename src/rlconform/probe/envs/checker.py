"""Runs Gymnasium's own checker on the user's environment, or the library's for several agents."""

from __future__ import annotations

import inspect
import re
import warnings
from typing import Any, Sequence
from unittest.mock import patch

from ..protocol import Settings
from ..protocol.setups import Checked
from ..runtime.exceptions import Missing, in_one_line, stage
from ..runtime.import_paths import inside
from .gym_api import OLD_GYM
from .user import make
from .watch import Watch

_DECORATION = re.compile(r"\x1b\[[0-9;]*m|WARN: ")
#: This warning is dropped, because the environment is checked with its wrappers on purpose.
_ABOUT_WRAPPERS = "is different from the unwrapped version"
_OWN_GENERATOR = "Expects the random number generator to have been generated"
_ON_SEEDS = re.compile(r"check_(reset_seed|reset_seed_determinism|step_determinism)")


def _check_env(env: Any) -> None:
    from gymnasium.utils import env_checker

    # These need a screen, or make the environment anew without the user's wrappers.
    names = inspect.signature(env_checker.check_env).parameters
    skipped = {name: True for name in names if name.startswith("skip_")}
    try:
        env_checker.check_env(env, **skipped)
    except AssertionError as error:
        if _OWN_GENERATOR not in str(error):
            raise
        # It may seed a generator of its own. Another case finds out whether it repeats.
        warnings.warn("WARN: reset() does not pass its seed to super().reset()", stacklevel=1)
        seeded = [name for name in vars(env_checker) if _ON_SEEDS.fullmatch(name)]
        with patch.dict(vars(env_checker), dict.fromkeys(seeded, lambda *_, **__: None)):
            env_checker.check_env(env, **skipped)


def run_checker(
    name: str,
    folder: str,
    config: Settings,
    imports: Sequence[str] = (),
    layouts: dict[str, str] | None = None,
) -> Checked:
    if OLD_GYM:
        raise Missing("gymnasium", "the environment checker is Gymnasium's", "Move to Gymnasium.")
    with inside(folder):
        with stage("environment"):
            env = make(name, config, folder, imports)
        watch = Watch(env, layouts or {})  # a checker samples actions with no regard to a mask
        watch.mode, host = "checker", watch.agents.host
        facts = Checked(checker="The multi-agent checker" if host else "Gymnasium's checker")
        with warnings.catch_warnings(record=True) as raised:
            warnings.simplefilter("always")
            try:
                if host:
                    facts["checker"] = host.check_agents(env)
                else:
                    _check_env(env)
            except Exception as error:
                facts["error"] = in_one_line(error)
        getattr(env, "close", bool)()
    theirs = [str(each.message) for each in raised if "WARN: " in str(each.message)]
    texts = [" ".join(_DECORATION.sub("", text).split()) for text in theirs]
    facts["warnings"] = [text for text in dict.fromkeys(texts) if _ABOUT_WRAPPERS not in text]
    return facts

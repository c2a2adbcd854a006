"""Protects the user's logs. A Monitor and a logger empty their files as soon as they are made.

Importing this module is cheap, and moves every such file into the temp folder, also in the
workers of a SubprocVecEnv.
"""

from __future__ import annotations

import functools
import os
import tempfile
from typing import Any

from ..runtime.patching import after_import, replace, replace_method


def _folder(wanted: Any) -> Any:
    is_ours = os.path.realpath(wanted).startswith(os.path.realpath(tempfile.gettempdir()) + os.sep)
    return wanted if is_ours else tempfile.mkdtemp()


def _output(real: Any, _format: str, log_dir: Any, *more: Any, **named: Any) -> Any:
    return real(_format, _folder(log_dir), *more, **named)


def _results(real: Any, writer: Any, filename: Any = "", *more: Any, **named: Any) -> None:
    real(writer, str(_folder(filename)), *more, **named)


def _in_a_worker(make_env: Any) -> Any:
    """To unpickle this function, a worker imports this module."""
    return make_env()


def _workers(real: Any, vectorized: Any, env_fns: Any, *more: Any, **named: Any) -> None:
    real(vectorized, [functools.partial(_in_a_worker, make) for make in env_fns], *more, **named)
    vectorized.first_maker = env_fns[0]  # for the cases that play the environment by itself


after_import(
    "stable_baselines3.common.vec_env.subproc_vec_env",
    lambda module: replace_method(module.SubprocVecEnv, "__init__", _workers),
)
after_import(
    "stable_baselines3.common.logger",
    lambda logger: replace(logger, "make_output_format", _output),
)
after_import(
    "stable_baselines3.common.monitor",
    lambda monitor: replace_method(monitor.ResultsWriter, "__init__", _results),
)

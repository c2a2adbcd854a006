"""A pytest plugin that runs no job, and lists each case's jobs and check for one adapter."""

import importlib
import json
import os
import pkgutil
import re
import sys
import tomllib
from collections import defaultdict
from pathlib import Path

import pytest

import rlconform.libraries
import rlconform.questions
import rlconform.target.interpreter
from rlconform.core import paths
from rlconform.core.verdict import Decided, Judgement, Verdict
from rlconform.libraries.torch import native
from rlconform.target.interpreter import Target, package_of
from rlconform.target.pool import ProbePool

ADAPTER = os.environ["ADAPTER"]
RECIPES = tomllib.loads((paths.FIXTURES / "recipes" / f"{ADAPTER}.toml").read_text())
LIBRARY = RECIPES["common"].get("library", "rllib")
PACKAGES = (package_of(LIBRARY), "python", "torch", "numpy", "gymnasium", "higher")
PACKAGES += ("tensorboard", "tensorboardx")
#: A training that moves its weights, so that no case ends early for want of evidence.
TRACE = [{"stage": "iteration", "step": step, "tensors": {"w": step}} for step in (1, 2)]
asked, cases = [], {}


def note_job(lab, job, *_, **__):
    asked.append([job.operation, job.arguments])
    lab.facts.append(defaultdict(str, folder=str(Path(__file__).parent), ours=[[1]], trace=TRACE))
    return lab.facts[-1]


def note_check(name):
    def check(*arguments, **__):
        takes_question = name in ("check_values", "check_restored", "check_comparisons")
        asked.append(f"{name} {arguments[-1]}" if takes_question else name)
        raise Decided(Judgement(Verdict.NOT_RUN, "listed"))

    return check


def note_program(lab, *arguments):
    asked.append(arguments)
    return [{}] * 3 if isinstance(arguments[1], list) else lambda *_: {"ours": [[1]]}


rlconform.target.interpreter.inspect_target = lambda *_, **__: Target(
    Path(sys.executable), dict.fromkeys(PACKAGES, "0")
).with_registry(LIBRARY, {"adapter": ADAPTER, "algorithms": sorted(RECIPES["algorithms"])})
ProbePool.run = ProbePool.alone = ProbePool.numbered = note_job
native.trace_ddpg = native.forward_blocks = note_program
for package in (rlconform.questions, rlconform.libraries):
    for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        module = importlib.import_module(found.name)
        for name, value in list(vars(module).items()):
            if name.startswith("check_") and re.search("checks|reservation", value.__module__):
                setattr(module, name, note_check(name))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    asked.clear()
    try:
        return (yield)
    finally:
        if asked:
            steps = {json.dumps(step, sort_keys=True) for step in asked}
            cases[item.nodeid] = {"steps": sorted(steps), "checked": isinstance(asked[-1], str)}


def pytest_sessionfinish():
    Path(os.environ["LISTING"]).write_text(json.dumps(cases))

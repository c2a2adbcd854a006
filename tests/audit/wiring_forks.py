"""Watches many scripts for the price of one import of torch, by giving each a fork of one process.

The watchers and the checks are those of `rlconform audit`. Only its runner and file guard are left
out, and test_command.py covers those.
"""

import contextlib
import json
import os
import runpy
import signal
import subprocess
import sys
import traceback
from pathlib import Path


@contextlib.contextmanager
def fork_server(folder, python=sys.executable):
    """Yields a function that takes a script and its arguments, and returns the wiring's answers."""
    from rlconform.core import paths
    from rlconform.questions.audit.runs import Facts
    from rlconform.questions.audit.watch import Watched
    from rlconform.questions.audit.wiring.answers import judge_wiring
    from rlconform.questions.reproducibility.protocol import Plan

    Plan(audit={"part": "wiring", "steps": None}).write(folder)
    variables = {name: v for name, v in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    variables |= {
        "PYTHONPATH": str(paths.PROBE / "trace_hook"),
        "PYTHONPYCACHEPREFIX": str(paths.cache_dir("bytecode")),
        "RLCONFORM_TRACE": str(folder),
        "OMP_NUM_THREADS": "1",
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([python, __file__], env=variables, **pipes) as server:

        def watch(script, *arguments):
            (folder / "facts").write_text("")
            print(json.dumps([str(script), *map(str, arguments)]), file=server.stdin, flush=True)
            assert server.stdout.readline() == "done\n"
            facts = Facts()
            facts.read(folder / "facts")
            assert not facts.of("crashed"), facts.of("crashed")[0]["text"]
            assert not facts.of("watcher failed")
            return judge_wiring(Watched("torch", 0, 0.0, facts))

        yield watch


def _run_in_fork(words):
    facts = sys.modules["rlconform_traced.audit.facts"]
    os.setpgid(0, 0)
    facts.finish = lambda: os.killpg(0, signal.SIGKILL)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    sys.argv, sys.path[0] = words, str(Path(words[0]).parent)
    os.chdir(sys.path[0])
    try:
        sys.modules["__main__"].__file__ = words[0]
        runpy.run_path(words[0], run_name="__main__")
    except BaseException:
        facts.tell("crashed", text=traceback.format_exc())
    os._exit(0)


def _serve():
    import gc
    import importlib

    for name in ("gymnasium", "torch._dynamo", "torch.utils.tensorboard", "tensorboardX"):
        with contextlib.suppress(ImportError):
            importlib.import_module(name)
    gc.freeze()
    for line in sys.stdin:
        if not (child := os.fork()):
            _run_in_fork(json.loads(line))
        os.waitpid(child, 0)
        print("done", flush=True)


if __name__ == "__main__":
    _serve()

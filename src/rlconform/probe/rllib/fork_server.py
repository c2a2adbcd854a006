"""Imports RLlib once, and forks the Ray workers of one probe from that.

Importing is nine tenths of a worker's cost. Each probe has a fork server of its own, so twins share
nothing, and every fork takes fresh entropy for its global generators, as a new interpreter would.
"""

from __future__ import annotations

import array
import atexit
import contextlib
import gc
import importlib
import io
import json
import os
import runpy
import signal
import socket
import sys
import threading
import weakref
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from ..runtime import import_paths, shortcuts
from ..runtime.patching import after_import
from ..runtime.state import unseed

#: What a worker would import anyway. torch's optimizers import its compiler on first use.
_PRELOADED = (
    *("ray.rllib", "ray.rllib.algorithms", "ray.data", "ray.util.state"),
    *("pydantic.v1", "scipy.signal", "torch._dynamo"),
)


def _become_worker(connection: socket.socket) -> None:
    os.setsid()  # Ray may end a worker's whole process group
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    streams = array.array("i")
    streams.frombytes(connection.recvmsg(1, socket.CMSG_LEN(3 * streams.itemsize))[1][0][2])
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    request = json.loads(connection.makefile().readline())
    connection.sendall(b"\n")
    connection.set_inheritable(True)  # Ray's first script replaces itself with its second
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["environ"])
    sys.argv[:] = request["argv"]
    script = Path(sys.argv[0])
    if "--worker-shim-pid" in script.read_text():  # this Ray knows a worker by the ID it started
        sys.argv.append(f"--worker-shim-pid={os.environ['RLCONFORM_WORKER_PID']}")
    sys.path[0] = str(script.parent)
    import_paths.follow()
    unseed()
    with contextlib.suppress(SystemExit):  # Ray sees only the status of the process that it started
        runpy.run_path(str(script), run_name="__main__")
    _leave()


def _leave() -> None:
    """Ends as Python does, but frees no modules: that would copy every page of the fork server."""
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    gc.collect()
    files = [held for held in gc.get_objects() if issubclass(type(held), io.IOBase)]
    for file in (*files, sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError):
            file.flush()
    os._exit(0)


def _preload() -> None:
    """Import, without starting Ray's native generator of IDs: every fork would repeat it."""

    def draw_from_the_system(actor: Any) -> None:
        native = actor.ActorClassID  # drawn for each class that is marked as remote
        size = len(native.nil().binary())
        actor.ActorClassID = SimpleNamespace(from_random=lambda: native(os.urandom(size)))

    after_import("ray.actor", draw_from_the_system)
    for name in _PRELOADED:
        with contextlib.suppress(ImportError):
            importlib.import_module(name)
    vars(sys.modules["ray.actor"])["ActorClassID"] = sys.modules["ray"].ActorClassID


def _id_in_a_fork() -> bytes:
    import ray

    reader, writer = os.pipe()
    if os.fork() == 0:
        os.write(writer, ray.ActorClassID.from_random().binary())
        os._exit(0)
    os.close(writer)
    with os.fdopen(reader, "rb") as drawn:
        return drawn.read()


def main() -> None:
    shortcuts.take()
    with shortcuts.lasting_imports():
        _preload()
    if _id_in_a_fork() == _id_in_a_fork():
        sys.exit("Forks of this Ray draw the same IDs, so its workers start as new interpreters.")
    for finalizer in list(weakref.finalize._registry):  # type: ignore[attr-defined]
        finalizer.atexit = False  # they take apart what the imports have built
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with socket.socket(fileno=int(sys.argv[1])) as listener:
        while True:
            connection, _ = listener.accept()
            if os.fork() == 0:
                break
            connection.close()
    _become_worker(connection)


if __name__ == "__main__":
    main()

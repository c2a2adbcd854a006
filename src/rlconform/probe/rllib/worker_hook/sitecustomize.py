"""Hands a Ray worker that is just starting over to the fork server, and waits in its place.

Only the processes of a probe's own Ray instance have this folder on their path.
"""

from __future__ import annotations

import array
import json
import os
import socket
import sys
import time
from pathlib import Path

_WORKER_SCRIPTS = ("setup_worker.py", "default_worker.py")


def _connect(address: str) -> socket.socket:
    """The first worker starts the fork server, which so gets a worker's environment."""
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            listener.bind(address)
        except OSError:
            pass
        else:
            listener.listen(64)
            import subprocess

            command = [
                sys.executable,
                "-m",
                "rlconform_probe.rllib.fork_server",
                str(listener.fileno()),
            ]
            subprocess.Popen(command, pass_fds=[listener.fileno()], start_new_session=True)
    connection = socket.socket(socket.AF_UNIX)
    if connection.connect_ex(address):
        time.sleep(0.2)  # another worker has bound the address, and is about to listen
        connection.connect(address)
    return connection


def _hand_over(address: str) -> None:
    os.environ.setdefault("RLCONFORM_WORKER_PID", str(os.getpid()))
    request = json.dumps({"argv": sys.argv, "environ": dict(os.environ), "cwd": str(Path.cwd())})
    try:
        connection = _connect(address)
        streams = [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [0, 1, 2]))]
        connection.sendmsg([b"\n"], streams)
        connection.sendall(request.encode() + b"\n")
        if not connection.recv(1):
            return
    except OSError:
        return  # with no fork server, the worker starts as it usually does
    connection.recv(1)  # returns when the worker has ended
    os._exit(0)


if Path(getattr(sys, "argv", [""])[0]).name in _WORKER_SCRIPTS:
    _hand_over(os.environ["RLCONFORM_FORK_SERVER"])
    # Only a worker that the fork server has not taken gets here.
    from rlconform_probe.runtime import import_paths

    import_paths.follow()

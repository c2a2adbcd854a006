"""Runs the loader that TensorBoard ships, on loopback, to time it or to ask what it shows."""

import contextlib
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

import grpc
import tensorboard_data_server
from tensorboard.context import RequestContext
from tensorboard.data import grpc_provider

_UNITS = {"s": 1.0, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9}


@contextlib.contextmanager
def _loaded(folder: Path, *flags: str) -> Iterator[tuple[str, float]]:
    """The server's address, and the seconds that it says its load took."""
    command = [tensorboard_data_server.server_binary(), f"--logdir={folder}", *flags]
    command += ["--host=127.0.0.1", "--port=0", "--reload=once", "--verbose", "--die-after-stdin"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8"
    ) as server:
        assert server.stderr
        log = ""
        for line in server.stderr:
            log += line
            if took := re.search(r"Finished load cycle \(([\d.]+)(\w+)\)", line):
                (address,) = re.findall(r"listening on (\S+)", log)
                yield address, float(took[1]) * _UNITS[took[2]]
                return
        raise RuntimeError(f"TensorBoard's loader ended early:\n{log}")


def load_seconds(folder: Path) -> float:
    with _loaded(folder, "--checksum") as (_, seconds):
        return seconds


def shown(folder: Path, *flags: str) -> dict[str, dict[str, list[tuple[int, float]]]]:
    """For each run and each tag that has points, its steps and values."""
    with (
        _loaded(folder, *flags) as (address, _),
        grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel,
    ):
        provider = grpc_provider.GrpcDataProvider(address, grpc_provider.make_stub(channel))
        runs = provider.read_scalars(
            RequestContext(), experiment_id="", plugin_name="scalars", downsample=10**6
        )
    return {
        run: {tag: [(p.step, p.value) for p in points] for tag, points in tags.items() if points}
        for run, tags in runs.items()
    }

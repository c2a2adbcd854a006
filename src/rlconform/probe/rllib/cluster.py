"""The one Ray instance of this probe."""

from __future__ import annotations

import os
import sys
import threading
import time
from pathlib import Path

from ..runtime import import_paths, state
from ..runtime.exceptions import Missing

#: Logical CPUs. Ray Data's actors need some that Tune has not reserved, or they wait for ever.
_CPUS = 12
_OBJECT_STORE_BYTES = 300_000_000
_WATCH_SECONDS = 0.5
_SETTINGS = {
    # An idle worker costs a second of start-up, and most cases need none.
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
    # At Ray's usual low priority, a driver that polls for its workers starves them.
    "RAY_worker_niceness": "0",
}
#: Ray watches itself for a dashboard that a probe never opens. `--rl-isolate` leaves all this on.
_UNWATCHED = {
    "RAY_task_events_report_interval_ms": "0",
    "RAY_enable_metrics_collection": "0",
    "RAY_enable_timeline": "0",
    "RAY_event_stats": "0",
    # Ten times a second, the log monitor would list and read the logs of all the ended workers.
    "RAY_LOG_MONITOR_MANY_FILES_THRESHOLD": "0",
    "RAY_LOG_MONITOR_MAX_OPEN_FILES": "50",
}


def _fork_server() -> dict[str, str]:
    """The variables that send Ray's workers to the fork server. CUDA does not survive a fork."""
    if sys.platform != "linux" or Path("/dev/nvidiactl").exists():
        return {}
    hook = Path(__file__).with_name("worker_hook")
    return {
        "PYTHONPATH": f"{hook}{os.pathsep}{os.environ['PYTHONPATH']}",
        "RLCONFORM_FORK_SERVER": str(Path(os.environ["RAY_TMPDIR"], "forks")),
    }


def _own_folders() -> dict[str, str]:
    """A worker that is not forked finds the user's code through PYTHONPATH."""
    folders = [os.environ["PYTHONPATH"], *import_paths.FIRST, *import_paths.LAST]
    return {"PYTHONPATH": os.pathsep.join(folders)}


def _require_containment() -> None:
    import ray

    constants = getattr(getattr(ray, "_private", None), "ray_constants", None)
    has_switch = getattr(constants, "ENABLE_RAY_CLUSTER", True) is False
    if not (
        has_switch
        or os.environ.get("RLCONFORM_NAMESPACE")
        or os.environ.get("RLCONFORM_ALLOW_NETWORK")
    ):
        raise Missing(
            "namespace",
            "this Ray has no switch that keeps it on loopback, and the system allows no network "
            "namespace",
            "Pass --rl-allow-network to let it use this machine's network.",
        )


def _dead_part() -> str | None:
    import ray

    # Ray 1.x keeps the worker module at the top level.
    node = (getattr(ray._private, "worker", None) or ray.worker)._global_node
    vital = [(name, info) for name in ("raylet", "gcs_server") for info in node.all_processes[name]]
    return next((name for name, info in vital if info.process.poll() is not None), None)


def _end_with_ray() -> None:
    """Without its raylet a case waits for ever, or fails in a way that would be blamed on RLlib."""
    while not (name := _dead_part()):
        time.sleep(_WATCH_SECONDS)
    os.write(2, f"\nRay's {name} has died, so this probe ends.\n".encode())
    os._exit(1)


def start() -> None:
    """Start Ray unless it runs. Only a probe that the driver has contained gets this far."""
    import ray

    import_paths.publish()
    if ray.is_initialized():
        return
    _require_containment()
    # These hold until the case ends. Ray's processes keep them.
    if os.environ.get("RLCONFORM_COLD"):
        os.environ.update({**_SETTINGS, **_own_folders()})
    else:
        os.environ.update({**_SETTINGS, **_UNWATCHED, **(_fork_server() or _own_folders())})
    before = dict(os.environ)
    ray.init(
        num_cpus=_CPUS,
        include_dashboard=False,
        object_store_memory=_OBJECT_STORE_BYTES,
        _temp_dir=str(Path(os.environ["RAY_TMPDIR"], "ray")),
    )
    state.LASTING_ENVIRONMENT.update(os.environ.items() - before.items())
    state.SPENT_CHECKS.append(lambda: _dead_part() is not None)
    if state.serving:
        threading.Thread(target=_end_with_ray, daemon=True).start()

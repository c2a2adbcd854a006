"""The driver's end of one probe: its environment, its requests and its death."""

import contextlib
import json
import os
import queue
import signal
import site
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from rlconform.core import paths
from rlconform.core.verdict import Decided, Judgement, Verdict
from rlconform.probe.protocol import Reply
from rlconform.target.sandbox import Contained

#: Ray's defaults reach beyond the machine; these and the bootstrap file keep it on loopback.
_RAY_SWITCHES = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}
_ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "MKL_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "TF_NUM_INTRAOP_THREADS",
        "TF_NUM_INTEROP_THREADS",
    ),
    "1",
)
#: What would tie a probe to a cluster or a results folder of the user's.
_DROPPED = {
    "RAY_ADDRESS",
    "RAY_API_SERVER_ADDRESS",
    "RAY_JOB_CONFIG_JSON_ENV_VAR",
    "RAY_REDIS_ADDRESS",
    "RAY_AIR_LOCAL_CACHE_DIR",
    "RAY_STORAGE",
    "TUNE_RESULT_DIR",
    "TEST_TMPDIR",
    "PYTHONDONTWRITEBYTECODE",
    "PYTEST_CURRENT_TEST",
}


@dataclass(frozen=True)
class Options:
    #: Run a Ray that cannot be kept on loopback.
    allow_network: bool = False
    #: Let Ray start each worker as a new interpreter, and not from the probe's fork server.
    cold: bool = False
    #: The seconds after which a training is cut short.
    patience: float = 90


def ray_containment(scratch: Path, environment: Mapping[str, str]) -> dict[str, str]:
    """The environment with Ray kept on loopback, and away from the user's cluster and folders."""
    home, temp = scratch / "home", scratch / "tmp"
    home.mkdir()
    temp.mkdir()
    # Ray takes this file as a sign that it need not ask cloud metadata addresses where it runs.
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    return {
        **{name: value for name, value in environment.items() if name not in _DROPPED},
        **_RAY_SWITCHES,
        "HOME": str(home),
        "USERPROFILE": str(home),
        "TMPDIR": str(temp),
        "RAY_TMPDIR": str(scratch),
        "PYTHONUSERBASE": site.getuserbase(),
        # Without bytecode, every Ray worker takes three times as long to import RLlib.
        # It is kept in our cache, so that nothing is written into the target.
        "PYTHONPYCACHEPREFIX": str(paths.cache_dir("bytecode")),
    }


def probe_variables(scratch: Path, options: Options) -> dict[str, str]:
    (modules := scratch / "modules").mkdir()
    # Stub packages load our folders by path, in the probe and in its Ray workers. That of
    # `rlconform` is for the remedies, so that a target need not have them installed.
    for name, folder, text in (
        ("rlconform_probe", paths.PROBE, ""),
        ("rlconform_fixtures", paths.FIXTURES, ""),
        ("rlconform", paths.PACKAGE, (paths.PACKAGE / "__init__.py").read_text()),
    ):
        (modules / name).mkdir()
        (modules / name / "__init__.py").write_text(f"{text}__path__ = [{str(folder)!a}]\n")
    users = [Path(p).absolute() for p in os.environ.get("PYTHONPATH", "").split(os.pathsep) if p]
    return {
        **_ONE_THREAD,
        "PYTHONPATH": os.pathsep.join(map(str, [modules, *users])),
        # cuBLAS reads this once, when CUDA starts, and a warm probe starts CUDA once.
        "CUBLAS_WORKSPACE_CONFIG": ":4096:8",
        "TORCHINDUCTOR_CACHE_DIR": str(paths.cache_dir("inductor")),
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
        # torch would keep them in the scratch folder, and so build them anew for every probe.
        "TORCHINDUCTOR_CPP_CACHE_PRECOMPILE_HEADERS": "0",
        "RLCONFORM_ALLOW_NETWORK": "1" if options.allow_network else "",
        "RLCONFORM_PATIENCE": str(options.patience),
        "RLCONFORM_COLD": "1" if options.cold else "",
    }


class Probe:
    """One interpreter of the target, which answers one request at a time."""

    def __init__(self, python: Path, *, hash_seed: int = 1, options: Options | None = None) -> None:
        self._box = Contained()
        self._replies: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._sent_at = 0.0
        self.alive = True
        self.busy = False
        try:
            process = self._box.start(
                [str(python), "-m", "rlconform_probe.runtime.server"],
                ray_containment(self._box.scratch, os.environ)
                | probe_variables(self._box.scratch, options or Options())
                | {"PYTHONHASHSEED": str(hash_seed)},
                cwd=self._box.scratch,
                loopback=True,
            )
        except BaseException:
            self.close()
            raise
        assert process.stdin and process.stdout
        self._requests = process.stdin
        threading.Thread(target=self._read, args=(process.stdout,), daemon=True).start()

    def _read(self, stream: IO[bytes]) -> None:
        with stream:
            for line in stream:
                if line.startswith(b'{"rlconform"'):  # start-up code may print before we listen
                    self._replies.put(line)
        self._replies.put(b"")

    def send(self, operation: str, arguments: Mapping[str, object]) -> None:
        self.busy, self._sent_at = True, time.monotonic()
        with contextlib.suppress(OSError):  # only the end of this request's output is ever shown
            os.truncate(self._box.log, 0)
        request = json.dumps({"operation": operation, "arguments": arguments})
        try:
            self._requests.write(request.encode() + b"\n")
            self._requests.flush()
        except OSError:
            self._replies.put(b"")

    def receive(self, timeout: float) -> Reply:
        """The reply, which holds `facts`, `error` or `missing`."""
        line = b""
        while not line and self._box.status() is None:
            try:
                if not (line := self._replies.get(timeout=0.2)):
                    break
            except queue.Empty:
                if time.monotonic() - self._sent_at > timeout:
                    message = (
                        f"The probe gave no answer in {timeout:g} s, but should have finished."
                    )
                    raise self._lost(Verdict.TIMEOUT, message) from None
        if not line.endswith(b"\n"):
            time.sleep(0.2)  # let the supervisor see the real status before we kill anything
            ending = _describe_status(self._box.stop())
            raise self._lost(Verdict.CRASH, f"The probe {ending}, but should have answered.")
        self.busy = False
        return json.loads(line)["rlconform"]

    def ask(self, operation: str, timeout: float = 300, **arguments: Any) -> Reply:
        self.send(operation, arguments)
        return self.receive(timeout)

    def _lost(self, verdict: Verdict, message: str) -> Decided:
        self._box.stop()
        details = {"last output": self._box.tail()}
        self.close()
        fix = "On a slow machine, raise --rl-timeout." if verdict is Verdict.TIMEOUT else ""
        code = "probe-timeout" if verdict is Verdict.TIMEOUT else "probe-died"
        return Decided(Judgement(verdict, message, details=details, fix=fix, code=code))

    @property
    def usable(self) -> bool:
        return self.alive and not self.busy and self._box.status() is None

    def close(self) -> None:
        self.alive = False
        self._box.close()


def _describe_status(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    return f"was killed by signal {-status} ({signal.strsignal(-status)})"

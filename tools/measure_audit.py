"""Measures the CPU time of a whole audit, against a plain run that stops at its first update.

python tools/measure_audit.py [PYTHON SCRIPT ARGUMENT...]

With no script it takes our PPO in CleanRL's style.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from measure_repro import cpu_seconds, report

from rlconform.core import paths

_PPO = Path(__file__).resolve().parent.parent / "tests" / "audit" / "scripts" / "ppo_vector.py"
_PAIRS = 3
_UNTIL_FIRST_UPDATE = """
import os, runpy, sys
from torch.optim.optimizer import register_optimizer_step_post_hook
register_optimizer_step_post_hook(lambda *_: os._exit(0))
del sys.argv[0]
sys.path[0] = os.path.dirname(sys.argv[0])
runpy.run_path(sys.argv[0], run_name="__main__")
sys.exit("it makes no update")
"""


def measure(python: str, script: list[str], folder: str) -> None:
    def run(*words: str) -> bytes:
        return subprocess.run(
            words, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=False
        ).stdout

    def audit() -> None:
        words = [sys.executable, "-m", "rlconform", "audit", "--json", "--", python, *script]
        if (answer := json.loads(run(*words)))["verdict"] == "no-evidence":
            sys.exit(answer["error"] or answer["message"])

    def plain() -> None:
        words = [python, "-c", _UNTIL_FIRST_UPDATE, *script]
        subprocess.run(words, cwd=folder, capture_output=True, check=True)

    for warm_up in (plain, audit):  # these write the bytecode
        warm_up()
    pairs = [(cpu_seconds(audit), cpu_seconds(plain)) for _ in range(_PAIRS)]
    report("audit / a plain run to its first update, CPU time", pairs)


if __name__ == "__main__":
    # Both sides of the ratio get bytecode, from the same place.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ.update(PYTHONPYCACHEPREFIX=str(paths.cache_dir("bytecode")), OMP_NUM_THREADS="1")
    interpreter, file, *arguments = sys.argv[1:] or [sys.executable, str(_PPO)]
    with tempfile.TemporaryDirectory() as scratch:
        measure(interpreter, [str(Path(file).resolve()), *arguments], scratch)

"""Counts how often the gate fires, with a planted slowdown and without one.

    python tools/gate_trials.py [--planted 10] [--clean 20] [-k EXPRESSION]

Every run is a new pytest with new probes, held against one baseline. In every other run, a busy
loop takes each of the other cores, unless `--no-loops` says that they have work already.
"""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from rlconform.core import paths
from rlconform.results.file import read_results

#: Makes RLModule.forward_inference take 15% longer in any interpreter that has it on its path.
_PLANT = paths.DATA / "tests" / "planted" / "slower"
_CASES = "test_rllib_forward and inference and cpu and not 512"


@contextlib.contextmanager
def _busy_cores(count: int) -> Iterator[None]:
    loops = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(count)]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


def _trends(file: Path, options: list[str], planted: bool) -> Counter[str]:
    file.unlink(missing_ok=True)
    subprocess.run(
        [sys.executable, "-m", "rlconform", "check", f"--rl-results={file}", *options],
        env=os.environ | ({"PYTHONPATH": str(_PLANT)} if planted else {}),
        stdout=subprocess.DEVNULL,
    )
    cases = read_results(file).cases.values()
    return Counter(case.observed.get("trend", case.verdict.label) for case in cases)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--planted", type=int, default=10)
    parser.add_argument("--clean", type=int, default=20)
    parser.add_argument("--no-loops", action="store_true")
    parser.add_argument("-k", default=_CASES)
    chosen = parser.parse_args()
    selection = ["suites/benchmarks", "-k", chosen.k]
    with tempfile.TemporaryDirectory() as folder:
        baseline, latest = Path(folder, "baseline.json"), Path(folder, "latest.json")
        _trends(baseline, selection, planted=False)
        for label, runs in (("planted", chosen.planted), ("clean", chosen.clean)):
            fired = 0
            for number in range(runs):
                loops = 0 if chosen.no_loops else number % 2 * ((os.cpu_count() or 2) - 1)
                with _busy_cores(loops):
                    options = [*selection, f"--rl-baseline={baseline}"]
                    trends = _trends(latest, options, planted=label == "planted")
                fired += "slower" in trends
                print(f"  {label}, load {os.getloadavg()[0]:.1f}: {dict(trends)}", flush=True)
            print(f"{label}: the gate fired in {fired} of {runs} runs", flush=True)


if __name__ == "__main__":
    main()

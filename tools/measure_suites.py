"""Times `tox -e default` in turn with that of an earlier commit, cold and warm, and `-m quick`.

python tools/measure_suites.py COMMIT FOLDER [--install-only | --warm-only]

FOLDER gets a clone of the commit, a cache for each side and the logs. A cold run has its target
installed and nothing else cached. Only the first call, or `--install-only`, needs a registry.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from rlconform.core import paths


@dataclass(frozen=True)
class Side:
    checkout: Path
    cache: Path

    def tox(self, options: list[str], words: list[str]) -> float:
        command = [sys.executable, "-m", "tox", "-q", *options, "-e", "default", "--", *words]
        environment = os.environ | {"RLCONFORM_CACHE": str(self.cache)}
        start, log = time.perf_counter(), self.cache.with_suffix(".log")
        with log.open("a") as output:
            if subprocess.call(command, cwd=self.checkout, env=environment, stdout=output):
                sys.exit(f"tox failed in {self.checkout}: see {log}")
        return time.perf_counter() - start

    def run(self, *words: str) -> float:
        return self.tox(["--skip-pkg-install"], list(words))

    def run_cold(self) -> float:
        for cached in self.cache.iterdir():
            if cached.name != "environments":
                shutil.rmtree(cached)
        return self.run()


def show(name: str, seconds: list[float], reference: list[float]) -> None:
    runs = " / ".join(", ".join(f"{run:.0f} s" for run in side) for side in (seconds, reference))
    print(f"{name}: {mean(seconds) / mean(reference):.2f} times ({runs})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--install-only", action="store_true")
    parser.add_argument("--warm-only", action="store_true", help="use an earlier call's caches")
    options = parser.parse_args()
    folder = options.folder.absolute()
    now, then = Side(paths.DATA, folder / "now"), Side(folder / options.commit, folder / "then")
    if not then.checkout.exists():
        subprocess.check_call(["git", "clone", "-q", now.checkout, then.checkout])
        subprocess.check_call(["git", "checkout", "-q", options.commit], cwd=then.checkout)
        for side in (now, then):
            side.tox([], ["--install-only"])
    if not options.install_only:
        if not options.warm_only:
            show("cold", [now.run_cold()], [then.run_cold()])
        # In the order ABCBA, so that a machine that drifts favours no side.
        earlier, whole = [then.run()], [now.run()]
        quick = [now.run("-m", "quick", f"--rl-results={folder / 'quick.json'}")]
        whole.append(now.run())
        earlier.append(then.run())
        show("warm", whole, earlier)
        show("-m quick / the whole run", quick, whole)


if __name__ == "__main__":
    main()

"""Times a project's first `rlconform check`, and a second once its config calls `apply_remedies`.

python tools/measure_check.py FOLDER

The project must have one algorithm, with a `source`, as the last table of its pyproject.toml. The
tool works on a copy. It exits with 1 unless the first run is red, the second green, and each is
done within three minutes.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

_MOST_SECONDS = 180


def _check(name: str, folder: Path, wanted: int) -> bool:
    start = time.perf_counter()
    command = [sys.executable, "-m", "rlconform", "check"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    print(done.stdout, f"{name}: exit status {done.returncode}, {seconds:.0f} s", sep="\n")
    return done.returncode == wanted and seconds <= _MOST_SECONDS


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(
            shutil.copytree(sys.argv[1], Path(scratch, "it"), copy_function=shutil.copyfile)
        )
        first = _check("the first check", copy, 1)
        with (copy / "pyproject.toml").open("a") as file:
            file.write('\nfunctions = ["rlconform.remedies:apply_remedies"]\n')
        sys.exit(not (_check("the second check", copy, 0) and first))

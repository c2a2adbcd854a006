"""Runs one operation as an ordinary program, for `rlconform repro` to trace."""

from __future__ import annotations

import json
import sys

from .server import run_on_its_device

if __name__ == "__main__":
    run_on_its_device(sys.argv[1], json.loads(sys.argv[2]))
    print("done")  # `repro` compares the output of a program in which no optimizer steps

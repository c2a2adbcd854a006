"""RLlib imports pydantic, which ray[rllib] does not require (cell 2.51.0)."""

import importlib.metadata
import sys

print(
    [
        need
        for need in importlib.metadata.requires("ray")
        if need.startswith("pydantic") and "rllib" in need
    ]
)
sys.modules["pydantic"] = None  # as if it were not installed
importlib.import_module("ray.rllib")

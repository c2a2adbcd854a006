"""Prints the protocol's `Installed`, and imports none of the packages. Run with `python -c`."""

import importlib.metadata
import importlib.util
import json
import platform
import sys
from pathlib import Path

versions = {"python": platform.python_version()}
for distribution in importlib.metadata.distributions():
    if name := distribution.metadata["Name"]:
        versions.setdefault(name, distribution.version)

# In a working copy of Ray, the registry changes while the version stays.
ray = importlib.util.find_spec("ray")
registries = Path(ray.origin).parent.glob("rllib/*/registry.py") if ray and ray.origin else ()
stamps = {str(path): path.stat().st_mtime_ns for path in registries}

installed = {"executable": sys.executable, "versions": versions, "registries": stamps}
print("\nrlconform:" + json.dumps({"installed": installed}))

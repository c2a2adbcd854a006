"""Loads the plugin from this checkout, whether or not rlconform is installed."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "src"))

pytest_plugins = ["rlconform.plugin"]

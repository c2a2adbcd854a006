"""Changes one module's source as it is imported. No file of the library is touched."""

import json
import os
from importlib.machinery import SourceFileLoader
from typing import Any

PLANT = json.loads(os.environ["RLCONFORM_PLANT"])
_get_code = SourceFileLoader.get_code


def _planted_code(loader: Any, name: str) -> Any:
    if name != PLANT["module"]:
        return _get_code(loader, name)
    source = loader.get_source(name).replace(PLANT["old"], PLANT.get("new", ""))
    return compile(source, loader.path, "exec", dont_inherit=True)


SourceFileLoader.get_code = _planted_code  # type: ignore[assignment]

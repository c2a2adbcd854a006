"""Tells the user's code from libraries, and finds who made a call."""

from __future__ import annotations

import functools
import os
import re
import sys
from types import FrameType, ModuleType
from typing import Iterator

from . import plan
from .plan import Place

_STANDARD = os.__file__.rpartition(os.sep)[0] + os.sep
PROBE_FOLDER = __file__.rpartition(f"{os.sep}tracer{os.sep}")[0] + os.sep
#: The start of the path of each file that hooks into a program. "trace" covers trace_hook/ too.
_TRACER = tuple(PROBE_FOLDER + s for s in ("trace", f"audit{os.sep}", f"runtime{os.sep}patching"))
_CELL = re.compile(r"<ipython-input-(\d+)-|.*[/\\]ipykernel_\d+[/\\]\d+\.py$")
#: These schedule work, name things and talk to other processes. Pinning their clocks and IDs would
#: stop the program, so they are left alone even when installed packages are searched.
_INFRASTRUCTURE = re.compile(
    r"(ray(?!\.rllib)|torch|numpy|grpc|psutil|filelock|zmq|tornado|ipykernel|IPython|jupyter_\w+"
    r"|nbclient|nbconvert|nbformat|traitlets|debugpy|urllib3|requests|aiohttp|wandb|tqdm|joblib"
    r"|tensorboardX?|_?pytest|rlconform_\w+)(\.|$)"
)


@functools.lru_cache(maxsize=20_000)
def owner(file: str) -> str:
    """Whose file this is: "user", "library", "standard" or "tracer"."""
    if file.startswith(PROBE_FOLDER):
        return "tracer" if file.startswith(_TRACER) else "library"
    if _CELL.match(file):
        return "user"
    _, installed, inside = file.replace("dist-packages", "site-packages").rpartition(
        "site-packages"
    )
    if installed:
        module = inside[1:].replace(os.sep, ".")
        return "user" if any(module.startswith(f"{name}.") for name in plan.OWN) else "library"
    if file.endswith((".pyx", ".pxi")):
        return "library"
    standard = file.startswith(_STANDARD) or (file.startswith("<") and file != "<string>")
    return "standard" if standard else "user"


def user_files() -> set[str]:
    """The files of the user's modules that have been imported."""
    modules = [module for module in list(sys.modules.values()) if type(module) is ModuleType]
    files = [vars(module).get("__file__") for module in modules]
    return {file for file in files if isinstance(file, str) and owner(file) == "user"}


def is_users_class(cls: type) -> bool:
    return owner(getattr(sys.modules.get(cls.__module__), "__file__", None) or "<>") == "user"


def whose(frame: FrameType) -> str:
    return owner(frame.f_code.co_filename)


def callers() -> Iterator[FrameType]:
    """The stack from the inside out, without the tracer."""
    frame: FrameType | None = sys._getframe(1)
    while frame:
        if whose(frame) != "tracer":
            yield frame
        frame = frame.f_back


def in_gym(frame: FrameType) -> bool:
    return module_of(frame).partition(".")[0] in ("gym", "gymnasium")


def module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


@functools.lru_cache(maxsize=None)
def _stable_name(file: str) -> str:
    """A notebook's cell has a file name that holds the process ID, so it goes by its number."""
    cell = _CELL.match(file)
    if not cell or "IPython" not in sys.modules:
        return file if file.startswith("<") else os.path.abspath(file)  # noqa: PTH100
    import linecache

    shell = sys.modules["IPython"].get_ipython()
    number = cell[1] or getattr(shell.compile, "_filename_map", {}).get(file, shell.execution_count)
    name, lines = f"<cell {number}>", linecache.getlines(file)
    linecache.cache[name] = 0, None, lines, name
    plan.note("cell", name, text="".join(lines))
    return name


def place(frame: FrameType | None) -> Place:
    if frame is None:
        return Place()
    return Place(_stable_name(frame.f_code.co_filename), frame.f_lineno)


def nearest_user() -> Place:
    return place(next((frame for frame in callers() if whose(frame) == "user"), None))


def caller_of_gym() -> Place:
    """The user's nearest line, or else the nearest one outside Gym and Gymnasium."""
    user = nearest_user()
    return user if user.file else place(next((f for f in callers() if not in_gym(f)), None))


def user_caller() -> Place | None:
    """The caller's place, if the user's own code made this very call."""
    frame = next(callers(), None)
    return place(frame) if frame and whose(frame) == "user" else None


def beyond_standard() -> FrameType | None:
    """The first caller outside the standard library. None if the call was for its own use."""
    for frame in callers():
        if whose(frame) != "standard":
            return frame
        if module_of(frame).startswith(
            ("tempfile", "multiprocessing", "importlib", "_frozen", "shutil")
        ):
            return None
    return None


def in_library_import() -> bool:
    """Whether a library is being imported, with none of the user's code in between."""
    for frame in callers():
        if whose(frame) == "user" or frame.f_code.co_name == "<module>":
            return whose(frame) != "user" and module_of(frame) != "__main__"
    return False


def is_searched(frame: FrameType) -> bool:
    """Whether this run pins the clocks and entropy that the frame's code reads."""
    if whose(frame) != "library":
        return whose(frame) == "user"
    module = module_of(frame)
    if _INFRASTRUCTURE.match(module):
        return False
    plan.note("package", module.partition(".")[0])
    return plan.WIDE


def is_call_pinned(frame: FrameType, kind: str, function: str, made: Place | None = None) -> bool:
    """Report that the frame calls `function`, such as "time.time". Say whether that is pinned."""
    if whose(frame) == "user":
        return plan.pinned(kind, made or place(frame), own=True)
    home, _, name = function.rpartition(".")
    called = getattr(sys.modules.get(home), name, None)
    # After `from time import time`, a patch from outside must go to the package's own name.
    aliases = [n for n, value in list(frame.f_globals.items()) if value is called is not None]
    target = f"{module_of(frame)}.{aliases[0]}" if aliases else function
    made = made or place(frame)
    key = plan.key_of(kind, made)
    return plan.pinned(kind, made, nearest_user(), key, call=function, patch=target)

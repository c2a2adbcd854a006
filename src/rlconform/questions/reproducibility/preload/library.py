"""Finds out that a command runs libtorch, and builds the library that traces it."""

import hashlib
import mmap
import os
import re
import shutil
import struct
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from rlconform.core import paths

_SOURCES = Path(__file__).parent
#: A libtorch that is linked into the program is initialised before the loader transfers control.
#: One that Python imports is initialised later, and so does not match.
_LINKED = re.compile(
    rb"calling init: ([^\n]*/libtorch_cpu\.so[^\n]*)\n.*?transferring control", re.S
)
_LOG_BYTES = 1 << 18
#: PT_INTERP, the type of the ELF program header that names the loader.
_INTERPRETER = 3


class Unavailable(Exception):
    """Says what is missing."""


@dataclass(frozen=True)
class Libtorch:
    #: The file libtorch_cpu.so.
    library: Path


@dataclass(frozen=True)
class Preload:
    #: The first knows nothing of libtorch's types. It loads the second, which reads the weights.
    hooks: Path
    weights: Path

    def variables(self, environment: Mapping[str, str]) -> dict[str, str]:
        # The user's own come first: a sanitizer insists on it.
        libraries = filter(None, [environment.get("LD_PRELOAD"), str(self.hooks)])
        return {"LD_PRELOAD": ":".join(libraries), "RLCONFORM_WEIGHTS": str(self.weights)}


def loader_log(scratch: Path) -> dict[str, str]:
    """Variables that make glibc's loader log what it loads, also behind a script."""
    (scratch / "loader").mkdir()
    return {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": str(scratch / "loader" / "log")}


class LoaderLogs:
    def __init__(self, scratch: Path) -> None:
        self._folder = scratch / "loader"
        self._sizes: dict[str, int] = {}

    def libtorch(self) -> Libtorch | None:
        for entry in os.scandir(self._folder):
            size = entry.stat().st_size
            if self._sizes.get(entry.name, 0) < min(size, _LOG_BYTES):
                self._sizes[entry.name] = size
                with Path(entry).open("rb") as log:
                    if found := _LINKED.search(log.read(_LOG_BYTES)):
                        return Libtorch(Path(os.fsdecode(found[1])))
        return None


def _is_static(program: Path) -> bool:
    """Whether it is a 64-bit ELF file that names no loader."""
    with program.open("rb") as file:
        head = file.read(4096)
    if not head.startswith(b"\x7fELF\x02\x01"):
        return False
    (start,) = struct.unpack_from("<Q", head, 32)
    size, count = struct.unpack_from("<HH", head, 54)
    kinds = [head[start + n * size : start + n * size + 4] for n in range(count)]
    return struct.pack("<I", _INTERPRETER) not in kinds


def why_untraceable(program: Path, preloaded: bool) -> list[str]:
    """For a program that left no trace, and is not Python."""
    if preloaded:
        reason = "It loads libtorch, but steps none of libtorch's own optimizers"
    elif sys.platform != "linux":
        reason = "Tracing a libtorch program from outside needs Linux"
    elif os.access(program, os.R_OK) and _is_static(program):
        reason = "The program is linked statically, and tracing from outside needs shared libtorch"
    else:
        reason = "The command loads no shared libtorch"
    return [f"{reason}. A program can write its own trace with rlconform.hpp."]


def _compile(
    name: str, sources: Sequence[str], flags: Sequence[str], stamp: str, say: Callable[[str], None]
) -> Path:
    """`sources` includes the headers, so that a change to one builds the library anew."""
    files = [_SOURCES / source for source in sources]
    ingredients = repr([flags, stamp, [file.read_text() for file in files]])
    key = hashlib.sha256(ingredients.encode()).hexdigest()[:16]
    made = paths.cache_dir("preload") / f"{name}-{key}.so"
    made.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{made}.lock"):
        if made.exists():
            return made
        compiler = shutil.which(wanted := os.environ.get("CXX", "g++"))
        if not compiler:
            raise Unavailable(f"the C++ compiler {wanted} was not found; install g++, or set CXX")
        say(f"Building the tracing library's {name}. This happens once.")
        draft = made.with_suffix(".draft")
        compiled = [str(file) for file in files if file.suffix == ".cpp"]
        words = [compiler, "-shared", "-fPIC", "-w", *compiled, *flags, "-o", str(draft)]
        done = subprocess.run(words, capture_output=True, text=True, errors="replace")
        if done.returncode:
            errors = [line for line in done.stderr.splitlines() if "error" in line]
            raise Unavailable(f"the tracing library does not build: {(errors or [done.stderr])[0]}")
        draft.replace(made)
    return made


def _torch_flags(library: Path) -> list[str]:
    roots = [folder / "include" for folder in library.parents[1:3]]
    api = Path("torch/csrc/api/include")
    root = next((root for root in roots if (root / api / "torch/optim/optimizer.h").exists()), None)
    if root is None:
        raise Unavailable(f"libtorch's headers are not in {roots[0]}")
    version = root / api / "torch/version.h"
    old = not version.exists() or "TORCH_VERSION_MAJOR 1" in version.read_text()
    c10 = library.with_name(library.name.replace("torch_cpu", "c10"))
    with c10.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        abi = int(content.find(b"NSt7__cxx11") >= 0)
    standard = "-std=c++14" if old else "-std=c++20"
    return [standard, f"-D_GLIBCXX_USE_CXX11_ABI={abi}", f"-I{root}", f"-I{root / api}"]


def build_preload(libtorch: Libtorch, say: Callable[[str], None]) -> Preload:
    library = libtorch.library.resolve()
    stamp = f"{library.stat().st_size} {library.stat().st_mtime_ns}"
    # The hooks enter every process of the command, so they must bring no C++ library with them.
    plain = ["-std=c++17", "-O2", "-fno-exceptions", "-fno-threadsafe-statics", "-fno-builtin"]
    plain += ["-U_FORTIFY_SOURCE", "-Wl,--as-needed", "-ldl", "-pthread"]
    sources = ["digest.hpp", "libraries.hpp", "runtime.hpp"]
    sources += ["runtime.cpp", "optimizers.cpp", "pins.cpp", "threads.cpp"]
    hooks = _compile("hooks", sources, plain, "", say)
    if re.search(r"[ :]", str(hooks)):
        raise Unavailable(f"LD_PRELOAD cannot name {hooks}; set RLCONFORM_CACHE to a plainer path")
    return Preload(hooks, _compile("weights", ["weights.cpp"], _torch_flags(library), stamp, say))

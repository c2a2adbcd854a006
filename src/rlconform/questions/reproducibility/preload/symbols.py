"""Turns a native program's return addresses into the user's file, line and function."""

import re
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rlconform.questions.reproducibility.protocol import Note, Place

#: Code from libraries' headers is compiled into the program, and is not the user's.
_LIBRARY_NAME = re.compile(r"_ZZ?N?K?(St|Sa|5torch|2at|3c10|9__gnu_cxx)|_start$")
_LIBRARY_FILE = re.compile(r"/include/(c\+\+|torch|ATen|c10)/|^/usr/(include|lib)/")


def _addr2line(module: str, addresses: list[int], *flags: str) -> dict[int, list[tuple[str, str]]]:
    """For each address: function and position, for the code there and all it was inlined into."""
    done = subprocess.run(
        ["addr2line", "--addresses", "--functions", "--inlines", *flags, "--exe", module],
        input="".join(f"{address:#x}\n" for address in addresses),
        capture_output=True,
        text=True,
        errors="replace",
    )
    found = {}
    for address, block in zip(addresses, re.split(r"(?m)^0x\w+\n", done.stdout)[1:], strict=False):
        lines = block.splitlines()
        found[address] = list(zip(lines[::2], lines[1::2], strict=False))
    return found


def _places(module: str, addresses: list[int]) -> dict[int, Place]:
    """Only for the addresses in the user's own code."""
    if not shutil.which("addr2line"):
        return {}
    mangled, readable = _addr2line(module, addresses), _addr2line(module, addresses, "--demangle")
    places: dict[int, Place] = {}
    for address, levels in mangled.items():
        for (name, position), (function, _) in zip(levels, readable[address], strict=True):
            file, _, line = position.partition(" (discriminator")[0].rpartition(":")
            if not line.isdigit() or line == "0":
                if name != "??" and not _LIBRARY_NAME.match(name):
                    places.setdefault(address, Place(function=function))
            elif not _LIBRARY_FILE.search(file):
                places.setdefault(address, Place(str(Path(file).resolve()), int(line), function))
    return places


def locate(notes: Sequence[Note]) -> list[Note]:
    """The notes, with `made` filled in for those from native code."""
    wanted: defaultdict[str, set[int]] = defaultdict(set)
    for note in notes:
        for module, address in note.frames:
            wanted[module].add(address)
    places = {module: _places(module, sorted(addresses)) for module, addresses in wanted.items()}

    def made(note: Note) -> Place:
        known = (places[module].get(address) for module, address in note.frames)
        module, address = note.frames[0]
        return next(filter(None, known), Place(function=f"{Path(module).name}+{address:#x}"))

    return [replace(note, made=made(note)) if note.frames else note for note in notes]

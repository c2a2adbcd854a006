"""No regular change to a tensor leaves its checksum as it was, in Python or in a native program."""

import ctypes
import itertools
import json
import subprocess
import sys

import numpy as np
import pytest

from rlconform.api import check_reproducible
from rlconform.core import paths
from rlconform.probe.tracer import checksum as in_python

PRELOAD = """
#include "preload/digest.hpp"
extern "C" std::uint64_t checksum(void* at, long size) { return rlconform_hooks::digest(at, size); }
"""
HEADER = """
#include "include/rlconform.hpp"
extern "C" std::uint64_t checksum(void* at, long size) {
  return rlconform::digest(at::from_blob(at, {size}, at::kByte));
}
"""
FLAGS = "import json; from rlconform.probe.libtorch import flags; print(json.dumps(flags('cpu')))"
#: With the widths of a row and of the lanes, in words and in elements.
DISTANCES = [1, 2, 3, 4, 8, 16, 509, 512, 1018, 1024, 2048, 4096]


def compiled(source, folder, before=("-O2",), after=()):
    (folder / "sum.cpp").write_text(source)
    sources = paths.PACKAGE / "questions" / "reproducibility"
    words = ["g++", "-shared", "-fPIC", "-w", f"-I{sources}", *before, "sum.cpp"]
    subprocess.run([*words, *after, "-o", "sum.so"], cwd=folder, check=True)
    function = ctypes.CDLL(str(folder / "sum.so")).checksum
    function.argtypes, function.restype = (ctypes.c_void_p, ctypes.c_long), ctypes.c_uint64
    return lambda array: function(array.ctypes.data, array.nbytes)


@pytest.fixture(
    scope="module",
    params=["python", "preload", pytest.param("header", marks=pytest.mark.slow)],
)
def checksum(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("checksum")
    if request.param == "header":
        flags = json.loads(subprocess.check_output([sys.executable, "-c", FLAGS]))
        return compiled(HEADER, folder, flags["compile"], flags["link"])
    if request.param == "preload":
        return compiled(PRELOAD, folder)
    return lambda array: in_python.checksum(array.view("u1"), array.nbytes)


def changes(start):
    bits = f"u{start.itemsize}"
    for first, distance in itertools.product(range(4), DISTANCES):
        pair = [first, first + distance]
        for places in (pair, [*pair, *(at + 4096 for at in pair)]):
            (flipped := start.copy())[places] *= -1
            yield flipped
        (swapped := start.copy())[pair] = start[pair[::-1]]
        yield swapped
        for step in (1, 1 << 8 * start.itemsize - 2):
            moved = start.copy()
            moved.view(bits)[pair] += np.array([step, -step]).astype(bits)
            yield moved
        (blocks := start.copy())[first : first + 2 * distance] = np.roll(
            start[first : first + 2 * distance], distance
        )
        yield blocks
    for bit in range(8 * start.itemsize):  # with a sign, and the sign of the next word of its lane
        later = 32 // start.itemsize + 7
        (undone := start.copy())[[7, later]] *= -1
        undone.view(bits)[later] ^= np.array(1 << bit, bits)
        yield undone
    yield from (-start, start[::-1].copy(), start[:-1].copy(), np.append(start, 0 * start[:1]))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("size", [8200, 20_001])
def test_every_change_has_a_checksum_of_its_own(checksum, dtype, size):
    start = np.random.default_rng(0).normal(size=size).astype(dtype)
    variants = {array.tobytes(): checksum(array) for array in [start, *changes(start)]}
    assert len(set(variants.values())) == len(variants) > 250
    assert checksum(start.copy()) == checksum(start)


def test_one_value_among_zeros_is_told_by_its_place(checksum):
    array, found = np.zeros(16_384, "float32"), set()
    for place in range(2100):
        array[place] = -0.0
        found.add(checksum(array))
        array[place] = 0
    assert len(found) == 2100 and checksum(array) not in found


FLIPS = """
import torch

torch.manual_seed(0)
weights = torch.nn.Parameter(torch.ones(20_000))
first = 1 + 2 * (hash("differs in each run") % 4000)
with torch.no_grad():
    weights[[first, first + 1018]] *= -1
optimizer = torch.optim.SGD([weights], 0.1)
for _ in range(3):
    weights.grad = torch.ones_like(weights)
    optimizer.step()
"""


@pytest.mark.slow
def test_runs_that_differ_in_two_signs_are_not_identical(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "train.py").write_text(FLIPS)
    found = check_reproducible([sys.executable, "train.py"])
    assert found.verdict == "diverged" and "initial weights" in str(found)

"""Puts a suspect into words: what it is, where it is, and what to change."""

import contextlib
import re
import tokenize
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from rlconform.questions.reproducibility.protocol import Note, Place

_WORDING = {
    "global-generator": (
        "{generator}'s global generator is drawn from, and never seeded",
        "Call {seed_call} at the start, in every process.",
    ),
    "seeded-late": (
        "{generator}'s global generator is drawn from before it is seeded at {seeded}",
        "Move {seed_call} above this line.",
    ),
    "private-generator": (
        "a generator is made with no seed",
        "Give it one, as in np.random.default_rng(seed) or random.Random(seed). Global seeds do "
        "not reach it.",
    ),
    "environment": (
        "an environment is never seeded",
        "Call env.reset(seed=seed) the first time, with another seed for each environment.",
    ),
    "space": (
        "a space is sampled, and never seeded",
        "Call env.action_space.seed(seed): env.reset(seed=...) does not seed the spaces.",
    ),
    "clock": ("a value from the clock reaches the training", "Use a fixed seed or a step counter."),
    "process-id": ("the process ID reaches the training", "Use the seed plus the worker's index."),
    "os-entropy": (
        "the operating system's entropy reaches the training",
        "Derive the value from the run's seed.",
    ),
    "hash-order": (
        "the training depends on string hashes, as the order of a set does",
        "Loop over sorted(...) of the set and use zlib.crc32 for hash(), or set PYTHONHASHSEED "
        "before Python starts. Setting it inside the script does nothing.",
    ),
    "listing-order": (
        "the training depends on the order of a folder listing",
        "Wrap the listing in sorted(...).",
    ),
    "clock-bound": (
        "the amount of work depends on the clock",
        "Bound the work by a number of steps.",
    ),
    "threads": (
        "work handed to another thread races with this one",
        "Wait for the other thread at fixed points, take results in a fixed order, and give each "
        "thread a generator of its own.",
    ),
    "processes": (
        "processes race, and the order in which they finish reaches the training",
        "Take their results in a fixed order: one queue or pipe for each, or Pool.map. With a "
        "library's workers, choose its synchronous mode.",
    ),
    "shared-memory": (
        "processes race to update weights in shared memory",
        "Let one process update the weights, from gradients that it takes in a fixed order.",
    ),
    "addresses": (
        "the training depends on memory addresses, which the system randomises",
        "Do not seed from a pointer, or loop over a container that hashes pointers; use an index.",
    ),
    "uninitialised-memory": (
        "uninitialised memory is read",
        "Use zeros(...) in place of empty(...), or fill every element first.",
    ),
    "cuda-kernel": (
        "a CUDA kernel adds in no fixed order",
        "Call torch.use_deterministic_algorithms(True), without warn_only, which leaves attention "
        "as it was.",
    ),
    "cuda-no-deterministic-form": (
        "{call} has no deterministic form",
        "Replace the operation, or run it on the CPU.",
    ),
    "cudnn-benchmark": (
        "cuDNN picks its kernels by timing them",
        "Set torch.backends.cudnn.benchmark = False.",
    ),
    "cublas-workspace": (
        "cuBLAS shares its workspace between streams",
        "Set CUBLAS_WORKSPACE_CONFIG=:4096:8 before CUDA starts.",
    ),
    "thread-count": (
        "the result depends on the number of threads",
        "Call torch.set_num_threads with a fixed number, and set OMP_NUM_THREADS.",
    ),
}
_SEED_CALLS = {
    "random": "random.seed(seed)",
    "NumPy": "np.random.seed(seed)",
    "torch": "torch.manual_seed(seed)",
    "CUDA": "torch.manual_seed(seed)",
}
_NATIVE_FIXES = {
    "global-generator": "Call torch::manual_seed(seed) at the start of main.",
    "seeded-late": "Move torch::manual_seed(seed) above this line.",
    "os-entropy": "Seed the generator from the run's seed, as in std::mt19937 engine(seed). "
    "Neither srand nor torch::manual_seed reaches it.",
    "uninitialised-memory": "Initialise it: new T[n](), calloc or torch::zeros.",
    "threads": "Give each iteration its own generator and its own place for the result, and "
    "combine the results in a fixed order.",
}
_LIBTORCH_THREADS_FIX = "Call torch::set_num_threads(1)."
#: What to give `unittest.mock.patch` in place of each function that a library may call.
_PATCHES = {
    r"time\.\w+": "side_effect=itertools.count(1).__next__",
    r"datetime\.datetime": "**{'now.return_value': datetime.datetime(2000, 1, 1)}",
    r"os\.getpid": "return_value=seed",
    r"os\.urandom|os\.getrandom|random\._urandom": "random.Random(seed).randbytes",
}
_CELL = re.compile(r"<cell (\d+)>")


@dataclass(frozen=True)
class Cause:
    kind: str
    message: str
    fix: str
    #: True only where an experiment has shown it; otherwise this is a suspect.
    confirmed: bool
    #: The line to blame, and the nearest line of the user's own code on the way to it.
    file: str | None = None
    line: int | None = None
    user_file: str | None = None
    user_line: int | None = None
    #: The text of the line to blame.
    source: str | None = None
    #: In a notebook: the cell's number, counting those that were run.
    cell: int | None = None
    #: In a native program: the function to blame.
    function: str | None = None

    def __str__(self) -> str:
        made, user = (
            Place(self.file, self.line, self.function),
            Place(self.user_file, self.user_line),
        )
        text = self.message + (f", {in_words(made)}" if self.file or self.function else "")
        if self.user_file and user[:2] != made[:2]:
            text += f" (from {in_words(user)})"
        return text


def in_words(place: Place) -> str:
    if not place.file:
        return f"in {place.function}"
    if cell := _CELL.fullmatch(place.file):
        return f"cell {cell[1]}, line {place.line}"
    path = Path(place.file)
    if path.is_relative_to(Path.cwd()) and "site-packages" not in place.file:
        return f"{path.relative_to(Path.cwd())}:{place.line}"
    return f"{place.file.rpartition('site-packages/')[2]}:{place.line}"


def read_source(file: str, cells: Mapping[str, Note]) -> str:
    if file in cells:
        return cells[file].text
    with contextlib.suppress(OSError, SyntaxError, ValueError), tokenize.open(file) as source:
        return source.read()
    return ""


def _fix_from_outside(suspect: Note, source: str) -> str | None:
    """For a fault in an installed package, which the user cannot edit."""
    where = f"your call at {in_words(suspect.user)}" if suspect.user.file else "the training"
    if suspect.kind == "private-generator" or suspect.call == "torch.Generator.seed":
        attribute = re.match(r"self\.(\w+)(\s*(:[^=]+)?=|\.seed\()", source)
        maker = "RandomState" if "RandomState" in source else "default_rng"
        seeded = {
            "numpy": f"np.random.{maker}(seed)",
            "random": "random.Random(seed)",
        }.get(suspect.call, "torch.Generator().manual_seed(seed)")
        if attribute:
            holder = f"the {suspect.text}" if suspect.text else "the object"
            return (
                f"Pass a seed if the library takes one. Otherwise, once {holder} exists, set its "
                f"attribute: .{attribute[1]} = {seeded}"
            )
        patch = {
            "numpy": "'numpy.random.bit_generator.randbits', return_value=seed",
            "random": "'random.Random', return_value=random.Random(seed)",
        }.get(suspect.call)
    else:
        values = [v for pattern, v in _PATCHES.items() if re.fullmatch(pattern, suspect.call)]
        patch = f"{suspect.patch!r}, {values[0]}" if values and suspect.patch else None
    return patch and (
        f"Pass a seed if the library takes one. Otherwise put {where} inside: "
        f"with unittest.mock.patch({patch}):"
    )


def describe(
    suspect: Note,
    *,
    confirmed: bool,
    cells: Mapping[str, Note] | None = None,
    seeded: Place | None = None,
    candidates: Sequence[Place] = (),
    native: bool = False,
) -> Cause:
    """`seeded` is where a generator is seeded too late.

    `candidates` are the lines that may be to blame, where no single one is known.
    """
    kind, made = "seeded-late" if seeded else suspect.kind, suspect.made
    message, fix = (
        text.format(
            generator=suspect.generator,
            call=suspect.call,
            seed_call=_SEED_CALLS.get(suspect.generator),
            seeded=seeded and in_words(seeded).removeprefix("in "),
        )
        for text in _WORDING[kind]
    )
    lines = read_source(made.file, cells or {}).split("\n") if made.file else []
    source = lines[made.line - 1].strip() if made.line and made.line <= len(lines) else ""
    if native:
        message += f" ({suspect.call})" if suspect.call else ""
        in_libtorch = kind == "threads" and not suspect.own
        fix = _LIBTORCH_THREADS_FIX if in_libtorch else _NATIVE_FIXES.get(kind, fix)
    elif not suspect.own:
        fix = _fix_from_outside(suspect, source) or fix
    if candidates:
        message += "; it is one of " + ", ".join(map(in_words, candidates))
    user = suspect.user if suspect.user.file else made
    cell = _CELL.fullmatch(made.file or "")
    return Cause(
        kind,
        message,
        fix,
        confirmed,
        *made[:2],
        *user[:2],
        source=source or None,
        cell=int(cell[1]) if cell else None,
        function=made.function,
    )

"""Puts a suspect into words: what it is, where it is, and what to change."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from rlconform.core.verdict import Facts

_WORDING = {
    "global-generator": (
        "{generator}'s global generator is drawn from, and never seeded",
        "Call {call} at the start, in every process.",
    ),
    "seeded-late": (
        "{generator}'s global generator is drawn from before it is seeded at {seeded}",
        "Move {call} above this line.",
    ),
    "private-generator": (
        "a generator is made with no seed",
        "Give it one, as in np.random.default_rng(seed) or random.Random(seed). Global seeds do "
        "not reach it. If a library makes it, replace it with a seeded one once it exists.",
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
    "uninitialised-memory": (
        "uninitialised memory is read",
        "Use zeros(...) in place of empty(...), or fill every element first.",
    ),
    "cuda-kernel": (
        "a CUDA kernel adds in no fixed order",
        "Call torch.use_deterministic_algorithms(True).",
    ),
    "cuda-no-deterministic-form": (
        "{operation} has no deterministic form",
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

    def __str__(self) -> str:
        text = self.message + (f", {_short(self.file)}:{self.line}" if self.file else "")
        if self.user_file and (self.user_file, self.user_line) != (self.file, self.line):
            text += f" (from {_short(self.user_file)}:{self.user_line})"
        return text


def _short(file: str) -> str:
    inside = Path(file).is_relative_to(Path.cwd()) and "site-packages" not in file
    return (
        str(Path(file).relative_to(Path.cwd())) if inside else file.rpartition("site-packages/")[2]
    )


def describe(suspect: Facts, *, confirmed: bool) -> Cause:
    """`suspect` is a note of the tracer: `kind`, the places `made` and `user`, and more by kind."""
    seeded = suspect.get("seeded")
    kind = "seeded-late" if seeded else suspect["kind"]
    words = suspect | {
        "call": _SEED_CALLS.get(suspect.get("generator", "")),
        "seeded": seeded and f"{_short(str(seeded[0]))}:{seeded[1]}",
    }
    message, fix = (text.format_map(words) for text in _WORDING[kind])
    if others := suspect.get("candidates"):
        message += "; it is one of " + ", ".join(f"{_short(file)}:{line}" for file, line in others)
    made = suspect.get("made") or (None, None)
    return Cause(kind, message, fix, confirmed, *made, *(suspect.get("user") or made))


def hash_dependent_lines(files: Iterable[str]) -> list[tuple[str, int]]:
    """The user's lines that take a set's order or call hash(), found by reading the source."""
    found = set()
    for file in files:
        try:
            tree = ast.parse(Path(file).read_bytes())
        except (OSError, SyntaxError, ValueError):
            continue
        found |= {(file, line) for line in _ordered_sets(tree)}
    return sorted(found)


def _called(node: ast.AST) -> str:
    function = node.func if isinstance(node, ast.Call) else None
    return str(getattr(function, "id", getattr(function, "attr", "")))


def _ordered_sets(tree: ast.AST) -> Iterator[int]:
    names: set[str] = set()

    def is_set(node: ast.AST) -> bool:
        if isinstance(node, ast.BinOp):
            return any(is_set(side) or _called(side) == "keys" for side in (node.left, node.right))
        made = _called(node) in ("set", "frozenset", "union", "intersection", "difference")
        named = isinstance(node, ast.Name | ast.Attribute) and ast.unparse(node) in names
        return made or named or isinstance(node, ast.Set | ast.SetComp)

    nodes = list(ast.walk(tree))
    for node in nodes:
        if isinstance(node, ast.Assign) and is_set(node.value):
            names.update(map(ast.unparse, node.targets))
    sorted_away = {id(inner) for n in nodes if _called(n) == "sorted" for inner in ast.walk(n)}
    for node in nodes:
        if id(node) in sorted_away:
            continue
        if isinstance(node, ast.For | ast.comprehension) and is_set(node.iter):
            yield node.iter.lineno
        elif isinstance(node, ast.Call):
            takes_order = _called(node) in ("list", "tuple", "enumerate", "zip", "iter", "join")
            if _called(node) == "hash" or (takes_order and any(map(is_set, node.args))):
                yield node.lineno

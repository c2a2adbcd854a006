"""Holds up each system call that would change a file, until the file is saved.

This uses seccomp's user notification (Linux 5.5), so it needs no privileges and no compiler, and
it covers native and static programs. If this process dies, those calls fail and change nothing.
"""

import contextlib
import ctypes
import errno
import os
import platform
import struct
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Protocol


class Journal(Protocol):
    def before_write(self, path: str) -> None: ...
    def before_entry_changes(self, path: str) -> None: ...
    def before_rename(self, source: str, target: str, exchange: bool) -> None: ...


@dataclass(frozen=True)
class _Call:
    #: Its number on x86-64 and on 64-bit Arm.
    numbers: tuple[int, int | None]
    effect: Literal["write", "entry", "rename", "link"]
    #: For each path: the argument that holds its folder's descriptor, and the one that holds it.
    paths: tuple[tuple[int | None, int], ...]
    #: The argument that holds `open`'s flags. The mode follows it.
    flags: int | None = None


_PLAIN, _AT = ((None, 0),), ((0, 1),)
_TWO, _TWO_AT = ((None, 0), (None, 1)), ((0, 1), (2, 3))
_CALLS = {
    "open": _Call((2, None), "write", _PLAIN, flags=1),
    "openat": _Call((257, 56), "write", _AT, flags=2),
    "openat2": _Call((437, 437), "write", _AT),
    "creat": _Call((85, None), "write", _PLAIN),
    "truncate": _Call((76, 45), "write", _PLAIN),
    "chmod": _Call((90, None), "write", _PLAIN),
    "fchmodat": _Call((268, 53), "write", _AT),
    "unlink": _Call((87, None), "entry", _PLAIN),
    "unlinkat": _Call((263, 35), "entry", _AT),
    "rmdir": _Call((84, None), "entry", _PLAIN),
    "mkdir": _Call((83, None), "entry", _PLAIN),
    "mkdirat": _Call((258, 34), "entry", _AT),
    "mknod": _Call((133, None), "entry", _PLAIN),
    "mknodat": _Call((259, 33), "entry", _AT),
    "symlink": _Call((88, None), "entry", ((None, 1),)),
    "symlinkat": _Call((266, 36), "entry", ((1, 2),)),
    "link": _Call((86, None), "link", _TWO),
    "linkat": _Call((265, 37), "link", _TWO_AT),
    "rename": _Call((82, None), "rename", _TWO),
    "renameat": _Call((264, 38), "rename", _TWO_AT),
    "renameat2": _Call((316, 276), "rename", _TWO_AT),
}
#: For each processor: its column in `numbers`, its audit code, and the number of `seccomp`.
_MACHINES = {"x86_64": (0, 0xC000003E, 317), "aarch64": (1, 0xC00000B7, 277)}
_WRITES = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
#: The tracer opens its own files with this mode, and is not held up.
_UNWATCHED_MODE = 0o200644
_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_ALLOW, _NOTIFY = 0x7FFF0000, 0x7FC00000
_NO_NEW_PRIVILEGES, _SET_FILTER = 38, 1
#: Give a listener, and leave speculative execution as it is, which would otherwise cost speed.
_FILTER_FLAGS = 8 | 4
#: Since Linux 5.19, a signal need not interrupt a call while its file is being saved.
_UNINTERRUPTED = 32
_RECEIVE, _SEND, _CONTINUE = 0xC0502100, 0xC0182101, 1
_CURRENT_FOLDER, _LONGEST_PATH, _EXCHANGE = -100, 4096, 2


def _watched() -> dict[int, _Call]:
    column = _MACHINES[platform.machine()][0]
    return {n: call for call in _CALLS.values() if (n := call.numbers[column]) is not None}


def _instructions() -> Iterator[tuple[int, int, int, int]]:
    """Each is the operation, how many to skip if true and if false, and the operand."""
    allow, notify = (_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _NOTIFY)
    yield from [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, _MACHINES[platform.machine()][1]), allow]
    yield _LOAD, 0, 0, 0
    for number, call in _watched().items():
        body = [notify]
        if call.flags is not None:
            flags = 16 + 8 * call.flags
            body = [(_LOAD, 0, 0, flags), (_IF_ANY_BIT, 0, 3, _WRITES)]
            body += [(_LOAD, 0, 0, flags + 8), (_IF_EQUAL, 1, 0, _UNWATCHED_MODE), notify, allow]
        yield from [(_IF_EQUAL, 0, len(body), number), *body]
    yield allow


def hold_calls() -> int:
    """Applies to this thread and all that it starts. Returns the descriptor for `serve`."""
    if sys.platform != "linux" or platform.machine() not in _MACHINES:
        raise OSError(errno.ENOSYS, "this needs Linux on x86-64 or 64-bit Arm")
    version = tuple(int(part) for part in platform.release().replace("-", ".").split(".")[:2])
    if version < (5, 5):
        raise OSError(errno.ENOSYS, "this needs Linux 5.5 or newer")
    code = b"".join(struct.pack("HBBI", *instruction) for instruction in _instructions())
    buffer = ctypes.create_string_buffer(code)
    program = struct.pack("HP", len(code) // 8, ctypes.addressof(buffer))
    libc = ctypes.CDLL(None, use_errno=True)
    libc.prctl(_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    flags = _FILTER_FLAGS | _UNINTERRUPTED * (version >= (5, 19))
    listener = libc.syscall(_MACHINES[platform.machine()][2], _SET_FILTER, flags, program)
    if listener < 0:
        raise OSError(ctypes.get_errno(), "the kernel refuses a seccomp listener")
    return listener


def _read(thread: int, address: int, size: int) -> bytes:
    memory = os.open(f"/proc/{thread}/mem", os.O_RDONLY)
    try:
        return os.pread(memory, size, address)
    finally:
        os.close(memory)


def _paths(thread: int, call: _Call, arguments: list[int]) -> Iterator[str]:
    for folder, name in call.paths:
        path = os.fsdecode(_read(thread, arguments[name], _LONGEST_PATH).partition(b"\0")[0])
        if not path.startswith("/"):
            number = _CURRENT_FOLDER if folder is None else ctypes.c_int(arguments[folder]).value
            link = "cwd" if number == _CURRENT_FOLDER else f"fd/{number}"
            path = f"{os.readlink(f'/proc/{thread}/{link}')}/{path}"  # noqa: PTH115
        yield path


def _save(journal: Journal, thread: int, call: _Call, arguments: list[int]) -> None:
    try:
        if call is _CALLS["openat2"] and not (
            int.from_bytes(_read(thread, arguments[2], 8), sys.byteorder) & _WRITES
        ):
            return
        paths = list(_paths(thread, call, arguments))
    except PermissionError:
        raise OSError(errno.EACCES, f"process {thread} hides which file it changes") from None
    except (OSError, OverflowError):  # the caller has died, or the call is about to fail
        return
    if call.effect == "write":
        journal.before_write(*paths)
    elif call.effect == "rename":
        exchange = call is _CALLS["renameat2"] and bool(arguments[4] & _EXCHANGE)
        journal.before_rename(paths[0], paths[1], exchange)
    else:
        for path in paths:  # a second name for a file is a way to change it
            journal.before_entry_changes(path)


def serve(listener: int, journal: Journal) -> None:
    """Runs until the process ends. Raises OSError, with the call still held, if saving fails."""
    import fcntl

    calls = _watched()
    while True:
        request = bytearray(80)
        try:
            fcntl.ioctl(listener, _RECEIVE, request)
        except (FileNotFoundError, InterruptedError):  # the caller has died meanwhile
            continue
        ticket, thread, _, number, _, _, *arguments = struct.unpack("QIIiIQ6Q", request)
        _save(journal, thread, calls[number], arguments)
        with contextlib.suppress(FileNotFoundError):
            fcntl.ioctl(listener, _SEND, struct.pack("QqiI", ticket, 0, 0, _CONTINUE))

"""Lists the system calls that change files, and has the journal save each file beforehand."""

import ctypes
import errno
import os
import platform
import socket
import stat
import struct
import sys
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from rlconform.target.guard import shared
from rlconform.target.guard.locations import CURRENT_FOLDER, Location, View


class _Call(NamedTuple):
    #: Its number on x86-64 and on 64-bit Arm.
    numbers: tuple[int | None, int | None]
    effect: Literal["write", "metadata", "create", "remove", "rename", "link"]
    #: For each path: the argument with its folder's descriptor, and the argument with the path.
    paths: tuple[tuple[int | None, int | None], ...]
    #: Whether it follows a symbolic link in the last part of its first path.
    follows: bool = False
    #: The argument that holds its flags.
    flags: int | None = None


_PLAIN, _AT, _OPEN_FILE = ((None, 0),), ((0, 1),), ((0, None),)
_TWO, _TWO_AT = ((None, 0), (None, 1)), ((0, 1), (2, 3))
#: A write through a descriptor or a mapping needs no row, since the file was opened for writing.
_CALLS = {
    "open": _Call((2, None), "write", _PLAIN, True, flags=1),
    "openat": _Call((257, 56), "write", _AT, True, flags=2),
    "openat2": _Call((437, 437), "write", _AT, True),
    "creat": _Call((85, None), "write", _PLAIN, True),
    "truncate": _Call((76, 45), "write", _PLAIN, True),
    "chmod": _Call((90, None), "metadata", _PLAIN, True),
    "fchmod": _Call((91, 52), "metadata", _OPEN_FILE),
    "fchmodat": _Call((268, 53), "metadata", _AT, True),
    "fchmodat2": _Call((452, 452), "metadata", _AT, True, flags=3),
    "chown": _Call((92, None), "metadata", _PLAIN, True),
    "fchown": _Call((93, 55), "metadata", _OPEN_FILE),
    "lchown": _Call((94, None), "metadata", _PLAIN),
    "fchownat": _Call((260, 54), "metadata", _AT, True, flags=4),
    "utime": _Call((132, None), "metadata", _PLAIN, True),
    "utimes": _Call((235, None), "metadata", _PLAIN, True),
    "futimesat": _Call((261, None), "metadata", _AT, True),
    "utimensat": _Call((280, 88), "metadata", _AT, True, flags=3),
    "setxattr": _Call((188, 5), "metadata", _PLAIN, True),
    "lsetxattr": _Call((189, 6), "metadata", _PLAIN),
    "fsetxattr": _Call((190, 7), "metadata", _OPEN_FILE),
    "setxattrat": _Call((463, 463), "metadata", _AT, True, flags=2),
    "removexattr": _Call((197, 14), "metadata", _PLAIN, True),
    "lremovexattr": _Call((198, 15), "metadata", _PLAIN),
    "fremovexattr": _Call((199, 16), "metadata", _OPEN_FILE),
    "removexattrat": _Call((466, 466), "metadata", _AT, True, flags=2),
    "unlink": _Call((87, None), "remove", _PLAIN),
    "unlinkat": _Call((263, 35), "remove", _AT),
    "rmdir": _Call((84, None), "remove", _PLAIN),
    "mkdir": _Call((83, None), "create", _PLAIN),
    "mkdirat": _Call((258, 34), "create", _AT),
    "mknod": _Call((133, None), "create", _PLAIN),
    "mknodat": _Call((259, 33), "create", _AT),
    "symlink": _Call((88, None), "create", ((None, 1),)),
    "symlinkat": _Call((266, 36), "create", ((1, 2),)),
    "bind": _Call((49, 200), "create", ()),
    "link": _Call((86, None), "link", _TWO),
    "linkat": _Call((265, 37), "link", _TWO_AT, flags=4),
    "rename": _Call((82, None), "rename", _TWO),
    "renameat": _Call((264, 38), "rename", _TWO_AT),
    "renameat2": _Call((316, 276), "rename", _TWO_AT, flags=4),
}
#: For each processor: its column in `numbers`, its audit code, and the number of `seccomp`.
_MACHINES = {"x86_64": (0, 0xC000003E, 317), "aarch64": (1, 0xC00000B7, 277)}
_WRITES = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
#: The tracer opens its own files with this mode, and is not held up.
_UNWATCHED_MODE = 0o200644
_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_ALLOW, _HOLD, _FAIL = 0x7FFF0000, 0x7FF00000, 0x00050000
_NO_NEW_PRIVILEGES, _SET_FILTER = 38, 1
#: Leave speculative execution as it is, which would otherwise cost speed.
_FILTER_FLAGS = 4
#: io_uring bypasses the filter, so it is refused. Programs can do without it, as in Docker.
_IO_URING_SETUP = 425
_NO_FOLLOW, _FOLLOW, _NO_REPLACE, _EXCHANGE, _IN_ROOT = 0x100, 0x400, 1, 2, 0x10
_LONGEST_PATH = 4096


def _watched() -> dict[int, _Call]:
    column = _MACHINES[platform.machine()][0]
    return {n: call for call in _CALLS.values() if (n := call.numbers[column]) is not None}


def _instructions() -> Iterator[tuple[int, int, int, int]]:
    """BPF instructions: the operation, how many to skip if true and if false, and the operand."""
    allow, hold = (_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _HOLD)
    yield from [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, _MACHINES[platform.machine()][1]), hold]
    yield _LOAD, 0, 0, 0
    yield from [(_IF_EQUAL, 0, 1, _IO_URING_SETUP), (_RETURN, 0, 0, _FAIL | errno.ENOSYS)]
    for number, call in _watched().items():
        body = [hold]
        if call.effect == "write" and call.flags is not None:  # the mode follows the flags
            flags = 16 + 8 * call.flags
            body = [(_LOAD, 0, 0, flags), (_IF_ANY_BIT, 0, 3, _WRITES)]
            body += [(_LOAD, 0, 0, flags + 8), (_IF_EQUAL, 1, 0, _UNWATCHED_MODE), hold, allow]
        yield from [(_IF_EQUAL, 0, len(body), number), *body]
    yield allow


def check_system() -> None:
    if sys.platform != "linux" or platform.machine() not in _MACHINES:
        raise OSError(errno.ENOSYS, "this needs Linux on x86-64 or 64-bit Arm")
    version = tuple(int(part) for part in platform.release().replace("-", ".").split(".")[:2])
    if version < (5, 3):
        raise OSError(errno.ENOSYS, "this needs Linux 5.3 or newer")


def hold_calls() -> None:
    """From now on, the listed calls of this process and its descendants stop for its parent."""
    code = b"".join(struct.pack("HBBI", *instruction) for instruction in _instructions())
    buffer = ctypes.create_string_buffer(code)
    program = struct.pack("HP", len(code) // 8, ctypes.addressof(buffer))
    libc = ctypes.CDLL(None, use_errno=True)
    libc.prctl(_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    if libc.syscall(_MACHINES[platform.machine()][2], _SET_FILTER, _FILTER_FLAGS, program) < 0:
        raise OSError(ctypes.get_errno(), "the kernel refuses a seccomp filter")


def _read(thread: int, address: int, size: int) -> bytes:
    memory = os.open(f"/proc/{thread}/mem", os.O_RDONLY)
    try:
        return os.pread(memory, size, address)
    except (OSError, OverflowError):
        raise FileNotFoundError(errno.EFAULT, "a bad address") from None
    finally:
        os.close(memory)


def _text(data: bytes) -> str:
    return os.fsdecode(data.partition(b"\0")[0])


class Saver:
    def __init__(self, journal: Any) -> None:
        self._journal, self._calls = journal, _watched()
        self._machine = _MACHINES[platform.machine()][1]
        self._namespace = os.readlink("/proc/self/ns/mnt")  # noqa: PTH115
        #: What the run has made on mounts that we cannot reach.
        self._foreign: set[str] = set()

    def before(self, thread: int, machine: int, number: int, arguments: Sequence[int]) -> bool:
        """Returns whether the call must end before the next is looked at."""
        if machine != self._machine:
            raise shared.journal.Unprotected(f"process {thread} is a 32-bit program")
        if (call := self._calls.get(number)) is None:  # held by a filter of the program's own
            return False
        return bool(self._journal.examine(lambda: self._save(thread, call, arguments)))

    def _save(self, thread: int, call: _Call, arguments: Sequence[int]) -> bool:
        flags = 0 if call.flags is None else arguments[call.flags]
        try:
            places = list(self._locate(thread, call, arguments, flags))
        except PermissionError:
            raise shared.journal.Unprotected(f"process {thread} hides which file it is") from None
        except (FileNotFoundError, NotADirectoryError, ProcessLookupError):
            return False  # the call is about to fail, or the caller has died
        if not places or any(place.foreign for place in places):
            self._refuse_unless_new(call, places)
            return False
        first, last, journal = places[0], places[-1], self._journal
        if not first.path:
            journal.before_nameless_change(first.handle)
            if call.effect == "link":
                journal.before_create(last.path)
        elif call.effect == "write":
            journal.before_write(first.path, first.alias)
        elif call.effect == "metadata":
            journal.before_metadata_changes(first.path)
        elif call.effect == "create":
            journal.before_create(first.path)
        elif call.effect == "remove":
            journal.before_remove(first.path)
        elif call.effect == "link":
            journal.before_link(first.path, last.path)
        elif not (flags & _NO_REPLACE and last.found):
            journal.before_rename(first.path, last.path, bool(flags & _EXCHANGE))
        # Opening a pipe or a device may wait for another process.
        return call.effect != "write" or not first.found or stat.S_ISREG(first.found.st_mode)

    def _refuse_unless_new(self, call: _Call, places: list[Location]) -> None:
        for place in places:
            name = place.foreign or place.path
            is_new = any(name == new or name.startswith(f"{new}/") for new in self._foreign)
            where = f"{name} is on a mount that only the command has"
            if not place.found and not is_new:
                self._foreign.add(name)
                self._journal.tell(f"{where}, so it cannot be taken away after the run.")
            elif place.found and not is_new:
                harmless = call.effect == "write" and not stat.S_ISREG(place.found.st_mode)
                if call.effect != "create" and not harmless:
                    raise shared.journal.Unprotected(f"{where}, so it could not be put back")

    def _locate(
        self, thread: int, call: _Call, arguments: Sequence[int], flags: int
    ) -> Iterator[Location]:
        follow, confined = call.follows, False
        if call is _CALLS["openat2"]:
            how, _, resolve = struct.unpack("3Q", _read(thread, arguments[2], 24).ljust(24, b"\0"))
            if not how & _WRITES:
                return
            confined = bool(resolve & _IN_ROOT)
        elif call.effect == "metadata":
            follow = follow and not flags & _NO_FOLLOW
        elif call.effect == "link":
            follow = bool(flags & _FOLLOW)
        if call is _CALLS["bind"]:
            address = _read(thread, arguments[1], min(arguments[2] & 0xFFFF, 110))
            if address[:2] == struct.pack("H", socket.AF_UNIX) and (path := _text(address[2:])):
                yield View(thread, self._namespace).locate(CURRENT_FOLDER, path, follow=False)
            return
        view = View(thread, self._namespace)
        for folder, name in call.paths:
            start = CURRENT_FOLDER if folder is None else ctypes.c_int(arguments[folder]).value
            given = name is not None and arguments[name]
            path = _text(_read(thread, given, _LONGEST_PATH)) if given else ""
            into_folder = call.effect == "metadata" and path.endswith("/")
            yield view.locate(start, path, follow or into_folder, confined)
            follow = False

"""Follows a command with ptrace, and lets each call that seccomp holds go on once it is safe.

Seccomp's own listener is not used, because a signal makes a call that waits for it fail with EINTR.
A call that waits here cannot be interrupted. If this process dies, the kernel kills the command.
"""

import ctypes
import errno
import os
import platform
import signal
import struct
from collections import deque
from collections.abc import Callable, Sequence

#: Called with the thread, its processor, the call's number and its arguments. Returns whether
#: other calls must wait until this one has ended.
BeforeCall = Callable[[int, int, int, Sequence[int]], bool]
_PEEK_USER, _POKE_USER, _CONTINUE, _UNTIL_CALL_ENDS = 3, 6, 7, 24
_SEIZE, _LISTEN, _GET_CALL = 0x4206, 0x4208, 0x420E
#: Mark the ends of calls; follow fork, vfork, clone and exec; stop for seccomp; kill on exit.
_OPTIONS = 0x1 | 0x2 | 0x4 | 0x8 | 0x10 | 0x80 | 0x100000
_HELD, _STOPPED, _ALL_THREADS = 7, 128, 0x40000000
_CALL = struct.Struct("4xI16xQ6Q")
#: On x86-64: where a call's result and its number are, and the calls that may be begun again:
#: accept, accept4, connect, the reads and writes, and the waits of epoll, signals and semaphores.
_RESULT, _NUMBER = 80, 120
_REPEATABLE = {43, 288, 42, 0, 1, 19, 20, 44, 45, 46, 47, 232, 281, 441, 128, 65, 220}
#: The kernel's code for "begin again, unless a handler runs".
_REPEAT_IF_UNHANDLED = -514


class Tracer:
    def __init__(self, child: int) -> None:
        self._child = child
        self._ptrace = ctypes.CDLL(None, use_errno=True).ptrace
        self._ptrace.argtypes = [ctypes.c_long, ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p]
        self._ptrace.restype = ctypes.c_long
        if self._ptrace(_SEIZE, child, 0, _OPTIONS) < 0:
            raise OSError(ctypes.get_errno(), "the kernel refuses ptrace")

    def follow(self, before: BeforeCall) -> int:
        """Returns the command's wait status. If `before` raises, the call stays held.

        Calls run one at a time, so that a path still means what it meant when it was looked at.
        """
        held: deque[int] = deque()
        running, call = 0, ctypes.create_string_buffer(_CALL.size)
        while True:
            thread, status = os.waitpid(-1, _ALL_THREADS)
            running = 0 if thread == running else running
            if thread in held:  # it was killed
                held.remove(thread)
            if not os.WIFSTOPPED(status):
                if thread == self._child:
                    return status
            elif status >> 16 == _HELD:
                held.append(thread)
            else:
                self._resume(thread, os.WSTOPSIG(status), status >> 16)
            while held and not running:
                thread = held.popleft()
                if self._ptrace(_GET_CALL, thread, _CALL.size, call) < 0:
                    if ctypes.get_errno() == errno.ESRCH:
                        continue
                    raise OSError(ctypes.get_errno(), "the kernel does not show a held call")
                machine, number, *arguments = _CALL.unpack(call.raw)
                if not before(thread, machine, number, arguments):
                    self._ptrace(_CONTINUE, thread, 0, 0)
                elif self._ptrace(_UNTIL_CALL_ENDS, thread, 0, 0) == 0:
                    running = thread

    def _resume(self, thread: int, number: int, event: int) -> None:
        if event == _STOPPED and number != signal.SIGTRAP:  # it stays stopped until SIGCONT
            self._ptrace(_LISTEN, thread, 0, 0)
        elif event or number == signal.SIGTRAP | 0x80:
            self._ptrace(_CONTINUE, thread, 0, 0)
        else:
            self._hide_interruption(thread)
            self._ptrace(_CONTINUE, thread, 0, number)

    def _hide_interruption(self, thread: int) -> None:
        """Under ptrace, even a signal that is ignored ends a wait such as `epoll_wait`."""
        if (
            platform.machine() == "x86_64"
            and self._ptrace(_PEEK_USER, thread, _RESULT, 0) == -errno.EINTR
            and self._ptrace(_PEEK_USER, thread, _NUMBER, 0) in _REPEATABLE
        ):
            self._ptrace(_POKE_USER, thread, _RESULT, _REPEAT_IF_UNHANDLED)

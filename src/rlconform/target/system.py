"""All that differs between operating systems: namespaces, process trees, memory.

Standard library only, and no import from the package: the supervisor loads this file by path.
"""

import contextlib
import ctypes
import os
import platform
import signal
import socket
import stat
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

LINUX, WINDOWS = sys.platform == "linux", sys.platform == "win32"
_NEW_UTS, _NEW_USER, _NEW_NET = 0x04000000, 0x10000000, 0x40000000
_SET_CHILD_SUBREAPER = 36
_SET_INTERFACE_FLAGS, _UP_AND_RUNNING = 0x8914, 0x41
#: Ray adds about 70 bytes to its temp folder, and a socket's path may have 107.
_LONGEST_TEMP_ROOT = 16
#: Two probes, each with a Ray instance and a few workers that have imported torch.
_BYTES_PER_WORKER = 5 * 2**30


def own_group() -> dict[str, Any]:
    """Popen arguments that keep the terminal's Ctrl-C away from a child."""
    if sys.platform == "win32":
        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    return {"start_new_session": True}


def short_temp_root() -> str:
    root = tempfile.gettempdir()
    plain = root.isascii() and " " not in root and len(root) <= _LONGEST_TEMP_ROOT
    return root if plain or not os.access("/tmp", os.W_OK) else "/tmp"


def memory_bytes() -> int | None:
    """The machine's memory, or the container's limit where that is lower."""
    if sys.platform == "win32":
        return None
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with contextlib.suppress(OSError, ValueError):
        return min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total


def workers_that_fit(wanted: int) -> int:
    """How many of these pytest workers the memory holds."""
    memory = memory_bytes()
    return wanted if memory is None else max(1, min(wanted, memory // _BYTES_PER_WORKER))


def processor() -> str:
    """The CPU's model, as closely as the system tells it."""
    with contextlib.suppress(OSError):
        lines = Path("/proc/cpuinfo").read_text().partition("\n\n")[0].splitlines()
        fields = {key.strip(): text.strip() for key, _, text in (s.partition(":") for s in lines)}
        if "model name" in fields:  # a virtual machine may name only the product line
            return f"{fields['model name']} ({fields.get('cpu family')}/{fields.get('model')})"
    return platform.processor() or platform.machine()


def enter_loopback_namespace() -> bool:
    """Leave this process with loopback as its only network. False, and no change, if refused.

    Ubuntu 24.04 grants the namespace and then refuses to set it up, and there is no way back out.
    So a child tries first. Call this only while the process has one thread.
    """
    if sys.platform != "linux":
        return False
    if (child := os.fork()) == 0:
        try:
            _enter_loopback_namespace()
            os._exit(0)
        finally:
            os._exit(1)
    if os.waitpid(child, 0)[1]:
        return False
    _enter_loopback_namespace()
    return True


def _enter_loopback_namespace() -> None:
    assert sys.platform == "linux"
    import fcntl

    libc = ctypes.CDLL(None, use_errno=True)
    user, group = os.getuid(), os.getgid()
    if libc.unshare(_NEW_NET | _NEW_UTS) != 0:
        if libc.unshare(_NEW_USER | _NEW_NET | _NEW_UTS) != 0:
            raise OSError(ctypes.get_errno(), "the kernel refuses a network namespace")
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP_AND_RUNNING))
    socket.sethostname("localhost")


def allows_namespaces() -> bool:
    """Tried in another process, since there is no way back out of one."""
    trial = "import runpy, sys; sys.exit(not runpy.run_path(sys.argv[1])[sys.argv[2]]())"
    words = [sys.executable, "-I", "-c", trial, __file__, enter_loopback_namespace.__name__]
    return subprocess.run(words).returncode == 0


def adopt_orphans() -> None:
    """Become the parent of every descendant whose own parent dies, so that all can be killed."""
    if LINUX:
        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def is_alive(pid: int) -> bool:
    if sys.platform == "win32":
        kernel = ctypes.windll.kernel32
        handle = kernel.OpenProcess(0x00100000, False, pid)  # SYNCHRONIZE
        running = bool(handle) and kernel.WaitForSingleObject(handle, 0) != 0
        kernel.CloseHandle(handle)
        return running
    if LINUX:
        return _status(pid)[0] not in "ZX"
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True


def reap_orphans(child: "subprocess.Popen[bytes]") -> None:
    """Collect adopted processes that have ended, and leave the child's status to Popen."""
    if sys.platform == "linux":
        with contextlib.suppress(ChildProcessError):
            while ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                if ended.si_pid == child.pid:
                    return
                os.waitpid(ended.si_pid, 0)


def kill_tree(child: "subprocess.Popen[bytes]") -> None:
    """End a child that leads its own group, and all that it started."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(child.pid)], capture_output=True)
    else:
        with contextlib.suppress(OSError):
            os.killpg(child.pid, signal.SIGKILL)
    child.wait()
    while LINUX and (orphans := _children()):
        for pid in orphans:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.01)
        reap_orphans(child)


def inodes_open_for_writing() -> set[tuple[int, int]]:
    """As device and number. Only Linux can tell, and only of processes that we may look into."""
    found = set()
    for folder in Path("/proc").glob("[0-9]*") if LINUX else ():
        with contextlib.suppress(OSError), os.scandir(folder / "fd") as links:
            for link in links:
                with contextlib.suppress(OSError):
                    writes = link.stat(follow_symlinks=False).st_mode & stat.S_IWUSR
                    if writes and stat.S_ISREG((file := link.stat()).st_mode):
                        found.add((file.st_dev, file.st_ino))
    return found


def is_open_for_writing(path: Path) -> bool:
    return path.exists() and (path.stat().st_dev, path.stat().st_ino) in inodes_open_for_writing()


def _status(pid: int) -> tuple[str, int]:
    """A Linux process's state letter and parent."""
    try:
        state, parent = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[:2]
    except (OSError, ValueError):
        return "X", 0
    return state.decode(), int(parent)


def _children() -> list[int]:
    pids = (int(entry.name) for entry in Path("/proc").iterdir() if entry.name.isdigit())
    return [pid for pid in pids if _status(pid)[1] == os.getpid()]

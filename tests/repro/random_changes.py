"""Makes a random tree, or changes one at random. The seed decides everything.

python random_changes.py SEED FOLDER LAST: after change number LAST, the process kills itself.
"""

import contextlib
import ctypes
import mmap
import os
import random
import shutil
import signal
import socket
import stat
import sys

# ruff: noqa: PTH100, PTH101, PTH102, PTH104, PTH105, PTH108, PTH118, PTH123, PTH211
#: Few names, so that changes meet each other.
NAMES = ["a", "b", "c", "d.db", "line\nbreak", os.fsdecode(b"\xff\xfe"), "long" * 63]
FILE_MODES = [0o644, 0o644, 0o600, 0o444, 0o755, 0o200, 0]
FOLDER_MODES = [0o755, 0o755, 0o700, 0o555, 0o300, 0]
_HERE, _EXCHANGE, _FOLLOW = -100, 2, 0x400


def make_tree(seed, top):
    """Fills `top`/work. Some files have another name in `top`/outside, which no change names."""
    rng = random.Random(seed)
    folders, files = [os.path.join(top, "work")], []
    for name in ("work", "outside"):
        os.mkdir(os.path.join(top, name))
    for number in range(rng.randint(3, 18)):
        path, kind = os.path.join(rng.choice(folders), rng.choice(NAMES)), rng.random()
        if os.path.lexists(path):
            continue
        if kind < 0.25:
            os.mkdir(path)
            folders.append(path)
        elif kind < 0.4 and files:
            os.link(rng.choice(files), path)
        elif kind < 0.55:
            os.symlink(rng.choice([*NAMES[:3], *files, *folders]), path)
        elif kind < 0.58:
            os.mkfifo(path)
        else:
            with open(path, "wb") as file:
                file.write(rng.randbytes(rng.choice([0, 10, 5000])))
                file.truncate(rng.choice([None, None, None, 70_000]))
            if rng.random() < 0.2:
                with contextlib.suppress(OSError):  # not every file system has them
                    os.setxattr(path, "user.made", b"before")
            if rng.random() < 0.25:
                os.link(path, os.path.join(top, "outside", str(number)))
            files.append(path)
    for path in [*files, *folders]:
        os.utime(path, ns=(1, rng.randrange(10**18)))
    for path in files:
        os.chmod(path, rng.choice(FILE_MODES))
    for path in reversed(folders[1:]):
        os.chmod(path, rng.choice(FOLDER_MODES))


class Changes:
    """Each method whose name begins with `do_` is one kind of change."""

    def __init__(self, seed):
        self.rng, self.libc = random.Random(seed), ctypes.CDLL(None)
        self.descriptors, self.mappings = [], []

    def old(self):
        found = [
            os.path.join(parent, name)
            for parent, folders, files in os.walk(".")
            for name in folders + files
        ]
        return self.rng.choice(sorted(found) or ["a"])

    def any(self):
        """A path that may be free, and may lead through a symbolic link."""
        chance, name = self.rng.random(), self.rng.choice(NAMES)
        return self.old() if chance < 0.35 else name if chance < 0.7 else f"{self.old()}/{name}"

    def descriptor(self):
        if not self.descriptors or self.rng.random() < 0.3:
            self.do_open()
        return self.rng.choice(self.descriptors)

    def write(self, path, flags):
        file = os.open(path, os.O_WRONLY | os.O_NONBLOCK | flags)
        os.write(file, self.rng.randbytes(self.rng.choice([1, 10, 6000])))
        os.close(file)

    def do_write(self):
        self.write(self.any(), os.O_CREAT | self.rng.choice([0, os.O_TRUNC, os.O_APPEND]))

    def do_write_old(self):
        self.write(self.old(), self.rng.choice([0, os.O_TRUNC, os.O_APPEND]))

    def do_truncate(self):
        os.truncate(self.old(), self.rng.choice([0, 5, 9000]))

    def do_rename(self):
        os.rename(self.old(), self.any())

    def do_replace(self):
        self.write("draft", os.O_CREAT)
        os.replace("draft", self.old())

    def do_exchange(self):
        self.libc.renameat2(
            _HERE, os.fsencode(self.old()), _HERE, os.fsencode(self.old()), _EXCHANGE
        )

    def do_link(self):
        follow = self.rng.choice([0, _FOLLOW])
        self.libc.linkat(_HERE, os.fsencode(self.old()), _HERE, os.fsencode(self.any()), follow)

    def do_symlink(self):
        os.symlink(
            self.rng.choice([self.rng.choice(NAMES), os.path.abspath(self.old())]), self.any()
        )

    def do_unlink(self):
        os.unlink(self.old())

    def do_remove_tree(self):
        if stat.S_ISDIR(os.lstat(path := self.old()).st_mode):  # it would wait on a pipe
            shutil.rmtree(path)

    def do_mkdir(self):
        os.mkdir(self.any())

    def do_mode(self):
        path = self.old()
        os.chmod(path, self.rng.choice(FOLDER_MODES if os.stat(path).st_nlink > 1 else FILE_MODES))  # noqa: PTH116

    def do_times(self):
        os.utime(self.old(), (5, 5), follow_symlinks=self.rng.random() < 0.5)

    def do_owner(self):
        os.chown(self.old(), 4321, 4321, follow_symlinks=self.rng.random() < 0.5)

    def do_attribute(self):
        os.setxattr(self.old(), self.rng.choice(["user.made", "user.other"]), b"during")

    def do_special(self):
        if self.rng.random() < 0.5:
            os.mkfifo(self.any())
        else:
            socket.socket(socket.AF_UNIX).bind(self.any())

    def do_open(self):
        flags = self.rng.choice([os.O_RDONLY, os.O_RDWR]) | os.O_NONBLOCK
        self.descriptors.append(os.open(self.old(), flags))

    def do_through_descriptor(self):
        file = self.descriptor()
        self.rng.choice(
            [
                lambda: os.pwrite(file, b"late", 3),
                lambda: os.ftruncate(file, 2),
                lambda: os.posix_fallocate(file, 0, 80_000),
                lambda: os.fchmod(file, stat.S_IRWXU),
                lambda: os.utime(file, (7, 7)),
                lambda: os.removexattr(file, "user.made"),
                lambda: os.unlink(self.rng.choice(NAMES), dir_fd=file),
                lambda: self.mappings.append(mmap.mmap(file, 1)),
            ]
        )()

    def do_through_proc(self):
        folder = self.rng.choice(["/proc/self/fd", "/dev/fd", f"/proc/{os.getpid()}/fd"])
        rest = self.rng.choice(["", "", "/a"])
        self.write(f"{folder}/{self.descriptor()}{rest}", os.O_TRUNC | os.O_CREAT)

    def do_through_mapping(self):
        for mapping in self.mappings:
            if mapping.size():
                mapping[0] ^= 1

    def do_name_a_descriptor(self):
        unnamed = os.open(".", os.O_TMPFILE | os.O_WRONLY)
        handle = f"/proc/self/fd/{self.rng.choice([unnamed, *self.descriptors])}".encode()
        self.libc.linkat(_HERE, handle, _HERE, os.fsencode(self.any()), _FOLLOW)


def main(seed, folder, last):
    os.chdir(folder)
    changes = Changes(seed)
    kinds = [name for name in dir(changes) if name.startswith("do_")]
    kinds += ["do_rename", "do_unlink", "do_link"] * 2
    for _ in range(last):
        with contextlib.suppress(OSError, ValueError):
            getattr(changes, changes.rng.choice(kinds))()
    os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2], int(sys.argv[3]))

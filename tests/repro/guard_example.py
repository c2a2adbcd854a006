"""Runs examples of the guard's property, and prints what is wrong after each.

python guard_example.py FOLDER SEED...

It is a script so that a test can run it with an ordinary user's rights.
"""

import contextlib
import os
import random
import runpy
import stat
import subprocess
import sys
from pathlib import Path

from rlconform.core.errors import InputError
from rlconform.target.guard.files import FileGuard, FileInUse
from rlconform.target.guard.launcher import Launch

CHANGES = Path(__file__).with_name("random_changes.py")
_MOST_CHANGES = 60


def _walk(folder, lent):
    """What cannot be read is made readable, until `lent` is closed."""
    for path in folder.iterdir():
        yield path, (found := path.lstat())
        needed = 0o500 if stat.S_ISDIR(found.st_mode) else 0o400
        if found.st_mode & needed != needed:
            path.chmod(found.st_mode | needed)
            lent.callback(path.chmod, found.st_mode)
        if stat.S_ISDIR(found.st_mode):
            yield from _walk(path, lent)


def snapshot(top):
    """For each path: its kind, mode, owner, time, content, attributes and other names."""
    names = {}

    def describe(path, each):
        content = path.readlink() if stat.S_ISLNK(each.st_mode) else None
        if stat.S_ISREG(each.st_mode):
            content = path.read_bytes()
        keys = os.listxattr(path, follow_symlinks=False)
        return {
            "mode": each.st_mode,
            "owner": (each.st_uid, each.st_gid),
            "time": stat.S_ISFIFO(each.st_mode) or each.st_mtime_ns,  # a pipe's only shows traffic
            "content": content,
            "attributes": {key: os.getxattr(path, key) for key in keys},
            "names": names[each.st_ino],
            "links": each.st_nlink,
        }

    with contextlib.ExitStack() as lent:
        found = dict(_walk(top, lent))
        for path, each in found.items():
            names.setdefault(each.st_ino, set()).add(path)
        return {path: describe(path, each) for path, each in found.items()}


def differences(before, after):
    strays = [f"{path!r} is new" for path in after.keys() - before.keys()]
    lost = [f"{path!r} is gone" for path in before.keys() - after.keys()]
    changed = [
        f"{path!r} differs in its {key}"
        for path in before.keys() & after.keys()
        for key in before[path]
        if before[path][key] != after[path][key]
    ]
    return sorted([*strays, *lost, *changed])


def example(seed, top):
    """Returns what is wrong afterwards, and whether the run had changed anything."""
    runpy.run_path(str(CHANGES))["make_tree"](seed, top)
    before, rng = snapshot(top), random.Random(-seed)
    guard = FileGuard(top / "work", os.environ, lambda _: None)
    assert not guard.unwatched_because, guard.unwatched_because
    words = [sys.executable, "-I", "-S", str(CHANGES), str(seed), str(top / "work")]
    try:
        with guard.watching("run-1", top.with_name("scratch"), lambda: None) as journal:
            launch = Launch(os.devnull, str(journal))
            command = launch.words(*words, str(rng.randint(1, _MOST_CHANGES)))
            with subprocess.Popen(command, stderr=subprocess.PIPE) as launcher:
                if rng.random() < 0.3:  # the guard is killed too, perhaps in the middle of a copy
                    _kill_midway(launcher, journal, rng)
                errors = launcher.stderr.read()  # which ends once all processes have
            assert not errors, errors.decode()
    except FileInUse:
        # A test beside this one has removed a file, whose inode number this tree has got. The run
        # is then cut short and undone, so the tree must be as it was all the same.
        pass
    except InputError as error:
        return [str(error)], True
    finally:
        guard.finish(lambda *_: False)
    try:
        return differences(before, snapshot(top)), bool(guard.written)
    except OSError as error:
        return [str(error)], True


def _kill_midway(launcher, journal, rng):
    def size():
        return sum(entry.lstat().st_size for entry in journal.iterdir())

    with contextlib.suppress(FileNotFoundError):
        goal = size() + rng.randint(1, 8000)
        while launcher.poll() is None and size() < goal:
            os.sched_yield()
    launcher.kill()


def main(folder, *seeds):
    changed = 0
    for seed in seeds:
        (top := Path(folder, seed)).mkdir()
        wrong, did_change = example(int(seed), top)
        changed += did_change
        if wrong:
            print(f"seed {seed}: {'; '.join(wrong)}"[:1000])
    print(f"{changed} of {len(seeds)} runs changed a file", file=sys.stderr)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Keeps the program's processes traced, and notes how they end and where they may race."""

from __future__ import annotations

import atexit
import os
import sys
from typing import Any, Callable, Mapping

from . import networks, plan, writer
from .frames import PROBE_FOLDER, callers, module_of, nearest_user, owner, place, user_caller, whose
from .hooks import patch, patch_os

#: Called when the process ends.
AT_EXIT: list[Callable[[], None]] = []
#: A worker gets these from its pipe when its parent has finished.
_PARENT_GONE = (EOFError, BrokenPipeError, ConnectionResetError)
_HOOK = f"{PROBE_FOLDER}trace_hook"
#: Calls that take whichever result comes first.
_FIRST_COME = (
    ("multiprocessing.queues", "Queue.get"),
    ("multiprocessing.queues", "SimpleQueue.get"),
    ("multiprocessing.pool", "Pool.imap_unordered"),
    ("multiprocessing.connection", "wait"),
    ("concurrent.futures", "wait"),
    ("concurrent.futures", "as_completed"),
    ("ray", "wait"),
)
#: A pool's worker records no final weights: its tasks vary, and it may be killed before the end.
_in_pool = False


def _finish() -> None:
    if not _in_pool and not _is_ray_worker():
        networks.check_at_exit()
    for call in AT_EXIT:
        call()
    writer.flush_all()
    plan.note("ended")


def _is_ray_worker() -> bool:
    return str(getattr(sys.modules["__main__"], "__file__", "")).endswith("default_worker.py")


def _exit(real: Any, status: int) -> None:
    try:
        _finish()
    finally:
        real(status)


def _crashed(error: BaseException) -> None:
    """A library's helper may fail by design, so the error must touch the training or your code."""
    import traceback

    files = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__)]
    users = any(owner(file) == "user" and file != "<string>" for file in files)
    from_pipe = bool(files) and files[-1].endswith(f"multiprocessing{os.sep}connection.py")
    if isinstance(error, KeyboardInterrupt) or (from_pipe and isinstance(error, _PARENT_GONE)):
        plan.note("signalled", str(plan.process_id()))
    elif not isinstance(error, SystemExit) and (users or writer.thread_has_written()):
        parts = traceback.format_exception(type(error), error, error.__traceback__)
        plan.note("crashed", text="".join(part for part in parts if PROBE_FOLDER not in part))


def _uncaught(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "sys.excepthook":
        _crashed(arguments[2])


def _thread_failed(real: Any, failure: Any) -> None:
    if writer.thread_has_written() and failure.exc_value:
        _crashed(failure.exc_value)
    real(failure)


def _bootstrap(real: Any, process: Any, *args: Any, **kwargs: Any) -> Any:
    global _in_pool
    target = str(getattr(getattr(process, "_target", None), "__module__", ""))
    _in_pool = process.daemon or target.startswith(("concurrent.", "joblib."))
    if not _in_pool:
        networks.keep_inherited()
    run = process.run

    def watched_run() -> None:
        del process.run
        try:
            run()
        except BaseException as error:
            _crashed(error)
            raise

    process.run = watched_run
    return real(process, *args, **kwargs)


def _trial_failed(real: Any, trial: Any, *args: Any, **kwargs: Any) -> Any:
    """Tune catches a trial's error, and the script goes on to exit with 0."""
    plan.note("crashed", text=str(args[0] if args else kwargs.get("exc")))
    return real(trial, *args, **kwargs)


def _waited(real: Any, *args: Any) -> Any:
    child, status = real(*args)
    if child and status:
        plan.note("child failed", str(child), status=status)
    return child, status


def _signalled(real: Any, target: int, number: int) -> None:
    if number:
        plan.note("signalled", str(abs(target)))
    real(target, number)


def _users_call() -> plan.Place | None:
    """The user's line, if only the standard library or Ray's core lies between it and here."""
    for frame in callers():
        if whose(frame) == "user":
            return place(frame)
        module = module_of(frame)
        core = module.startswith(("torch.multiprocessing", "ray.actor", "ray.remote", "ray._"))
        if whose(frame) != "standard" and not (core or module.startswith("ray.util.tracing")):
            break
    return None


def _starts_process(real: Any, *args: Any, **kwargs: Any) -> Any:
    user = _users_call()
    plan.note("starts processes", "user" if user else "library", made=user or nearest_user())
    return real(*args, **kwargs)


def _takes_first(real: Any, *args: Any, **kwargs: Any) -> Any:
    if caller := user_caller():
        plan.note("first come", made=caller)
    return real(*args, **kwargs)


def _with_hook(path: str) -> str:
    return path if _HOOK in path else os.pathsep.join(filter(None, [_HOOK, path]))


def _traced(environment: Mapping[Any, Any]) -> Mapping[Any, Any]:
    """The environment of a child, with the variables that the tracer needs."""
    given = {os.fsdecode(name): value for name, value in environment.items()}
    path = _with_hook(os.fsdecode(given.get("PYTHONPATH", "")))
    return {**given, "PYTHONPATH": path, "RLCONFORM_TRACE": plan.FOLDER, "RLCONFORM_PARENT": "1"}


def _put_variable(real: Any, name: Any, value: Any) -> None:
    """Ray's `runtime_env` sets PYTHONPATH in this way, and then starts the worker."""
    real(name, _with_hook(os.fsdecode(value)) if os.fsdecode(name) == "PYTHONPATH" else value)


def _popen(real: Any, *args: Any, **kwargs: Any) -> None:
    if kwargs.get("env") is not None:
        kwargs["env"] = _traced(kwargs["env"])
    if caller := user_caller():  # `run` and `check_output` wait, so nothing can race
        plan.note("starts processes", "user", made=caller)
    real(*args, **kwargs)


def _execute(real: Any, path: Any, words: Any, *environment: Any) -> None:
    writer.flush_all()
    plan.note("ended")
    real(path, words, *map(_traced, environment))


def install() -> None:
    atexit.register(_finish)
    sys.addaudithook(_uncaught)
    for name, instead in (
        ("_exit", _exit),
        ("waitpid", _waited),
        ("kill", _signalled),
        ("killpg", _signalled),
        ("fork", _starts_process),
        ("putenv", _put_variable),
        ("execv", _execute),
        ("execve", _execute),
    ):
        patch_os(name, instead)
    patch("threading", "excepthook", _thread_failed)
    patch("subprocess", "Popen.__init__", _popen)
    patch("multiprocessing.process", "BaseProcess._bootstrap", _bootstrap)
    patch("multiprocessing.process", "BaseProcess.start", _starts_process)
    patch("ray.actor", "ActorClass._remote", _starts_process)
    patch("ray.remote_function", "RemoteFunction._remote", _starts_process)
    patch("ray.tune.experiment.trial", "Trial.handle_error", _trial_failed)
    for module, name in _FIRST_COME:
        patch(module, name, _takes_first)

"""Ends the work of a thread that takes no request to stop."""

from __future__ import annotations

import ctypes


def raise_in(thread: int, error: type[BaseException]) -> None:
    """The thread with this ident raises it as soon as it runs Python code again."""
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(error))

"""What `--json` prints, and what becomes of output that nobody reads any more."""

import contextlib
import json
import os
import sys
from collections.abc import Iterator
from typing import Any, TextIO

#: The version of the JSON objects.
JSON_SCHEMA = 1


def print_json(verdict: str, **keys: object) -> None:
    print(json.dumps({"schema": JSON_SCHEMA, "verdict": verdict, **keys}, indent=1))


class _Discarding:
    """A stream that goes to the null device once its reader has left."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def _discard(self) -> None:
        null = os.open(os.devnull, os.O_WRONLY)
        os.dup2(null, self._stream.fileno())
        os.close(null)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
        except BrokenPipeError:
            self._discard()
        return len(text)

    def flush(self) -> None:
        try:
            self._stream.flush()
        except BrokenPipeError:
            self._discard()


@contextlib.contextmanager
def closed_pipes_ignored() -> Iterator[None]:
    """Behind `| head`, a command still finishes its work and exits with its verdict."""
    with contextlib.ExitStack() as stack:
        for stream, redirect in (
            (sys.stdout, contextlib.redirect_stdout),
            (sys.stderr, contextlib.redirect_stderr),
        ):
            if stream is not None:  # the process may have been started without it
                stack.callback(stack.enter_context(redirect(_Discarding(stream))).flush)
        yield

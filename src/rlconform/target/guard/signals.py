"""Keeps SIGINT, SIGTERM and SIGHUP from ending the process while files are still changed."""

import contextlib
import signal
import threading
from collections.abc import Iterator, Sequence

SIGNALS = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]


@contextlib.contextmanager
def _caught(numbers: Sequence[int], interrupt: bool) -> Iterator[None]:
    """The first signal that arrived is sent again afterwards."""
    arrived: list[int] = []

    def catch(number: int, _: object) -> None:
        arrived.append(number)
        if interrupt and len(arrived) == 1:
            raise KeyboardInterrupt

    on_main = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, catch) for number in numbers if on_main}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        for number in arrived[:1]:
            signal.raise_signal(number)


def put_off() -> contextlib.AbstractContextManager[None]:
    """A signal takes effect once the block has ended."""
    return _caught(SIGNALS, interrupt=False)


def as_exceptions() -> contextlib.AbstractContextManager[None]:
    """A signal that has no handler lets the block clean up before it ends the process."""
    return _caught([n for n in SIGNALS if signal.getsignal(n) == signal.SIG_DFL], interrupt=True)

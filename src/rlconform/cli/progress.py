"""The progress bar and the signals of a command that runs the user's training."""

import contextlib
import signal
from collections.abc import Iterator

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from rlconform.questions.reproducibility.runs import Say, Show
from rlconform.questions.reproducibility.search import Interrupted
from rlconform.target.guard.signals import SIGNALS


@contextlib.contextmanager
def interrupted_by_signals(arrived: list[int]) -> Iterator[None]:
    """Only the first signal interrupts, so that a second cannot cut the clean-up short."""

    def interrupt(number: int, _: object) -> None:
        arrived.append(number)
        if len(arrived) == 1:
            raise Interrupted

    not_ignored = [number for number in SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, interrupt) for number in not_ignored}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextlib.contextmanager
def progress_bar() -> Iterator[tuple[Show, Say]]:
    console = Console(stderr=True)
    columns = [
        TextColumn("{task.description}"),
        BarColumn(),
        TextColumn("{task.completed} updates"),
    ]
    with Progress(
        *columns,
        TimeElapsedColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task("starting", total=None)

        def show(label: str, updates: int, last: int | None) -> None:
            bar.update(task, description=label, completed=updates, total=last and last + 1)

        def say(text: str) -> None:
            with contextlib.suppress(OSError):  # the terminal may have gone
                console.print(text, markup=False, highlight=False, emoji=False, soft_wrap=True)

        yield show, say

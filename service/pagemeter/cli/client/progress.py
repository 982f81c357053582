"""Progress and messages, all on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from pagemeter.cli.output import printable


class Reporter:
    def __init__(self) -> None:
        self._console = Console(stderr=True)
        self._bar = Progress(
            *("{task.description}", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()),
            console=self._console,
            transient=True,
            redirect_stdout=False,
            disable=not self._console.is_terminal,
        )
        self._task = self._bar.add_task("", total=None)
        self._waited_for: set[str] = set()

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def begin(self, stage: str, total: int) -> None:
        self._bar.reset(self._task, description=stage, total=total)

    def advance(self, steps: int) -> None:
        self._bar.advance(self._task, steps)

    def say(self, line: str) -> None:
        self._console.out(printable(line), highlight=False)

    def waiting(self, reason: str) -> None:
        if reason not in self._waited_for:
            self._waited_for.add(reason)
            self.say(f"Waiting: {reason}")

    @contextmanager
    def paused(self, is_needed: bool) -> Iterator[None]:
        """Take the bar away while something else writes to the terminal."""
        if is_needed:
            self.__exit__()
        try:
            yield
        finally:
            self._bar.start()

"""Gets a PDF's password from the environment or the terminal. Any user could read an argument."""

import getpass
import os
import signal
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Final, TypeVar

from pagemeter.cli.output import one_line
from pagemeter.errors import Code, Problem, wrong_password

T = TypeVar("T")

VARIABLE: Final = "PAGEMETER_PDF_PASSWORD"
PROMPTS_MAX: Final = 3


class Passwords:
    def __init__(
        self, while_asking: Callable[[], AbstractContextManager[None]] = nullcontext
    ) -> None:
        self.given = os.environ.get(VARIABLE, "")
        self._while_asking = while_asking
        self._last_typed = ""

    async def unlock(
        self, path: Path, attempt: Callable[[str], Awaitable[T]], *, has_tried_given: bool = False
    ) -> T:
        """Call `attempt` with passwords until one opens the file. A prompt blocks other tasks."""
        is_wrong = bool(self.given)
        for password in self._candidates(path, has_tried_given):
            try:
                result = await attempt(password)
            except Problem as problem:
                if problem.code is not Code.PASSWORD_REQUIRED:
                    raise
                is_wrong |= bool(password)
            else:
                if password != self.given:
                    self._last_typed = password
                return result
        if is_wrong:
            raise wrong_password()
        detail = f"The PDF needs a password. Set {VARIABLE}, or type it in a terminal."
        raise Problem(Code.PASSWORD_REQUIRED, detail)

    def _candidates(self, path: Path, has_tried_given: bool) -> Iterator[str]:
        if not has_tried_given:
            yield self.given
        if self._last_typed:  # A folder of statements usually has one password.
            yield self._last_typed
        prompt = f"Password for {one_line(path)} (Enter to skip): "
        for count in range(PROMPTS_MAX if sys.stdin and sys.stdin.isatty() else 0):
            if not (typed := self._ask(f"That was wrong. {prompt}" if count else prompt)):
                return
            yield typed

    def _ask(self, prompt: str) -> str:
        # asyncio's own handler would leave Ctrl-C waiting for the line to end.
        handler = signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            with self._while_asking():
                return getpass.getpass(prompt)
        except EOFError:
            return ""
        finally:
            signal.signal(signal.SIGINT, handler)

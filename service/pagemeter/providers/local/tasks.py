"""What a worker can be asked to do.

The server imports this module to name the functions, so each imports the engine only when it runs.
"""

from dataclasses import dataclass
from uuid import UUID

from pagemeter.documents import Document
from pagemeter.providers.protocol import Mode, Page


@dataclass(frozen=True)
class Task:
    ticket: UUID
    number: int
    mode: Mode
    language: str | None
    wanted: frozenset[UUID]
    """The tickets whose documents may be asked for again."""


def load_models() -> None:
    from pagemeter.providers.local import models

    models.load()


def keep_only(wanted: frozenset[UUID]) -> None:
    from pagemeter.providers.local import shelf

    shelf.keep_only(wanted)


def read_page(task: Task, document: Document | None) -> Page | None:
    """None asks for the task again, with its document."""
    from pagemeter.providers.local import shelf

    try:
        book = shelf.take(task.ticket, document)
        return book.read(task.number, task.mode, task.language) if book else None
    finally:
        shelf.keep_only(task.wanted)

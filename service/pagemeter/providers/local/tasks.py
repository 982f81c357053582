"""What a worker can be asked to do.

The server imports this module to name the functions, so each imports the engine only when it runs.
"""

from dataclasses import dataclass
from uuid import UUID

from pagemeter.datamodel.document import Document
from pagemeter.datamodel.options import Mode
from pagemeter.datamodel.responses import PageResult


@dataclass(frozen=True)
class Task:
    document_id: UUID
    number: int
    mode: Mode
    language: str | None
    wanted: frozenset[UUID]
    """The tickets whose documents may be asked for again."""


def load_models() -> None:
    from pagemeter.engine.ocr import models

    models.load()


def keep_only(wanted: frozenset[UUID]) -> None:
    from pagemeter.providers.local import document_cache

    document_cache.keep_only(wanted)


def read_page(task: Task, document: Document | None) -> PageResult | None:
    """None asks for the task again, with its document."""
    from pagemeter.providers.local import document_cache

    try:
        book = document_cache.take(task.document_id, document)
        return book.read(task.number, task.mode, task.language) if book else None
    finally:
        document_cache.keep_only(task.wanted)

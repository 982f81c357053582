"""The documents that a worker keeps open from one page to the next. They never touch the disk."""

from typing import Final
from uuid import UUID

from pagemeter.datamodel.document import Document
from pagemeter.engine.reader import OpenDocument

# Orders take turns, so several are open at once. PDFium's cache for each can grow to about the
# size of its file, on top of the file itself.
OPEN_DOCUMENTS_MAX: Final = 16
OPEN_BYTES_MAX: Final = 150 * 1024 * 1024

_open: dict[UUID, OpenDocument] = {}  # By document_id. The longest unused comes first.


def take(document_id: UUID, document: Document | None) -> OpenDocument | None:
    """The document_id's document, if it is open or can be opened from `document`."""
    book = _open.pop(document_id, None) or (OpenDocument(document) if document else None)
    if book is None:
        return None
    while _open and (
        len(_open) >= OPEN_DOCUMENTS_MAX
        or sum(other.size_bytes for other in (book, *_open.values())) > OPEN_BYTES_MAX
    ):
        _open.pop(next(iter(_open))).close()
    _open[document_id] = book
    return book


def keep_only(wanted: frozenset[UUID]) -> None:
    for document_id in _open.keys() - wanted:
        _open.pop(document_id).close()

"""The documents that a worker keeps open from one page to the next. They never touch the disk."""

from typing import Final, NamedTuple
from uuid import UUID

from cachetools import LRUCache

from pagemeter.datamodel.document import Document
from pagemeter.engine.ocr.models import Models
from pagemeter.engine.reader import DocumentReader, open_document

# Requests take turns, so several documents are open at once. PDFium's cache for each can grow to
# about the size of its file, on top of the file itself.
OPEN_DOCUMENTS_MAX: Final = 16
OPEN_BYTES_MAX: Final = 150 * 1024 * 1024


class _Entry(NamedTuple):
    reader: DocumentReader
    size_bytes: int


class DocumentCache(LRUCache[UUID, _Entry]):
    def __init__(self, models: Models) -> None:
        super().__init__(OPEN_BYTES_MAX, _weight)
        self._models = models

    def open(self, document_id: UUID, document: Document | None) -> DocumentReader | None:
        """The document's reader, if it is open or `document` is given."""
        if document and document_id not in self:
            self[document_id] = _Entry(open_document(document, self._models), len(document.data))
        return self[document_id].reader if document_id in self else None

    def keep_only(self, document_ids: frozenset[UUID]) -> None:
        for document_id in self.keys() - document_ids:
            self.pop(document_id).reader.close()

    def popitem(self) -> tuple[UUID, _Entry]:
        """The cache calls this to evict a document."""
        document_id, entry = super().popitem()
        entry.reader.close()
        return document_id, entry


def _weight(entry: _Entry) -> int:
    """The floor limits the number of documents, and the ceiling lets any one of them fit."""
    return min(max(entry.size_bytes, OPEN_BYTES_MAX // OPEN_DOCUMENTS_MAX), OPEN_BYTES_MAX)

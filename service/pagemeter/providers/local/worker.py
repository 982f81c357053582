"""The state of an OCR process: its models and its open documents."""

from dataclasses import dataclass
from uuid import UUID

from pagemeter.datamodel.document import Document
from pagemeter.datamodel.options import OcrOptions
from pagemeter.datamodel.responses import PageResult
from pagemeter.engine.ocr.languages import Languages
from pagemeter.export.serialize import serialize_page


@dataclass(frozen=True)
class PageTask:
    document_id: UUID
    number: int
    options: OcrOptions
    active_ids: frozenset[UUID]
    """The documents that may be asked for again."""


class OcrWorker:
    def __init__(self, languages: Languages) -> None:
        # The server imports this module to name the methods, and must load no native library.
        from pagemeter.engine.ocr.models import load_models
        from pagemeter.providers.local.document_cache import DocumentCache

        self._documents = DocumentCache(load_models(languages))

    def read_page(self, task: PageTask, document: Document | None) -> PageResult | None:
        """None means that the document is not open here, and must be sent with the task."""
        try:
            reader = self._documents.open(task.document_id, document)
            return serialize_page(reader.read_page(task.number, task.options)) if reader else None
        finally:
            self.close_documents(task.active_ids)

    def close_documents(self, except_ids: frozenset[UUID]) -> None:
        self._documents.keep_only(except_ids)

"""The state of an OCR process: its models and its open documents."""

from dataclasses import dataclass
from typing import Final
from uuid import UUID

from pagemeter.datamodel.document import Document
from pagemeter.datamodel.options import OcrOptions
from pagemeter.datamodel.packing import PackedPage, pack_page
from pagemeter.datamodel.page import BlockType
from pagemeter.engine.ocr.scripts.languages import Languages
from pagemeter.providers.local.to_tree import to_tree

# Those that `read_page` imports.
EXPORT_MODULES: Final = ("pagemeter.export.images", "pagemeter.export.searchable_pdf.extract")


@dataclass(frozen=True)
class PageTask:
    document_id: UUID
    number: int
    options: OcrOptions
    active_ids: frozenset[UUID]
    """The documents that may be asked for again."""
    image_bytes_max: int


class OcrWorker:
    def __init__(self, languages: Languages) -> None:
        # The server imports this module to name the methods, and must load no native library.
        from pagemeter.engine.ocr.models import load_models
        from pagemeter.providers.local.document_cache import DocumentCache

        self._documents = DocumentCache(load_models(languages))

    def read_page(self, task: PageTask, document: Document | None) -> PackedPage | None:
        """None means that the document is not open here, and must be sent with the task."""
        from pagemeter.export.images import add_images
        from pagemeter.export.searchable_pdf.extract import extract_overlay

        try:
            reader = self._documents.open(task.document_id, document)
            if reader is None:
                return None
            include = task.options.include
            read = reader.read_page(task.number, task.options)
            with_words, for_model = task.options.needs_words, bool(task.options.model)
            page = to_tree(read, with_words=with_words, for_model=for_model)
            figures = [block for block in page.blocks if block.type is BlockType.FIGURE]
            if figures and "images" in include:
                add_images(figures, reader.render(task.number), task.image_bytes_max)
            return pack_page(page, extract_overlay(read, reader.pdf) if "pdf" in include else None)
        finally:
            self.close_documents(task.active_ids)

    def close_documents(self, except_ids: frozenset[UUID]) -> None:
        self._documents.keep_only(except_ids)

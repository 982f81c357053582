"""Writes each long part of Azure's result, page after page. This may run in a worker."""

from functools import partial
from typing import Final

from pydantic import TypeAdapter

from pagemeter.api.azure import schemas
from pagemeter.api.azure.documents import DocumentWriter
from pagemeter.api.azure.pages import PageWriter
from pagemeter.api.azure.schemas import AnalyzeResult
from pagemeter.api.http.json_stream import string_chunk
from pagemeter.datamodel.tree import Page

_PAGE_BREAKS: Final = {"text": "\n", "markdown": "\n\n<!-- PageBreak -->\n\n"}
_PAGE_JSON: Final = partial(TypeAdapter(schemas.DocumentPage).dump_json, by_alias=True)
_PARAGRAPH_JSON: Final = partial(TypeAdapter(schemas.DocumentParagraph).dump_json, by_alias=True)
_TABLE_JSON: Final = partial(TypeAdapter(schemas.DocumentTable).dump_json, by_alias=True)

_DOCUMENT_JSON: Final = partial(TypeAdapter(schemas.AnalyzedDocument).dump_json, by_alias=True)


class PartWriter:
    """Use one method of each instance. It keeps the offsets that run on from page to page."""

    def __init__(self, style: AnalyzeResult, is_pdf: bool) -> None:
        self._style, self._is_pdf = style, is_pdf
        self._page_break = _PAGE_BREAKS[style.content_format]
        self._offset = self._paragraph_count = 0

    def content(self, page: Page) -> bytes:
        page_break = self._page_break if self._offset else ""
        return string_chunk(page_break + self._next(page).content)

    def pages(self, page: Page) -> bytes:
        return _PAGE_JSON(self._next(page).page())

    def paragraphs(self, page: Page) -> bytes:
        return b",".join(map(_PARAGRAPH_JSON, self._next(page).paragraphs()))

    def tables(self, page: Page) -> bytes:
        first, writer = self._paragraph_count, self._next(page)
        return b",".join(map(_TABLE_JSON, writer.tables(first)))

    def documents(self, writer: DocumentWriter, page: Page) -> bytes:
        return b",".join(map(_DOCUMENT_JSON, writer.add(page.number, self._next(page))))

    def _next(self, page: Page) -> PageWriter:
        writer = PageWriter(page, self._style, is_pdf=self._is_pdf, offset=self._offset)
        self._offset = writer.end + len(self._page_break)
        self._paragraph_count += writer.paragraph_count
        return writer

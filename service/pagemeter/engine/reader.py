"""Opens a document, and runs the stages over one of its pages at a time."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Protocol

from pagemeter.datamodel.document import Document, Format
from pagemeter.datamodel.options import OcrOptions
from pagemeter.datamodel.page import Page
from pagemeter.documents.integrity import IntegrityCheck
from pagemeter.documents.outline import OutlineReader
from pagemeter.documents.pdf import Pdf
from pagemeter.documents.raster import PageImage, decode_image
from pagemeter.engine.ocr.models import Models
from pagemeter.engine.stages import run_stages
from pagemeter.engine.state import PageState
from pagemeter.engine.text_layer.annotations import hidden_annotations, note_icons
from pagemeter.engine.text_layer.font_check import FontCheck
from pagemeter.engine.text_layer.regions import RegionCache
from pagemeter.engine.text_layer.state import LayerState


class DocumentReader(Protocol):
    pdf: Pdf | None

    def open_page(self, number: int, options: OcrOptions) -> AbstractContextManager[PageState]:
        """The page before any stage has run."""

    def render(self, number: int) -> PageImage: ...

    def close(self) -> None: ...

    def read_page(self, number: int, options: OcrOptions) -> Page:
        with self.open_page(number, options) as state:
            run_stages(state)
            return to_page(state, number)


class ImageReader(DocumentReader):
    def __init__(self, document: Document, models: Models) -> None:
        self.pdf, self._document, self._models = None, document, models

    @contextmanager
    def open_page(self, number: int, options: OcrOptions) -> Iterator[PageState]:
        yield PageState(self.render(number), options, self._models)

    def render(self, number: int) -> PageImage:
        return decode_image(self._document, number)

    def close(self) -> None:
        """Nothing stays open between an image's pages."""


class PdfReader(DocumentReader):
    """Keeps what recurs from page to page: the open file, its fonts and its letterhead."""

    def __init__(self, document: Document, models: Models) -> None:
        self.pdf = self._pdf = Pdf(document)
        self._models, self._regions = models, RegionCache()
        self._integrity = IntegrityCheck(document)
        self._font_check = FontCheck(self._pdf, models.recognizer)
        self._outline = OutlineReader(self._pdf.file)

    @contextmanager
    def open_page(self, number: int, options: OcrOptions) -> Iterator[PageState]:
        with self._pdf.page(number) as page, hidden_annotations(page, note_icons(page)):
            self._integrity.check(page, number)
            layer = LayerState(page, self._font_check) if options.mode == "auto" else None
            headings = self._outline.headings(page.handle, number)
            yield PageState(page, options, self._models, layer, self._regions, headings)

    def render(self, number: int) -> PageImage:
        with self._pdf.page(number) as page:
            return page.image

    def close(self) -> None:
        self._integrity.close()
        self._pdf.close()


def open_document(document: Document, models: Models) -> DocumentReader:
    return (PdfReader if document.format is Format.PDF else ImageReader)(document, models)


def to_page(state: PageState, number: int) -> Page:
    source, transcript = state.source, state.transcript
    assert transcript is not None
    size = source.width, source.height
    return Page(number, *size, transcript.source, state.blocks, state.links, source.dpi)

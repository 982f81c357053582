"""The stages of reading a page."""

from dataclasses import replace

from pagemeter.datamodel.document import Document, Format
from pagemeter.datamodel.options import OcrOptions
from pagemeter.datamodel.page import Page
from pagemeter.documents.integrity import IntegrityCheck
from pagemeter.documents.pdf import Pdf
from pagemeter.documents.raster import PageImage, decode_image
from pagemeter.engine.layout.blocks import find_blocks
from pagemeter.engine.layout.lines import find_lines
from pagemeter.engine.ocr.models import Models
from pagemeter.engine.ocr.reader import Ocr
from pagemeter.engine.text_layer.analysis import analyze_text_layer
from pagemeter.engine.text_layer.annotations import hidden_annotations, note_icons
from pagemeter.engine.text_layer.font_check import FontCheck
from pagemeter.engine.text_layer.links import read_links, visible_links
from pagemeter.engine.text_layer.region_reader import RegionReader
from pagemeter.engine.transcript import Transcript


class ImageReader:
    pdf = None

    def __init__(self, document: Document, models: Models) -> None:
        self._document, self._models = document, models

    def read_page(self, number: int, options: OcrOptions) -> Page:
        image = self.render(number)
        transcript = Ocr.for_language(self._models, options.language).read(image)
        return _lay_out(number, image.width, image.height, transcript)

    def render(self, number: int) -> PageImage:
        return decode_image(self._document, number)

    def close(self) -> None:
        """Nothing stays open between an image's pages."""


class PdfReader:
    """Keeps what recurs from page to page: the open file, its fonts and its letterhead."""

    def __init__(self, document: Document, models: Models) -> None:
        self.pdf, self._models = Pdf(document), models
        self._integrity = IntegrityCheck(document.data, document.page_count)
        self._font_check = FontCheck(self.pdf, models.recognizer)
        self._regions = RegionReader()

    def read_page(self, number: int, options: OcrOptions) -> Page:
        ocr = Ocr.for_language(self._models, options.language)
        with self.pdf.page(number) as page, hidden_annotations(page, note_icons(page)):
            self._integrity.check(page, number)
            layer = analyze_text_layer(page, self._font_check) if options.mode == "auto" else None
            transcript = self._regions.complete(layer, page, ocr) if layer else ocr.read(page.image)
            links = visible_links(read_links(page), transcript)
        read = _lay_out(number, page.width, page.height, transcript)
        return replace(read, links=links, dpi=page.dpi)

    def render(self, number: int) -> PageImage:
        with self.pdf.page(number) as page:
            return page.image

    def close(self) -> None:
        self._integrity.close()
        self.pdf.close()


DocumentReader = ImageReader | PdfReader


def open_document(document: Document, models: Models) -> DocumentReader:
    return (PdfReader if document.format is Format.PDF else ImageReader)(document, models)


def _lay_out(number: int, width: int, height: int, transcript: Transcript) -> Page:
    lines = find_lines(transcript.phrases)
    blocks = find_blocks(transcript.phrases, transcript.image)
    return Page(number, width, height, transcript.source, lines, blocks)

"""An open document of any format, whose pages can be read one by one."""

from pagemeter.datamodel.document import Document, Format
from pagemeter.datamodel.options import Mode
from pagemeter.datamodel.responses import PageResult
from pagemeter.documents.pdf import Pdf, PdfPage
from pagemeter.documents.raster import Picture, decode_image
from pagemeter.engine.ocr import reader
from pagemeter.engine.ocr.reader import Transcript
from pagemeter.engine.text_layer.reader import LayerReader, Source


class OpenDocument:
    def __init__(self, document: Document) -> None:
        self.size_bytes = len(document.data)
        self._document = document
        self._pdf = Pdf(document) if document.format is Format.PDF else None
        self._layer = LayerReader(self._pdf) if self._pdf else None

    def read(self, number: int, mode: Mode, language: str | None) -> PageResult:
        if self._pdf is None:
            picture = decode_image(self._document, number)
            return _page(number, picture, reader.read(picture, language), "ocr")
        with self._pdf.sheet(number) as sheet:
            if self._layer and mode == "auto":
                return _page(number, sheet, *self._layer.read(sheet, language))
            return _page(number, sheet, reader.read(sheet.picture, language), "ocr")

    def close(self) -> None:
        if self._pdf:
            self._pdf.close()


def _page(
    number: int, size: Picture | PdfPage, transcript: Transcript, source: Source
) -> PageResult:
    return PageResult(
        number=number,
        text="\n".join(line.text for line in transcript.lines),
        source=source,
        legible=transcript.legible,
        width=size.width,
        height=size.height,
        lines=transcript.lines,
    )

"""An open document of any format, whose pages can be read one by one."""

from pagemeter.documents import Document, Format
from pagemeter.providers.local import engine
from pagemeter.providers.local.engine import Transcript
from pagemeter.providers.local.pdf import Pdf, Sheet
from pagemeter.providers.local.raster import Picture, decode_image
from pagemeter.providers.local.text_layer.reading import LayerReader, Source
from pagemeter.providers.protocol import Mode, Page


class Book:
    def __init__(self, document: Document) -> None:
        self.size_bytes = len(document.data)
        self._document = document
        self._pdf = Pdf(document) if document.format is Format.PDF else None
        self._layer = LayerReader(self._pdf) if self._pdf else None

    def read(self, number: int, mode: Mode, language: str | None) -> Page:
        if self._pdf is None:
            picture = decode_image(self._document, number)
            return _page(number, picture, engine.read(picture, language), "ocr")
        with self._pdf.sheet(number) as sheet:
            if self._layer and mode == "auto":
                return _page(number, sheet, *self._layer.read(sheet, language))
            return _page(number, sheet, engine.read(sheet.picture, language), "ocr")

    def close(self) -> None:
        if self._pdf:
            self._pdf.close()


def _page(number: int, size: Picture | Sheet, transcript: Transcript, source: Source) -> Page:
    return Page(
        number=number,
        text="\n".join(line.text for line in transcript.lines),
        source=source,
        legible=transcript.legible,
        width=size.width,
        height=size.height,
        lines=transcript.lines,
    )

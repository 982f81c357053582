"""The pages, text and pictures of a document, as far as they can be found without OCR."""

import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import cache
from typing import Final

import pypdfium2.raw as pdfium

from pagemeter.datamodel.document import Document, Format
from pagemeter.documents import counting
from pagemeter.documents.decoders import open_page, open_picture
from pagemeter.documents.pdf import Pdf, PdfPage
from pagemeter.engine.layout.lines import find_lines
from pagemeter.engine.ocr.models import load_paddle_recognizer, load_small_recognizer
from pagemeter.engine.ocr.recognition.cascade import Cascade
from pagemeter.engine.ocr.recognition.lines import Recognizer
from pagemeter.engine.stages import TEXT_LAYER
from pagemeter.engine.text_layer.font_check import FontCheck
from pagemeter.engine.text_layer.state import LayerState
from pagemeter.engine.text_layer.visibility import DOWNSCALE
from pagemeter.errors import Code, Problem
from pagemeter.estimate.schemas import Limits

# A smaller picture is probably a logo, which the model does not need to see.
PICTURE_SHARE_MIN: Final = 0.02
# A page that is mostly picture, with no more text than this, is a stamped scan.
STAMP_CHARACTERS_MAX: Final = 300
SCAN_SHARE_MIN: Final = 0.5

_CLAUDE_IMAGE_FORMATS: Final = (Format.PNG, Format.JPEG, Format.WEBP, Format.GIF)


@dataclass(frozen=True, eq=False)
class SourceFile:
    """Two files are never equal: one that is sent twice counts twice."""

    size_bytes: int
    refused_as: str | None = None
    """Its kind, if Claude takes no file of that kind."""

    @property
    def base64_bytes(self) -> int:
        return 4 * math.ceil(self.size_bytes / 3)


@dataclass(frozen=True)
class PageContent:
    file: SourceFile
    width: float
    """With `height`: points for a PDF's page, pixels for an image."""
    height: float
    is_pdf: bool
    text: str | None = None
    """The text layer, if it is reliable."""
    picture_share: float = 1


@dataclass
class Contents:
    limits: Limits
    password: str = field(default="", repr=False)
    """For every PDF that needs one."""
    pages: list[PageContent] = field(default_factory=list)
    """The pages of all documents."""
    texts: list[str] = field(default_factory=list)
    """This and the next two fields are the rest of a prompt, which every scenario sends."""
    pictures: list[PageContent] = field(default_factory=list)
    framing_tokens: int = 0
    prompt_bytes: int = 0
    """The size of a JSON request, without its files."""

    def add_document(self, data: bytes) -> None:
        document = self._open(data)
        self.pages += (
            self._pdf_pages(document) if document.format is Format.PDF else _frames(document)
        )

    def add_picture(self, data: bytes) -> None:
        if data.startswith(b"GIF8"):  # Models take even an animated GIF, as its first frame.
            with open_picture(data, Format.GIF) as image:
                self.pictures.append(PageContent(SourceFile(len(data)), *image.size, is_pdf=False))
        elif (document := self._open(data)).format is Format.PDF:
            self.pages += self._pdf_pages(document)
        else:
            self.pictures += _frames(document)

    def _open(self, data: bytes) -> Document:
        password = counting.check_password(data, self.password)
        format, page_count = counting.count(data, self.limits.image_pixels, password)
        document = Document(data, format, page_count, password=password)
        if len(self.pages) + len(self.pictures) + document.page_count > self.limits.pages:
            raise Problem(
                Code.TOO_MANY_PAGES, f"An estimate takes at most {self.limits.pages:,} pages."
            )
        counting.validate(document)
        return document

    def _pdf_pages(self, document: Document) -> Iterator[PageContent]:
        with closing(Pdf(document)) as pdf:
            is_encrypted = pdfium.FPDF_GetSecurityHandlerRevision(pdf.file) != -1
            file = SourceFile(len(document.data), "encrypted PDF" if is_encrypted else None)
            font_check = FontCheck(pdf, _recognizer())
            for number, size in pdf.sizes.items():
                with pdf.page(number) as page:
                    yield PageContent(
                        file, size.width, size.height, True, *_text_and_pictures(page, font_check)
                    )


@cache
def _recognizer() -> Recognizer:
    """Loading it takes several times as long as checking a page's fonts."""
    return Cascade(load_small_recognizer(), load_paddle_recognizer())


def _frames(document: Document) -> Iterator[PageContent]:
    is_taken = document.format in _CLAUDE_IMAGE_FORMATS
    file = SourceFile(len(document.data), None if is_taken else document.format.name)
    for number in range(1, document.page_count + 1):
        with open_page(document, number) as image:
            yield PageContent(file, *image.size, is_pdf=False)


def _text_and_pictures(page: PdfPage, font_check: FontCheck) -> tuple[str | None, float]:
    layer = LayerState(page, font_check)
    for stage in TEXT_LAYER:
        stage.step(layer)
    if not layer.background:
        pixels = page.render(DOWNSCALE)
        return None, float(pixels.min() != pixels.max())
    area = sum(region.area for region in layer.ocr_regions)
    share = min(1, area / (page.width * page.height))
    text = "\n".join(line.text for line in find_lines(layer.phrases))
    if share >= SCAN_SHARE_MIN and len(text) <= STAMP_CHARACTERS_MAX:
        return None, share
    return text, share if share >= PICTURE_SHARE_MIN else 0

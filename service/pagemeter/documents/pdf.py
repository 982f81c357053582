"""Opens a PDF in PDFium, and renders its pages as a viewer would."""

import math
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property
from typing import Final

import numpy as np
import pypdfium2 as pdfium
from pypdfium2 import raw

import pdfcount
from pagemeter.datamodel.document import Document
from pagemeter.datamodel.geometry import Box
from pagemeter.datamodel.page import RENDER_DPI
from pagemeter.documents.loading import load_page
from pagemeter.documents.opening import open_in_pdfium
from pagemeter.documents.raster import PIXELS_MAX, PageImage, Pixels
from pagemeter.errors import Code, Problem, describe

# Bounds a very narrow page, whose area says little. It is a receipt of 7 m at 200 dpi.
RENDER_SIDE_PIXELS_MAX: Final = 60_000
# A small crop takes a hundredth of a page's time, unless PDFium must decode a huge image for each.
CROPS_SECONDS_MAX: Final = 0.1

_POINTS_PER_INCH: Final = 72


class PdfPage:
    """One loaded page. `width` and `height` are the pixels that boxes refer to."""

    def __init__(self, page: pdfium.PdfPage, size: pdfcount.Page | None) -> None:
        self.handle = page
        short, long = sorted(page.get_size())
        inches = (max(size.width, size.height) if size else long) / _POINTS_PER_INCH
        scale = min(
            RENDER_DPI * inches / long,
            math.sqrt(PIXELS_MAX / (short * long)),
            RENDER_SIDE_PIXELS_MAX / long,
        )
        self.dpi = scale * long / inches
        scale *= 1 - 1e-7  # The size is rounded up, so a rounding error would add a whole pixel.
        self.width, self.height = (math.ceil(side * scale) for side in page.get_size())
        self.bounds = Box(0, 0, self.width, self.height)
        self._crops_seconds = 0.0

    @cached_property
    def text(self) -> pdfium.PdfTextPage:
        """It closes with the page."""
        return self.handle.get_textpage()

    @cached_property
    def image(self) -> PageImage:
        return PageImage(self.render(), self.width, self.height, self.dpi)

    def crop(self, box: Box) -> Pixels:
        """A part of `image`, which is rendered whole only once that has become cheaper."""
        if self._crops_seconds > CROPS_SECONDS_MAX:
            return self.image.pixels[box.slices]
        began = time.perf_counter()
        pixels = self.render_part(box)
        self._crops_seconds += time.perf_counter() - began
        return pixels

    def render(self, downscale: int = 1) -> Pixels:
        width, height = (math.ceil(side / downscale) for side in (self.width, self.height))
        return self._render(width, height, range(width), range(height))

    def render_part(self, box: Box) -> Pixels:
        """The same pixels as `render()[box.slices]`."""
        rows, columns = box.slices
        width, height = self.width, self.height
        return self._render(width, height, range(width)[columns], range(height)[rows])

    def draw_over(self, pixels: Pixels, *, with_annotations: bool) -> None:
        """Adds the page's active objects to an earlier rendering of the whole page."""
        height, width = pixels.shape[:2]
        self._draw(pixels, (0, 0, width, height), with_annotations)

    def _render(self, width: int, height: int, columns: range, rows: range) -> Pixels:
        """pypdfium2's own method takes three times as long for a glyph."""
        pixels = np.full((len(rows), len(columns), 3), 255, np.uint8)
        if pixels.size:
            self._draw(pixels, (-columns.start, -rows.start, width, height), with_annotations=True)
        return pixels

    def _draw(self, pixels: Pixels, place: tuple[int, ...], with_annotations: bool) -> None:
        bitmap = raw.FPDFBitmap_CreateEx(
            pixels.shape[1], len(pixels), raw.FPDFBitmap_BGR, pixels.ctypes.data, pixels.strides[0]
        )
        if not bitmap:
            raise MemoryError
        flags = raw.FPDF_ANNOT if with_annotations else 0
        raw.FPDF_RenderPageBitmap(bitmap, self.handle, *place, 0, flags)
        if with_annotations and self.handle.formenv:
            raw.FPDF_FFLDraw(self.handle.formenv, bitmap, self.handle, *place, 0, flags)
        raw.FPDFBitmap_Destroy(bitmap)


class Pdf:
    """An open PDF in which PDFium sees the pages that were charged for."""

    def __init__(self, document: Document) -> None:
        try:
            self.file = open_in_pdfium(document)
        except pdfium.PdfiumError as error:
            cause = f"PDFium cannot open the file: error {error.err_code}"
            raise Problem(Code.UNREADABLE_DOCUMENT, cause=cause) from error
        self.on_close = ExitStack()
        self.on_close.callback(self.file.close)
        if (seen := len(self.file)) != document.page_count:
            self.close()
            cause = f"PDFium sees {seen} pages, not {document.page_count}"
            raise Problem(Code.PAGE_COUNT_MISMATCH, cause=cause)
        # PDFium ignores /UserUnit, so only our own reading knows a page's size on paper.
        self.sizes: dict[int, pdfcount.Page] = {}
        with suppress(pdfcount.Refusal):
            self.sizes = dict(enumerate(pdfcount.read_pages(document.data, document.password), 1))

    @contextmanager
    def page(self, number: int) -> Iterator[PdfPage]:
        with ExitStack() as stack:
            try:
                handle = stack.enter_context(closing(load_page(self.file, number)))
                page = PdfPage(handle, self.sizes.get(number))
            except (pdfium.PdfiumError, ValueError, ArithmeticError) as error:
                cause = f"PDFium cannot load page {number}: {describe(error)}"
                raise Problem(Code.UNREADABLE_DOCUMENT, cause=cause) from error
            yield page

    def close(self) -> None:
        self.on_close.close()

"""Some of a document's pages, as a file of their own. This runs in a worker.

The same pages always give the same bytes, so that a remote server can recognize a retry. A locked
PDF's are decrypted, so that the server needs no password.
Libraries are imported where they are used, because the server imports this module too.
"""

import io
from collections.abc import Sequence
from functools import partial
from typing import Final

from PIL import Image

from pagemeter.datamodel.document import Document, Format
from pagemeter.datamodel.sizes import format_size
from pagemeter.documents.images import JPEG_SIDE_PIXELS_MAX, encode_bilevel, encode_image
from pagemeter.documents.opening import open_in_pdfium, open_in_qpdf
from pagemeter.documents.tiff import find_pages
from pagemeter.errors import Code, Problem, describe

# Only sets the size of the paper.
TIFF_DPI: Final = 200
# A frame that was a JPEG gets the first of these at which it does not grow.
JPEG_QUALITIES: Final = (90, 80, 70, 55, 40, 25, 10)
# The PDF objects around one frame, with a full palette, take less than this.
FRAME_OVERHEAD_BYTES: Final = 4096

# Every remote server takes these. Any other format is converted.
_PORTABLE: Final = (Format.PDF, Format.PNG, Format.JPEG, Format.WEBP, Format.TIFF)


def excerpt(document: Document, numbers: Sequence[int], bytes_max: int) -> Document:
    """A file of at most `bytes_max`. If not all the pages fit, it holds only the first ones."""
    is_tiff = document.format is Format.TIFF
    # Servers differ on whether they read past a TIFF's first frame.
    is_whole = len(numbers) == document.page_count and not (is_tiff and len(numbers) > 1)
    if document.format not in _PORTABLE:
        if converted := _convert(document, bytes_max):
            return converted
    elif is_whole and not document.password and len(document.data) <= bytes_max:
        return document
    if is_tiff and (part := _tiff_excerpt(document, numbers, bytes_max)):
        return part
    if document.format is Format.PDF and (part := _pdf_excerpt(document, numbers, bytes_max)):
        return part
    limit = format_size(bytes_max)
    detail = f"Page {numbers[0]:,} alone is over the OCR engine's limit of {limit}."
    raise Problem(Code.DOCUMENT_TOO_LARGE, detail)


def _convert(document: Document, bytes_max: int) -> Document | None:
    """The upright, opaque pixels. A PNG of a photo would be ten times the size of a JPEG."""
    import cv2

    from pagemeter.documents.raster import decode_image

    pixels = decode_image(document, 1).pixels
    lossless: list[tuple[Format, list[int]]] = [(Format.PNG, [cv2.IMWRITE_PNG_COMPRESSION, 3])]
    lossy = [(Format.JPEG, [cv2.IMWRITE_JPEG_QUALITY, quality]) for quality in JPEG_QUALITIES]
    if max(pixels.shape) > JPEG_SIDE_PIXELS_MAX:
        lossy = []
    is_photo = document.format in (Format.HEIC, Format.AVIF)
    for format, options in lossy + lossless if is_photo else lossless + lossy:
        is_encoded, data = cv2.imencode(f".{format}", pixels, options)
        if is_encoded and data.size <= bytes_max:
            return Document(data.tobytes(), format, 1)
    return None


def _pdf_excerpt(document: Document, numbers: Sequence[int], bytes_max: int) -> Document | None:
    import pikepdf
    import pypdfium2 as pdfium

    from pagemeter.documents.subset import copy_pages

    try:
        source = _with_fields_drawn(document, numbers)
        while numbers:
            with open_in_qpdf(source) as whole:
                if (seen := len(whole.pages)) != document.page_count:
                    raise Problem(Code.PAGE_COUNT_MISMATCH, cause=f"qpdf sees {seen} pages")
                with copy_pages(whole, numbers) as part:
                    saved = io.BytesIO()
                    part.save(saved, deterministic_id=True, min_version=whole.pdf_version)
            if len(data := saved.getvalue()) <= bytes_max:
                return Document(data, Format.PDF, len(numbers))
            numbers = numbers[: len(numbers) // 2]
    except (
        pdfium.PdfiumError,
        pikepdf.PdfError,
        pikepdf.PasswordError,
        pikepdf.QpdfRuntimeError,
    ) as error:
        raise Problem(Code.UNREADABLE_DOCUMENT, cause=describe(error)) from None
    return None


def _with_fields_drawn(document: Document, numbers: Sequence[int]) -> Document:
    """A filled-in field may have no appearance. PDFium makes one as it loads the page."""
    import pypdfium2 as pdfium

    from pagemeter.documents.loading import load_page

    with open_in_pdfium(document) as pdf:
        if len(pdf) != document.page_count:
            raise Problem(Code.PAGE_COUNT_MISMATCH, cause=f"PDFium sees {len(pdf)} pages")
        if pdf.get_formtype() == pdfium.raw.FORMTYPE_NONE:
            return document
        for number in numbers:
            load_page(pdf, number).close()
        pdf.save(saved := io.BytesIO(), flags=pdfium.raw.FPDF_REMOVE_SECURITY)
        return Document(saved.getvalue(), Format.PDF, document.page_count)


def _tiff_excerpt(document: Document, numbers: Sequence[int], bytes_max: int) -> Document | None:
    import img2pdf

    pictures, frames = [], find_pages(document.data)
    for number in numbers:
        picture = _encode_frame(document, number, frames[number - 1].stored_bytes)
        if (bytes_max := bytes_max - len(picture) - FRAME_OVERHEAD_BYTES) < 0:
            break
        pictures.append(picture)
    if not pictures:
        return None
    data = img2pdf.convert(pictures, nodate=True, engine=img2pdf.Engine.internal)
    return Document(data, Format.PDF, len(pictures))


def _encode_frame(document: Document, number: int, stored_bytes: int) -> bytes:
    """A file that a PDF can hold as it is. It is lossless, unless the frame was not, or is huge."""
    from pagemeter.documents.decoders import open_page
    from pagemeter.documents.decoders.picture import SIDEWAYS_ORIENTATIONS
    from pagemeter.documents.flattening import flatten
    from pagemeter.documents.raster import downscale_to_fit, upright

    with open_page(document, number) as frame:
        frame.load()
        sample, aspect, orientation = frame.band(0, 1), frame.pixel_aspect, frame.orientation
        is_plain = sample.pixels.mode in ("1", "P") and sample.alpha is None
        pixels = frame.whole() if is_plain else flatten(frame, downscale_to_fit(frame.size))
    pixels = upright(pixels, orientation)
    dpi_down = TIFF_DPI * aspect if orientation in SIDEWAYS_ORIENTATIONS else TIFF_DPI / aspect
    dpi = TIFF_DPI, dpi_down
    if pixels.mode == "L" and not any(pixels.histogram()[1:255]):
        pixels = pixels.convert("1", dither=Image.Dither.NONE)
    if pixels.mode == "1":
        return encode_bilevel(pixels, dpi=dpi)
    encode = partial(encode_image, pixels, dpi=dpi)
    if pixels.mode == "P" or not frame.is_lossy:
        return encode("PNG")
    jpegs = (encode("JPEG", quality=quality, optimize=True) for quality in JPEG_QUALITIES)
    return next((jpeg for jpeg in jpegs if len(jpeg) <= stored_bytes), None) or encode("JPEG")

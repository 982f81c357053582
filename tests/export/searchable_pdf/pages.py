"""Runs both halves of the writer on words that a test gives, in place of OCR's."""

import io
from contextlib import closing, nullcontext

import pikepdf

from pagemeter.datamodel.document import Document, Format
from pagemeter.datamodel.geometry import RotatedBox
from pagemeter.datamodel.page import Block, Line, Page, Phrase, Word
from pagemeter.documents.pdf import Pdf
from pagemeter.documents.raster import decode_image
from pagemeter.documents.sniff import sniff
from pagemeter.export.searchable_pdf import write_pdf
from pagemeter.export.searchable_pdf.extract import extract_overlay
from pagemeter.export.searchable_pdf.leveling import HEIGHT_SHARE

PIXELS_PER_POINT = 200 / 72


def word(text, x=100, y=50, length=60, height=14, angle=0, **more):
    """By its center, in points from the top left of the page as it is shown, at 200 dpi."""
    box = RotatedBox(x, y, length, height / HEIGHT_SHARE, angle)
    return Word(text, box.transformed(PIXELS_PER_POINT), **more)


def searchable(data, *lines, count=1, numbers=None, bytes_max=10**9, password=b""):
    """Each line is a list of words, and every selected page gets them all."""
    document, overlays = Document(data, sniff(data), count, password=password), {}
    lines = [Line([Phrase(words, words[len(words) // 2].box)]) for words in lines]
    blocks = [Block("paragraph", [line], line.bounds) for line in lines]
    with closing(Pdf(document)) if document.format is Format.PDF else nullcontext() as pdf:
        for number in numbers or range(1, count + 1):
            with pdf.page(number) if pdf else nullcontext(decode_image(document, number)) as shown:
                page = Page(number, shown.width, shown.height, "ocr", blocks)
            overlays[number] = extract_overlay(page, pdf)
    return write_pdf(document, overlays, bytes_max)


def opened(data):
    return pikepdf.open(io.BytesIO(data))


def saved(pdf, **options):
    pdf.save(file := io.BytesIO(), **options)
    return file.getvalue()

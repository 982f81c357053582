"""Draws a page's words invisibly, each stretched over its print."""

import zlib

from pikepdf import Matrix, Name, Page, Pdf

from pagemeter.datamodel.geometry import RotatedBox, rotate
from pagemeter.export.searchable_pdf.font import ADVANCE, DESCENT, EM, GlyphlessFont
from pagemeter.export.searchable_pdf.overlay import Overlay


def draw_words(
    pdf: Pdf, page: Page, overlay: Overlay, font: GlyphlessFont, placement: Matrix
) -> None:
    """The words go before the page's own content, which may leave any graphics state behind."""
    # Pages may share their resources, so the name is the same on each, and new to the file.
    name = Name(f"/Pagemeter{font.dictionary.objgen[0]}")
    page.add_resource(font.dictionary, Name.Font, name)
    to_page = Matrix(overlay.matrix) @ placement
    words = (_show(text, box, font, to_page) for text, box in overlay.words)
    content = "\n".join([f"q BT 3 Tr {name} 1 Tf", *words, "ET Q\n"])
    stream = pdf.make_stream(zlib.compress(content.encode()), Filter=Name.FlateDecode)
    page.contents_add(stream, prepend=True)


def _show(text: str, box: RotatedBox, font: GlyphlessFont, to_page: Matrix) -> str:
    # The space after a word lies beyond its box.
    em_width = box.length / max(1, len(text.removesuffix(" "))) * EM / ADVANCE
    dx, dy = rotate(-box.length / 2, box.height * (0.5 + DESCENT / EM), box.angle)
    along, up = rotate(box.height, 0, box.angle), rotate(0, -box.height, box.angle)
    matrix = Matrix(*along, *up, box.x + dx, box.y + dy) @ to_page
    numbers = " ".join(_number(value) for value in matrix.shorthand)
    return f"{numbers} Tm {_number(100 * em_width / box.height)} Tz <{font.encode(text)}> Tj"


def _number(value: float) -> str:
    return f"{value:z.2f}".rstrip("0").rstrip(".")

"""Makes a page's overlay again, after a model has changed its words. This runs in a worker."""

from contextlib import closing

from pagemeter.datamodel import tree
from pagemeter.datamodel.document import Document, Format
from pagemeter.datamodel.geometry import Box
from pagemeter.datamodel.page import Block, Font, Line, Page, Phrase, Word
from pagemeter.documents.pdf import Pdf
from pagemeter.export.searchable_pdf.extract import extract_overlay


def overlay_from_tree(document: Document, page: tree.Page) -> bytes | None:
    """The page's words must have their outlines."""
    assert page.width
    assert page.height
    blocks = [Block(b.type, list(map(_line, b.lines)), Box(*b.box)) for b in page.blocks]
    read = Page(page.number, page.width, page.height, page.source, blocks, dpi=page.dpi)
    if document.format is not Format.PDF:
        return extract_overlay(read, None)
    with closing(Pdf(document)) as pdf:
        return extract_overlay(read, pdf)


def _line(line: tree.Line) -> Line:
    phrases = []
    for word in line.words:
        assert word.outline
        font = Font(word.outline.height) if word.is_from_layer else None
        read = Word(tree.unmark_deleted(word.text), word.outline, word.confidence, font)
        phrases.append(Phrase([read], word.outline))
    return Line(phrases)

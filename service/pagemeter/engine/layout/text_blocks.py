"""Cuts a column of text into blocks, and gives each its type."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Final

from pagemeter.datamodel.geometry import Box
from pagemeter.datamodel.page import Block, BlockType, Font, Passage
from pagemeter.engine.layout.code import code_passages, continues_listing, is_code
from pagemeter.engine.layout.headings import heading_font, is_heading
from pagemeter.engine.layout.lists import Item, find_depths, split_items
from pagemeter.engine.layout.paragraphs import find_passages, split_paragraphs
from pagemeter.engine.layout.prose import CAPTION
from pagemeter.engine.layout.text_lines import Paragraph, TextLine

# "Table 2 shows" starts a sentence, and "Table 2: Results" a caption.
_REFERENCE: Final = re.compile(r"[\w.]*(?<!\.),? [a-z(]")


def find_text_blocks(lines: Sequence[TextLine], body: Font) -> list[Block]:
    """`body` is the font of the page's running text."""
    blocks: list[Block] = []
    for kind, run in groupby(_classify(split_paragraphs(lines), body), lambda pair: pair[0]):
        items = [item for _, item in run]
        if kind is BlockType.LIST:
            blocks.append(_block(kind, _lines(items), _list_passages(items)))
        elif kind is BlockType.CODE:
            blocks.append(_block(kind, _lines(items), code_passages(_lines(items))))
        else:
            blocks += [_block(kind, item.lines, find_passages(item.lines)) for item in items]
    return blocks


def _classify(paragraphs: Sequence[Paragraph], body: Font) -> Iterator[tuple[BlockType, Item]]:
    listing: list[TextLine] = []
    for lines, below in zip(paragraphs, [*paragraphs[1:], None], strict=False):
        items, whole = split_items(lines), Item(lines, None)
        is_listed = len(items) > 1 or not (items[0].marker or "a")[0].isalnum()
        is_listing = is_code(lines, body) or (listing and continues_listing(listing, lines))
        listing = [*listing, *lines] if is_listing else []
        if lines[0].is_illegible:
            yield BlockType.ILLEGIBLE, whole
        elif _is_caption(lines[0].text):
            yield BlockType.CAPTION, whole
        elif is_listing:
            yield BlockType.CODE, whole
        elif not is_listed and is_heading(lines, below, body):
            yield BlockType.HEADING, whole
        else:
            for item in items:
                yield BlockType.PARAGRAPH if item.marker is None else BlockType.LIST, item


def _is_caption(text: str) -> bool:
    found = CAPTION.match(text)
    return found is not None and not _REFERENCE.match(text, found.end())


def _list_passages(items: Sequence[Item]) -> list[Passage]:
    passages = []
    for item, depth in zip(items, find_depths(items), strict=True):
        first, *rest = find_passages(item.lines)
        passages += [replace(first, indent=depth, marker=item.marker), *rest]
    return passages


def _lines(items: Sequence[Item]) -> list[TextLine]:
    return [line for item in items for line in item.lines]


def _block(kind: BlockType, text: Paragraph, passages: Sequence[Passage]) -> Block:
    lines = [line.line for line in text]
    font = heading_font(text[0]) if kind is BlockType.HEADING else None
    box = Box.around(line.bounds for line in lines)
    return Block(kind, lines, box, passages=passages, font=font)

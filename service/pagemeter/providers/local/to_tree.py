"""Turns the engine's page into a page of the document tree."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from msgspec.structs import replace

from pagemeter.datamodel import tree
from pagemeter.datamodel.geometry import Box, RotatedBox
from pagemeter.datamodel.page import (
    Block,
    BlockType,
    Cell,
    Line,
    Page,
    Passage,
    Word,
    join_words,
    mean_confidence,
    split_at_spaces,
)
from pagemeter.providers.local.unwrap import Unwrapper


def to_tree(page: Page, *, with_words: bool = False, for_model: bool = False) -> tree.Page:
    """`for_model` adds the words with what rereading needs of them."""
    with_words |= for_model
    converter = _Converter(page, with_words, for_model)
    return tree.Page(
        number=page.number,
        source=page.source,
        width=page.width,
        height=page.height,
        dpi=page.dpi and round(page.dpi, 4),
        blocks=[converter.block(block, index) for index, block in enumerate(page.blocks)],
        links=list(dict.fromkeys(link.url for link in page.links)),
        is_legible=page.is_legible,
        is_charged=page.is_read,
        has_words=with_words,
    )


class _Converter:
    def __init__(self, page: Page, with_words: bool, for_model: bool) -> None:
        self._for_model = for_model
        self._page, self._with_words, self._unwrapper = page, with_words, Unwrapper(page)

    def block(self, block: Block, index: int) -> tree.Block:
        """Every heading is of level 1 until `structure` has seen the whole document."""
        words, font = [word for line in block.lines for word in line.words], block.font
        is_from_layer = bool(words) and all(word.font for word in words)
        return tree.Block(
            id=tree.block_id(self._page.number, index),
            type=block.type,
            box=self._pixels(block.box),
            confidence=_confidence(words) if words else 1,
            source="text_layer" if is_from_layer and self._page.source == "ocr" else None,
            lines=[self._line(line) for line in block.lines],
            passages=[self._passage(passage, block.type) for passage in _passages(block)],
            cells=self._cells(block) if block.cells else [],
            header_rows=block.header_rows,
            level=1 if font else None,
            font=tree.Font(round(font.size, 1), font.is_bold) if font else None,
            bookmark_level=block.bookmark_level,
            tag_level=block.tag_level,
            column_extents=self._column_extents(block.cells),
        )

    def _column_extents(self, cells: Sequence[Cell]) -> list[tuple[int, int] | None]:
        count = max((cell.column + cell.column_span for cell in cells), default=0)
        columns: list[list[Box]] = [[] for _ in range(count)]
        for cell in (cell for cell in cells if cell.column_span == 1):
            columns[cell.column] += (line.bounds for line in cell.lines)
        return [self._pixels(Box.around(boxes))[::2] if boxes else None for boxes in columns]

    def _line(self, line: Line) -> tree.Line:
        words = [self._word(parts) for parts in self._kept_words(line)]
        return tree.Line(_text(line), self._pixels(line.bounds), _confidence(line.words), words)

    def _word(self, parts: Sequence[Word]) -> tree.Word:
        box = self._pixels(Box.around(part.box.bounds for part in parts))
        word = tree.Word(_word_text(parts), box, _confidence(parts))
        if self._for_model:
            word.outline = RotatedBox.around([part.box for part in parts])
            word.is_from_layer = all(part.font for part in parts)
        return word

    def _passage(self, passage: Passage, kind: BlockType) -> tree.Passage:
        if kind is BlockType.CODE:
            spans = [tree.Span(" ".join(map(_text, passage.lines)))]
        else:
            spans = self._unwrapper.unwrap(passage.lines)
        return tree.Passage(spans, passage.indent, passage.marker)

    def _cells(self, table: Block) -> list[tree.Cell]:
        words = (parts for line in table.lines for parts in self._kept_words(line))
        indexes = {parts[0]: index for index, parts in enumerate(words)}
        return [self._cell(cell, indexes) for cell in table.cells]

    def _cell(self, cell: Cell, indexes: dict[Word, int]) -> tree.Cell:
        text = printed = " ".join(map(_text, cell.lines))
        is_struck = any(map(_has_struck_words, cell.lines))
        if is_struck or len(cell.lines) > 1:
            spans = [replace(span, url=None) for span in self._unwrapper.unwrap(cell.lines)]
            text = tree.plain_text(spans)
        return tree.Cell(
            row=cell.row,
            column=cell.column,
            row_span=cell.row_span,
            column_span=cell.column_span,
            text=text,
            box=self._pixels(cell.box),
            words=[indexes[word] for line in cell.lines for word in line.words if word in indexes],
            printed_text=printed if printed != text else None,
            spans=spans if is_struck else [],
        )

    def _kept_words(self, line: Line) -> list[list[Word]]:
        return list(_words(line)) if self._with_words else []

    def _pixels(self, box: Box) -> tree.PixelBox:
        return tree.pixel_box(box, self._page.width, self._page.height)


def _words(line: Line) -> Iterator[list[Word]]:
    """Each word's parts. It has several if its font changes, or if it is a struck-out stretch."""
    for phrase in line.phrases:
        for is_struck, group in groupby(phrase.words, lambda word: word.is_struck):
            run = list(group)
            yield from [run] if is_struck else split_at_spaces(run)


def _word_text(parts: Sequence[Word]) -> str:
    return tree.mark_deleted(join_words(parts)) if parts[0].is_struck else join_words(parts)


def _text(line: Line) -> str:
    return " ".join(map(_word_text, _words(line))) if _has_struck_words(line) else line.text


def _has_struck_words(line: Line) -> bool:
    return any(word.is_struck for word in line.words)


def _passages(block: Block) -> Sequence[Passage]:
    if block.cells:
        return []
    if block.type in (BlockType.TITLE, BlockType.HEADING):
        return [Passage(block.lines)]
    return block.passages or [Passage([line]) for line in block.lines]


def _confidence(words: Sequence[Word]) -> float:
    return round(mean_confidence(words), 3)

"""Writes one page in Azure's format.

The content is written block by block, so that each paragraph, table and cell has a single span.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import count, groupby
from typing import Final, NamedTuple

from pagemeter.api.azure.schemas import (
    AnalyzeResult,
    BoundingRegion,
    DocumentLine,
    DocumentPage,
    DocumentParagraph,
    DocumentSpan,
    DocumentTable,
    DocumentTableCell,
    DocumentWord,
)
from pagemeter.api.azure.spans import Excerpt, Extent, SpanConverter
from pagemeter.datamodel.geometry import Box
from pagemeter.datamodel.page import RENDER_DPI, BlockType
from pagemeter.datamodel.tree import Block, Cell, Page, Word
from pagemeter.export.markdown import write_blocks

_ROLES: Final = {
    BlockType.TITLE: "title",
    BlockType.HEADING: "sectionHeading",
    BlockType.HEADER: "pageHeader",
    BlockType.FOOTER: "pageFooter",
    BlockType.FOOTNOTE: "footnote",
    BlockType.FORMULA: "formulaBlock",
}


class _WrittenBlock(NamedTuple):
    block: Block
    excerpt: Excerpt

    def cell_extents(self) -> Iterator[Extent]:
        return self.excerpt.locate(cell.text for cell in self.block.cells)


class Placement(NamedTuple):
    region: BoundingRegion
    spans: list[DocumentSpan]
    confidence: float = 1


class PageWriter:
    """`offset` is where the page's content starts in the whole result's."""

    def __init__(self, page: Page, style: AnalyzeResult, *, is_pdf: bool, offset: int) -> None:
        self._source, self._is_pdf = page, is_pdf
        self._is_layout = style.model_id == "prebuilt-layout"
        self._is_markdown = style.content_format == "markdown"
        pixels_per_unit = (page.dpi or RENDER_DPI) if is_pdf else 1
        # Rounding is slow, and a page's words share most of their edges.
        self._length = cache(lambda pixels: round(pixels / pixels_per_unit, 4))

        self._blocks: list[_WrittenBlock] = []
        self.content = (page.given_markdown or "") if self._is_markdown else page.text
        if page.blocks and page.given_markdown is None:
            self.content = self._write_blocks()
        self._spans = SpanConverter(self.content, offset, style.string_index_type)
        self.end = self._spans.end

    @property
    def paragraph_count(self) -> int:
        return sum(_paragraph_count(written.block) for written in self._blocks)

    def page(self) -> DocumentPage:
        source = self._source
        words, lines = list[DocumentWord](), list[DocumentLine]()
        for written, placed, extents in self._words_by_block:
            words += map(self._word, placed, extents)
            lines += self._lines(written, placed, extents)
        if not words:  # Not every provider gives words.
            excerpt = Excerpt(self.content, 0, self._is_markdown)
            found = zip(source.lines, excerpt.locate(n.text for n in source.lines), strict=True)
            lines = [self._line(line.text, line.box, extent) for line, extent in found]
        return DocumentPage(
            page_number=source.number,
            width=source.width and self._length(source.width),
            height=source.height and self._length(source.height),
            unit="inch" if self._is_pdf else "pixel",
            words=words,
            lines=lines,
            spans=[self._spans.span(Extent(0, len(self.content)))],
            legible=source.is_legible,
            charged=source.is_charged,
        )

    def paragraphs(self) -> Iterator[DocumentParagraph]:
        """As in Azure, a cell's text is also a paragraph."""
        for written in self._blocks:
            block = written.block
            for cell, extent in zip(block.cells, written.cell_extents(), strict=True):
                if cell.text:
                    yield self._paragraph(cell.text, cell.box, extent)
            if not block.cells:
                text, role = " ".join(block.text.split()), _ROLES.get(block.type)
                paragraph = self._paragraph(text, block.box, written.excerpt.extent)
                yield {"role": role, **paragraph} if role and self._is_layout else paragraph

    def tables(self, first_paragraph: int) -> Iterator[DocumentTable]:
        """`first_paragraph` is the number of paragraphs on the pages before."""
        for written in self._blocks:
            if cells := written.block.cells:
                indexes = count(first_paragraph)
                placed = zip(cells, written.cell_extents(), strict=True)
                yield DocumentTable(
                    row_count=max(cell.row + cell.row_span for cell in cells),
                    column_count=max(cell.column + cell.column_span for cell in cells),
                    cells=[self._cell(cell, written.block, at, indexes) for cell, at in placed],
                    bounding_regions=self._regions(written.block.box),
                    spans=[self._spans.span(written.excerpt.extent)],
                )
            first_paragraph += _paragraph_count(written.block)

    def place(self, box: Sequence[int]) -> Placement:
        """That of the words in a box. Each run of them in the content is one span."""
        left, top, right, bottom = box

        def is_inside(pair: tuple[Word, Extent]) -> bool:
            x0, y0, x1, y1 = pair[0].box
            return left <= (x0 + x1) / 2 <= right and top <= (y0 + y1) / 2 <= bottom

        runs = [
            list(run)
            for _, words, extents in self._words_by_block
            for inside, run in groupby(zip(words, extents, strict=True), is_inside)
            if inside
        ]
        spans = [self._spans.span(Extent(run[0][1].start, run[-1][1].end)) for run in runs]
        confidence = min((word.confidence for run in runs for word, _ in run), default=1)
        return Placement(self._regions(box)[0], spans, confidence)

    def place_whole(self) -> Placement:
        [region] = self._regions((0, 0, self._source.width or 0, self._source.height or 0))
        return Placement(region, [self._spans.span(Extent(0, len(self.content)))])

    @cached_property
    def _words_by_block(self) -> list[tuple[_WrittenBlock, list[Word], list[Extent]]]:
        blocks = [(written, written.block.words) for written in self._blocks]
        return [
            (written, words, list(written.excerpt.locate(word.text for word in words)))
            for written, words in blocks
        ]

    def _write_blocks(self) -> str:
        page, start = self._source, 0
        if self._is_markdown:  # Azure's tables are always HTML, and its clients look for the tags.
            separator, parts = "\n\n", write_blocks(page, "html")
        else:
            separator, parts = "\n", list(map(_plain_text, page.blocks))
        for block, part in zip(page.blocks, parts, strict=True):
            if part:
                self._blocks.append(_WrittenBlock(block, Excerpt(part, start, self._is_markdown)))
                start += len(part) + len(separator)
        return separator.join(filter(None, parts))

    def _lines(
        self, written: _WrittenBlock, words: list[Word], extents: list[Extent]
    ) -> Iterator[DocumentLine]:
        """Azure's lines, unlike ours, end with their cell."""
        cell_ends = [extent.end for extent in written.cell_extents()]
        lines = {id(word): n for n, line in enumerate(written.block.lines) for word in line.words}

        def line_and_cell(pair: tuple[Word, Extent]) -> tuple[int, int]:
            return lines[id(pair[0])], bisect_right(cell_ends, pair[1].start)

        for _, run in groupby(zip(words, extents, strict=True), line_and_cell):
            line, places = zip(*run, strict=True)
            text = " ".join([word.text for word in line])
            box = Box.around([word.box for word in line])
            yield self._line(text, box, Extent(places[0].start, places[-1].end))

    def _word(self, word: Word, extent: Extent) -> DocumentWord:
        polygon, span = self._polygon(word.box), self._spans.span(extent)
        return {
            "content": word.text,
            "polygon": polygon,
            "confidence": word.confidence,
            "span": span,
        }

    def _line(self, text: str, box: Sequence[float], extent: Extent) -> DocumentLine:
        return {"content": text, "polygon": self._polygon(box), "spans": [self._spans.span(extent)]}

    def _paragraph(self, text: str, box: Sequence[float], extent: Extent) -> DocumentParagraph:
        spans = [self._spans.span(extent)]
        return {"content": text, "bounding_regions": self._regions(box), "spans": spans}

    def _cell(
        self, cell: Cell, table: Block, extent: Extent, paragraphs: Iterator[int]
    ) -> DocumentTableCell:
        return {
            "kind": "columnHeader" if cell.row < table.header_rows else "content",
            "row_index": cell.row,
            "column_index": cell.column,
            "row_span": cell.row_span,
            "column_span": cell.column_span,
            "content": cell.text,
            "bounding_regions": self._regions(cell.box),
            "spans": [self._spans.span(extent)] if cell.text else [],
            "elements": [f"/paragraphs/{next(paragraphs)}"] if cell.text else [],
        }

    def _regions(self, box: Sequence[float]) -> list[BoundingRegion]:
        return [{"page_number": self._source.number, "polygon": self._polygon(box)}]

    def _polygon(self, box: Sequence[float]) -> list[float]:
        left, top, right, bottom = map(self._length, box)
        return [left, top, right, top, right, bottom, left, bottom]


def _plain_text(block: Block) -> str:
    if not block.cells:
        return block.text
    rows = groupby(block.cells, lambda cell: cell.row)
    return "\n".join("\t".join(cell.text for cell in row) for _, row in rows)


def _paragraph_count(block: Block) -> int:
    return sum(bool(cell.text) for cell in block.cells) if block.cells else 1

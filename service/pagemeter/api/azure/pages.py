"""Writes one page in Azure's format.

The content is written block by block, so that each paragraph, table and cell has a single span.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate, groupby
from typing import Final

from pagemeter.api.azure import schemas
from pagemeter.api.azure.schemas import AnalyzeResult
from pagemeter.api.azure.spans import Excerpt, Extent, SpanConverter
from pagemeter.datamodel.geometry import Box
from pagemeter.datamodel.page import RENDER_DPI, BlockType
from pagemeter.datamodel.responses import (
    BlockResult,
    CellResult,
    LineResult,
    PageResult,
    WordResult,
)
from pagemeter.export.formats import is_made_of_blocks
from pagemeter.export.markdown import write_table
from pagemeter.export.words import words_by_block

_ROLES: Final = {
    BlockType.TITLE: "title",
    BlockType.HEADING: "sectionHeading",
    BlockType.HEADER: "pageHeader",
    BlockType.FOOTER: "pageFooter",
    BlockType.FOOTNOTE: "footnote",
}


class PageWriter:
    """`offset` and `paragraph_count` are what the pages before it add up to."""

    def __init__(
        self,
        page: PageResult,
        style: AnalyzeResult,
        *,
        is_pdf: bool,
        offset: int,
        paragraph_count: int,
    ) -> None:
        self._source, self._paragraph_count = page, paragraph_count
        self._is_layout = style.model_id == "prebuilt-layout"
        self._is_markdown = style.content_format == "markdown"
        pixels_per_unit = (page.dpi or RENDER_DPI) if is_pdf else 1
        # Rounding is slow, and a page's words share most of their edges.
        self._length = cache(lambda pixels: round(pixels / pixels_per_unit, 4))
        self._line_numbers = _line_numbers(page)

        blocks = page.blocks if is_made_of_blocks(page) else []
        parts = [self._write(block) for block in blocks]
        separator = "\n\n" if self._is_markdown else "\n"
        whole = page.markdown if self._is_markdown else page.text
        self.content = separator.join(filter(None, parts)) if blocks else whole
        self._spans = SpanConverter(self.content, offset, style.string_index_type)
        self.end = self._spans.end

        self.paragraphs: list[schemas.DocumentParagraph] = []
        self.tables: list[schemas.DocumentTable] = []
        self.page = schemas.DocumentPage(
            page_number=page.number,
            width=page.width and self._length(page.width),
            height=page.height and self._length(page.height),
            unit="inch" if is_pdf else "pixel",
            words=[],
            lines=[],
            spans=[self._spans.span(Extent(0, len(self.content)))],
            legible=page.legible,
            charged=page.charged,
        )
        start = 0
        for block, part, words in zip(blocks, parts, words_by_block(page), strict=False):
            if part:
                self._add_block(block, words, Excerpt(part, start, self._is_markdown))
                start += len(part) + len(separator)
        if not self.page.words:  # Not every provider gives words.
            excerpt = Excerpt(self.content, 0, self._is_markdown)
            extents = excerpt.locate(line.text for line in page.lines)
            for line, extent in zip(page.lines, extents, strict=True):
                self._add_line(line.text, line.box, extent)

    def _write(self, block: BlockResult) -> str:
        if not block.cells:
            return block.markdown if self._is_markdown else block.text
        if self._is_markdown:  # Azure's tables are always HTML, and its clients look for the tags.
            return write_table(block.cells, "html")
        rows = groupby(block.cells, lambda cell: cell.row)
        return "\n".join("\t".join(cell.text for cell in row) for _, row in rows)

    def _add_block(self, block: BlockResult, words: list[WordResult], excerpt: Excerpt) -> None:
        cells = block.cells or []
        cell_extents = list(excerpt.locate(cell.text for cell in cells))
        self._add_words(words, excerpt, [extent.end for extent in cell_extents])
        if not cells:
            role = _ROLES.get(block.type) if self._is_layout else None
            self._add_paragraph(" ".join(block.text.split()), block.box, excerpt.extent, role)
            return
        written = [self._add_cell(*pair) for pair in zip(cells, cell_extents, strict=True)]
        if self._is_layout:
            table = schemas.DocumentTable(
                row_count=max(cell.row + cell.row_span for cell in cells),
                column_count=max(cell.column + cell.column_span for cell in cells),
                cells=written,
                bounding_regions=self._regions(block.box),
                spans=[self._spans.span(excerpt.extent)],
            )
            self.tables.append(table)

    def _add_words(self, words: list[WordResult], excerpt: Excerpt, cell_ends: list[int]) -> None:
        """Adds their lines too. Azure's lines, unlike ours, end with their block or cell."""
        placed = list(zip(words, excerpt.locate(word.text for word in words), strict=True))
        self.page.words += [
            schemas.DocumentWord(
                content=word.text,
                polygon=self._polygon(word.box),
                confidence=word.confidence,
                span=self._spans.span(extent),
            )
            for word, extent in placed
        ]

        def line_of(pair: tuple[WordResult, Extent]) -> tuple[int, int]:
            return self._line_numbers[id(pair[0])], bisect_right(cell_ends, pair[1].start)

        for _, run in groupby(placed, line_of):
            line, extents = zip(*run, strict=True)
            text = " ".join(word.text for word in line)
            box = Box.around(Box(*word.box) for word in line)
            self._add_line(text, box, Extent(extents[0].start, extents[-1].end))

    def _add_line(self, text: str, box: Sequence[float], extent: Extent) -> None:
        spans = [self._spans.span(extent)]
        self.page.lines.append(
            schemas.DocumentLine(content=text, polygon=self._polygon(box), spans=spans)
        )

    def _add_cell(self, cell: CellResult, extent: Extent) -> schemas.DocumentTableCell:
        """As in Azure, a cell's text is also a paragraph."""
        pointer = f"/paragraphs/{self._paragraph_count + len(self.paragraphs)}"
        if cell.text:
            self._add_paragraph(cell.text, cell.box, extent)
        return schemas.DocumentTableCell(
            kind="content" if cell.row else "columnHeader",
            row_index=cell.row,
            column_index=cell.column,
            row_span=cell.row_span,
            column_span=cell.column_span,
            content=cell.text,
            bounding_regions=self._regions(cell.box),
            spans=[self._spans.span(extent)] if cell.text else [],
            elements=[pointer] if cell.text else [],
        )

    def _add_paragraph(
        self, text: str, box: Sequence[float], extent: Extent, role: str | None = None
    ) -> None:
        spans, regions = [self._spans.span(extent)], self._regions(box)
        self.paragraphs.append(
            schemas.DocumentParagraph(
                role=role, content=text, bounding_regions=regions, spans=spans
            )
        )

    def _regions(self, box: Sequence[float]) -> list[schemas.BoundingRegion]:
        return [schemas.BoundingRegion(page_number=self._source.number, polygon=self._polygon(box))]

    def _polygon(self, box: Sequence[float]) -> list[float]:
        left, top, right, bottom = map(self._length, box)
        return [left, top, right, top, right, bottom, left, bottom]


def _line_numbers(page: PageResult) -> dict[int, int]:
    """By each word's `id`. A page's words spell out its lines, in order."""

    def ends(items: Sequence[LineResult | WordResult]) -> Iterator[int]:
        return accumulate(len("".join(item.text.split())) for item in items)

    words, line_ends = page.words or [], list(ends(page.lines))
    return {
        id(word): bisect_right(line_ends, end - 1)
        for word, end in zip(words, ends(words), strict=True)
    }

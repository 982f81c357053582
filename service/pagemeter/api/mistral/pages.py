"""Writes a result's pages in Mistral's format."""

from pathlib import PurePosixPath
from statistics import fmean
from typing import Any, Final

from pydantic_core import to_json

from pagemeter.api.mistral.scores import locate
from pagemeter.datamodel import mistral
from pagemeter.datamodel.mistral import Corners, MistralOptions, OcrPage
from pagemeter.datamodel.page import RENDER_DPI, BlockType
from pagemeter.datamodel.tree import Block, Page, PixelBox, Word
from pagemeter.export.markdown import write_blocks, write_table
from pagemeter.export.mistral_links import image_link, relink, table_link

_TYPES: Final = {
    BlockType.HEADING: "title",
    BlockType.PARAGRAPH: "text",
    BlockType.FIGURE: "text",  # Its labels. A figure that is in `images` is an `image`.
    BlockType.FOOTNOTE: "text",
    BlockType.FORMULA: "equation",
    BlockType.LINE_NUMBERS: "aside_text",
    BlockType.STAMP: "aside_text",
    BlockType.ILLEGIBLE: "text",
}
_TABLE_SUFFIXES: Final = {"markdown": "md", "html": "html"}


class PageWriter:
    """Writes the pages of one answer, in order. Images and tables are numbered across them."""

    def __init__(self, options: MistralOptions) -> None:
        self._options = options
        self._image_count = self._table_count = 0

    def as_json(self, page: Page) -> bytes:
        return to_json(self.write(page))

    def write(self, page: Page) -> OcrPage:
        written = (
            self._resold(OcrPage.model_validate(page.upstream))
            if page.upstream
            else self._own(page)
        )
        written.index = page.number - 1
        written.legible, written.charged = page.is_legible, page.is_charged
        written.dimensions = None
        if page.width and page.height:
            size = {"width": page.width, "height": page.height}
            written.dimensions = mistral.Dimensions(dpi=round(page.dpi or RENDER_DPI), **size)
        if not self._options.include_blocks:
            written.blocks = None
        return written

    def _resold(self, page: OcrPage) -> OcrPage:
        """A document may have gone in several calls, each with its own ids and `image_limit`."""
        new_ids = {image.id: self._image_id(image.id) for image in page.images}
        new_ids |= {table.id: self._table_id(table.id) for table in page.tables}
        relink(page, {old: new for old, new in new_ids.items() if new})
        return page

    def _own(self, page: Page) -> OcrPage:
        written = OcrPage(index=0, markdown=page.given_markdown or "", hyperlinks=page.links)
        granularity = self._options.confidence_scores_granularity
        word_scores: list[mistral.WordScore] = []
        if page.given_markdown is None:
            written.blocks = []
            for block, markdown in zip(page.blocks, write_blocks(page), strict=True):
                word_scores += self._add_block(written, block, markdown)
        else:  # Its Markdown cannot be divided by block.
            written.blocks = [
                mistral.Block(content=line.text, **_corners(line.box)) for line in page.lines
            ]
        if granularity and (scores := [each.confidence for each in page.words or page.lines]):
            written.confidence_scores = mistral.PageScores(
                average_page_confidence_score=fmean(scores),
                minimum_page_confidence_score=min(scores),
                word_confidence_scores=word_scores if granularity == "word" else None,
            )
        return written

    def _add_block(self, page: OcrPage, block: Block, markdown: str) -> list[mistral.WordScore]:
        """Returns the scores of the words that the block adds to the page's Markdown."""
        options, words = self._options, block.words
        written = mistral.Block(
            type=_TYPES.get(block.type, block.type), content=markdown, **_corners(block.box)
        )
        if options.confidence_scores_granularity == "block":
            written.confidence_scores = _block_scores(words)
        if options.confidence_scores_granularity != "word":
            words = []
        link, text = "", markdown
        if block.type is BlockType.HEADER and options.extract_header:
            page.header, text = _join(page.header, text), ""
        elif block.type is BlockType.FOOTER and options.extract_footer:
            page.footer, text = _join(page.footer, text), ""
        elif block.cells and (table_format := options.table_format):
            table = mistral.Table(
                id=self._table_id(f"tbl.{_TABLE_SUFFIXES[table_format]}"),
                content=write_table(block, table_format),
                format=table_format,
            )
            table.word_confidence_scores = locate(words, table.content) if words else None
            page.tables.append(table)
            written.table_id, written.content = table.id, table.content
            link, text = table_link(table.id), ""
        elif self._is_large_figure(block) and (image_id := self._image_id("img.jpeg")):
            data = block.image if options.include_image_base64 else None
            image = mistral.Image(id=image_id, image_base64=data, **_corners(block.box))
            page.images.append(image)
            link = image_link(image_id)
            written.type, written.image_id, written.content = "image", image_id, _join(link, text)
        page.markdown = _join(page.markdown, link, text)
        if written.content and page.blocks is not None:
            page.blocks.append(written)
        return locate(words, text, len(page.markdown) - len(text)) if words else []

    def _is_large_figure(self, block: Block) -> bool:
        left, top, right, bottom = block.box
        is_large = min(right - left, bottom - top) >= (self._options.image_min_size or 0)
        return block.type is BlockType.FIGURE and is_large

    def _image_id(self, name: str) -> str:
        """The next id, with the suffix of `name`. It is empty once `image_limit` is reached."""
        number, limit = self._image_count, self._options.image_limit
        self._image_count += 1
        return (
            f"img-{number}{PurePosixPath(name).suffix}" if limit is None or number < limit else ""
        )

    def _table_id(self, name: str) -> str:
        self._table_count += 1
        return f"tbl-{self._table_count - 1}{PurePosixPath(name).suffix}"


def _block_scores(words: list[Word]) -> mistral.BlockScores:
    scores = [word.confidence for word in words]
    return mistral.BlockScores(
        average_content_confidence_score=fmean(scores) if scores else None,
        minimum_content_confidence_score=min(scores, default=None),
    )


def _corners(box: PixelBox) -> dict[str, Any]:
    return dict(zip(Corners.model_fields, box, strict=True))


def _join(*paragraphs: str | None) -> str:
    return "\n\n".join(filter(None, paragraphs))

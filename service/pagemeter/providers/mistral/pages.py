"""Turns a remote server's page into the page of a result, whose Markdown stands by itself."""

import re
from typing import Final

from pagemeter.datamodel import mistral
from pagemeter.datamodel.page import BlockType
from pagemeter.datamodel.responses import BlockResult, PageResult, PixelBox
from pagemeter.export.mistral_links import replace_links

_TYPES: Final = {
    "title": BlockType.HEADING,
    "list": BlockType.LIST,
    "table": BlockType.TABLE,
    "image": BlockType.FIGURE,
    "caption": BlockType.CAPTION,
    "code": BlockType.CODE,
    "header": BlockType.HEADER,
    "footer": BlockType.FOOTER,
}
# Nothing else is safe to write into a Markdown link.
_IMAGE_URL: Final = re.compile(r"data:image/[a-z]+;base64,[A-Za-z0-9+/=]*")
_HEADING_MARK: Final = re.compile(r"#{1,6}(?= )")


def convert_page(page: mistral.OcrPage, number: int) -> PageResult:
    tables = {table.id: table.content for table in page.tables}

    def inline(markdown: str) -> str:
        def without_images(text: str) -> str:
            return replace_links(text, lambda _: "", lambda id: tables.get(id, ""))

        # The second pass is for the images in a table.
        inlined = without_images(without_images(markdown))
        return markdown if inlined == markdown else re.sub(r"\n{3,}", "\n\n", inlined).strip("\n")

    markdown = inline("\n\n".join(filter(None, (page.header, page.markdown, page.footer))))
    images = {image.id: image.image_base64 for image in page.images}
    listed = {block.image_id for block in page.blocks or []}
    unlisted = [
        mistral.Block(type="image", image_id=image.id, **image.model_dump(exclude={"image_base64"}))
        for image in page.images
        if image.id not in listed
    ]
    size = page.dimensions or mistral.Dimensions()
    return PageResult(
        number=number,
        text=markdown,
        source="ocr",
        legible=page.legible,
        charged=page.charged,
        lines=[],
        markdown=markdown,
        blocks=[
            _block(block, inline(block.content), images.get(block.image_id or ""), size)
            for block in (page.blocks or []) + unlisted
        ],
        links=page.hyperlinks,
        **size.model_dump(),
    )


def _block(
    block: mistral.Block, markdown: str, image: str | None, size: mistral.Dimensions
) -> BlockResult:
    kind, scores = _TYPES.get(block.type, BlockType.PARAGRAPH), block.confidence_scores
    mark = _HEADING_MARK.match(markdown)
    return BlockResult(
        type=kind,
        box=_box(block, size),
        text=markdown,
        markdown=markdown,
        confidence=scores.average_content_confidence_score if scores else None,
        level=(mark.end() if mark else 1) if kind is BlockType.HEADING else None,
        image=image if image and _IMAGE_URL.fullmatch(image) else None,
    )


def _box(corners: mistral.Corners, size: mistral.Dimensions) -> PixelBox:
    """A corner that is not given is the page's."""
    return (
        corners.top_left_x or 0,
        corners.top_left_y or 0,
        corners.bottom_right_x or size.width or 0,
        corners.bottom_right_y or size.height or 0,
    )

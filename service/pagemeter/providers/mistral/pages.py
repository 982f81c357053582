"""Turns a remote server's page into a page of the tree, with its tables inlined."""

import re
from typing import Final

from pagemeter.datamodel import mistral
from pagemeter.datamodel.page import BlockType
from pagemeter.datamodel.tree import Block, Page, PixelBox, block_id
from pagemeter.export.markdown import page_markdown
from pagemeter.export.mistral_links import replace_links

_TYPES: Final = {
    "title": BlockType.HEADING,
    "list": BlockType.LIST,
    "table": BlockType.TABLE,
    "image": BlockType.FIGURE,
    "caption": BlockType.CAPTION,
    "code": BlockType.CODE,
    "equation": BlockType.FORMULA,
    "header": BlockType.HEADER,
    "footer": BlockType.FOOTER,
}
# Nothing else is safe to write into a Markdown link.
_IMAGE_URL: Final = re.compile(r"data:image/[a-z]+;base64,[A-Za-z0-9+/=]*")
_HEADING_MARK: Final = re.compile(r"#{1,6}(?= )")


def convert_page(page: mistral.OcrPage, number: int) -> Page:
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
    blocks = [
        _block(block, block_id(number, index), inline(block.content), images, size)
        for index, block in enumerate((page.blocks or []) + unlisted)
    ]
    converted = Page(
        number=number,
        source="ocr",
        **size.model_dump(),
        blocks=blocks,
        links=page.hyperlinks,
        is_legible=page.legible,
        is_charged=page.charged,
        given_text=markdown,
    )
    if page_markdown(converted) != markdown:
        converted.given_markdown = markdown
    return converted


def _block(
    block: mistral.Block,
    id: str,
    markdown: str,
    images: dict[str, str | None],
    size: mistral.Dimensions,
) -> Block:
    kind, scores = _TYPES.get(block.type, BlockType.PARAGRAPH), block.confidence_scores
    mark, image = _HEADING_MARK.match(markdown), images.get(block.image_id or "")
    return Block(
        id=id,
        type=kind,
        box=_box(block, size),
        confidence=scores.average_content_confidence_score if scores else None,
        level=(mark.end() if mark else 1) if kind is BlockType.HEADING else None,
        image=image if image and _IMAGE_URL.fullmatch(image) else None,
        given_text=markdown,
        given_markdown=markdown,
    )


def _box(corners: mistral.Corners, size: mistral.Dimensions) -> PixelBox:
    """A corner that is not given is the page's."""
    return (
        corners.top_left_x or 0,
        corners.top_left_y or 0,
        corners.bottom_right_x or size.width or 0,
        corners.bottom_right_y or size.height or 0,
    )

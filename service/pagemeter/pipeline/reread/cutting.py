"""Renders a page, and cuts its crops. This runs in a worker."""

import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import Final, cast

import cv2
import numpy as np

from pagemeter.datamodel.document import Document, Format
from pagemeter.datamodel.geometry import Box, RotatedBox
from pagemeter.documents.pdf import Pdf
from pagemeter.documents.raster import PageImage, Pixels, decode_image
from pagemeter.pipeline.reread import limits
from pagemeter.pipeline.reread.crops import Crop, Picture, answer_tokens_max
from pagemeter.pipeline.reread.regions import Region, outline_of

# In line heights. A detected line has a margin already, and more shows its neighbours on a receipt.
LINE_PADDING: Final = 0.05
# A formula's box may end at its glyphs.
FORMULA_PADDING_PIXELS: Final = 8
ERASED_PADDING_PIXELS: Final = 2
BORDER_PIXELS: Final = 8
# Qwen's and PaddleOCR's preprocessors refuse an image that is smaller than a patch.
SIDE_PIXELS_MIN: Final = 32
# The second reading's. It moves every glyph against the model's patches, and keeps it legible.
SECOND_SCALE: Final = 0.75
# In grey levels from the paper. Pencil is darker, and a scan's noise is fainter.
INK_CONTRAST_MIN: Final = 40
MARK_PIXELS_MIN: Final = 4


def cut_crops(document: Document, number: int, regions: Sequence[Region]) -> dict[int, Crop]:
    """By index in `regions`. A blank one is left out, and so is one beyond the page's limits."""
    image, crops = _render(document, number), dict[int, Crop]()
    patches, tokens = limits.PATCHES_MAX, limits.OUTPUT_TOKENS_MAX
    for index, region in enumerate(regions):
        if len(crops) == limits.CROPS_MAX:
            break
        if crop := _crop(image, region):
            its_patches = sum(picture.patches for picture in crop.pictures)
            its_tokens = len(crop.pictures) * crop.tokens_max
            if its_patches <= patches and its_tokens <= tokens:
                crops[index], patches, tokens = crop, patches - its_patches, tokens - its_tokens
    return crops


def _render(document: Document, number: int) -> PageImage:
    if document.format is not Format.PDF:
        return decode_image(document, number)
    with closing(Pdf(document)) as pdf, pdf.page(number) as page:
        return page.image


def _crop(image: PageImage, region: Region) -> Crop | None:
    is_formula = region.task == "formula"
    shown = [
        _padded(row, FORMULA_PADDING_PIXELS if is_formula else LINE_PADDING * row.height)
        for row in map(outline_of, region.rows)
    ]
    if region.task == "page":
        page = Box(0, 0, image.width, image.height).as_rotated()
        shown = [page.facing(RotatedBox.around(shown).angle)]
    # A bar's padding would take the edges of the words beside it.
    erased = [_padded(outline_of([word]), ERASED_PADDING_PIXELS) for word in region.erased]
    pixels = _cut(image, shown, erased)
    if not (marks := _count_marks(pixels)):
        return None
    pictures = _encode(pixels, 1), _encode(pixels, SECOND_SCALE)
    return Crop(pictures, marks, answer_tokens_max(region, marks))


def _padded(box: RotatedBox, padding: float) -> RotatedBox:
    return replace(box, length=box.length + 2 * padding + 1, height=box.height + 2 * padding + 1)


def _cut(image: PageImage, shown: Sequence[RotatedBox], erased: Sequence[RotatedBox]) -> Pixels:
    """Upright, with the colour of the paper outside `shown` and inside `erased`."""
    frame = RotatedBox.around(shown)
    zoom = min(
        1 / image.scale,
        (limits.SIDE_PIXELS_MAX - 2 * BORDER_PIXELS) / max(frame.length, frame.height),
    )
    size = max(1, int(frame.length * zoom)), max(1, int(frame.height * zoom))
    rows, columns = frame.bounds.scaled(1 / image.scale).slices
    if not (part := image.pixels[rows, columns]).size:
        part = np.full((1, 1, 3), 255, np.uint8)
    # Scaling comes first, since turning alone would alias, and cannot take a very long image.
    part, shift = _resize(part, zoom * image.scale), -zoom * image.scale
    frame = frame.transformed(zoom, shift * columns.start, shift * rows.start)
    matrix = cv2.getRotationMatrix2D((frame.x, frame.y), math.degrees(frame.angle), 1)
    matrix[:, 2] += np.array(size) / 2 - (frame.x, frame.y)
    pixels = cast(Pixels, cv2.warpAffine(part, matrix, size, borderMode=cv2.BORDER_REPLICATE))
    mask = np.zeros(pixels.shape[:2], np.uint8)
    for boxes, value in ((shown, 1), (erased, 0)):
        for each in boxes:
            box = each.transformed(zoom, shift * columns.start, shift * rows.start)
            corners = cv2.boxPoints(box.opencv_rectangle) @ matrix[:, :2].T + matrix[:, 2]
            cv2.fillConvexPoly(mask, corners.round().astype(np.int32), [value])
    paper = np.median(pixels[mask > 0], axis=0).tolist() if mask.any() else [255] * 3
    pixels[mask == 0] = paper
    border = BORDER_PIXELS, BORDER_PIXELS, BORDER_PIXELS, BORDER_PIXELS
    return cast(Pixels, cv2.copyMakeBorder(pixels, *border, cv2.BORDER_CONSTANT, value=paper))


def _count_marks(pixels: Pixels) -> int:
    """The border has the paper's colour, so light print on a dark ground counts too."""
    contrast = np.abs(pixels.astype(np.int16) - pixels[0, 0]).max(axis=2)
    stats = cv2.connectedComponentsWithStats((contrast >= INK_CONTRAST_MIN).astype(np.uint8))[2]
    return int((stats[1:, cv2.CC_STAT_AREA] >= MARK_PIXELS_MIN).sum())


def _encode(pixels: Pixels, zoom: float) -> Picture:
    scaled = _resize(pixels, zoom)
    below, beside = (max(0, SIDE_PIXELS_MIN - side) for side in scaled.shape[:2])
    padded = cv2.copyMakeBorder(scaled, 0, below, 0, beside, cv2.BORDER_REPLICATE)
    height, width = padded.shape[:2]
    return Picture(cv2.imencode(".png", padded)[1].tobytes(), limits.count_patches(width, height))


def _resize(pixels: Pixels, zoom: float) -> Pixels:
    height, width = (max(1, round(side * zoom)) for side in pixels.shape[:2])
    return cast(Pixels, cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA))

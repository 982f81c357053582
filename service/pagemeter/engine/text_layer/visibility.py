"""Which glyphs and fields of a page a reader sees.

A thing is visible if leaving it out changes the picture over most of its extent. That one test
finds text that is covered, clipped, in a hidden layer or in the colour of its background.
"""

from collections.abc import Sequence
from ctypes import c_uint
from dataclasses import dataclass
from itertools import compress, groupby
from typing import Final

import cv2
import numpy as np
import pypdfium2.raw as pdfium
from numpy.typing import NDArray

from pagemeter.datamodel.geometry import Box, RotatedBox
from pagemeter.documents.pdf import PdfPage
from pagemeter.documents.raster import Pixels
from pagemeter.engine.masks import Mask
from pagemeter.engine.text_layer.covers import is_redacted, redacted_runs
from pagemeter.engine.text_layer.fields import Field
from pagemeter.engine.text_layer.glyphs import Edges, Glyph, without
from pagemeter.engine.text_layer.handles import (
    Handle,
    address,
    as_font,
    as_object,
    hidden,
    set_active,
)
from pagemeter.engine.text_layer.transform import PageTransform

# Telling ink from paper takes half the resolution that reading it does.
DOWNSCALE: Final = 2
# Of 255. A reader makes out no less, and the palest watermark has more.
CONTRAST_MIN: Final = 6
# Darker tones look alike, such as a printer's black or a web page's text on a black highlight.
BLACK_LEVEL: Final = 48
# Every letter and digit has ink from the baseline up to here.
BODY_EMS: Final = 0.45
# A box is cut into this many strips each way, of which half must show ink.
STRIPS: Final = 6
THIN_PIXELS_MAX: Final = 2
# Text that overlaps is left out in turn, so that new text does not vouch for the old under it.
LAYERS_MAX: Final = 4

_STEMS: Final = list("Iijl1")  # The edge of a neighbour would pass for one of these.
_BLOCKS: Final = frozenset("█▇▉■")
_PADDING: Final = np.array([-1, -1, 1, 1])

Boxes = NDArray[np.intp]
"""A row of left, top, right and bottom for each, in the pixels of the small rendering."""


@dataclass(frozen=True)
class Visibility:
    glyphs: list[Glyph]
    """Those that show."""
    fields: list[Field]
    covered: list[Box]
    """The others, where the page is flat. An old OCR layer under a scan is not among them."""
    redactions: list[RotatedBox]
    """Those of them that a box hides, a line at a time."""
    whole: Pixels
    background: Pixels
    """The page without any of the glyphs."""


def judge_visibility(page: PdfPage, glyphs: list[Glyph], fields: list[Field]) -> Visibility:
    """The fields must be hidden while this runs."""
    whole = background = page.render(DOWNSCALE)
    to_pixels = PageTransform(page)
    boxes = to_boxes(to_pixels.bounds(*_bodies(glyphs)))
    shows = np.zeros(len(glyphs), bool)
    layers, left_out = _layers(glyphs, boxes, whole.shape[:2]), set[Handle]()
    for layer in np.unique(layers)[::-1]:
        members = np.flatnonzero(layers == layer)
        left_out.update(handle for index in members for handle in glyphs[index].objects)
        with hidden(left_out):
            before, background = background, page.render(DOWNSCALE)
        changed = _changes(before, background)
        shows[members] = _fills(changed, boxes[members])
        # Punctuation and accents lie outside the body of the line.
        doubtful = members[~shows[members]]
        outlines = np.array([_outline(page, glyphs[index]) for index in doubtful])
        inks = to_boxes(to_pixels.bounds(outlines.reshape(-1, 4)))
        # A minus or a point may be one pixel thick, and be drawn a pixel from its place.
        is_thin = (inks[:, 2:] - inks[:, :2]).min(axis=1) <= THIN_PIXELS_MAX
        is_thin &= ~np.isin([glyphs[index].text for index in doubtful], _STEMS)
        is_touched = count_within(changed, *(inks + _PADDING).T) > 0
        shows[doubtful] = _fills(changed, inks) | (is_thin & is_touched)

    # Text shows through the text above it, as under a watermark, unless that is a row of blocks.
    if layers.any() and any(glyph.text in _BLOCKS for glyph in glyphs):
        outlined = count_within(_changes(whole, np.roll(whole, 1, axis=(0, 1))), *boxes.T) > 0
        shows &= outlined | [not glyph.text.isalnum() for glyph in glyphs]

    undrawn = [index for index in np.flatnonzero(~shows) if _may_lack_font(glyphs[index])]
    field_boxes = to_boxes(to_pixels.bounds(np.array([f.edges for f in fields]).reshape(-1, 4)))
    is_clear = np.ones(len(fields), bool)
    if undrawn or fields:
        placeholders = [(glyphs[index].objects[0], boxes[index]) for index in undrawn]
        changed = _changes(
            whole, _with_placeholders(page, whole, placeholders, fields, field_boxes)
        )
        shows[undrawn] = _fills(changed, boxes[undrawn])
        is_clear = _fills(changed, field_boxes)

    # A stroke of a stamp or a signature may spoil one letter, which a reader still makes out.
    for index in np.flatnonzero(shows[:-2] & ~shows[1:-1] & shows[2:]) + 1:
        is_blank = is_flat(whole, Box(*boxes[index]).padded(-1, 0))
        shows[index] = not is_blank or glyphs[index].style.is_in_span

    places, is_seen = np.vstack([boxes, field_boxes - 2 * _PADDING]), np.hstack([shows, is_clear])
    flat = ~is_seen
    flat[flat] = [is_flat(background, Box(*place)) for place in places[flat].tolist()]
    redacted = is_redacted(background, (places[:, :2] + places[:, 2:]) // 2, is_seen, flat).tolist()
    redactions = list(redacted_runs(glyphs, redacted[: len(glyphs)], to_pixels))
    redactions += [to_pixels(field.edges) for field in compress(fields, redacted[len(glyphs) :])]
    return Visibility(
        without(glyphs, set(compress(glyphs, ~shows))),
        list(compress(fields, is_clear)),
        [Box(*place).scaled(DOWNSCALE) for place in places[flat].tolist()],
        redactions,
        whole,
        background,
    )


def is_flat(pixels: Pixels, box: Box) -> bool:
    area = np.maximum(pixels[box.slices], BLACK_LEVEL)
    return bool(area.size) and int(np.ptp(area, axis=(0, 1)).max()) < CONTRAST_MIN


def _bodies(glyphs: Sequence[Glyph]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The edges of each glyph's body, and its direction."""
    rows = [(g.left, g.right, g.style.baseline, g.style.size, g.style.direction) for g in glyphs]
    left, right, baseline, size, direction = np.array(rows).reshape(-1, 5).T
    return np.column_stack([left, baseline, right, baseline + BODY_EMS * size]), direction


def _outline(page: PdfPage, glyph: Glyph) -> Edges:
    return glyph.style.on_page(page.text.get_charbox(glyph.index))


def to_boxes(bounds: NDArray[np.float64]) -> Boxes:
    boxes: Boxes = np.rint(np.nan_to_num(bounds / DOWNSCALE).clip(-1e6, 1e6)).astype(np.intp)
    boxes[:, 2:] = np.maximum(boxes[:, 2:], boxes[:, :2] + 1)
    return boxes


def _layers(glyphs: Sequence[Glyph], boxes: Boxes, shape: tuple[int, ...]) -> NDArray[np.uint8]:
    """For each glyph, how many text objects lie under its own."""
    depths, layers = np.zeros(shape, np.uint8), np.zeros(len(glyphs), np.uint8)
    starts = [
        n for n, glyph in enumerate(glyphs) if not n or glyph.style is not glyphs[n - 1].style
    ]
    if starts:
        # Less the pixel that neighbours may share.
        lows = np.minimum.reduceat(boxes[:, :2], starts).clip(0) + 1
        highs = (np.maximum.reduceat(boxes[:, 2:], starts) - 1).clip(0)
        runs = zip(starts, [*starts[1:], None], lows.tolist(), highs.tolist(), strict=True)
        for start, stop, (left, top), (right, bottom) in runs:
            area = depths[top:bottom, left:right]
            layers[start:stop] = layer = min(area.max(initial=0), LAYERS_MAX - 1)
            area[:] = layer + 1
    return layers


def _changes(before: Pixels, after: Pixels) -> Mask:
    """The integral image of the pixels that differ."""
    difference = cv2.absdiff(np.maximum(before, BLACK_LEVEL), np.maximum(after, BLACK_LEVEL))
    is_same = cv2.inRange(difference, (0,) * 3, (CONTRAST_MIN - 1,) * 3)
    return cv2.integral(np.equal(is_same, 0).view(np.uint8))


def count_within(integral: Mask, *edges: Boxes) -> Boxes:
    left, right = (x.clip(0, integral.shape[1] - 1) for x in edges[::2])
    top, bottom = (y.clip(0, integral.shape[0] - 1) for y in edges[1::2])
    inner = integral[bottom, right] - integral[top, right]
    return np.asarray(inner - integral[bottom, left] + integral[top, left])


def _fills(integral: Mask, boxes: Boxes) -> NDArray[np.bool_]:
    """Whether the changes reach over half of each box, both across and down."""

    def strips(start: Boxes, stop: Boxes) -> tuple[Boxes, Boxes]:
        cuts = start + (stop - start) * np.arange(STRIPS + 1) // STRIPS
        return cuts[:, :-1], np.maximum(cuts[:, 1:], cuts[:, :-1] + 1)

    left, top, right, bottom = boxes.T[..., np.newaxis]
    (x0, x1), (y0, y1) = strips(left, right), strips(top, bottom)
    counts = (
        count_within(integral, x0, top, x1, bottom),
        count_within(integral, left, y0, right, y1),
    )
    inked = np.count_nonzero(counts, axis=2)
    return np.asarray((2 * inked >= STRIPS).all(axis=0))


def _may_lack_font(glyph: Glyph) -> bool:
    """A viewer has fonts for the world's scripts. A server may have none, and draw nothing."""
    return not (glyph.text.isascii() or pdfium.FPDFFont_GetIsEmbedded(as_font(glyph.style.font)))


def _with_placeholders(
    page: PdfPage,
    whole: Pixels,
    glyphs: Sequence[tuple[Handle, Boxes]],
    fields: Sequence[Field],
    field_boxes: Boxes,
) -> Pixels:
    """The page with a block of ink for each of these, in its turn in the order of painting."""
    pixels = np.full_like(whole, 255)
    blocks = {text: [box for _, box in run] for text, run in groupby(glyphs, lambda g: g[0])}
    objects = page.handle.get_objects(max_depth=64 if glyphs else 1)
    leaves = [address(o.raw) for o in objects if not glyphs or o.type != pdfium.FPDF_PAGEOBJ_FORM]
    with hidden(leaves):
        for is_undrawn, group in groupby(leaves, blocks.__contains__):
            run = list(group)
            set_active(run, True)
            page.draw_over(pixels, with_annotations=False)
            set_active(run, False)
            for text in run if is_undrawn else ():
                for box in blocks[text]:
                    pixels[Box(*box).slices] = _colour(text)
        for field, box in zip(fields, field_boxes, strict=True):
            pixels[Box(*box).slices] = field.colour
        page.draw_over(pixels, with_annotations=True)
    return pixels


def _colour(text: Handle) -> tuple[int, int, int]:
    red, green, blue, alpha = c_uint(), c_uint(), c_uint(), c_uint()
    pdfium.FPDFPageObj_GetFillColor(as_object(text), red, green, blue, alpha)
    return blue.value, green.value, red.value

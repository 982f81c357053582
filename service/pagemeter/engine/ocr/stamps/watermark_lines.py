"""Tells the lines of a tiled watermark from those of the page, which they may outnumber."""

from collections.abc import Sequence
from typing import Final

from pagemeter.datamodel.geometry import Box, RotatedBox
from pagemeter.documents.raster import Pixels
from pagemeter.engine.ocr.detection.orientation import common_axis
from pagemeter.engine.stamps import is_oblique

# The print is at least as dark as this many lines, since fewer may be a logo or a signature.
DARK_LINES_MIN: Final = 4
# Of the print's contrast. Thin or faded lines have more.
PALE_SHARE_MAX: Final = 0.4
# Of the paper's level. A space between words has less.
BLANK_CONTRAST_MAX: Final = 0.08


def split_off_watermark(
    pixels: Pixels, boxes: Sequence[RotatedBox]
) -> tuple[list[RotatedBox], list[RotatedBox]]:
    """The page's lines, and those that are much paler and oblique to them."""
    if len(boxes) <= DARK_LINES_MIN or not any(is_oblique(b.angle, boxes[0].angle) for b in boxes):
        return list(boxes), []
    contrasts = {box: _contrast(pixels, box) for box in boxes}
    least = PALE_SHARE_MAX * sorted(contrasts.values())[-DARK_LINES_MIN]
    axis = common_axis([box for box in boxes if contrasts[box] >= least])
    pale = {box for box in boxes if contrasts[box] < least and is_oblique(box.angle, axis)}
    return [box for box in boxes if box not in pale], [box for box in boxes if box in pale]


def _contrast(pixels: Pixels, box: RotatedBox) -> float:
    """The least at a few places, since print and rules cross a watermark at the others."""
    places = (box.part(share, share) for share in (0.2, 0.35, 0.5, 0.65, 0.8))
    side = 0.7 * box.height
    squares = (pixels[Box.centered(at.x, at.y, side, side).slices] for at in places)
    contrasts = (1 - int(s.min()) / max(1, int(s.max())) for s in squares if s.size)
    return min((each for each in contrasts if each > BLANK_CONTRAST_MAX), default=0)

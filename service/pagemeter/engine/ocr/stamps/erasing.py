"""Takes a stamp's ink off a page, and leaves the print that it crosses."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Final

import cv2
import numpy as np
from numpy.typing import NDArray

from pagemeter.datamodel.geometry import RotatedBox
from pagemeter.documents.raster import Pixels
from pagemeter.engine.ocr.stamps.layer import INK_LEVEL_MAX, PRINT_SHARE_MAX, StampLayer, square

# Of the paper's level: how far below its usual level a stamp's ink may be, and still be erased.
TONE_SPREAD: Final = 0.07
# In heights of a stamp's line, on both sides together: how far its frame and its other lines reach.
FRAME_HEIGHTS: Final = 2.5

Places = tuple[NDArray[np.intp], ...]
"""The rows and the columns of some of a layer's pixels."""


def erase(page: Pixels, layer: StampLayer, stamps: Sequence[RotatedBox]) -> Pixels:
    """A copy without the other ink of these lines, and of the frames around them."""
    erased, done = page.copy(), np.zeros_like(layer.ink)
    fringe = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
    for stamp in sorted(stamps, key=lambda stamp: -stamp.height):
        ink = layer.coloured if layer.is_coloured(stamp) else layer.ink
        margin = FRAME_HEIGHTS * stamp.height
        frame = replace(stamp, length=stamp.length + margin, height=stamp.height + margin)
        area = cv2.dilate(cv2.min(ink, layer.mask_of([frame])), fringe)
        if (samples := cv2.min(ink, layer.shown_in(stamp))).any():
            _whiten(erased, page, layer, np.nonzero(cv2.subtract(area, done)), np.nonzero(samples))
            done = cv2.max(done, area)
    return erased


def _whiten(
    erased: Pixels, page: Pixels, layer: StampLayer, places: Places, samples: Places
) -> None:
    """Takes the channel in which the sampled ink is palest, and makes its level the paper's."""
    colours, paper = layer.sampled(page), layer.paper.clip(1)[..., np.newaxis]
    is_blank = layer.levels[::4, ::4] >= INK_LEVEL_MAX
    tint = np.median(colours[::4, ::4][is_blank] / paper[::4, ::4][is_blank], axis=0).clip(0.05)
    tones = colours[samples] / (paper[samples] * tint)
    darkest = tones.min(axis=1)  # Its edges, and pale print near it, are lighter.
    tone = np.median(tones[darkest <= np.median(darkest)], axis=0)
    channel, blank = tone.argmax(), paper[places] * tint
    white = max(tone[channel] - TONE_SPREAD, PRINT_SHARE_MAX) * blank[:, channel]
    # Beside print, only what is thick is divided out, or the tails of commas would fade too.
    thick = cv2.morphologyEx(colours[..., channel].copy(), cv2.MORPH_CLOSE, square(5))[places]
    is_at_risk = layer.near_print[places] > layer.coloured[places]
    white = np.where(is_at_risk, np.maximum(white, thick), white)
    for down, across in np.ndindex(layer.step, layer.step):
        rows = (places[0] * layer.step + down).clip(max=page.shape[0] - 1)
        columns = (places[1] * layer.step + across).clip(max=page.shape[1] - 1)
        shares = (page[rows, columns, channel] / white).clip(max=1)
        erased[rows, columns] = (shares[:, np.newaxis] * blank).clip(max=255)

"""The ink of a page that is paler than its print, or of another colour."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from statistics import median
from typing import Final, NamedTuple, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from pagemeter.datamodel.geometry import Box, RotatedBox
from pagemeter.documents.raster import Pixels
from pagemeter.engine.masks import Mask
from pagemeter.engine.ocr.detection.ink import BOX_HEIGHT_RATIO

# The page is sampled at about this line height.
LINE_PIXELS: Final = 18
# In line heights, across and down. No stroke of a watermark is this long.
RULE_LINES: Final = 7, 10
# Levels are of 255, which is the paper's. Its grain is lighter than this.
INK_LEVEL_MAX: Final = 230
# Of 255, between a pixel's channels. The fringes that a lens or JPEG leaves have less.
CHROMA_MIN: Final = 50
# Of a stamp's ink. The rest is its blurred edge, and any pale print that it crosses.
COLOURED_SHARE_MIN: Final = 0.25
# Of the print's line height.
LARGE_SIZE_MIN: Final = 1.4
HUGE_SIZE_MIN: Final = 2.1
# From the print's level to the paper's. The thinnest strokes of print are darker than this.
PRINT_SHARE_MAX: Final = 0.38
# Of 255. A thick stroke that is this much paler than the print is of another ink.
THICK_LEVELS_MIN: Final = 25
# Of such a stroke's level. Print that crosses it is darker.
CROSSING_LEVEL_MAX: Final = 0.8
# In line heights. A capital of the page's own text is lower, and a shaded table is larger.
LETTER_SIZES: Final = 0.75, 25
# Of its bounds. A rule fills less, and a shaded cell more.
LETTER_SHARES: Final = 0.04, 0.8
# The layer is searched with its large letters at about this size, in an image of at most this area.
LETTER_PIXELS: Final = 26
SEARCHED_PIXELS_MAX: Final = 500_000
# A frame passes for a large letter. The lines of a stamp are still told apart at this scale.
SCALE_MIN: Final = 0.65
# Of the middle of a line's box. Print fills more where the line crosses it, and a tint fills more.
CROSSED_SHARE_MIN: Final = 0.006
TEXT_SHARE_MAX: Final = 0.75
# Of a line's ink. Less of a watermark touches print, even on a page of prose.
FRINGE_SHARE_MAX: Final = 0.5
# Of the paper's level: how far below its usual level a stamp's ink may be, and still be erased.
TONE_SPREAD: Final = 0.07
# In heights of a stamp's line, on both sides together: how far its frame and its other lines reach.
FRAME_HEIGHTS: Final = 2.5

Places = tuple[NDArray[np.intp], ...]
"""The rows and the columns of some pixels."""


class Rendering(NamedTuple):
    pixels: Pixels
    place: Box
    """On the page."""
    search_scale: float


class StampLayer:
    def __init__(self, pixels: Pixels, lines: Sequence[RotatedBox]) -> None:
        """`lines` give the size and the level of the print."""
        height = median(line.height for line in lines)
        self._pixels, self._step = pixels, max(1, round(height / LINE_PIXELS))
        self._line = height / self._step
        blue, green, red = cv2.split(pixels)
        lightest = cv2.max(blue, cv2.max(green, red))
        # Taking the darkest pixel nearby loses no thin stroke, and takes in the print's blur.
        nearby = self._sampled(cv2.erode(lightest, _square(2 * self._step + 1)))
        darkest, lightest = (
            self._sampled(cv2.min(blue, cv2.min(green, red))),
            self._sampled(lightest),
        )
        self._paper, dark_paper = self._paper_of(lightest), self._paper_of(darkest)
        self._levels = cv2.divide(darkest, dark_paper, scale=255)
        self._chroma = cv2.subtract(cv2.divide(lightest, self._paper, scale=255), self._levels)
        # On a highlighter's stroke, black print takes some of its colour.
        is_white = cv2.subtract(self._paper, dark_paper) < CHROMA_MIN
        self._coloured = ((self._chroma > CHROMA_MIN) & is_white).view(np.uint8)
        self._print = self._find_print(cv2.divide(nearby, self._paper, scale=255), lines)
        self.ordinary_lines = [line for line in lines if line.height < LARGE_SIZE_MIN * height]
        self._shown = cv2.subtract((self._levels < INK_LEVEL_MAX).view(np.uint8), self._print)
        # Where print crosses it, the other ink goes on underneath.
        closed = cv2.morphologyEx(self._shown, cv2.MORPH_CLOSE, _square(0.7 * self._line))
        self._ink = cv2.max(self._shown, cv2.min(closed, self._print))

    def _find_print(self, nearby: Mask, lines: Sequence[RotatedBox]) -> Mask:
        places = (line.bounds.scaled(1 / self._step).slices for line in lines)
        level = median(int(nearby[place].min(initial=255)) for place in places)
        is_dark = nearby < round(level + PRINT_SHARE_MAX * (255 - level))
        # Thin print is hardly darker than a watermark, but no stroke of it is as thick.
        thick = cv2.erode(cv2.dilate(self._levels, _square(5)), _square(7))
        is_darker = nearby < cv2.convertScaleAbs(thick, alpha=CROSSING_LEVEL_MAX)
        is_dark &= is_darker | (thick < round(level + THICK_LEVELS_MIN))
        return cv2.subtract(is_dark.view(np.uint8), self._coloured)

    def _large_letters(self) -> list[Box]:
        letters = []
        outlines, _ = cv2.findContours(self._ink, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        for x, y, width, height in map(cv2.boundingRect, outlines):
            short, long = sorted((width / self._line, height / self._line))
            if short >= LETTER_SIZES[0] and long <= LETTER_SIZES[1]:
                box = Box(x, y, x + width, y + height)
                letters += [box] * (
                    LETTER_SHARES[0] < cv2.mean(self._ink[box.slices])[0] < LETTER_SHARES[1]
                )
        return letters

    def render(self, lines: Sequence[RotatedBox]) -> Rendering | None:
        """The other ink alone, wherever it has large letters or one of these lines."""
        letters, lines = self._large_letters(), [line.transformed(1 / self._step) for line in lines]
        if not (letters or lines):
            return None
        size = median([max(b.width, b.height) for b in letters] + [line.height for line in lines])
        area = Box.around(letters + [line.bounds for line in lines]).padded(
            2 * self._line, 2 * self._line
        )
        if not self._shown[area.slices].any():
            return None
        rows, columns = area.slices
        tones = cv2.copyTo(255 - self._levels[area.slices], self._shown[area.slices])
        under = cv2.copyTo(cv2.dilate(tones, _square(0.7 * self._line)), self._ink[area.slices])
        tones = np.where(self._shown[area.slices], tones, under)
        # Colour is not darkened by the print that crosses it.
        is_coloured = cv2.dilate(self._coloured[area.slices], _square(self._line / 2))
        tones = np.where(is_coloured, self._chroma[area.slices], tones)
        peak = np.quantile(tones[self._shown[area.slices] > 0], 0.8).clip(1)
        grey = 255 - cv2.convertScaleAbs(cv2.GaussianBlur(tones, (3, 3), 0), alpha=230 / peak)
        place = Box(
            columns.start, rows.start, columns.start + grey.shape[1], rows.start + len(grey)
        )
        scale = min(
            1.5, max(LETTER_PIXELS / size, SCALE_MIN), math.sqrt(SEARCHED_PIXELS_MAX / grey.size)
        )
        image = cast(Pixels, cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR))
        return Rendering(image, place.scaled(self._step), scale)

    def crosses_print(self, line: RotatedBox) -> bool:
        """Whether a large line of the other ink has print within it, and is no tint behind that."""
        size = line.height / (self._line * self._step)
        if size < LARGE_SIZE_MIN:
            return False
        inside = self._mask_of([replace(line, height=line.height / BOX_HEIGHT_RATIO)])
        # The darkest parts of a coloured heading pass for print, but are no line of their own.
        # A watermark may have kept the lines under it from being detected.
        middles = [replace(each, height=each.height / 4) for each in self.ordinary_lines]
        crossing = self._print if size >= HUGE_SIZE_MIN else self._mask_of(middles)
        if cv2.mean(self._coloured, cv2.min(self._shown, inside))[0] >= COLOURED_SHARE_MIN:
            between = cv2.subtract(self._print, cv2.dilate(self._coloured, _square(5)))
            crossing = cv2.max(crossing, between)
        crossed, inked = (cv2.mean(mask, inside)[0] for mask in (crossing, self._ink))
        return crossed >= CROSSED_SHARE_MIN and inked <= TEXT_SHARE_MAX

    def is_own_ink(self, line: RotatedBox) -> bool:
        """Unlike the fringes of blurred print, which also read as text."""
        shown = cv2.min(self._shown, self._mask_of([line]))
        return bool(shown.any()) and cv2.mean(self._near_print, shown)[0] <= FRINGE_SHARE_MAX

    @cached_property
    def _near_print(self) -> Mask:
        return cv2.dilate(self._print, _square(3))

    def erase(self, stamps: Sequence[RotatedBox]) -> Pixels:
        """The page without the other ink of these lines, and of the frames around them."""
        pixels, done = self._pixels.copy(), np.zeros_like(self._ink)
        for stamp in sorted(stamps, key=lambda stamp: -stamp.height):
            shown = cv2.min(self._shown, self._mask_of([stamp]))
            is_coloured = cv2.mean(self._coloured, shown)[0] >= COLOURED_SHARE_MIN
            ink = self._coloured if is_coloured else self._ink
            margin = FRAME_HEIGHTS * stamp.height
            frame = replace(stamp, length=stamp.length + margin, height=stamp.height + margin)
            area = cv2.dilate(cv2.min(ink, self._mask_of([frame])), _disc(5))
            if (samples := cv2.min(ink, shown)).any():
                self._erase(pixels, np.nonzero(cv2.subtract(area, done)), np.nonzero(samples))
                done = cv2.max(done, area)
        return pixels

    def _erase(self, pixels: Pixels, places: Places, samples: Places) -> None:
        """Takes the channel in which the ink is palest, and makes its level that of the paper."""
        colours, paper = self._sampled(self._pixels), self._paper.clip(1)[..., np.newaxis]
        is_blank = self._levels[::4, ::4] >= INK_LEVEL_MAX
        tint = np.median(colours[::4, ::4][is_blank] / paper[::4, ::4][is_blank], axis=0)
        tones = colours[samples] / (paper[samples] * tint)
        darkest = tones.min(axis=1)  # Its edges, and pale print near it, are lighter.
        tone = np.median(tones[darkest <= np.median(darkest)], axis=0)
        channel, local = tone.argmax(), paper[places] * tint
        white = max(tone[channel] - TONE_SPREAD, PRINT_SHARE_MAX) * local[:, channel]
        # Beside print, only what is thick is divided out, or the tails of commas would fade too.
        thick = cv2.morphologyEx(colours[..., channel].copy(), cv2.MORPH_CLOSE, _square(5))[places]
        is_at_risk = self._near_print[places] > self._coloured[places]
        white = np.where(is_at_risk, np.maximum(white, thick), white)
        for steps in np.ndindex(self._step, self._step):
            rows, columns = (
                (at * self._step + step).clip(max=side - 1)
                for at, step, side in zip(places, steps, pixels.shape, strict=False)
            )
            shares = (self._pixels[rows, columns, channel] / white).clip(max=1)
            pixels[rows, columns] = (shares[:, np.newaxis] * local).clip(max=255)

    def _mask_of(self, boxes: Sequence[RotatedBox]) -> Mask:
        mask = np.zeros_like(self._levels)
        for box in (box.transformed(1 / self._step) for box in boxes):
            rectangle = (box.x, box.y), (box.length, box.height), math.degrees(box.angle)
            cv2.fillConvexPoly(mask, cv2.boxPoints(rectangle).astype(np.int32), 1)
        return mask

    def _sampled(self, image: Mask) -> Mask:
        return np.ascontiguousarray(image[:: self._step, :: self._step])

    def _paper_of(self, levels: Mask) -> Mask:
        """With its shadows, highlighter, shaded rows and columns, and rules."""
        across, down = (np.ones(round(n * self._line / 4) | 1, np.uint8) for n in RULE_LINES)
        rows = cv2.morphologyEx(levels[:, ::4], cv2.MORPH_CLOSE, across[np.newaxis])
        columns = cv2.morphologyEx(levels[::4], cv2.MORPH_CLOSE, down[:, np.newaxis])
        size = levels.shape[::-1]
        return cv2.min(cv2.resize(rows, size), cv2.resize(columns, size))


def _square(side: float) -> Mask:
    return np.ones((round(side) | 1,) * 2, np.uint8)


def _disc(diameter: float) -> Mask:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (round(diameter) | 1,) * 2)

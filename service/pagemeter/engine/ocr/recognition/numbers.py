"""Reads again a raised digit that was taken for a degree sign."""

import re
from dataclasses import replace
from typing import Final, cast

import cv2

from pagemeter.datamodel.geometry import Box
from pagemeter.documents.raster import Pixels
from pagemeter.engine.ocr.confidence import Confidence
from pagemeter.engine.ocr.recognition.glyphs import match_glyphs
from pagemeter.engine.ocr.recognition.line_image import LINE_PIXELS
from pagemeter.engine.ocr.recognition.lines import Character, Recognition

# A degree sign or an ordinal indicator is about round. A raised digit is taller.
RAISED_DIGIT_ASPECT_MAX: Final = 0.85


def fix_digits_read_as_degrees(line: Recognition) -> Recognition:
    """A footnote's 9 passes for a degree sign, unless it is read alone."""
    if not re.search(r"\d[°º]", line.text):
        return line
    characters = list(line.characters)
    for index, (character, glyph) in enumerate(zip(characters, match_glyphs(line), strict=True)):
        if (
            character.text in "°º"
            and glyph
            and glyph.width < RAISED_DIGIT_ASPECT_MAX * glyph.height
        ):
            digit = _read_digit(line, glyph)
            characters[index] = digit if digit and digit.text != "0" else character
    return replace(line, characters=characters)


def _read_digit(line: Recognition, glyph: Box) -> Character | None:
    match line.recognizer.recognize([_enlarged(line.image.pixels, glyph)])[0]:
        case [alone] if alone.text.isdecimal() and alone.confidence >= Confidence.LIKELY:
            return alone._replace(position=glyph.x / line.image.width)
    return None


def _enlarged(image: Pixels, glyph: Box) -> Pixels:
    """The glyph as a line of its own."""
    crop, margin = image[glyph.slices], round(glyph.height / 4)
    paper = image.reshape(-1, 3).max(axis=0).tolist()
    padded = cv2.copyMakeBorder(
        crop, margin, margin, margin, margin, cv2.BORDER_CONSTANT, value=paper
    )
    width = round(padded.shape[1] * LINE_PIXELS / padded.shape[0])
    return cast(Pixels, cv2.resize(padded, (width, LINE_PIXELS), interpolation=cv2.INTER_CUBIC))

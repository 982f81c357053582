"""Finds the print in a line for which the recognizer gave no character.

The bundled model skips most words of a script that it does not know, and stays sure of the rest.
"""

from dataclasses import replace
from itertools import compress, pairwise
from typing import Final

import numpy as np
from numpy.typing import NDArray

from pagemeter.engine.ocr.confidence import Confidence
from pagemeter.engine.ocr.recognition.line_image import LINE_PIXELS, MIDDLE_ROWS, LineImage
from pagemeter.engine.ocr.recognition.lines import Character, Recognition
from pagemeter.engine.ocr.recognition.tokens import UNREAD, split_at_spaces, tokenize, widest_blank
from pagemeter.engine.writing_systems import CHINESE_OR_JAPANESE

# Ink this close to a character's center may be part of it.
COVERED_PIXELS: Final = LINE_PIXELS // 2
# A checkbox, a bullet or a cell's border has fewer strokes. Two or three letters have this many.
SKIPPED_STROKES_MIN: Final = 4
# Letters are closer together than this, and words are further apart.
SPACE_PIXELS_MIN: Final = LINE_PIXELS // 6
LETTER_PIXELS: Final = LINE_PIXELS // 4
# A piece of a broken letter is nearer than this to its character. A skipped letter seldom is.
SKIPPED_LETTER_DISTANCE_PIXELS: Final = 19
# Punctuation, and the stems of broken letters, are lower or narrower.
GLYPH_HEIGHT_PIXELS_MIN: Final = 13
GLYPH_WIDTH_PIXELS_MIN: Final = 9
# Text is less like itself than this when it is shifted. Barcodes and rows of like shapes are more.
PATTERN_CORRELATION_MIN: Final = 0.8
# Upright edges for each level one. A barcode that leans has more, and narrow letters have fewer.
BARS_EDGE_RATIO_MIN: Final = 7


def mark_skipped(line: Recognition) -> Recognition:
    """With `UNREAD` characters where print was skipped. The line itself, if none was."""
    is_inked = line.image.inked_columns
    width = len(is_inked)
    columns = _skipped_words(line, is_inked) + _skipped_letters(line)
    unread = [Character(UNREAD, x / width, 0) for x in columns]
    if not unread:
        return line
    marked = sorted([*line.characters, *unread], key=lambda character: character.position)
    characters = marked[:1]
    for before, after in pairwise(marked):
        if UNREAD in (before.text, after.text):
            span = int(before.position * width), int(after.position * width)
            left, right = widest_blank(is_inked, *span)
            # Chinese and Japanese have no spaces, yet a gap should not take their whole line.
            is_unspaced = CHINESE_OR_JAPANESE.search(before.text + after.text)
            if right - left > SPACE_PIXELS_MIN or is_unspaced:
                characters.append(after._replace(text=" "))
        characters.append(after)
    return replace(line, characters=characters)


def _skipped_words(line: Recognition, is_inked: NDArray[np.bool_]) -> list[int]:
    """Inked columns, about a letter apart, in the stretches that are far from any character."""
    width = len(is_inked)
    is_skipped = np.ones(width, bool)
    for word in split_at_spaces(line.characters):
        if len(word) > 1 or word[0].confidence >= Confidence.GUESS:
            for center in (int(character.position * width) for character in word):
                is_skipped[max(0, center - COVERED_PIXELS) : center + COVERED_PIXELS] = False
    edges = np.flatnonzero(np.diff(is_skipped, prepend=False, append=False)).reshape(-1, 2)
    return [
        x + int(is_inked[x:stop].argmax())
        for start, stop in edges.tolist()
        if stop - start > COVERED_PIXELS and _holds_letters(line.image.columns(start, stop))
        for x in range(start, stop, LETTER_PIXELS)
        if is_inked[x : min(stop, x + LETTER_PIXELS)].any()
    ]


def _skipped_letters(line: Recognition) -> list[int]:
    """The centers of the glyphs within words for which no character is left."""
    if not any(map(str.isalpha, line.text)) or CHINESE_OR_JAPANESE.search(line.text):
        return []
    width = line.image.width
    centers = np.array([c.position * width for c in line.characters if not c.text.isspace()])
    glyphs = [
        g
        for g in line.image.glyphs
        if g.height >= GLYPH_HEIGHT_PIXELS_MIN and g.width >= GLYPH_WIDTH_PIXELS_MIN
    ]
    in_words = {
        glyph
        for pair in pairwise(glyphs)
        if pair[1].left - pair[0].right < SPACE_PIXELS_MIN
        for glyph in pair
    }
    distances = abs(np.subtract.outer([glyph.x for glyph in in_words], centers)).min(axis=1)
    far = list(compress(in_words, distances >= SKIPPED_LETTER_DISTANCE_PIXELS))
    for token in tokenize(line) if far else []:
        inside = [glyph for glyph in glyphs if token.start <= glyph.x < token.stop]
        if len(inside) <= len(token.text.strip(".,:")):  # Positions are coarse.
            far = [glyph for glyph in far if glyph not in inside]
    xs = [int(glyph.x) for glyph in far]
    return [x for x in xs if not is_pattern(line.image.columns(x - LINE_PIXELS, x + LINE_PIXELS))]


def is_pattern(image: LineImage) -> bool:
    """Whether the ink repeats downwards, as a barcode does, or sideways, as a border does."""
    ink = image.ink[MIDDLE_ROWS].astype(np.float32)
    down, across = (np.count_nonzero(np.diff(ink, axis=axis)) for axis in (0, 1))
    if across > BARS_EDGE_RATIO_MIN * down:
        return True
    ink -= ink.mean(axis=1, keepdims=True)
    energy, (height, width) = float(np.mean(ink**2)), ink.shape
    products = [np.mean(ink[height // 3 :] * ink[: -(height // 3)])]
    shifts = range(LETTER_PIXELS, min(2 * LINE_PIXELS, width // 3))
    products += [np.mean(ink[:, shift:] * ink[:, :-shift]) for shift in shifts]
    return bool(max(products) >= PATTERN_CORRELATION_MIN * energy)


def _holds_letters(image: LineImage) -> bool:
    return image.strokes >= SKIPPED_STROKES_MIN and not is_pattern(image)

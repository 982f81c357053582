"""Matches the characters of a recognized line to the connected components of its image."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from pagemeter.datamodel.geometry import Box
from pagemeter.engine.ocr.recognition.lines import Recognition


def match_glyphs(line: Recognition) -> list[Box | None]:
    """Each character's ink. Positions are coarse, so where the counts agree, the order decides."""
    matched: list[Box | None] = [None] * len(line.characters)
    for indexes, glyphs in _words_with_glyphs(line):
        for place, index in enumerate(indexes):
            x = line.characters[index].position * line.image.width
            nearest = min(glyphs, key=lambda glyph: abs(glyph.x - x))
            matched[index] = glyphs[place] if len(glyphs) == len(indexes) else nearest
    return matched


def _words_with_glyphs(line: Recognition) -> Iterator[tuple[list[int], list[Box]]]:
    """The indexes of each word's characters, and the glyphs that the word spans."""
    if not (glyphs := line.image.glyphs):
        return
    xs = np.array([character.position for character in line.characters]) * line.image.width
    nearest = abs(np.array([glyph.x for glyph in glyphs]) - xs[:, np.newaxis]).argmin(axis=1)
    for is_space, run in groupby(range(len(xs)), lambda n: line.characters[n].text.isspace()):
        if not is_space:
            indexes = list(run)
            yield indexes, glyphs[nearest[indexes].min() : nearest[indexes].max() + 1]

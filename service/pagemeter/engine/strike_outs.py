"""Tells a line that strikes words out from a rule that only runs through them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Final

import cv2
import numpy as np

from pagemeter.datamodel.geometry import RotatedBox
from pagemeter.datamodel.page import Phrase, Word
from pagemeter.documents.raster import PageImage
from pagemeter.engine.layout.lines import find_lines
from pagemeter.engine.ocr.recognition.cropping import level_crop
from pagemeter.engine.transcript import Transcript

# In line heights beyond a row's struck words. A pen's stroke has ended here, and a rule has not.
BEYOND: Final = 1.0, 2.2
# Of 255, between a line and the paper.
CONTRAST_MIN: Final = 30
# At this size, the letters of a word beyond still have paper between them.
SAMPLE_PIXELS: Final = 48
# In line heights. A watermark's letters are higher, and their strokes too wide to mislead.
STAMP_HEIGHT_MAX: Final = 3


def confirm_strike_outs(transcript: Transcript) -> Transcript:
    """The words that stay struck are set apart by spaces, so that none joins its replacement."""
    phrases, image = transcript.phrases, transcript.image
    marked = [phrase for phrase in phrases if any(word.is_struck for word in phrase.words)]
    confirmed = set[Word]()
    for line in find_lines(marked):
        struck = [w for w in line.words if w.is_struck and not _is_stamped(w, transcript)]
        if all(len(word.text) == 1 and word.text.isalpha() for word in struck):
            continue  # Something behind the text happens to cross a few of its letters.
        if any(map(str.isalnum, "".join(w.text for w in struck))) and not _is_rule(struck, image):
            confirmed.update(struck)
    changed = {phrase: _with_struck(phrase, confirmed) for phrase in marked}
    stamps = [_with_struck(stamp, set()) for stamp in transcript.stamps]
    return replace(transcript, phrases=[changed.get(p, p) for p in phrases], stamps=stamps)


def _with_struck(phrase: Phrase, struck: set[Word]) -> Phrase:
    if not any(word.is_struck for word in phrase.words):
        return phrase
    words = []
    for before, word in zip([phrase.words[0], *phrase.words], phrase.words, strict=False):
        has_space = word.has_space_before or (before in struck) != (word in struck)
        words.append(replace(word, is_struck=word in struck, has_space_before=has_space))
    return Phrase(words, phrase.box)


def _is_stamped(word: Word, transcript: Transcript) -> bool:
    """On a scan, the strokes of a stamp's letters and of its frame cross words too."""
    boxes = (stamp.box for stamp in transcript.stamps)
    return word.font is None and any(
        box.bounds.padded(box.height, box.height).contains(word.box.x, word.box.y)
        for box in boxes
        if box.height < STAMP_HEIGHT_MAX * word.box.height
    )


def _is_rule(struck: Sequence[Word], image: PageImage) -> bool:
    angle = struck[0].box.angle
    boxes = sorted((word.box for word in struck), key=lambda box: box.center(angle)[0])
    return _runs_on(boxes[0].turned(2), image) or _runs_on(boxes[-1], image)


def _runs_on(word: RotatedBox, image: PageImage) -> bool:
    """Whether there is a line beyond the word's end, level with its middle."""
    start, stop = (1 + distance / word.aspect for distance in BEYOND)
    beyond = word.part(start, stop).transformed(1 / image.scale)
    height, width = image.pixels.shape[:2]
    if not (0 <= beyond.x < width and 0 <= beyond.y < height):
        return False
    levels = level_crop(image.pixels, beyond, SAMPLE_PIXELS, SAMPLE_PIXELS).min(axis=2)
    paper = float(np.quantile(levels, 0.75))
    is_ink = (levels < min(paper - CONTRAST_MIN, (paper + int(levels.min())) / 2)).view(np.uint8)
    thickened = cv2.dilate(is_ink, np.ones((3, 1), np.uint8))
    return bool(thickened[SAMPLE_PIXELS // 4 : -SAMPLE_PIXELS // 4].all(axis=1).any())

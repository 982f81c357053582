"""A page's words as phrases on an upright page, without those that may not become values."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median
from typing import Final, NamedTuple

from pagemeter.datamodel import tree
from pagemeter.datamodel.geometry import Box, rotate
from pagemeter.datamodel.page import FORMULA, ILLEGIBLE, REDACTED, BlockType

# In characters. A space is at most about 1.3 wide, in a font of fixed width.
PHRASE_GAP_MIN: Final = 1.7
# A line's slope is measured only if it is this many times as long as it is high.
SLOPE_ASPECT_MIN: Final = 4

_MARK: Final = re.compile(
    "|".join([*map(re.escape, (ILLEGIBLE, REDACTED, FORMULA)), r"\[deleted: [^\]]{0,1000}\]"])
)
_STRUCK_MARKDOWN: Final = re.compile(r"~~[^~]*~~")
_MARKUP: Final = re.compile(r"!\[[^\[\]]*\]\([^()]*\)|</?[a-z]+>|^#+ |\*\*|\\(?=\W)")
_TABLE_RULE: Final = re.compile(r"[-|: ]+")
# In characters, on a page that has text but no boxes.
_GRID_WIDTH: Final = 120
_GRID_LINE_HEIGHT: Final = 2


class Word(NamedTuple):
    text: str
    box: Box
    """As it would be on an upright page."""
    printed_box: tree.PixelBox | None = None


Phrase = Sequence[Word]


def find_phrases(page: tree.Page) -> list[Phrase]:
    blocks = [b for b in page.blocks if b.type not in (BlockType.STAMP, BlockType.LINE_NUMBERS)]
    lines = [line.words for block in blocks for line in block.lines if line.words]
    if not lines:
        text = page.given_markdown or page.given_text or "\n".join(block.text for block in blocks)
        return list(_on_grid(text))
    angle = _text_angle(lines)
    upright = ([_upright(w, angle) for w in line if not _MARK.search(w.text)] for line in lines)
    # Small print may run up the margin, where it would stand beside every row.
    upright = (line for line in upright if not _is_turned(line))
    return [phrase for line in upright for phrase in split_at_gaps(line)]


def split_at_gaps(line: Sequence[Word]) -> Iterator[Phrase]:
    if not (words := [word for word in line if word.text.strip()]):
        return
    gap_min, phrase = PHRASE_GAP_MIN * character_width(words), [words[0]]
    for last, word in pairwise(words):
        is_level = abs(word.box.y - last.box.y) < max(word.box.height, last.box.height) / 3
        if word.box.left - last.box.right > gap_min or word.box.x < last.box.x or not is_level:
            yield phrase
            phrase = []
        phrase.append(word)
    yield phrase


def character_width(words: Sequence[Word]) -> float:
    return sum(word.box.width for word in words) / sum(len(word.text) for word in words)


def _is_turned(line: Sequence[Word]) -> bool:
    long = [word.box for word in line if len(word.text) > 4]
    return bool(long) and all(box.height > 1.5 * box.width for box in long)


def _text_angle(lines: Sequence[Sequence[tree.Word]]) -> float:
    """Boxes are where a viewer shows them, so those of a photograph may lean or lie sideways."""
    angles = []
    for line in lines:
        first, last = Box(*line[0].box), Box(*line[-1].box)
        dx, dy = last.x - first.x, last.y - first.y
        is_long = math.hypot(dx, dy) > SLOPE_ASPECT_MIN * min(first.width, first.height)
        if is_long and line[0].text.isascii():  # Other scripts may run from the right.
            angles.append(math.atan2(dy, dx))
    if not angles:
        return 0
    mean = math.atan2(sum(map(math.sin, angles)), sum(map(math.cos, angles)))
    return mean + median(math.remainder(angle - mean, math.tau) for angle in angles)


def _upright(word: tree.Word, angle: float) -> Word:
    box, lean = Box(*word.box), math.remainder(angle, math.pi / 2)
    is_sideways = round((angle - lean) / (math.pi / 2)) % 2
    width, height = (box.height, box.width) if is_sideways else (box.width, box.height)
    height = max(height - width * abs(math.sin(lean)), height / 3, 1)
    center = rotate(box.x, box.y, -angle)
    return Word(word.text, Box.centered(*center, max(width, 1), height), word.box)


def _on_grid(markdown: str) -> Iterator[Phrase]:
    """A table's cells share the page's width, so that its columns line up."""
    top = 0.0
    for line in markdown.splitlines():
        if _TABLE_RULE.fullmatch(line):
            continue
        line = _MARK.sub(" ", _MARKUP.sub("", _STRUCK_MARKDOWN.sub(" ", line)))
        cells, left = re.split(r"[|\t]", line.strip().removeprefix("|").removesuffix("|")), 0.0
        for column, cell in enumerate(cells):
            left, words = max(left, column * _GRID_WIDTH / len(cells)), []
            for text, spaces in re.findall(r"(\S+)(\s*)", cell):
                words.append(Word(text, Box(left, top, left + len(text), top + _GRID_LINE_HEIGHT)))
                left += len(text) + max(len(spaces), 1)
            yield from split_at_gaps(words)
            left += PHRASE_GAP_MIN
        top += _GRID_LINE_HEIGHT * (1 if line.strip() else 0.5)

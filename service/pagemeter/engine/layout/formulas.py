"""Display formulas. Their characters are given only where those say what the formula does."""

import re
from typing import Final

from pagemeter.datamodel.page import (
    FORMULA,
    ILLEGIBLE,
    REDACTED,
    Block,
    BlockType,
    Line,
    Phrase,
    Word,
)
from pagemeter.engine.layout.network import Role
from pagemeter.engine.layout.segments import bounds_of_lines
from pagemeter.engine.layout.state import Frame, Group
from pagemeter.engine.ocr.confidence import Confidence

# Text is never given up on the network's word alone. A formula has few characters in words.
PROBABILITY_MIN: Final = 0.8
WORDS_SHARE_MAX: Final = 0.4

GAPS_SHARE_MAX: Final = 0.3
_WORD_OR_AMOUNT: Final = re.compile(
    r"[A-Za-z\xc0-\u024f\u0400-\u1dff]{4,}|[\u0386-\u03ce]{5,}|[\u3040-\ud7af]+|\d[\d.,]{3,}"
)
# A numerator or a limit has none, or has it with no space.
_RELATION: Final = re.compile(r"(?:^| )[=<>≤≥≈] ")
_NUMBER: Final = re.compile(r"\([A-Z]?[\d.]+[a-z]?\)")


def is_formula(group: Group, frame: Frame) -> bool:
    """A formula's print is neither read nor a gap. So it may not hide a bar, or an unread page."""
    segments = [frame.segments[node] for node in group.nodes]
    text = " ".join(segment.text for segment in segments).replace(ILLEGIBLE, "?")
    words = [token.word for segment in segments for token in segment.tokens]
    gaps = sum(word.box.length for word in words if word.text == ILLEGIBLE)
    probability = float(frame.prediction.roles[group.nodes, Role.FORMULA].mean())
    characters_in_words = sum(map(len, _WORD_OR_AMOUNT.findall(text)))
    return (
        probability >= PROBABILITY_MIN
        and characters_in_words <= WORDS_SHARE_MAX * len("".join(text.split()))
        and gaps <= GAPS_SHARE_MAX * sum(word.box.length for word in words)
        and REDACTED not in text
        and any(other.role is not Role.FORMULA for other in frame.groups)
    )


def formula_block(group: Group, frame: Frame) -> Block:
    lines = frame.lines(group.nodes)
    box = bounds_of_lines(lines)
    is_flat = len(lines) == 1 or all(_RELATION.search(line.text) for line in lines)
    if not (is_flat and all(_is_sure(word) for line in lines for word in line.words)):
        whole = box.as_rotated()
        numbers = [p for line in lines for p in line.phrases if _NUMBER.fullmatch(p.text)]
        lines = [Line([Phrase([Word(FORMULA, whole, 0)], whole), *numbers])]
    return Block(BlockType.FORMULA, lines, box)


def _is_sure(word: Word) -> bool:
    return (
        word.confidence >= Confidence.SURE and "\ufffd" not in word.text and word.text != ILLEGIBLE
    )

"""Cuts a column into paragraphs, and tells a line that wraps from one that was ended."""

import re
from collections.abc import Sequence
from itertools import pairwise
from statistics import median_low
from typing import Final

from pagemeter.datamodel.page import HYPHENS, Passage
from pagemeter.engine.layout.headings import SECTION_NUMBER
from pagemeter.engine.layout.lists import marker_of
from pagemeter.engine.layout.text_lines import Paragraph, TextLine
from pagemeter.engine.writing_systems import CHINESE_OR_JAPANESE

# All in ems. The lines of a paragraph are at most double-spaced.
PITCH_MAX: Final = 2.5
# The pitch of single-spaced text, for a column that has too few full lines to show its own.
PITCH_DEFAULT: Final = 1.35
# Paragraphs are parted by this much more than their lines are.
EXTRA_SPACE_MIN: Final = 0.3
INDENT_MIN: Final = 0.7
INDENT_MAX: Final = 5
# Running text is wider, unless its lines show that they break in mid-sentence.
PROSE_WIDTH_MIN: Final = 22
NARROW_WIDTH_MIN: Final = 7
# A space, and what a ragged margin leaves over.
SLACK: Final = 1.5

_SENTENCE_END: Final = re.compile(r"[.!?:。\uff01\uff1f\u061f][\"'\u201d\u2019)\]\d⁰¹²³⁴-⁹]{0,3}$")


def split_paragraphs(lines: Sequence[TextLine]) -> list[Paragraph]:
    pitch = _usual_pitch(lines)
    runs: list[list[TextLine]] = []
    for line in lines:
        if not runs or _is_apart(runs[-1][-1], line, pitch) or _changes_type(runs[-1], line):
            runs.append([])
        runs[-1].append(line)
    return [paragraph for run in runs for paragraph in _split_at_indents(run)]


def find_passages(lines: Paragraph) -> list[Passage]:
    """An address keeps its line breaks, and running text loses them."""
    margin = max(line.box.right for line in lines)
    width = (margin - min(line.box.left for line in lines)) / lines[0].font.size
    is_prose = width >= PROSE_WIDTH_MIN or (
        width >= NARROW_WIDTH_MIN and any(map(_starts_in_sentence, lines))
    )
    runs = [[lines[0].line]]
    for above, line in pairwise(lines):
        is_hyphenated = above.text[-1] in HYPHENS and _starts_in_sentence(line)
        if not (is_hyphenated or (is_prose and _wraps(above, line, margin))):
            runs.append([])
        runs[-1].append(line.line)
    return [Passage(run) for run in runs]


def ends_sentence(line: TextLine) -> bool:
    return bool(_SENTENCE_END.search(line.text[-4:]))


def _usual_pitch(lines: Sequence[TextLine]) -> float:
    pitches = [
        pitch
        for above, line in pairwise(lines)
        if above.box.width > NARROW_WIDTH_MIN * above.font.size
        and (above.box.width > PROSE_WIDTH_MIN * above.font.size or _starts_in_sentence(line))
        and not ends_sentence(above)
        and 0.8 < (pitch := _pitch(above, line)) < PITCH_MAX
    ]
    return median_low(pitches) if len(pitches) > 1 else PITCH_DEFAULT


def _pitch(above: TextLine, line: TextLine) -> float:
    return (line.box.y - above.box.y) / ((above.font.size + line.font.size) / 2)


def _is_apart(above: TextLine, line: TextLine, usual_pitch: float) -> bool:
    # A formula or a skewed scan spreads the lines of a sentence.
    is_loose = line.is_scanned or (_starts_in_sentence(line) and not ends_sentence(above))
    extra = EXTRA_SPACE_MIN * (1.6 if is_loose else 1)
    is_beside = above.box.shared_width(line.box) < -INDENT_MAX * line.font.size
    return is_beside or _pitch(above, line) > max(usual_pitch, 1.15) + extra


def _changes_type(run: Paragraph, line: TextLine) -> bool:
    above = run[-1]
    if above.is_illegible != line.is_illegible:
        return True
    # A stressed phrase, a formula or a URL may fill a line in the middle of a sentence.
    is_long = above.box.width > PROSE_WIDTH_MIN * 0.7 * above.font.size
    runs_on = not ends_sentence(above) and _is_full(above, line, line.box.right)
    is_alike = 0.7 < line.font.size / above.font.size < 1.4
    if runs_on and is_alike and (is_long or line.is_scanned) and _starts_in_sentence(line):
        return False
    if line.is_larger_than(above.font.size) or line.is_smaller_than(above.font.size):
        return True
    if above.font.is_italic and not line.font.is_italic and SECTION_NUMBER.match(above.text):
        return len(run) == 1 and not _starts_in_sentence(line)
    if above.font.is_monospace and line.font.is_monospace:
        return False  # Code has bold keywords.
    if (above.font.is_bold, above.font.is_monospace) == (line.font.is_bold, line.font.is_monospace):
        return False
    return above.font.is_bold or not (runs_on and is_long)


def _split_at_indents(run: Paragraph) -> list[Paragraph]:
    if run[0].font.is_monospace:
        return [run]
    margin = max(line.box.right for line in run)
    paragraphs = [[run[0]]]
    for above, line, below in zip(run, run[1:], [*run[2:], None], strict=False):
        em = line.font.size
        is_ended = ends_sentence(above) and line.box.width > NARROW_WIDTH_MIN * em
        # Under a hanging indent, it is the second line that is set in.
        is_first = below is not None and (line.box.left - below.box.left) / em > INDENT_MIN
        is_first = is_first and margin - line.box.right < SLACK * em
        is_indented = INDENT_MIN < (line.box.left - above.box.left) / em < INDENT_MAX
        was_short = not _is_full(above, line, margin)
        is_wide = line.box.width > PROSE_WIDTH_MIN * em and not line.has_tab
        is_new = (is_indented and (is_first or was_short)) or (was_short and is_wide)
        if is_ended and is_new and marker_of(line) is None and marker_of(above) is None:
            paragraphs.append([])
        paragraphs[-1].append(line)
    return list(paragraphs)


def _wraps(above: TextLine, line: TextLine, margin: float) -> bool:
    if above.has_tab or line.has_tab or "...." in above.text or ". . . ." in above.text:
        return False
    is_long = above.box.width > PROSE_WIDTH_MIN / 2 * above.font.size
    return _is_full(above, line, margin) or (
        is_long
        and line.text[0].islower()
        and _starts_in_sentence(line)
        and not ends_sentence(above)
    )


def _is_full(above: TextLine, line: TextLine, margin: float) -> bool:
    """Whether the first word of `line` would not have fitted on the line above."""
    em = line.font.size
    word = em if CHINESE_OR_JAPANESE.match(line.text) else line.tokens[0].box.width
    return above.box.right + word + SLACK * em > margin


def _starts_in_sentence(line: TextLine) -> bool:
    """A script with no capitals gives no sign, so its lines count if they are long."""
    word = line.text.partition(" ")[0].rstrip(".,;)")
    if word[:1].isalpha() and word[0].lower() == word[0].upper():
        return line.box.width > PROSE_WIDTH_MIN / 2 * line.font.size
    return word.replace("-", "").isalpha() and word[0].islower()

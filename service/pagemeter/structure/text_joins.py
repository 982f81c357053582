"""Decides whether a paragraph or a list goes on from another, by its words and its lines."""

import re
from collections.abc import Sequence
from typing import Final, NamedTuple

from pagemeter.datamodel.page import HYPHENS, BlockType
from pagemeter.structure.fragments import Fragment, Text
from pagemeter.structure.hyphens import UNSPACED
from pagemeter.structure.numbering import is_first_marker, is_next_marker, roman_value

# Lines whose heights differ by more are in different fonts. A scan's heights are estimates.
HEIGHT_RATIO_MAX: Final = 1.12
SCANNED_HEIGHT_RATIO_MAX: Final = 1.35
# Of two parts' widths, and of the widths of a paragraph and of text across several columns.
WIDTH_RATIO_MAX: Final = 1.2
SPANNING_RATIO_MIN: Final = 1.5
# In heights of a line. Shorter lines are labels or addresses, which end where they do by choice.
PROSE_LINE_LENGTH_MIN: Final = 8
# In heights of a line. The margin of a scan or of italics wavers by less, and no indent is deeper.
INDENT_MIN: Final = 0.6
INDENT_MAX: Final = 4

_SENTENCE_END: Final = re.compile(
    r"(?<!\be\.g)(?<!\bi\.e)(?<!\bet al)(?<!\b[A-Z])(?<!\b[MD]r)(?<!\bFig)(?<!\bNo)"
    r"[.!?:。\uff01\uff1f\uff1a][\"'\u201d\u2019)\]\uff09]*"
    r"(?:[⁰¹²³⁴-⁹,]|\[\d+\])*(?<!\.,)$"
)
_FIRST_WORD: Final = re.compile(r"[^\s/-]*.?")
# A marker such as "b)" and a URL start with no word.
_WORD_START: Final = re.compile(r"[(\"\u201c\u2018]?(?![a-z]\.\s|[a-z]\))([^\W\d_]+)(?![\w@]|:/)")


class Gap(NamedTuple):
    """What lies around two blocks."""

    earlier_page: Sequence[Fragment]
    later_page: Sequence[Fragment]
    is_cut_off: bool
    """The earlier one ends at the foot of its column, and the later one is in another."""
    has_inserts: bool
    """Floats or notes stand between them."""


def is_break(earlier: Fragment, later: Fragment) -> bool:
    """Whether `later` is on another page, or higher up in another column."""
    if earlier.page_number != later.page_number:
        return True
    a, b = earlier.box, later.box
    return b.top < a.bottom and a.shared_width(b) < 0.1 * min(a.width, b.width)


def has_same_font(a: Fragment, b: Fragment) -> bool:
    if not a.text or not b.text:
        return False
    low, high = sorted((a.text.line_height, b.text.line_height))
    ratio = SCANNED_HEIGHT_RATIO_MAX if a.is_scanned or b.is_scanned else HEIGHT_RATIO_MAX
    return high <= ratio * low + 1  # Boxes are rounded to whole pixels.


def list_goes_on(
    earlier: Fragment, later: Fragment, markers: Sequence[str], has_inserts: bool, is_cut_off: bool
) -> bool:
    """`markers` are those of the items that are open at the end of `earlier`."""
    if not markers or not _text(later).markers:
        return False
    marker = _text(later).markers[0]
    is_next = any(is_next_marker(each, marker) for each in markers)
    if is_next and any(map(str.isalnum, marker)):
        return is_break(earlier, later) or has_inserts or earlier.type is not BlockType.LIST
    # A paragraph with markers is the end of an item that began before a break.
    follows_item = earlier.type is not BlockType.LIST and not is_break(earlier, later)
    is_inner = is_first_marker(marker) and not any(is_next_marker(marker, m) for m in markers)
    is_inner &= marker not in markers and _text(earlier).last.text.endswith(":")
    return (is_next or is_inner) and (is_cut_off or (follows_item and not has_inserts))


def sentence_goes_on(earlier: Fragment, later: Fragment, gap: Gap) -> bool:
    """The best evidence: a full line ends its column in mid-sentence, and lower case follows."""
    return (
        gap.is_cut_off
        and has_same_font(earlier, later)
        and _starts_in_lower_case(later)
        and not _ends_sentence(earlier)
        and _is_last_line_full(earlier, later, gap)
    )


def paragraph_goes_on(earlier: Fragment, later: Fragment, gap: Gap) -> bool:
    if not (is_break(earlier, later) or gap.has_inserts) or not has_same_font(earlier, later):
        return False
    text, is_full = _text(earlier), _is_last_line_full(earlier, later, gap)
    if _starts_in_lower_case(later):
        if _ends_sentence(earlier):
            return is_full and gap.is_cut_off
        return is_full or text.last.text[-1] in HYPHENS or (gap.is_cut_off and text.is_wrapped)
    if not (is_full and gap.is_cut_off and _is_set_as_continuation(earlier, later, gap)):
        return False
    if not _ends_sentence(earlier):
        return text.is_wrapped or _text(later).line_count > 1
    # A sentence may end with its line. Then only the shape of the lines is left to go by.
    return text.is_wrapped and not gap.has_inserts


def _text(fragment: Fragment) -> Text:
    assert fragment.text
    return fragment.text


def _ends_sentence(fragment: Fragment) -> bool:
    return bool(_SENTENCE_END.search(_text(fragment).last.text))


def _starts_in_lower_case(fragment: Fragment) -> bool:
    """A name such as "iPhone" does not count, nor does a Roman numeral."""
    found = _WORD_START.match(_text(fragment).first.text)
    return bool(found and found[1].islower() and not roman_value(found[1]))


def _is_last_line_full(earlier: Fragment, later: Fragment, gap: Gap) -> bool:
    """Whether the next word would not have fitted on it."""
    text, first = _text(earlier), _text(later).first
    if text.last.right - text.last.left < PROSE_LINE_LENGTH_MIN * text.line_height:
        return False
    left, right = _column(earlier, gap.earlier_page)
    if text.is_justified:
        right = earlier.box.right
    elif text.line_count == 1 and _text(later).line_count > 1:
        right = max(right, left + later.box.width)
    if text.is_justified and _ends_sentence(earlier):
        return right - text.last.right < text.last.character_width / 2
    word = _FIRST_WORD.match(first.text)
    length = 1 if UNSPACED.match(first.text) or not word else word.end()
    return right - text.last.right < (length + 1) * first.character_width


def _is_set_as_continuation(earlier: Fragment, later: Fragment, gap: Gap) -> bool:
    """Whether its first line is not indented, and its lines are as long as before."""
    text, margin = _text(later), _column(later, gap.later_page)[0]
    indent_min = INDENT_MIN * text.line_height
    if earlier.page_number != later.page_number and _has_column_after(earlier, gap.earlier_page):
        return False
    if earlier.type is BlockType.LIST:  # An item's text hangs beside its marker.
        is_hanging = later.box.left - margin > indent_min
        return not _ends_sentence(earlier) or (is_hanging and text.line_count > 1)
    if text.first.left - (later.box.left if text.line_count > 1 else margin) > indent_min:
        return False
    if text.line_count == 1:
        return _ends_sentence(later)
    narrow, wide = sorted((earlier.box.width, later.box.width))
    return wide < WIDTH_RATIO_MAX * narrow


def _has_column_after(fragment: Fragment, page: Sequence[Fragment]) -> bool:
    """Then the page's text does not end with it, whatever the order of its blocks says."""
    box = fragment.box
    body = BlockType.PARAGRAPH, BlockType.LIST, BlockType.TABLE
    others = (other for other in page if other.type in body)
    return any(
        other.box.left > box.right and other.box.width * WIDTH_RATIO_MAX > box.width
        for other in others
    )


def _column(fragment: Fragment, page: Sequence[Fragment]) -> tuple[float, float]:
    """The left and the right of the prose that has about the same left margin."""
    text, own = _text(fragment), fragment.box
    boxes = [own] + [
        other.box
        for other in page
        if other.type is BlockType.PARAGRAPH
        and abs(other.box.left - own.left) < INDENT_MAX * text.line_height
        and has_same_font(fragment, other)
        and not (text.is_wrapped and other.box.width > SPANNING_RATIO_MIN * own.width)
    ]
    return min(box.left for box in boxes), max(box.right for box in boxes)

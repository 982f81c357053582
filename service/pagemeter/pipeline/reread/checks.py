"""Rejects answers that may be invented. A model finishes those with `stop` too."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final, Literal

import regex
from rapidfuzz.distance import Levenshtein

from pagemeter.pipeline.reread.alignment import Fill, align
from pagemeter.pipeline.reread.latex import is_plain_math, symbols
from pagemeter.pipeline.reread.regions import Region, is_sure, length_of
from pagemeter.providers.chat.client import Answer

Reason = Literal[
    "cut_off",
    "refused",
    "loops",
    "too_long",
    "too_short",
    "contradicts",
    "malformed",
    "disagrees",
    "nothing_new",
]

# Characters for each line height of print, with a wide one counted twice. Chinese then has about
# two, and narrow Latin three.
CHARACTERS_MIN: Final = 0.8
CHARACTERS_MAX: Final = 5
# A formula's symbols for each mark of ink. Glyphs may touch, and a matrix needs commands.
SYMBOLS_MIN: Final = 0.3
SYMBOLS_MAX: Final = 3
# A short word's box says little about its length.
SLACK_CHARACTERS: Final = 4
# Sure words vouch for an answer if there are this many, and they make up this much of the print.
VOUCHING_WORDS_MIN: Final = 3
VOUCHING_SHARE_MIN: Final = 0.5
# Two readings of handwriting differ in a letter here and there. Two inventions differ in most.
AGREEMENT_MIN: Final = 0.9
# A unit may be repeated 4 * (1 + 3 / its length) times, as in Chandra's detector of loops.
LOOP_UNIT_CHARACTERS_MAX: Final = 250

_REPEATS: Final = regex.compile(rf"(.{{1,{LOOP_UNIT_CHARACTERS_MAX}}}?)\1{{4,}}")
_INVISIBLE: Final = regex.compile(
    r"(?V1)[[\p{Cc}\p{Cf}]--[\n\t\u200c\u200d]]"  # Persian and Indic scripts spell with joiners.
)
# A model that talks about the image. No list is complete: length and agreement catch the rest.
_COMMENTARY: Final = regex.compile(
    r"(?i)\W*(?:(?:i.m |i am )?sorry\b|i apologi[sz]e|unfortunately, (?:i|the)\b|as an ai\b"
    r"|i(?: can.?not| can.t| could not| couldn.t|.m unable| am unable|.m not able)"
    r"|i do(?: no|n.)t see"
    r"|(?:sure|certainly)[,!]|here(?: is|.s) the (?:text|transcription|formula|latex)"
    r"|(?:the|this) (?:provided )?(?:image|picture) (?:is|shows|contains|appears|does)"
    r"|(?:there is )?no (?:\w+ )?text\b|unable to (?:read|transcribe))"
)
# A model's own mark for a gap.
_PLACEHOLDER: Final = regex.compile(
    r"(?i)[\[(<](?:illegible|unreadable|unclear|unintelligible|handwrit|signature|blank|\.\.\.|\?)"
)
# Only we may say that print is covered or struck out. U+FFFD is a character that was garbled.
_MALFORMED: Final = regex.compile(r"(?i)\[(?:redacted\]|deleted:|formula\])|\ufffd")
_NUMBER: Final = regex.compile(r"[-\u2212]?\d+(?:[.,]\d+)*")

_DELIMITED: Final = regex.compile(r"(?s)(?|\$\$(.*)\$\$|\$(.*)\$|\\\[(.*)\\\]|\\\((.*)\\\))")


class Rejected(Exception):
    def __init__(self, reason: Reason) -> None:
        super().__init__(reason)
        self.reason = reason


@dataclass(frozen=True, repr=False)
class Reading:
    """What an answer adds to a region: text for the words that it changes, or a formula."""

    fills: Sequence[Fill] = ()
    latex: str | None = None

    @property
    def text(self) -> str:
        return self.latex or " ".join(fill.text for fill in self.fills)


def check(region: Region, marks: int, answer: Answer) -> Reading:
    """Raises `Rejected`. `marks` counts the marks of ink in the region's crop."""
    if answer.is_refusal:
        raise Rejected("refused")
    if answer.is_cut_off:
        raise Rejected("cut_off")
    text = unicodedata.normalize("NFC", _INVISIBLE.sub("", answer.text)).strip()
    if _COMMENTARY.match(text) and not _COMMENTARY.match(_sure_text(region)):
        raise Rejected("refused")
    if _MALFORMED.search(text):
        raise Rejected("malformed")
    if region.task == "formula":
        return Reading(latex=None if _PLACEHOLDER.search(text) else _check_formula(text, marks))
    return Reading(fills=_check_text(text, region))


def needs_second_reading(region: Region, reading: Reading) -> bool:
    """The words around a number say nothing about its digits."""
    sure = list(filter(is_sure, region.words))
    return (
        len(sure) < VOUCHING_WORDS_MIN
        or length_of(sure) < VOUCHING_SHARE_MIN * length_of(region.words)
        or bool(_NUMBER.search(reading.text))
    )


def check_agreement(first: Reading, second: Reading) -> None:
    """Numbers and formulas must be the same, since one wrong character changes their meaning."""
    if first.latex:
        agree = symbols(first.latex) == symbols(second.latex or "")
    else:
        similarity = Levenshtein.normalized_similarity(_folded(first.text), _folded(second.text))
        same_numbers = _NUMBER.findall(first.text) == _NUMBER.findall(second.text)
        agree = same_numbers and similarity >= AGREEMENT_MIN
    if not agree:
        raise Rejected("disagrees")


def _check_text(text: str, region: Region) -> list[Fill]:
    # The whole answer's length is checked first, which bounds the work of the other checks.
    _check_length(len(" ".join(text.split())), length_of(region.words), 0, CHARACTERS_MAX)
    _check_for_loops(text)
    if not text:
        raise Rejected("too_short")
    if (fills := align(region.rows, text)) is None:
        raise Rejected("contradicts")
    if any(_COMMENTARY.match(fill.text) for fill in fills):
        raise Rejected("refused")
    read = [fill for fill in fills if not _PLACEHOLDER.search(fill.text)]
    length = sum(length_of(fill.words) for fill in read)
    _check_length(sum(_width(fill.text) for fill in read), length, CHARACTERS_MIN, CHARACTERS_MAX)
    return [fill for fill in read if _differs_from_ours(fill) and not _is_incomplete(fill)]


def _is_incomplete(fill: Fill) -> bool:
    """Its print would count as read, although most of it is missing."""
    return _is_too_short(_width(fill.text), length_of(fill.words), CHARACTERS_MIN)


def _differs_from_ours(fill: Fill) -> bool:
    """A model that repeats our doubtful words, in other case or punctuation, has not helped."""
    ours = " ".join(word.text for word in fill.words)
    differs = _folded(fill.text) != _folded(ours)
    return bool(_folded(fill.text)) and (
        differs or _NUMBER.findall(fill.text) != _NUMBER.findall(ours)
    )


def _check_formula(text: str, marks: int) -> str:
    delimited = _DELIMITED.fullmatch(text)
    latex = " ".join((delimited[1] if delimited else text).split())
    if not (count := len(symbols(latex))):
        raise Rejected("too_short")
    _check_length(count, marks, SYMBOLS_MIN, SYMBOLS_MAX)
    _check_for_loops(latex)
    if not is_plain_math(latex):
        raise Rejected("malformed")
    return latex


def _check_length(count: int, ink: float, ratio_min: float, ratio_max: float) -> None:
    if count > ratio_max * ink + SLACK_CHARACTERS:
        raise Rejected("too_long")
    if _is_too_short(count, ink, ratio_min):
        raise Rejected("too_short")


def _is_too_short(count: int, ink: float, ratio_min: float) -> bool:
    return count < ratio_min * ink - 1


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(each) in ("W", "F") else 1 for each in text)


def _check_for_loops(text: str) -> None:
    """A row of dots or dashes is ordinary print."""
    for found in _REPEATS.finditer("".join(text.split())):
        unit = found[1]
        if len(found[0]) > 4 * (len(unit) + 3) and any(map(str.isalnum, unit)):
            raise Rejected("loops")


def _sure_text(region: Region) -> str:
    return " ".join(word.text for word in region.words if is_sure(word))


def _folded(text: str) -> str:
    return regex.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold())

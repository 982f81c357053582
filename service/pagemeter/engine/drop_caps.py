"""Joins a drop cap to the word that it begins."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Final

from pagemeter.datamodel.geometry import Box
from pagemeter.datamodel.page import Phrase, Word
from pagemeter.engine.layout.directions import Direction
from pagemeter.engine.layout.segments import Segment, em_of
from pagemeter.engine.transcript import Transcript

# Of the size of its paragraph's text. It is as high as two lines or more.
SIZE_MIN: Final = 1.7
# In ems of that text, between it and the lines beside it. The box of a `W` may reach into them.
GAPS: Final = -1.5, 1.2
# A first line that starts this much nearer than the second goes on with the same word.
CLOSER_EMS_MIN: Final = 0.15
# A paragraph's first line is this long, and nearly as long as its second.
LINE_EMS_MIN: Final = 11
FIRST_LINE_SHARE_MIN: Final = 0.8
# Each is compared with every phrase. A page with more large letters is a chart or a specimen.
CANDIDATES_MAX: Final = 50

_INITIAL: Final = re.compile("[\"'«„“\u2018¿¡]?[^\\W\\d_]")
# What follows an `A` or an `I` may be a word of its own if it starts as English words do.
_WORD_START: Final = re.compile(
    "(?:[b-df-hj-np-tv-z]|[bcfgp][lr]|[cpstw]h|[dtw]r|s[cklmnptw]|s[cpt]r|spl|thr|tw|kn|qu)[aeiouy]"
)
_COMMON_WORD: Final = re.compile(
    "a(?:ny|re|vec|bout|bove|mong|nother|cross|gainst|gain|round|meric.*)|i(?:deas?|magine|tal.*)"
)


def join_drop_caps(transcript: Transcript) -> Transcript:
    phrases = transcript.phrases
    if not (initials := [p for p in phrases if _INITIAL.fullmatch(p.words[0].text)]):
        return transcript
    lower_quartile = sorted(map(em_of, phrases))[len(phrases) // 4]
    initials = [p for p in initials if _size(p) >= SIZE_MIN * lower_quartile]
    if len(initials) > CANDIDATES_MAX:
        return transcript
    joined = list(phrases)
    for phrase in initials:
        if phrase in joined:
            joined = _join(phrase, joined)
    return replace(transcript, phrases=joined)


def _size(phrase: Phrase) -> float:
    return em_of(Phrase(phrase.words[:1], phrase.words[0].box))


def _join(holder: Phrase, phrases: list[Phrase]) -> list[Phrase]:
    """The initial is the first word of `holder`, whose others may be of any line beside it."""
    initial, *rest = holder.words
    frame, size = Direction(holder.box.angle, is_mirrored=False), _size(holder)
    others = [phrase for phrase in phrases if phrase is not holder]
    others += [_to_phrase(rest, frame)] if rest else []
    place = frame.upright(initial.box)
    boxes = {p: Segment.of(p, frame).box for p in others if p.box.runs_along(frame.angle)}
    beside = [
        phrase
        for phrase, box in boxes.items()
        if size >= SIZE_MIN * box.height
        and abs(box.y - place.y) < size / 2
        and GAPS[0] < (box.left - place.right) / box.height < GAPS[1]
    ]
    beside.sort(key=lambda phrase: boxes[phrase].y)
    # A list's large letters stand before capitals, unless those are the paragraph's small caps.
    while beside and not may_follow_initial(beside[0].words[0].text):
        del beside[0]
    if len(beside) < 2 or not _wraps(boxes[beside[0]], boxes[beside[1]]):
        return phrases
    first, line = beside[0], frame.upright(beside[0].box)
    word, *others_of_line = first.words
    lead = (boxes[beside[1]].left - boxes[first].left) / boxes[first].height
    is_apart = lead < CLOSER_EMS_MIN and _is_own_word(initial.text, word.text, phrases)
    # It takes the size of its line, so that layout sees an ordinary paragraph.
    box = frame.on_page(Box(place.left, line.top, boxes[first].left, line.bottom))
    letter = replace(initial, text=initial.text.upper(), box=box, font=word.font)
    words = [letter, replace(word, has_space_before=is_apart), *others_of_line]
    return [_to_phrase(words, frame) if phrase is first else phrase for phrase in others]


def _wraps(first: Box, second: Box) -> bool:
    """Unlike the short lines beside a grade or a question's `Q`."""
    return first.width >= max(LINE_EMS_MIN * first.height, FIRST_LINE_SHARE_MIN * second.width)


def may_follow_initial(text: str) -> bool:
    return text[0].islower() or text.isupper() or text[0] in "'\u2019"


def _is_own_word(initial: str, following: str, phrases: Sequence[Phrase]) -> bool:
    """There is no dictionary, so the page's other words show how it is spelled."""
    if initial[-1] not in "AIÀ" or not (rest := re.match(r"\w+", following.lower())):
        return False
    whole = initial[-1].lower() + rest[0]
    words = re.findall(r"\w+", " ".join(phrase.text for phrase in phrases).lower())
    if whole in words or _COMMON_WORD.fullmatch(whole):
        return False
    return bool(_WORD_START.match(rest[0])) or (initial[-1] != "A" and rest[0][0] in "aeiou")


def _to_phrase(words: Sequence[Word], frame: Direction) -> Phrase:
    return Phrase(words, frame.on_page(Box.around(frame.upright(word.box) for word in words)))

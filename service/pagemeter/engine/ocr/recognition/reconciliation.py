"""Makes one reading of the two that the small recognizer and PP-OCR give for the same ink."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Final

from pagemeter.engine.ocr.confidence import Confidence
from pagemeter.engine.ocr.networks.line_network import CURRENCY_SIGNS, OTHER
from pagemeter.engine.ocr.recognition.lines import Character

# PP-OCR may be sure of something else in the place of these.
_MISREAD: Final = frozenset(f"{CURRENCY_SIGNS}☐☒°")
# Those of them that it seldom or never reads right.
_UNKNOWN: Final = frozenset(f"{CURRENCY_SIGNS}°") - set("$€£¥")
# It may give nothing at all in the place of these.
_DROPPED: Final = frozenset("- ")


def is_foreign(draft: Sequence[Character]) -> bool:
    return any(character.text == OTHER for character in draft)


def reconcile(draft: Sequence[Character], reading: Sequence[Character]) -> Iterator[Character]:
    """PP-OCR's reading, with the levels and the sure signs that only the draft has."""
    drafted, read = ([character.text for character in each] for each in (draft, reading))
    is_useless = is_foreign(draft)
    changes = SequenceMatcher(None, drafted, read, autojunk=False).get_opcodes()
    for tag, start, stop, their_start, their_stop in changes:
        ours, theirs = draft[start:stop], reading[their_start:their_stop]
        if tag == "equal":
            for our, their in zip(ours, theirs, strict=True):
                confidence = max(their.confidence, 0 if is_useless else our.confidence)
                yield their._replace(level=our.level, confidence=confidence)
        elif is_useless:
            yield from theirs
        elif len(ours) == len(theirs) and all(map(_overrules, ours, theirs)):
            yield from ours
        elif ours:
            yield from _with_signs(ours, theirs)
        else:
            # The paper under a superscript is no space.
            precedes_shift = stop < len(draft) and draft[stop].level
            if not (precedes_shift and read[their_start:their_stop] == [" "]):
                yield from theirs


def _overrules(ours: Character, theirs: Character) -> bool:
    return ours.confidence >= Confidence.CERTAIN and theirs.confidence < Confidence.LIKELY


def _with_signs(ours: Sequence[Character], theirs: Sequence[Character]) -> list[Character]:
    """Two readings of the same ink. Each sure sign takes the place of what lies nearest to it."""
    wanted = _MISREAD if theirs else _MISREAD | _DROPPED
    if any(c.text in CURRENCY_SIGNS and c.confidence >= Confidence.SURE for c in theirs):
        wanted = _UNKNOWN
    signs = [c for c in ours if (c.text in wanted or c.level) and c.confidence >= Confidence.SURE]
    # PP-OCR's reading is no evidence against a sign that it does not know, so less is enough.
    has_rival = any(c.text.isascii() or c.text.isdigit() for c in theirs)
    needed = Confidence.LIKELY if has_rival else Confidence.NOISE
    others = [character for character in ours if character not in signs]
    signs += [c for c in others if c.text in _UNKNOWN and c.confidence >= needed]
    if not has_rival:
        signs += [
            c for c in others if c.level and c.text.isdigit() and c.confidence >= Confidence.GUESS
        ]
    printed, kept = [character for character in ours if character.text != " "], []
    for character in theirs:
        nearest = min(printed or ours, key=lambda c: abs(c.position - character.position))
        if character.text == " " and not nearest.level:
            kept.append(character)
        elif nearest not in signs:
            is_same_kind = character.text.isdigit() and nearest.text.isdigit()
            kept.append(character._replace(level=nearest.level * is_same_kind))
    return sorted(signs + kept, key=lambda character: character.position)

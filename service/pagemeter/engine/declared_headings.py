"""Finds the print that a bookmark or a heading's tag stands for, and makes it a heading."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from typing import Final, NamedTuple

from pagemeter.datamodel.page import NAMED_PAGE, Block, BlockType, Font, Line, Passage
from pagemeter.documents.outline import DeclaredHeading
from pagemeter.engine.layout.roles import HEADING_CHARACTERS_MAX
from pagemeter.engine.layout.segments import DETECTED_BOX_EMS, bounds_of_lines
from pagemeter.engine.state import PageState

HEADING_LINES_MAX: Final = 3
# OCR's errors and a bookmark's abridgements leave a heading at least this like its title.
SIMILARITY_MIN: Final = 0.85
# A page that has more is no page of sections, and comparing each with each would take long.
COMPARED_HEADINGS_MAX: Final = 30

# A title may be printed more than once on its page. The likeliest to be the heading comes first.
_CANDIDATE_TYPES: Final = BlockType.HEADING, BlockType.PARAGRAPH, BlockType.LIST, BlockType.HEADER
_NUMBER: Final = re.compile(r"^\s*(?:[A-Z]?[\d.]+|[A-Z]\.|[IVX]+(?:-[A-Z]\d*|\.)?)\s+")
_NOT_ALPHANUMERIC: Final = re.compile(r"[\W_]+")


class _Place(NamedTuple):
    block: int
    start: int
    stop: int
    """With `start`, indexes into the block's lines."""


def mark_declared_headings(state: PageState) -> None:
    if not state.declared_headings:
        return
    blocks, found = state.blocks, dict[_Place, DeclaredHeading]()
    places: dict[str, list[_Place]] = {}
    for place, text in _candidates(blocks):
        for key in dict.fromkeys([_key(text), _key(_NUMBER.sub("", text))]):
            places.setdefault(key, []).append(place)
    for heading in state.declared_headings:
        for place in _matches(heading.text, places, blocks):
            if merged := _merge(found.get(place), heading):
                found[place] = merged
                break
    state.blocks = [
        part
        for index, block in enumerate(blocks)
        for part in _split(block, {p: h for p, h in found.items() if p.block == index})
    ]


def _candidates(blocks: Sequence[Block]) -> Iterator[tuple[_Place, str]]:
    """Each run of a few lines that starts a passage, or that is within a heading."""
    for kind in _CANDIDATE_TYPES:
        for index, block in ((i, b) for i, b in enumerate(blocks) if b.type is kind):
            firsts = {line.words[0] for passage in block.passages for line in passage.lines[:1]}
            for start, line in enumerate(block.lines):
                if kind is BlockType.HEADING or line.words[0] in firsts:
                    for stop in range(min(start + HEADING_LINES_MAX, len(block.lines)), start, -1):
                        text = " ".join(each.text for each in block.lines[start:stop])
                        if len(text) <= HEADING_CHARACTERS_MAX:
                            yield _Place(index, start, stop), text


def _matches(
    title: str, places: dict[str, list[_Place]], blocks: Sequence[Block]
) -> Iterator[_Place]:
    key = _key(_NUMBER.sub("", title))
    # Scanners and report writers give each page a bookmark, such as "Page 3".
    if not any(map(str.isalpha, key)) or NAMED_PAGE.fullmatch(title.strip()):
        return
    yield from places.get(_key(title), [])
    yield from places.get(key, [])
    headings = [(i, block) for i, block in enumerate(blocks) if block.type is BlockType.HEADING]
    for index, block in headings[:COMPARED_HEADINGS_MAX]:
        printed = _key(_NUMBER.sub("", " ".join(line.text for line in block.lines)))
        matcher = SequenceMatcher(None, printed, key)
        if matcher.quick_ratio() >= SIMILARITY_MIN and matcher.ratio() >= SIMILARITY_MIN:
            yield _Place(index, 0, len(block.lines))


def _key(text: str) -> str:
    return _NOT_ALPHANUMERIC.sub("", unicodedata.normalize("NFKC", text)).casefold()


def _merge(known: DeclaredHeading | None, new: DeclaredHeading) -> DeclaredHeading | None:
    """Print may have one bookmark and one tag. None means that it is taken."""
    if not known:
        return new
    if new.tag_level is not None and known.tag_level is None:
        return known._replace(tag_level=new.tag_level)
    return None


def _split(block: Block, headings: dict[_Place, DeclaredHeading]) -> Iterator[Block]:
    """A heading is divided only if each part is declared, since "Chapter 2" may stand above one."""
    if not headings:
        yield block
        return
    if block.font and sum(place.stop - place.start for place in headings) != len(block.lines):
        headings = {_Place(0, 0, len(block.lines)): headings[min(headings)]}
    done = 0
    for (_, start, stop), declared in sorted(headings.items()):
        if start < done:
            continue
        if start > done:
            yield _part(block, block.lines[done:start])
        lines, done = block.lines[start:stop], stop
        yield Block(
            BlockType.HEADING,
            lines,
            bounds_of_lines(lines),
            font=block.font if block.font and len(headings) == 1 else _font(lines[0]),
            bookmark_level=declared.bookmark_level,
            tag_level=declared.tag_level,
        )
    if done < len(block.lines):
        yield _part(block, block.lines[done:])


def _part(block: Block, lines: Sequence[Line]) -> Block:
    own, passages = {line.words[0] for line in lines}, []
    for passage in block.passages:
        if kept := [line for line in passage.lines if line.words[0] in own]:
            is_start = kept[0] is passage.lines[0]
            passages.append(replace(passage, lines=kept) if is_start else Passage(kept))
    is_prose = block.type is BlockType.LIST and passages[0].marker is None
    kind = BlockType.PARAGRAPH if is_prose else block.type
    return replace(block, type=kind, lines=lines, box=bounds_of_lines(lines), passages=passages)


def _font(line: Line) -> Font:
    word = max(line.words, key=lambda word: len(word.text))
    return word.font or Font(word.box.height / DETECTED_BOX_EMS)

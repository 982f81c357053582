"""What must be known of a block to tell whether it goes on from another, or in another.

A job's are all held at once, so a fragment keeps only the two ends of its block.
"""

import re
from collections.abc import Sequence
from statistics import median
from typing import Final, NamedTuple

from msgspec.structs import replace

from pagemeter.datamodel.geometry import Box
from pagemeter.datamodel.page import NAMED_PAGE, BlockType
from pagemeter.datamodel.tree import Block, Line, Page, PixelBox, unmark_deleted
from pagemeter.structure.numbering import open_markers
from pagemeter.structure.table_joins import TableShape, table_shape

# Of a page with more blocks, only the first and the last half of this many are kept.
FRAGMENTS_PER_PAGE_MAX: Final = 80
END_CHARACTERS: Final = 40
# A longer block that has the word is a sentence, and no note that something is continued.
NOTE_CHARACTERS_MAX: Final = 250

_CONTINUED: Final = re.compile(
    r"""(?ix)
      (?:^|[(\[,:.\u2013\u2014-]\s*)
      (?:continued|concluded|cont['\u2019.]?d|cont?\.|suite|fortsetzung|continuaci[oó]n|continua
        |vervolg|续表?|續|続き)
      (?:[.\s]*(?:$|[)\]]) | \s+(?:on|from|overleaf|auf|von)\b)
    | \bcontinue[sd]\s+(?:on|from)\s+(?:the\s+)?(?:next|previous|following|page)\b
    | \bat\s+end\s+of\s+table\b | 续表 | 续上表
    """
)
_RIGHT_TO_LEFT: Final = re.compile("[\u0590-\u06ff]")


class TextEnd(NamedTuple):
    """A block's first line, or its last."""

    text: str
    """Only the characters at that end."""
    left: int
    right: int
    character_width: float


class Text(NamedTuple):
    first: TextEnd
    last: TextEnd
    line_count: int
    line_height: float
    is_wrapped: bool
    """Its last line goes on from the one above it."""
    is_justified: bool
    markers: tuple[str, ...]
    """A list's first, and then the last at each depth."""


class Fragment(NamedTuple):
    id: str
    type: BlockType
    page_number: int
    page_height: int
    box: Box
    digest: int
    """Of its text, less any page number."""
    is_scanned: bool
    is_turned: bool
    """A line that runs up or down the page, as a preprint's number does."""
    says_continued: bool
    text: Text | None
    table: TableShape | None


def fragments(page: Page) -> list[Fragment]:
    """A page that came as Markdown has none, since its lines are not known."""
    if not page.height or page.given_text is not None:
        return []
    blocks, half = page.blocks, FRAGMENTS_PER_PAGE_MAX // 2
    if 2 * sum(bool(_RIGHT_TO_LEFT.search(line.text)) for line in page.lines) > len(page.lines):
        blocks = [_mirrored(block, page.width or 0) for block in blocks]
    if len(blocks) <= FRAGMENTS_PER_PAGE_MAX:
        return [_fragment(block, page) for block in blocks]
    kept = [_fragment(block, page) for block in (*blocks[:half], *blocks[-half:])]
    # Nothing is joined across those that were left out.
    kept[half] = kept[half]._replace(type=BlockType.ILLEGIBLE)
    return kept


def _mirrored(block: Block, width: int) -> Block:
    """So that the lines of Arabic or Hebrew start at the left too. A table's columns stay."""

    def mirror(box: PixelBox) -> PixelBox:
        return width - box[2], box[1], width - box[0], box[3]

    lines = [replace(line, box=mirror(line.box)) for line in block.lines]
    return replace(block, box=mirror(block.box), lines=lines)


def _fragment(block: Block, page: Page) -> Fragment:
    text, box = block.text, Box(*block.box)
    is_note = not block.cells and len(text) <= NOTE_CHARACTERS_MAX
    return Fragment(
        id=block.id,
        type=block.type,
        page_number=page.number,
        page_height=page.height or 0,
        box=box,
        digest=hash("".join(NAMED_PAGE.sub("", text).split())),
        is_scanned=(block.source or page.source) != "text_layer",
        is_turned=len(block.lines) == 1 and len(text) > 3 and box.height > 2 * box.width,
        says_continued=is_note and bool(_CONTINUED.search(text)),
        text=_text(block) if block.lines and block.passages else None,
        table=table_shape(block) if block.column_extents else None,
    )


def _text(block: Block) -> Text:
    lines = block.lines
    height = median(line.box[3] - line.box[1] for line in lines)
    first, last = (unmark_deleted(line.text) for line in (lines[0], lines[-1]))
    passage = "".join(span.text for span in block.passages[-1].spans)
    return Text(
        first=_end(lines[0], first, first[:END_CHARACTERS]),
        last=_end(lines[-1], last, last[-END_CHARACTERS:]),
        line_count=len(lines),
        line_height=height,
        is_wrapped=len(passage) > len(last) + 2,
        is_justified=_is_justified(lines[:-1], height),
        markers=_markers(block),
    )


def _end(line: Line, whole: str, kept: str) -> TextEnd:
    left, _, right, _ = line.box
    return TextEnd(kept, left, right, (right - left) / max(len(whole), 1))


def _is_justified(lines: Sequence[Line], line_height: float) -> bool:
    rights = [line.box[2] for line in lines]
    return len(rights) > 1 and max(rights) - min(rights) < line_height / 4


def _markers(block: Block) -> tuple[str, ...]:
    first = next((p.marker for p in block.passages if p.marker is not None), None)
    return () if first is None else (first, *open_markers(block.passages))

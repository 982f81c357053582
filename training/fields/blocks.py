"""Text with its tags, and a small box model that places it. Lengths are in ems."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final, NamedTuple

from pagemeter.extraction.invoices.tagger import Tag

_WIDTHS: Final = {
    **dict.fromkeys(" .,:;'il|!Ijtfr()/-", 0.3),
    **dict.fromkeys("ABCDEFGHKNOPQRSTUVXYZ&w", 0.68),
    **dict.fromkeys("MWm%@", 0.86),
}


class Span(NamedTuple):
    text: str
    tag: Tag = Tag.OTHER
    continues: bool = False


Text = Sequence[Span]


class Line(NamedTuple):
    x: float
    y: float
    size: float
    text: Text


class Block(NamedTuple):
    lines: Sequence[Line] = ()
    width: float = 0
    height: float = 0

    def at(self, x: float, y: float) -> list[Line]:
        return [Line(line.x + x, line.y + y, line.size, line.text) for line in self.lines]


def join(*parts: str | Span | Text) -> Text:
    spans: list[Span] = []
    for part in parts:
        if isinstance(part, str):
            part = Span(part)
        spans += [part] if isinstance(part, Span) else part
    return spans


def plain(text: Text) -> str:
    return "".join(span.text for span in text)


def space(height: float) -> Block:
    return Block(height=height)


@dataclass(frozen=True)
class Typesetter:
    is_monospace: bool
    leading: float
    is_linear: bool = False
    """Nothing stands side by side but a table's cells, as in a remote provider's Markdown."""

    def advance(self, character: str) -> float:
        return 0.6 if self.is_monospace else _WIDTHS.get(character, 0.54)

    def measure(self, text: str) -> float:
        return sum(map(self.advance, text))

    def line(self, *parts: str | Span | Text, size: float = 1) -> Block:
        text, size = join(*parts), 1 if self.is_linear else size
        width = size * sum(self.measure(span.text) for span in text)
        return Block([Line(0, 0, size, text)], width, size * self.leading) if width else Block()

    def wrap(self, text: Text, width: float, align: float = 0, size: float = 1) -> Block:
        lines: list[list[Span]] = [[]]
        used = 0.0
        for span in text:
            continues = span.continues
            for n, word in enumerate(span.text.split(" ")):
                length = size * self.measure(f" {word}")
                if used + length > width and used and word:
                    lines.append([])
                    used, continues = 0, continues or (n > 0 and span.tag is not Tag.OTHER)
                lines[-1].append(Span(" " * (n > 0 and used > 0) + word, span.tag, continues))
                used += length
        return self.stack([self.line(line, size=size) for line in lines], align)

    def stack(self, blocks: Sequence[Block], align: float = 0, width: float = 0) -> Block:
        """`align` runs from 0, for the left, to 1."""
        width, lines, y = max([width, *(block.width for block in blocks)]), [], 0.0
        for block in blocks:
            lines += block.at(0 if self.is_linear else align * (width - block.width), y)
            y += block.height
        return Block(lines, width, y)

    def spread(self, blocks: Sequence[Block], width: float, gap_min: float = 0.7) -> Block:
        """Side by side, from edge to edge."""
        if self.is_linear and any(len(block.lines) > 1 for block in blocks):
            return self.stack(blocks)
        spare = width - sum(block.width for block in blocks)
        gap, lines, x = max(gap_min, spare / max(1, len(blocks) - 1)), [], 0.0
        for block in blocks:
            lines += block.at(x, 0)
            x += block.width + gap
        return Block(lines, x - gap, max((block.height for block in blocks), default=0))

    def rows(
        self,
        cells: Sequence[Sequence[Block]],
        aligns: Sequence[float],
        gap: float,
        width: float = 0,
        stretch: int | None = None,
        drop: float = 0,
    ) -> list[Block]:
        """A table's. Spare width goes to the column `stretch`, or else to all.

        `drop` places a cell that is lower than its row, from 0, for the top, to 1.
        """
        widths = [max(cell.width for cell in column) for column in zip(*cells, strict=True)]
        spare = max(0, width - sum(widths) - gap * (len(widths) - 1))
        for n in range(len(widths)):
            widths[n] += spare / len(widths) if stretch is None else spare * (n == stretch)
        rows = []
        for row in cells:
            lines, x, height = [], 0.0, max(cell.height for cell in row)
            for cell, room, align in zip(row, widths, aligns, strict=True):
                indent = 0 if self.is_linear else align * (room - cell.width)
                lines += cell.at(x + indent, drop * (height - cell.height))
                x += room + gap
            rows.append(Block(lines, x - gap, height))
        return rows

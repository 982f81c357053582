"""The lines of text in a table, and the rules and white space between them."""

from bisect import bisect
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import median

from pagemeter.datamodel.geometry import Box
from pagemeter.engine.layout.segments import text_size
from pagemeter.engine.layout.tables.grid import GridCell

CellLine = list[GridCell]
"""The cells of one line of text, before any is joined with another line's."""


@dataclass
class TableLines:
    """The lines of a table, with the rules between them."""

    lines: Sequence[CellLine]
    horizontal: Sequence[Box]
    vertical: Sequence[Box]
    xs: Sequence[float]

    @cached_property
    def levels(self) -> list[float]:
        return [median(cell.box.y for cell in line) for line in self.lines]

    @cached_property
    def em(self) -> float:
        return text_size(s for line in self.lines for cell in line for s in cell.segments)

    @cached_property
    def rules_above(self) -> list[list[Box]]:
        rules: list[list[Box]] = [[] for _ in self.lines]
        for rule in self.horizontal:
            if 0 < (index := bisect(self.levels, rule.y)) < len(rules):
                rules[index].append(rule)
        return rules

    @cached_property
    def bands(self) -> list[range]:
        """The runs of lines that no rule divides."""
        starts = [n for n, rules in enumerate(self.rules_above) if rules]
        return cut(range(len(self.lines)), starts)

    def is_ruled(self, upper: GridCell, lower: GridCell) -> bool:
        x = (max(upper.box.left, lower.box.left) + min(upper.box.right, lower.box.right)) / 2
        between = self.rules_above[upper.rows.stop : lower.rows.start + 1]
        return any(rule.left < x < rule.right for rules in between for rule in rules)

    def pitch(self, index: int) -> float:
        return self.levels[index] - self.levels[index - 1]


def cut(lines: range, starts: Iterable[int]) -> list[range]:
    return [range(*pair) for pair in pairwise([lines.start, *starts, lines.stop])]

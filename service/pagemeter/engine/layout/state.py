"""What the stages of layout know of the text that runs in one direction."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from pagemeter.datamodel.geometry import Box
from pagemeter.datamodel.page import Line, Phrase
from pagemeter.engine.layout.directions import Direction
from pagemeter.engine.layout.graphics import Graphics
from pagemeter.engine.layout.neighbours import Indexes
from pagemeter.engine.layout.network import Role
from pagemeter.engine.layout.prediction import Prediction
from pagemeter.engine.layout.segments import Row, Segment, group_rows, to_line


@dataclass
class GridCell:
    nodes: list[int]
    rows: range
    columns: range


@dataclass(eq=False)
class Group:
    """The nodes of one block."""

    role: Role
    nodes: Indexes
    box: Box
    cells: list[GridCell] = field(default_factory=list)
    """Those that hold text, if it is a table or a form."""


@dataclass
class Frame:
    """Its boxes are upright."""

    direction: Direction
    is_main: bool
    """It has the most text, and the page's drawings are its figures."""
    graphics: Graphics
    turned: list[Phrase]
    """A little text in other directions, which may belong to a table or a figure."""
    segments: list[Segment]
    """One for each phrase, and later the nodes of the graph, from the top."""
    prediction: Prediction = field(init=False)
    groups: list[Group] = field(default_factory=list)

    def rows(self, nodes: Iterable[int]) -> list[Row]:
        return group_rows(self.segments[node] for node in nodes)

    def lines(self, nodes: Iterable[int]) -> list[Line]:
        return [to_line(row, self.direction) for row in self.rows(nodes)]

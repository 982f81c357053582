"""What a producer prints. Lengths are in points."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Final, Literal

from pagemeter.engine.layout.network import Role

LABELS_MAX: Final = 16**3
Align = Literal["left", "center", "right", "justify"]


@dataclass(frozen=True)
class Label:
    """The truth about one cell, or about lines of text that were wrapped."""

    role: Role
    block: int
    """Blocks are numbered in reading order."""
    rows: range = range(0)
    columns: range = range(0)
    is_header: bool = False


@dataclass(frozen=True)
class Run:
    text: str
    label: int
    bold: bool = False
    italic: bool = False
    underline: bool = False
    shift: Literal["", "super", "sub"] = ""
    font: str = ""


@dataclass(frozen=True)
class Gap:
    width: float | None = None
    """None takes the rest of the line."""
    leader: Literal["", "dots", "line"] = ""
    label: int = 0


@dataclass(frozen=True)
class Style:
    font: str
    size: float
    leading: float = 1.2
    align: Align = "left"
    bold: bool = False
    italic: bool = False
    underline: bool = False
    is_light: bool = False
    left: float = 0
    right: float = 0
    indent: float = 0
    """Of the first line. A negative one hangs."""
    before: float = 0
    after: float = 0


@dataclass
class Text:
    runs: Sequence[Run | Gap]
    style: Style


@dataclass
class Formula:
    source: str
    """In Typst's notation. Only Typst prints it."""
    label: int
    style: Style
    number: str = ""


@dataclass
class Stack:
    children: Sequence["Element"]
    before: float = 0
    after: float = 0


@dataclass
class Cell:
    content: "Element"
    rows: range
    columns: range
    borders: dict[str, float] = field(default_factory=dict)
    """By side: `top`, `right`, `bottom` or `left`."""
    fill: str = ""
    valign: Literal["top", "middle", "bottom"] = "top"
    degrees: float = 0


@dataclass
class Grid:
    cells: Sequence[Cell]
    widths: Sequence[float | None]
    """None is as wide as the column's longest line."""
    padding: tuple[float, float] = 0, 0
    gutter: float = 0
    align: Align = "left"
    stroke: str = "#000000"


@dataclass
class Columns:
    content: "Element"
    count: int
    gutter: float


@dataclass
class Float:
    """The text that follows flows around it. Only Chromium prints it."""

    content: "Element"
    width: float
    side: Literal["left", "right"]


@dataclass
class Placed:
    content: "Element"
    x: float
    y: float
    width: float
    degrees: float = 0
    """Anticlockwise, about the top left corner."""


@dataclass
class Canvas:
    width: float
    height: float
    shapes: str = ""
    """In SVG."""
    items: Sequence[Placed] = ()

    @property
    def svg(self) -> str:
        size = f'width="{self.width}pt" height="{self.height}pt"'
        view = f'viewBox="0 0 {self.width} {self.height}"'
        return f'<svg xmlns="http://www.w3.org/2000/svg" {size} {view}>{self.shapes}</svg>'


Element = Text | Formula | Stack | Grid | Columns | Float | Canvas


@dataclass
class Document:
    body: Element
    margins: tuple[float, float, float, float]
    """Top, right, bottom and left."""
    master: Canvas
    """What is printed on every page. It has the page's size."""
    labels: Sequence[Label]
    is_right_to_left: bool = False


def label_colour(label: int, is_light: bool) -> str:
    """Nearly black or nearly white, in steps that survive a conversion of colour."""
    levels = (4 * (label >> shift & 15) for shift in (8, 4, 0))
    return "#" + "".join(f"{255 - level if is_light else level:02x}" for level in levels)


def label_of_colour(red: int, green: int, blue: int) -> int:
    high, middle, low = (round(min(level, 255 - level) / 4) for level in (red, green, blue))
    return high << 8 | middle << 4 | low

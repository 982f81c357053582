"""What a reader of some Markdown is shown: its text, its headings and its tables."""

import unicodedata
from dataclasses import dataclass
from functools import cached_property
from itertools import count, product

import lxml.html
from markdown_it import MarkdownIt

_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("“”„", '"')
    | dict.fromkeys("\u2018\u2019", "'")
    | dict.fromkeys("\u2010\u2013\u2014\u2212", "-")
)
_INLINE_TAGS = {"a", "b", "i", "em", "strong", "sub", "sup"}


def normalize(text):
    """Without the differences of typography and spacing that no measure counts."""
    text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    return " ".join(text.replace("''", '"').split())


@dataclass(frozen=True, eq=False)
class Cell:
    text: str


class Rendering:
    def __init__(self, markdown):
        html = MarkdownIt().enable("table").render(markdown)
        self._root = lxml.html.fragment_fromstring(html, create_parent=True)
        for element in self._root.iter(tag=lxml.html.etree.Element):
            if element.tag not in _INLINE_TAGS:
                element.text = " " + (element.text or "")

    @cached_property
    def source_text(self):
        """Every piece of text, but not the numbers that a renderer gives to a list's items."""
        return " ".join(self._root.itertext())

    @cached_property
    def text(self):
        root = self._root.__copy__()
        for numbered in root.iter("ol"):
            for number, item in enumerate(
                numbered.iterchildren("li"), int(numbered.get("start", 1))
            ):
                item.text = f" {number}. {item.text}"
        return normalize(root.text_content())

    @cached_property
    def headings(self):
        return [h.text_content() for h in self._root.iter("h1", "h2", "h3", "h4", "h5", "h6")]

    @cached_property
    def tables(self):
        """Each maps a row and a column to its cell. A cell that spans is in all of its places."""
        return [_grid(table) for table in self._root.iter("table")]


def _grid(table):
    grid = {}
    for row, element in enumerate(table.iter("tr")):
        free = (column for column in count() if (row, column) not in grid)
        for source, column in zip(element.iter("td", "th"), free, strict=False):
            cell = Cell(normalize(source.text_content()))
            rows = range(row, row + int(source.get("rowspan", 1)))
            columns = range(column, column + int(source.get("colspan", 1)))
            grid |= dict.fromkeys(product(rows, columns), cell)
    return grid

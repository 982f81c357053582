"""One document's dice, words, type and labels."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any, Final, TypeVar

from pagemeter.engine.layout.network import Role
from training.pages.elements import Cell, Element, Grid, Label, Run, Stack, Style, Text
from training.pages.words import LOCALES, Words

T = TypeVar("T")

SERIF: Final = ("Liberation Serif", "Liberation Serif", "Caladea", "CMU Serif", "TeX Gyre Pagella")
SANS: Final = ("Liberation Sans", "Liberation Sans", "Carlito", "DejaVu Sans", "Roboto Condensed")
MONOSPACE: Final = ("Liberation Mono", "DejaVu Sans Mono", "Courier Prime")
SIDES: Final = ("top", "right", "bottom", "left")


class Sheet:
    def __init__(self, seed: int, is_typst: bool) -> None:
        self.rng = rng = random.Random(seed)
        self.words, self.is_typst = Words(rng, self.pick(LOCALES)), is_typst
        self.labels: list[Label] = []
        self._blocks = count()
        size = rng.choice([8, 9, 9, 10, 10, 10, 11, 11, 12])
        leading = self.pick(
            {rng.uniform(1.05, 1.3): 12, rng.uniform(1.3, 1.7): 5, rng.uniform(1.8, 2.4): 1}
        )
        font = rng.choice(self.pick({SERIF: 9, SANS: 9, MONOSPACE: 1}))
        self.body = Style(self._covering(font), size, leading, rng.choice(["left", "justify"]))
        self.other_font = self._covering(rng.choice([font, font, rng.choice(SANS)]))
        self.monospace = rng.choice(MONOSPACE)
        self.indent = size * rng.uniform(1, 4) if self.chance(0.4) else 0
        self.spacing = 0 if self.indent and self.chance(0.7) else size * rng.uniform(0.35, 1.5)
        self.heading_styles: list[tuple[Style, str, str]] = []

    def _covering(self, font: str) -> str:
        if self.words.is_unspaced:
            return "IPAGothic"
        return "DejaVu Sans" if self.words.is_right_to_left else font

    @property
    def em(self) -> float:
        return self.body.size

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def pick(self, weights: Mapping[T, float]) -> T:
        return self.rng.choices(list(weights), list(weights.values()))[0]

    def ems(self, least: float, most: float) -> float:
        return self.em * self.rng.uniform(least, most)

    def style(self, scale: float = 1, **changes: Any) -> Style:
        """For anything but running text: set solid, and not justified."""
        plain = {"size": self.em * scale, "align": "left", "leading": min(self.body.leading, 1.4)}
        return replace(self.body, **(plain | changes))

    def new_block(self) -> int:
        return next(self._blocks)

    def label(self, role: Role, block: int | None = None, **more: Any) -> int:
        self.labels.append(Label(role, self.new_block() if block is None else block, **more))
        return len(self.labels) - 1

    def text(self, role: Role, text: str, style: Style) -> Text:
        """A block of its own."""
        return Text([Run(text, self.label(role))], style)

    def lines(
        self, role: Role, lines: Sequence[str], style: Style, bold_first: bool = False
    ) -> Stack:
        """One block whose lines were ended on purpose, as an address's are."""
        block, inner = self.new_block(), replace(style, before=0, after=0)
        runs = [
            Run(line, self.label(role, block), bold_first and not n) for n, line in enumerate(lines)
        ]
        return Stack([Text([run], inner) for run in runs], style.before, style.after)

    def tint(self) -> str:
        grey = self.rng.randint(200, 242)
        return "#" + "".join(
            f"{min(255, grey + self.rng.choice([0, 0, 20])):02x}" for _ in range(3)
        )

    def boxed(self, content: Element, width: float, padding: float) -> Grid:
        """`width` includes the padding."""
        is_filled = self.chance(0.4)
        sides = (
            () if is_filled and self.chance(0.7) else self.pick({SIDES: 5, ("top", "bottom"): 1})
        )
        cell = Cell(content, range(1), range(1), dict.fromkeys(sides, 0.7), self.tint() * is_filled)
        return Grid([cell], [width], (padding, padding / 2))


def side_by_side(parts: Sequence[Element], widths: Sequence[float], gutter: float = 0) -> Grid:
    cells = [Cell(part, range(1), range(n, n + 1)) for n, part in enumerate(parts)]
    return Grid(cells, widths, gutter=gutter)

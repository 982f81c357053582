"""The master page: its size and margins, and what is printed on every page."""

from pagemeter.engine.layout.network import Role
from training.pages import prose
from training.pages.elements import Canvas, Document, Element, Gap, Placed, Run, Text
from training.pages.sheet import Sheet


class Master:
    def __init__(self, sheet: Sheet, width: float, height: float, side: float) -> None:
        self._sheet, self._width, self._height, self._side = sheet, width, height, side
        self._top, self._foot = sheet.rng.uniform(50, 95), height - sheet.rng.uniform(50, 95)
        self._text_foot, self._items, self._shapes = self._foot, list[Placed](), ""
        self.text_width = width - 2 * side

    def add_header(self) -> None:
        y = self._top - self._sheet.ems(2.3, 4.2)
        self._place(_running_line(self._sheet), y)
        self._maybe_rule(0.3, f"{self._side} {y + 1.5 * self._sheet.em}h{self.text_width}")

    def add_footer(self) -> None:
        y = self._foot + self._sheet.ems(1, 3)
        self._place(self._sheet.pick({_running_line: 7, _last_sentence: 1})(self._sheet), y)
        self._maybe_rule(0.3, f"{self._side} {y - self._sheet.em / 3}h{self.text_width}")

    def add_footnotes(self) -> None:
        em = self._sheet.em
        self._text_foot -= 7.5 * em
        self._place(prose.notes(self._sheet, Role.FOOTNOTE), self._foot - 6.5 * em)
        self._maybe_rule(0.7, f"{self._side} {self._foot - 6.6 * em}h{self.text_width / 3}")

    def add_line_numbers(self) -> None:
        sheet, block, step = self._sheet, self._sheet.new_block(), self._sheet.pick({1: 5, 5: 1})
        pitch = sheet.em * sheet.pick({sheet.body.leading: 3, 2.1: 1})
        style = sheet.style(
            sheet.rng.choice([0.7, 1, 1]), align="right", leading=sheet.body.leading
        )
        first, x = sheet.rng.choice([1, 1, 120]), self._side - sheet.ems(3.8, 5.5)
        for n in range(step - 1, int((self._foot - self._top) / pitch), step):
            number = Text([Run(str(first + n), sheet.label(Role.LINE_NUMBER, block))], style)
            self._items.append(Placed(number, x, self._top + n * pitch, 3 * sheet.em))
        self._maybe_rule(0.5, f"{self._side - 5} 0v{self._height}")

    def add_note_up_the_margin(self) -> None:
        sheet = self._sheet
        note = sheet.text(Role.PARAGRAPH, sheet.words.phrase(2, 7), sheet.style())
        self._items.append(Placed(note, self._side / 4, self._foot, 400, 90))

    def add_frame(self) -> None:
        x, y = self._side - self._sheet.ems(0.4, 2), self._top - self._sheet.ems(0.4, 5)
        self._shapes += _stroke(f"{x} {y}H{self._width - x}V{self._height - y}H{x}z", 1)

    def document(self, body: Element) -> Document:
        margins = self._top, self._side, self._height - self._text_foot, self._side
        canvas, sheet = Canvas(self._width, self._height, self._shapes, self._items), self._sheet
        return Document(body, margins, canvas, sheet.labels, sheet.words.is_right_to_left)

    def _place(self, content: Element, y: float) -> None:
        self._items.append(Placed(content, self._side, y, self.text_width))

    def _maybe_rule(self, probability: float, path: str) -> None:
        if self._sheet.chance(probability):
            self._shapes += _stroke(path, 0.5)


def _stroke(path: str, width: float) -> str:
    return f'<path d="M{path}" fill="none" stroke="#000" stroke-width="{width}"/>'


def _last_sentence(sheet: Sheet) -> Element:
    """It stands where a footer would, and may name a page, but it belongs to the text."""
    words, page = sheet.words, sheet.rng.randint(1, 60)
    forms = (
        f"{words.phrase(3, 7)} page {page}{sheet.rng.choice(['.', '.', ''])}",
        f"Page {page} {words.phrase(2, 6, 'lower')}.",
    )
    return sheet.text(
        Role.PARAGRAPH, sheet.rng.choice([*forms, words.sentence(4, 9)]), sheet.style()
    )


def _running_line(sheet: Sheet) -> Element:
    rng, words, label = sheet.rng, sheet.words, sheet.label(Role.MARGIN)
    page = rng.choice(["{}", "{}", "{}", "Page {}", "- {} -", "Page {} of 40", "{} / 40"]).format(
        sheet.pick(
            {rng.randint(1, 300): 5, rng.randint(1, 9): 3, rng.choice(["ii", "iv", "xi"]): 1}
        )
    )
    name = words.phrase(1, 8, rng.choice(["title", "upper", "sentence"]))
    parts = rng.choice(
        [
            [page],
            [page],
            [name],
            [name, page],
            [page, name],
            [name, words.phrase(1, 3)],
            [f"{name} | {page}"],
        ]
    )
    gap = Gap(sheet.pick({None: 3, 2 * sheet.em: 1}))
    runs = [each for part in parts for each in (gap, Run(part, label))][1:]
    align = rng.choice(["left", "center", "center", "right"])
    return Text(
        runs,
        sheet.style(
            sheet.pick({rng.uniform(0.7, 1.15): 12, 1.6: 1}),
            align=align,
            italic=sheet.chance(0.15),
            bold=sheet.chance(0.1),
        ),
    )

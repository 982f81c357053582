"""Whole documents: their kinds, and the blocks and columns that each kind has."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Final

from pagemeter.engine.layout.network import Role
from training.pages import business, figures, forms, prose, table_content, tables
from training.pages.elements import (
    Columns,
    Document,
    Element,
    Float,
    Stack,
)
from training.pages.master import Master
from training.pages.sheet import Sheet, side_by_side

Maker = Callable[[Sheet, float], Element]


def _paragraph(sheet: Sheet, _: float) -> Element:
    return prose.paragraph(sheet)


def _section(sheet: Sheet, width: float) -> Element:
    headings = [prose.heading(sheet, width) for _ in range(sheet.pick({1: 6, 2: 1}))]
    return Stack(
        [*headings, sheet.pick({_paragraph: 7, prose.items: 1, _short_lines: 0.5})(sheet, width)]
    )


def _short_lines(sheet: Sheet, _: float) -> Element:
    lines = [sheet.words.phrase(1, 7) for _ in range(sheet.rng.randint(1, 5))]
    style = sheet.style(
        after=sheet.ems(0.6, 1.5), before=sheet.em / 2, align=sheet.pick({"left": 5, "center": 1})
    )
    return sheet.lines(Role.PARAGRAPH, lines, style)


def _stressed_line(sheet: Sheet, _: float) -> Element:
    """Bold, but a sentence or a label with its value, and so no heading."""
    words = sheet.words
    text = sheet.rng.choice(
        [
            words.sentence(7, 20),
            f"{words.phrase(1, 2)}: {sheet.rng.getrandbits(12)}",
            f"Total {sheet.rng.random() * 90:.2f}",
        ]
    )
    return sheet.text(
        Role.PARAGRAPH, text, sheet.style(bold=True, before=sheet.em / 2, after=sheet.ems(0.5, 1.2))
    )


def _reference(sheet: Sheet, _: float) -> Element:
    """A sentence that starts as a caption does."""
    name = f"{sheet.rng.choice(['Table', 'Figure', 'Fig.'])} {sheet.rng.randint(1, 15)}"
    rest = sheet.pick({sheet.words.phrase(2, 9, "lower") + ".": 1, sheet.words.paragraph(1, 3): 2})
    text = f"{name} {sheet.words.phrase(1, 2, 'lower')} {rest}"
    return sheet.text(Role.PARAGRAPH, text, replace(sheet.body, after=sheet.spacing))


def _sidebar(sheet: Sheet, width: float) -> Element:
    return Stack(
        [sheet.boxed(_flow(sheet, width - 2 * sheet.em, _PLAIN, 1, 3), width, sheet.em)],
        sheet.em / 2,
        sheet.em,
    )


def _inset(sheet: Sheet, width: float) -> Element:
    """A picture or a quotation that the text flows around."""
    if sheet.is_typst or width < 17 * sheet.em:
        return figures.figure(sheet, width)
    lead, inner = prose.paragraph(sheet, 2), width * sheet.rng.uniform(0.3, 0.5)
    text = Stack([prose.paragraph(sheet) for _ in range(3)])
    style = sheet.style(
        sheet.rng.uniform(0.8, 1.5),
        align=sheet.rng.choice(["left", "center"]),
        italic=sheet.chance(0.5),
        after=sheet.em,
    )
    parts = [figures.picture(sheet, inner, sheet.ems(5, 14))] * sheet.chance(0.7)
    if not parts or sheet.chance(0.6):
        parts.append(
            sheet.text(
                Role.CAPTION if parts else Role.PARAGRAPH, sheet.words.sentence(4, 12), style
            )
        )
    return Stack([lead, Float(Stack(parts), inner, sheet.rng.choice(["left", "right"])), text])


def _split(sheet: Sheet, width: float) -> Element:
    """Two or three things side by side, each read to its end."""
    rng, gutter = sheet.rng, sheet.ems(1, 3.5)
    count = 3 if width > 50 * sheet.em and sheet.chance(0.25) else 2
    shares = [rng.choice([1, 1, 1, 1.8]) for _ in range(count)]
    widths = [(width - gutter * (count - 1)) * share / sum(shares) for share in shares]
    if min(widths) < 12 * sheet.em:
        return _paragraph(sheet, width)
    mix = rng.choice(
        [_PLAIN, _PLAIN, {tables.titled: 2, figures.figure: 2, _section: 1}, {_section: 1}]
    )
    return Stack(
        [side_by_side([_flow(sheet, each, mix, 1, 3) for each in widths], widths, gutter)],
        after=sheet.ems(0.8, 2.5),
    )


def _tables_abreast(sheet: Sheet, width: float) -> Element:
    """Narrow tables that may look alike row for row, and still are not one."""
    count, gutter = (
        max(1, min(sheet.rng.randint(2, 3), int(width / sheet.em / 16))),
        sheet.ems(1, 3),
    )
    each, seed, parts = (width - gutter * (count - 1)) / count, sheet.rng.random(), list[Element]()
    ruling, is_alike = sheet.pick({"grid": 3, "booktabs": 1, "rows": 1}), sheet.chance(0.6)
    for _ in range(count):
        if is_alike:
            sheet.rng.seed(seed)
        parts.append(
            tables.draw(sheet, table_content.any_table(sheet, each / sheet.em), each, ruling)
        )
    return Stack([side_by_side(parts, [each] * count, gutter)], sheet.em, sheet.em)


def _question(sheet: Sheet, width: float) -> Element:
    """A heading with little under it."""
    heading = prose.heading(sheet, width, is_question=sheet.chance(0.6))
    return Stack([heading, prose.paragraph(sheet, 1)])


def _plain_table(sheet: Sheet, width: float) -> Element:
    make = sheet.rng.choice([table_content.any_table, table_content.records])
    table, ruling = (
        make(sheet, 0.7 * width / sheet.em),
        sheet.rng.choice(["none", "header", "columns"]),
    )
    return Stack([tables.draw(sheet, table, width, ruling)], sheet.em, sheet.em)


def _addresses(sheet: Sheet, width: float) -> Element:
    each = sheet.rng.uniform(min(12 * sheet.em, width / 2), width / 2)
    parts = [sheet.lines(Role.PARAGRAPH, sheet.words.address(), sheet.style()) for _ in range(2)]
    return Stack([side_by_side(parts, [each] * 2)], sheet.em, sheet.em)


def _blank_table(sheet: Sheet, width: float) -> Element:
    table = table_content.without_text(
        table_content.any_table(sheet, width / sheet.em), sheet.rng.random()
    )
    return Stack([tables.draw(sheet, table, width, "grid")], after=sheet.ems(1, 2))


_PLAIN: Final[Mapping[Maker, float]] = {
    _paragraph: 6,
    _section: 3,
    prose.items: 1.2,
    _short_lines: 0.3,
}
_ARTICLE: Final[Mapping[Maker, float]] = {
    **_PLAIN,
    tables.titled: 2.5,
    figures.figure: 2,
    _stressed_line: 0.2,
    _reference: 0.5,
    _inset: 0.3,
    lambda sheet, _: prose.quotation(sheet): 0.3,
}
_MIXES: Final[dict[str, Mapping[Maker, float]]] = {
    "paper": {**_ARTICLE, prose.formula: 7, partial(prose.items, is_references=True): 0.6},
    "report": {
        **_ARTICLE,
        tables.titled: 5,
        figures.figure: 4,
        _sidebar: 0.5,
        _split: 1.5,
        _tables_abreast: 0.7,
        forms.any_form: 0.3,
    },
    "tables": {
        tables.titled: 6,
        _paragraph: 2,
        _section: 0.5,
        _tables_abreast: 0.4,
        _plain_table: 1,
    },
    "charts": {figures.figure: 5, _paragraph: 2, _section: 1, tables.titled: 1},
    "lists": {
        partial(prose.items, is_terse=True): 6,
        prose.heading: 2,
        _short_lines: 3,
        _question: 1,
    },
    "filing": {
        partial(tables.titled, is_accounts=True): 6,
        _paragraph: 4,
        _section: 2,
        prose.items: 0.5,
    },
    "manual": {
        **_PLAIN,
        _section: 6,
        _question: 3,
        prose.items: 4,
        prose.code: 4,
        tables.titled: 1,
        _stressed_line: 0.4,
    },
    "magazine": {
        **_PLAIN,
        _paragraph: 12,
        figures.figure: 1,
        _inset: 2.5,
        _sidebar: 0.8,
        _short_lines: 1,
    },
    "form": {
        forms.any_form: 8,
        prose.heading: 1.5,
        _paragraph: 1,
        _blank_table: 1.5,
        _short_lines: 1,
    },
    "contents": {forms.contents: 3, prose.heading: 1},
    "pleading": {prose.formula: 0.5, _paragraph: 8, _section: 1.5, prose.items: 1, _short_lines: 1},
    "note": {
        _short_lines: 4,
        _paragraph: 2,
        _section: 2,
        forms.any_form: 2,
        _plain_table: 7,
        forms.pairs: 4,
        _addresses: 1.5,
        lambda sheet, _: prose.caption(sheet, ["Table", "Figure", "Exhibit"]): 0.7,
        _reference: 0.5,
        _stressed_line: 0.5,
        _question: 1,
        partial(prose.items, is_terse=True): 1,
        prose.code: 1,
        prose.items: 1,
    },
    "slide": {prose.items: 4, _split: 3, tables.titled: 2, figures.figure: 1, _short_lines: 1},
}
_KINDS: Final = {
    "paper": 10,
    "report": 12,
    "tables": 14,
    "filing": 10,
    "charts": 9,
    "lists": 6,
    "manual": 9,
    "magazine": 6,
    "form": 7,
    "contents": 1.5,
    "pleading": 2.5,
    "slide": 3,
    "invoice": 12,
    "receipt": 6,
    "letter": 3,
    "crop": 9,
    "note": 60,
}
_COLUMNS: Final = {
    "paper": {1: 1, 2: 1},
    "report": {1: 4, 2: 1},
    "tables": {1: 3, 2: 1},
    "magazine": {2: 3, 3: 4, 4: 1},
    "contents": {1: 5, 2: 1},
    "lists": {1: 1, 2: 5, 3: 1},
}


def _flow(sheet: Sheet, width: float, mix: Mapping[Maker, float], least: int, most: int) -> Element:
    return Stack([sheet.pick(mix)(sheet, width) for _ in range(sheet.rng.randint(least, most))])


def _body(sheet: Sheet, kind: str, width: float) -> Element:
    if kind in ("invoice", "receipt", "letter"):
        return getattr(business, kind)(sheet, width)
    if kind == "crop":
        make = sheet.pick({table_content.any_table: 6, table_content.accounts: 1})
        return tables.draw(sheet, make(sheet, width / sheet.em), width)
    parts = [prose.title(sheet)] if sheet.chance(0.9 if kind == "slide" else 0.25) else []
    count, gutter, mix = sheet.pick(_COLUMNS.get(kind, {1: 1})), sheet.ems(0.9, 3), _MIXES[kind]
    gutter *= sheet.pick({1: 6, 2.5: count == 2})
    count = max(1, min(count, int(width / sheet.em / 12)))
    if count == 1:
        least, most = {"slide": (1, 1), "note": (1, 3)}.get(kind, (4, 12))
        return Stack([*parts, _flow(sheet, width, mix, least, most)])
    column = (width - gutter * (count - 1)) / count
    for _ in range(sheet.rng.randint(1, 2)):
        if sheet.chance(0.4):
            parts.append(
                sheet.pick(
                    {
                        tables.titled: 3,
                        figures.figure: 1.5,
                        _section: 1,
                        lambda s, _: prose.title(s): 1,
                    }
                )(sheet, width)
            )
        parts.append(
            Stack(
                [Columns(_flow(sheet, column, mix, 2 * count, 6 * count), count, gutter)],
                after=sheet.ems(1, 2),
            )
        )
    return Stack(parts)


def _choose_master(sheet: Sheet, kind: str) -> Master:
    """Some kinds of document also have a type of their own."""
    rng = sheet.rng
    width, height = sheet.pick({(595, 842): 5, (612, 792): 5, (792, 612): 0.7, (440, 660): 0.6})
    side = rng.uniform(0.05, 0.18) * width
    if kind == "slide":
        width, height = 720, rng.choice([405, 540])
        sheet.body = replace(sheet.body, size=rng.uniform(13, 22))
    elif kind == "receipt":
        width, height, side = sheet.ems(24, 34), 1400, sheet.ems(0.5, 2)
    elif kind == "pleading":
        sheet.body = replace(sheet.body, leading=rng.choice([1.3, 2, 2, 2.2]))
        side = max(side, 7 * sheet.em)
    return Master(sheet, width, height, side)


def make_document(seed: int, is_typst: bool) -> Document:
    sheet = Sheet(seed, is_typst)
    kind = sheet.pick(_KINDS)
    master, is_paged = _choose_master(sheet, kind), kind not in ("receipt", "crop", "note")
    if sheet.chance(0.5 * is_paged + 0.15 * (kind == "note")):
        master.add_header()
    body = _body(sheet, kind, master.text_width)
    for add, probability in (
        (master.add_line_numbers, kind == "pleading"),
        (master.add_footnotes, 0.25 * (kind in ("paper", "report", "pleading"))),
        (master.add_footer, 0.7 * is_paged + 0.3 * (kind == "note")),
        (master.add_note_up_the_margin, 0.05 * is_paged),
        (master.add_frame, 0.08 * is_paged),
    ):
        if sheet.chance(probability):
            add()
    return master.document(body)

"""Labels with their values, and contents pages."""

from dataclasses import replace

from pagemeter.engine.layout.network import Role
from training.pages import values
from training.pages.elements import Cell, Element, Gap, Grid, Run, Stack, Text
from training.pages.sheet import SIDES, Sheet, side_by_side


def _answer(sheet: Sheet) -> str:
    words = sheet.words
    kinds = {values.short_texts: 5, values.dates: 2, values.codes: 2, values.numbers: 2}
    others = {
        (lambda: sheet.rng.choice(["☒ Yes  ☐ No", "☐ Yes     ☐ No"])): 0.7,
        words.fake.phone_number: 1,
        words.fake.company: 1,
        (lambda: words.phrase(2, 12)): 1.5,
    }
    return (sheet.pick(others) if sheet.chance(0.3) else sheet.pick(kinds)(words))()


def _question(sheet: Sheet, case: str, colon: str) -> str:
    return sheet.words.phrase(1, sheet.rng.choice([1, 2, 2, 4]), case) + colon


def _wording(sheet: Sheet) -> tuple[str, str]:
    return sheet.rng.choice(["sentence", "title", "upper"]), sheet.pick({":": 6, "": 4, " :": 0.5})


def pairs(
    sheet: Sheet, width: float, rows: list[tuple[str, str]] | None = None, align: str = "left"
) -> Element:
    """A column of labels, and their values beside them."""
    rng, wording, block = sheet.rng, _wording(sheet), sheet.new_block()
    blank = sheet.pick({0: 3, 0.25: 1})
    rows = rows or [
        (_question(sheet, *wording), _answer(sheet) * (not sheet.chance(blank)))
        for _ in range(rng.randint(1, 9))
    ]
    look = sheet.pick({"plain": 8, "underlined": 2.5, "boxed": 1, "rows": 1, "grid": 1.5})
    role = Role.TABLE if look == "grid" and len(rows) > 1 else Role.FORM
    question = sheet.style(bold=sheet.chance(0.4), align=sheet.pick({"left": 5, "right": 1}))
    answer = sheet.style(
        rng.choice([1, 1, 1.1]), font=sheet.pick({sheet.body.font: 4, sheet.monospace: 1})
    )
    answer = replace(answer, align=sheet.pick({align: 5, "right": 1}), bold=sheet.chance(0.15))
    borders = {
        "underlined": [(), ("bottom",)],
        "boxed": [(), SIDES],
        "rows": [("bottom",)] * 2,
        "grid": [SIDES] * 2,
    }
    scatter = min(sheet.ems(1, 10), width / 6) * sheet.chance(
        0.2
    )  # Each value was typed somewhere.
    cells, valign = [], rng.choice(["top", "top", "middle", "bottom"])
    for row, texts in enumerate(rows):
        for n, (text, style) in enumerate(zip(texts, (question, answer), strict=True)):
            place = {"rows": range(row, row + 1), "columns": range(n, n + 1)}
            style = replace(style, left=n * scatter * rng.random())
            content = Text([Run(text or " ", sheet.label(role, block, **place))], style)
            sides = dict.fromkeys(borders.get(look, [(), ()])[n], 0.6)
            cells.append(Cell(content, **place, borders=sides, valign=valign))
    longest = 0.58 * sheet.em * max(len(label) for label, _ in rows)
    first = min(longest + sheet.ems(0.5, rng.choice([6, 6, 18])), 0.6 * width)
    second = min(width - first, sheet.ems(8, 40))
    return Stack(
        [Grid(cells, [first, second], (sheet.em * 0.3, sheet.ems(0, 0.6) * sheet.chance(0.7)))],
        after=sheet.ems(0.8, 2),
    )


def fill_in_lines(sheet: Sheet, width: float) -> Element:
    """Lines with one or more blanks or checkboxes each."""
    rng, wording, block = sheet.rng, _wording(sheet), sheet.new_block()
    style, leader = sheet.style(after=sheet.ems(0, 1.4)), rng.choice(["", "line", "line", "dots"])
    font, is_bold, lines = (
        rng.choice([sheet.body.font, sheet.monospace]),
        sheet.chance(0.3),
        list[Element](),
    )
    for row in range(rng.randint(1, 7)):
        runs: list[Run | Gap] = []
        for n in range(0, 2 * rng.randint(1, max(1, min(3, int(width / sheet.em / 20)))), 2):
            first, second = (
                sheet.label(Role.FORM, block, rows=range(row, row + 1), columns=range(k, k + 1))
                for k in (n, n + 1)
            )
            answer = _answer(sheet)[:18] * sheet.chance(0.8)
            if sheet.chance(0.15):
                answer = "  ".join(
                    f"{rng.choice('☐☐☒')} {sheet.words.word()[:6]}" for _ in range(2)
                )
            runs += [
                Run(_question(sheet, *wording)[-20:], first, is_bold),
                Gap(sheet.ems(0.3, 3), leader, second),
            ]
            runs += [
                Run(answer, second, font=font, underline=leader == "line"),
                Gap(None, leader, second),
                Gap(sheet.em),
            ]
        lines.append(Text(runs, style))
    return Stack(lines, after=sheet.ems(0.8, 2))


def captioned_boxes(sheet: Sheet, width: float) -> Element:
    """Each value stands under its label, and the two are one block."""
    rng, wording, rows = sheet.rng, _wording(sheet), list[Element]()
    sides = dict.fromkeys(SIDES if sheet.chance(0.65) else (), 0.6)
    small = sheet.style(
        rng.uniform(0.65, 0.85) if sides else 1,
        bold=not sides or sheet.chance(0.3),
        after=sheet.ems(0, 0.5),
    )
    wording = wording[0], wording[1] if sides else ":"
    for _ in range(rng.randint(2, 6) if sides else 1):
        shares, cells = (
            [rng.uniform(1, 3) for _ in range(rng.randint(1, max(1, int(width / sheet.em / 13))))],
            [],
        )
        for n in range(len(shares)):
            block = sheet.new_block()
            texts = (
                (_question(sheet, *wording), small),
                (_answer(sheet)[:24] * sheet.chance(0.8), sheet.style()),
            )
            lines = [
                Text([Run(text or " ", sheet.label(Role.PARAGRAPH, block))], style)
                for text, style in texts
            ]
            cells.append(Cell(Stack(lines), range(1), range(n, n + 1), sides))
        rows.append(Grid(cells, [width * share / sum(shares) for share in shares], (3, 2)))
    return Stack(rows, after=sheet.ems(0.8, 2))


def any_form(sheet: Sheet, width: float) -> Element:
    if width > 40 * sheet.em and sheet.chance(0.25):
        return side_by_side([pairs(sheet, 0.46 * width) for _ in range(2)], [width / 2] * 2)
    return sheet.pick({pairs: 5, fill_in_lines: 3, captioned_boxes: 2})(sheet, width)


def contents(sheet: Sheet, width: float) -> Element:
    rng, block, page = sheet.rng, sheet.new_block(), 1
    leader, is_numbered = rng.choice(["dots", "dots", ""]), sheet.chance(0.6)
    spacing, lines, chapter, section = sheet.ems(0, 0.6), list[Element](), 0, 0
    for row in range(rng.randint(3, rng.choice([7, 30]))):
        is_chapter = not row or sheet.chance(0.35)
        chapter, section = (chapter + 1, 0) if is_chapter else (chapter, section + 1)
        page += rng.choice([0, 1, 3, 12])
        title, number = (
            sheet.label(Role.FORM, block, rows=range(row, row + 1), columns=range(n, n + 1))
            for n in (0, 1)
        )
        runs: list[Run | Gap] = [
            Run(f"{chapter}.{section}".removesuffix(".0"), title),
            Gap(sheet.em),
        ] * is_numbered
        runs += [
            Run(sheet.words.phrase(1, 8), title),
            Gap(None, leader, title),
            Run(str(page), number),
        ]
        lines.append(
            Text(
                runs,
                sheet.style(
                    left=1.5 * sheet.em * (not is_chapter),
                    bold=is_chapter and spacing > 3,
                    after=spacing,
                ),
            )
        )
    return Stack(lines, after=sheet.em)

"""Invoices, bank statements, receipts and letters."""

from dataclasses import replace

from pagemeter.engine.layout.network import Role
from training.pages import figures, forms, prose, tables, values
from training.pages.elements import Element, Stack
from training.pages.sheet import MONOSPACE, Sheet, side_by_side
from training.pages.table_content import Column, Table


def _address(sheet: Sheet, width: float, align: str = "left", scale: float = 1) -> Element:
    title = [sheet.words.phrase(1, 2) + sheet.rng.choice([":", ":", ""])] * sheet.chance(0.5)
    lines = sheet.lines(
        Role.PARAGRAPH,
        title + sheet.words.address(),
        sheet.style(scale, align=align),
        sheet.chance(0.5),
    )
    return sheet.boxed(lines, width, sheet.em / 2) if sheet.chance(0.12) else lines


def _large(sheet: Sheet, align: str) -> Element:
    text = sheet.words.phrase(
        1, 3, sheet.rng.choice(["title", "upper"])
    ) + f" {values.codes(sheet.words)()}" * sheet.chance(0.3)
    style = sheet.style(
        sheet.rng.uniform(1.2, 2.6), align=align, bold=sheet.chance(0.7), after=sheet.ems(0.3, 1.5)
    )
    return sheet.text(Role.HEADING, text, style)


def _row_of_blocks(sheet: Sheet, width: float) -> Element:
    count = sheet.pick({1: 1, 2: 5, 3: 1})
    each, parts = width / count, list[Element]()
    for n in range(count):
        align = "right" if 0 < n == count - 1 and sheet.chance(0.35) else "left"
        kind = sheet.pick({"address": 6, "pairs": 1 + 3 * n, "large": 1, "logo": 0.7, "": 1})
        made = {
            "address": lambda align=align: _address(sheet, each - sheet.em, align),
            "pairs": lambda: forms.pairs(sheet, each - sheet.em),
            "large": lambda align=align: Stack(
                [_large(sheet, align), _address(sheet, each - sheet.em, align)]
            ),
            "logo": lambda: figures.picture(sheet, sheet.ems(4, 10), sheet.ems(3, 5)),
            "": lambda: Stack([]),
        }[kind]()
        parts.append(Stack([made], before=sheet.ems(0, 3) * sheet.chance(0.3)))
    return Stack([side_by_side(parts, [each] * count)], after=sheet.ems(1, 3))


def _totals(sheet: Sheet, amount: values.Values) -> list[tuple[str, str]]:
    words, colon = sheet.words, sheet.rng.choice(["", "", ":"])
    names = [
        "Subtotal",
        f"{words.phrase(1, 2)} {sheet.rng.randint(5, 25)}%",
        words.phrase(1, 3),
        "Total",
        words.phrase(1, 3),
    ]
    return [(name + colon, amount()) for name in names if name == "Total" or sheet.chance(0.65)]


def _items(sheet: Sheet, width: float) -> Element:
    rng, words, amount = sheet.rng, sheet.words, values.amounts(sheet.words)
    details = rng.choice([0, 0, 1, 4])

    def description() -> str:
        more = (
            rng.choice([words.phrase(1, 6), f"{words.phrase(1, 1)}: {values.codes(words)()}"])
            for _ in range(rng.randint(0, details))
        )
        return "\n".join([words.phrase(1, 7), *more])

    before = [
        Column(kind(words))
        for kind in (values.series, values.codes, values.dates)
        if sheet.chance(0.3)
    ]
    quantity = Column(
        lambda: str(rng.choice([1, 1, 1, 2, 3, 12])),
        rng.choice(["right", "center"]),
        is_numeric=True,
    )
    extras = (
        (lambda: rng.choice(["pcs", "kg", "h"])),
        amount,
        amount,
        lambda: f"{rng.choice([7, 19, 20])}%",
    )
    after = [Column(extra, "right", is_numeric=True) for extra in extras if sheet.chance(0.45)]
    (before if sheet.chance(0.25) else after).insert(0, quantity)
    after.append(Column(amount, "right", is_numeric=True))
    text = Column(description, wrap_ems=max(9, width / sheet.em - 6 * len(before + after) - 2))
    table = Table([*before, text, *after])
    table.add_row([words.phrase(1, 2) for _ in table.columns], "header")
    table.header_rows = 1
    for _ in range(rng.choice([1, 1, 2, 3, 4, 6, 12])):
        if sheet.chance(0.06):
            table.add_section(words.phrase(2, 6), True)
        row = table.add_values()
        if sheet.chance(0.12):  # A surcharge, a discount or a subtotal, in a row of its own.
            place, label = rng.choice(
                [(len(before), words.phrase(1, 4)), (len(row) - 2, "Subtotal")]
            )
            table.add_row(
                [label if n == place else "" for n in range(len(row) - 1)] + [amount()], depth=1
            )
    if sheet.chance(0.5):
        table.group_starts.add(table.row_count)
        place = rng.choice([len(before), len(table.columns) - 2])
        for name, value in _totals(sheet, amount):
            table.add_row(
                [name if n == place else "" for n in range(len(table.columns) - 1)] + [value],
                "total",
            )
        return Stack([tables.draw(sheet, table, width)], after=sheet.ems(1, 4))
    drawn, share = tables.draw(sheet, table, width), rng.uniform(0.35, 0.5)
    beside = sheet.pick(
        {
            lambda: prose.paragraph(sheet, 1, right=2 * sheet.em): 1,
            lambda: forms.pairs(sheet, 0.4 * width, _totals(sheet, amount), "right"): 1,
            lambda: Stack([]): 3,
        }
    )
    parts = [beside(), forms.pairs(sheet, share * width, _totals(sheet, amount), "right")]
    return Stack(
        [
            Stack([drawn], after=sheet.ems(1.5, 8)),
            side_by_side(parts, [(1 - share) * width, share * width]),
        ]
    )


def _transactions(sheet: Sheet, width: float) -> Element:
    rng, words, amount = sheet.rng, sheet.words, values.amounts(sheet.words)
    case, lines = rng.choice(["upper", "sentence"]), rng.choice([1, 1, 3])

    def description() -> str:
        return "\n".join(
            f"{words.phrase(1, 4, case)} {values.codes(words)() * sheet.chance(0.4)}".strip()
            for _ in range(rng.randint(1, lines))
        )

    days = [Column(values.dates(words))] * rng.choice([1, 1, 2])
    sums = [Column(amount, "right", is_numeric=True) for _ in range(rng.choice([1, 2, 3, 3]))]
    table = Table(
        [
            *days,
            Column(description, wrap_ems=max(9, width / sheet.em - 7 * len(days + sums) - 2)),
            *sums,
        ]
    )
    if sheet.chance(0.85):
        table.add_row([words.phrase(1, 2) for _ in table.columns], "header")
        table.header_rows = 1
    repeats_date = sheet.chance(0.6)
    for _ in range(rng.randint(3, 30)):
        row = table.add_values()
        row[0].text *= repeats_date or sheet.chance(0.5)
        if len(sums) > 1:
            row[len(days) + rng.randint(1, 2)].text = ""
    return Stack([tables.draw(sheet, table, width)], after=sheet.ems(1, 3))


def invoice(sheet: Sheet, width: float) -> Element:
    parts = [_row_of_blocks(sheet, width) for _ in range(sheet.rng.randint(1, 2))]
    if sheet.chance(0.6):
        parts.append(_large(sheet, sheet.rng.choice(["left", "center"])))
    if sheet.chance(0.6):
        parts.append(
            sheet.pick(
                {forms.any_form: 3, lambda *_: prose.paragraph(sheet, 1, after=sheet.em): 1}
            )(sheet, width)
        )
    parts.append(sheet.pick({_items: 3, _transactions: 1})(sheet, width))
    parts += [prose.paragraph(sheet, 2, after=sheet.em) for _ in range(sheet.rng.randint(0, 2))]
    if sheet.chance(0.4):
        count = sheet.rng.randint(2, 4)
        small = [_address(sheet, width / count - 4, scale=0.75) for _ in range(count)]
        parts.append(Stack([side_by_side(small, [width / count] * count)], before=sheet.ems(1, 8)))
    return Stack(parts)


def receipt(sheet: Sheet, width: float) -> Element:
    rng, words = sheet.rng, sheet.words
    if sheet.chance(0.6) and words.locale.startswith(("en", "de", "fr")):
        sheet.body = replace(sheet.body, font=rng.choice(MONOSPACE))
    sheet.other_font, case = sheet.body.font, rng.choice(["upper", "upper", "title"])
    number, flag = values.plain_numbers(words, 2), rng.choice(["", "", " A", " T"])

    def price() -> str:
        return number()[-6:].lstrip(",. ") + flag

    centered = sheet.style(align=rng.choice(["center", "center", "left"]), after=sheet.ems(0, 1.5))
    parts = [_large(sheet, "center"), sheet.lines(Role.PARAGRAPH, words.address(), centered)]
    parts.append(rng.choice([forms.pairs, forms.fill_in_lines])(sheet, width))
    before = [
        Column(kind)
        for kind in (lambda: str(rng.randint(1, 4)), lambda: str(rng.getrandbits(20)))
        if sheet.chance(0.35)
    ]
    after = [Column(price, "right", is_numeric=True) for _ in range(rng.choice([1, 1, 1, 2]))]
    name = Column(
        lambda: words.phrase(1, 3, case)[:18],
        wrap_ems=max(7, width / sheet.em - 4.5 * len(before + after) - 2),
    )
    table = Table([*before, name, *after])
    is_stacked = len(before + after) > 1 and sheet.chance(0.4)
    if sheet.chance(0.35):
        table.add_row([words.phrase(1, 1, case)[:6] for _ in table.columns], "header")
        table.header_rows = 1
    for _ in range(rng.choice([1, 2, 3, 5, 8, 16])):
        if is_stacked:  # The name has a line to itself, above its numbers.
            table.merge(table.add_row([words.phrase(2, 4, case)[:26]] + [""] * len(before + after)))
        row = table.add_values(depth=is_stacked)
        if is_stacked:
            row[len(before)].text = rng.choice([str(rng.getrandbits(30)), f"{rng.randint(1, 6)} x"])
        elif sheet.chance(0.12):
            table.add_row(
                [""] * len(before) + [f"{rng.randint(2, 6)} @ {price()}"] + [""] * len(after),
                depth=1,
            )
    is_list = not table.header_rows
    drawn = tables.draw(
        sheet,
        table,
        width,
        sheet.pick({"none": 4, "header": 1}),
        Role.FORM if is_list else Role.TABLE,
    )
    parts.append(Stack([drawn], after=sheet.ems(0.6, 1.5)))
    totals = [
        (label.upper() if case == "upper" else label, value)
        for label, value in _totals(sheet, price)
    ]
    parts.append(forms.pairs(sheet, width, totals, "right"))
    if sheet.chance(0.5):
        parts.append(forms.pairs(sheet, width))
    parts.append(
        sheet.lines(
            Role.PARAGRAPH, [words.phrase(1, 4, case) for _ in range(rng.randint(1, 4))], centered
        )
    )
    return Stack(parts)


def letter(sheet: Sheet, width: float) -> Element:
    rng, words, spaced = sheet.rng, sheet.words, sheet.style(after=sheet.ems(1, 2))
    parts = [_row_of_blocks(sheet, width)]
    if sheet.chance(0.4):
        parts.append(forms.pairs(sheet, width))
    else:
        parts.append(
            sheet.text(
                Role.PARAGRAPH,
                values.dates(words)(),
                replace(spaced, align=rng.choice(["left", "right"])),
            )
        )
        parts.append(sheet.lines(Role.PARAGRAPH, words.address(), spaced))
        parts.append(
            sheet.text(Role.PARAGRAPH, f"{words.phrase(1, 1)} {words.fake.name()},", spaced)
        )
    for _ in range(rng.randint(1, 6)):
        parts.append(prose.items(sheet, width) if sheet.chance(0.15) else prose.paragraph(sheet, 4))
    closing = replace(spaced, left=rng.choice([0, width / 2]), before=sheet.em)
    parts.append(sheet.text(Role.PARAGRAPH, words.phrase(1, 2) + ",", closing))
    parts.append(
        sheet.lines(Role.PARAGRAPH, [words.fake.name(), words.phrase(1, 3, "title")], closing)
    )
    return Stack(parts)

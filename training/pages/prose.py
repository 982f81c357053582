"""Paragraphs, headings, lists, code, formulas and the like."""

from dataclasses import replace
from typing import Final

from pagemeter.engine.layout.network import Role
from training.pages.elements import (
    Canvas,
    Cell,
    Element,
    Formula,
    Gap,
    Grid,
    Run,
    Stack,
    Style,
    Text,
)
from training.pages.sheet import Sheet

_MARKERS: Final = (
    *("•", "•", "•", "•", "\u2013", "-", "▪", "○", "◦", "■", "*", "☐", "☐", "☒", "", "", ""),
    *("{n}.", "{n}.", "{n}.", "{n})", "({n})", "({a})", "{a})", "{a}.", "[{n}]", "{n}"),
)
_CODE: Final = (
    *("def {0}({1}, {2}):", "{0} = {1}.{2}({3})", "if ({0} > {3}) {{", "}}", "return {0}[{3}]"),
    *("import {0}", "$ {0} install --{1} {2}", "# {0} {1} {2}", "for {0} in {1}:", '"{0}": "{1}",'),
    *("{0}.{1}({2}, {3});", '<{0} {1}="{2}">', "{0}: {3}", "{0} {1} ./{2}", "// {0} {1}", "end"),
    *("const {0}_{1} = {3};      // {2}", "{0}_{1}    = {3}", "pip install {0}", "cd {0}"),
)
_ATOMS: Final = (*"xyzabcfnmtuvAFGLR", "alpha", "beta", "lambda", "theta", "pi", "Omega", "1", "2")


def _runs(sheet: Sheet, text: str, label: int) -> list[Run | Gap]:
    """Some stretches are stressed, and some are code, a footnote's mark or a short formula."""
    rng, words, runs = sheet.rng, text.split(" "), list[Run | Gap]()
    pitch = rng.choice([400, 400, 60, 15, 6])
    while words:
        taken = rng.randint(1, pitch)
        runs.append(Run(" ".join(words[:taken]) + " " * (taken < len(words)), label))
        if words := words[taken:]:
            plain = Run(sheet.words.phrase(1, 5, "lower") + " ", label)
            formula = (
                f"{rng.choice('xyfλ')}({rng.choice('nt')}) {rng.choice('=≤∈')} {rng.randint(0, 9)} "
            )
            runs.append(
                rng.choice(
                    [
                        *(replace(plain, bold=True), replace(plain, italic=True)),
                        *(replace(plain, underline=True), Run(formula, label, italic=True)),
                        Run(f"{sheet.words.word()}() ", label, font=sheet.monospace),
                        Run(f"{rng.randint(1, 30)} ", label, shift=rng.choice(["super", "sub"])),
                    ]
                )
            )
    return runs


def paragraph(sheet: Sheet, most: int = 6, **changes: object) -> Text:
    label, words = sheet.label(Role.PARAGRAPH), sheet.words
    text = words.sentence(2, 10) if sheet.chance(0.15) else words.paragraph(1, most)
    runs = _runs(sheet, text, label)
    if sheet.chance(0.1):  # A heading that runs into its paragraph is a part of it.
        lead = words.phrase(1, 4) + sheet.rng.choice([". ", ": ", " \u2013 ", " "])
        run = Run(
            lead, label, bold=sheet.chance(0.7) or lead[-2].isalpha(), italic=sheet.chance(0.3)
        )
        runs[:0] = [run, Gap(sheet.ems(0.3, 1) * sheet.chance(0.4))]
    style = replace(sheet.body, indent=sheet.indent * sheet.chance(0.85), after=sheet.spacing)
    style = replace(style, bold=len(text) > 150 and sheet.chance(0.03), italic=sheet.chance(0.02))
    return Text(runs, replace(style, **changes))


def quotation(sheet: Sheet) -> Text:
    margin, size = sheet.ems(1.5, 4), sheet.em * sheet.rng.choice([1, 0.9])
    spaces = {"before": sheet.em / 2, "after": sheet.em, "left": margin, "right": margin}
    return paragraph(sheet, 3, size=size, italic=sheet.chance(0.4), indent=0, **spaces)


def _heading_style(sheet: Sheet, level: int) -> tuple[Style, str, str]:
    rng = sheet.rng
    scale = rng.choice([(1, 1.1, 1.2, 1.4, 1.6, 2), (1, 1, 1.1, 1.2, 1.4), (1, 1, 1, 1.1)][level])
    case = sheet.pick({"sentence": 5, "title": 4, "upper": 3 - level})
    numbering = rng.choice(
        [("{0}", "{0}.", "{r}.", "{0}"), ("{0}.{1}", "{0}.{1}.", "{A}."), ("{0}.{1}.{2}",)][level]
    )
    numbering *= sheet.chance(0.5)
    look = sheet.pick({"bold": 14, "italic": 1 + level, "underline": 1, "": 4})
    if not (look or scale > 1.15 or case == "upper" or "}.{" in numbering):
        look = "bold"
    style = sheet.style(
        scale,
        font=sheet.other_font,
        align=sheet.pick({"left": 6, "center": 1}),
        before=sheet.ems(0.4, 1.6),
        after=sheet.ems(0, 1) + sheet.em * max(0, sheet.body.leading - 1.4),
        **({look: True} if look else {}),
    )
    return style, case, numbering


def heading(sheet: Sheet, width: float, is_question: bool = False) -> Element:
    rng, level = sheet.rng, sheet.rng.randrange(3)
    sheet.heading_styles = sheet.heading_styles or [_heading_style(sheet, n) for n in range(3)]
    (style, case, numbering), label = sheet.heading_styles[level], sheet.label(Role.HEADING)
    digits = (rng.randint(1, 9) for _ in range(3))
    number = numbering.format(*digits, r=rng.choice(["I", "II", "IV"]), A=rng.choice("ABCD"))
    runs: list[Run | Gap] = [Run(number, label), Gap(sheet.ems(0.3, 2))] if number else []
    title = sheet.words.phrase(1, rng.choice([2, 3, 5, 12]), case) + sheet.pick(
        {"": 12, ":": 1, "?": 1.5}
    )
    runs.append(Run(sheet.words.phrase(3, 9) + "?" if is_question else title, label))
    if case == "upper" and not style.bold and style.size <= sheet.em:
        style = replace(style, size=style.size * sheet.pick({1: 1, 0.8: 1}))  # Small capitals.
    if sheet.chance(0.85):
        return Text(runs, style)
    borders, fill = ({"bottom": 0.7}, "") if sheet.chance(0.6) else ({}, sheet.tint())
    cell = Cell(Text(runs, replace(style, before=0, after=0)), range(1), range(1), borders, fill)
    return Stack([Grid([cell], [width], (0, 2))], style.before, style.after + 3)


def title(sheet: Sheet) -> Element:
    rng, words, align = sheet.rng, sheet.words, sheet.rng.choice(["left", "center"])
    large = sheet.style(
        rng.uniform(1.3, 3), align=align, bold=sheet.chance(0.7), after=sheet.ems(0.3, 2)
    )
    parts: list[Element] = [
        sheet.text(
            Role.HEADING, words.phrase(1, 12, rng.choice(["title", "sentence", "upper"])), large
        )
    ]
    if sheet.chance(0.6):
        names = ", ".join(words.fake.name() for _ in range(rng.randint(1, 5)))
        lines = [names, *words.address()[: rng.randint(0, 3)]]
        style = sheet.style(rng.uniform(0.9, 1.2), align=align, italic=sheet.chance(0.2))
        parts.append(sheet.lines(Role.PARAGRAPH, lines, style))
    return Stack(parts, after=sheet.ems(0.5, 3))


def items(
    sheet: Sheet, width: float, depth: int = 0, is_references: bool = False, is_terse: bool = False
) -> Element:
    rng, words = sheet.rng, sheet.words
    marker = rng.choice(["[{n}]", "{n}.", None] if is_references else _MARKERS)
    scale = rng.uniform(0.8, 1) if is_references else 1
    left = sheet.ems(0, 2.5) * sheet.chance(0.6) * (not depth)
    hang = sheet.em * (0.45 * len((marker or "").format(n=10, a="a")) + rng.uniform(0.5, 2))
    style = replace(
        sheet.body, size=sheet.em * scale, after=sheet.ems(0.1, 0.9) * sheet.chance(0.55)
    )
    length, is_hanging, first = (
        rng.choice([2, 4] if is_terse else [3, 6, 14, 40]),
        sheet.chance(0.85),
        rng.choice([1, 1, 1, 8]),
    )
    parts: list[Element] = []
    for n in range(
        first, first + rng.randint(2, 14 if is_references or is_terse else 7 - 3 * depth)
    ):
        label = sheet.label(Role.PARAGRAPH if marker is None else Role.LIST_ITEM)
        text = (
            words.paragraph(1, 2) if length > 20 else words.phrase(1, length) + "." * (length > 9)
        )
        if is_references:
            authors = f"{words.fake.name()}, {words.fake.name()}"
            text = f"{authors}. {words.sentence()} {n}({n % 4}):{9 * n}, {1990 + n}."
        runs, sign = _runs(sheet, text, label), (marker or "").format(n=n, a=chr(96 + n))
        if marker is None:
            parts.append(Text(runs, replace(style, left=hang, indent=-hang)))
        elif is_hanging or not sign:
            dot = f'<circle cx="3" cy="{style.size * style.leading / 2}" r="{style.size / 6}"/>'
            mark = (
                Text([Run(sign, label)], replace(style, align="left"))
                if sign
                else Canvas(6, style.size * 1.5, dot)
            )
            inner = [Text(runs, style)]
            if depth < 1 and sheet.chance(0.12):
                inner.append(items(sheet, width - left - hang, depth + 1))
            cells = [
                Cell(part, range(1), range(k, k + 1))
                for k, part in enumerate([mark, Stack(inner)], 1)
            ]
            parts.append(Grid(cells, [left, hang, width - left - hang]))
        else:
            parts.append(Text([Run(f"{sign} ", label), *runs], replace(style, indent=left)))
    return Stack(parts, after=max(sheet.spacing, sheet.em / 3) * (not depth))


def code(sheet: Sheet, width: float) -> Element:
    rng, block, depth = sheet.rng, sheet.new_block(), 0
    style = sheet.style(rng.uniform(0.75, 1), font=sheet.monospace)
    numbers = sheet.new_block() if sheet.chance(0.3) else None
    first, number_font = rng.choice([1, 1, rng.randint(2, 40)]), rng.choice(["", sheet.body.font])
    rows: list[Element] = []
    for n in range(first, first + rng.choice([1, 2, 3, 4, 8, 14, 25][numbers is not None :])):
        names = (sheet.words.fake.domain_word() for _ in range(3))
        line = rng.choice(_CODE).format(*names, rng.randint(0, 200)) * (
            not rows or sheet.chance(0.9)
        )
        runs: list[Run | Gap] = [
            Gap(depth * 1.2 * style.size),
            Run(line or " ", sheet.label(Role.CODE, block)),
        ]
        if numbers is not None:
            runs[:0] = [
                Run(f"{n:2}", sheet.label(Role.LINE_NUMBER, numbers), font=number_font),
                Gap(1.3 * style.size),
            ]
        rows.append(Text(runs, style))
        depth = (
            min(5, depth + 1) if line.endswith((":", "{")) else max(0, depth - sheet.chance(0.3))
        )
    listing = sheet.boxed(Stack(rows), width, sheet.em) if sheet.chance(0.4) else Stack(rows)
    return Stack([listing], sheet.ems(0.2, 0.6), sheet.ems(0.5, 1.2))


def _term(sheet: Sheet, depth: int) -> str:
    atom, rng = sheet.rng.choice(_ATOMS), sheet.rng
    simple = [
        "{0}",
        "{0}",
        "{0}_{1}",
        "{0}^2",
        "{0}({1})",
        "{0} {1}",
        "{0}_(i j)^(({1}))",
        "log {0}",
    ]
    nested = [
        "({2})/({3})",
        "({2})/({3})",
        "sum_(i=1)^n {2}",
        "integral_0^oo {2} dif {0}",
        "sqrt({2})",
    ]
    nested += ["({2})", "[{2}]^2", "abs({2})", "max_({0} in {1}) {2}", "mat({0}, {1}; 0, {2})"]
    form = rng.choice(nested if depth and sheet.chance(0.45) else simple)
    parts = (_sum(sheet, depth - 1) if "{2}" in form else "" for _ in range(2))
    return form.format(atom, rng.choice(_ATOMS), *parts)


def _sum(sheet: Sheet, depth: int) -> str:
    terms = [_term(sheet, depth) for _ in range(sheet.rng.randint(1, depth + 2))]
    return sheet.rng.choice([" + ", " - ", " "]).join(terms)


def formula(sheet: Sheet, width: float) -> Element:
    if not sheet.is_typst:
        return paragraph(sheet)
    rng, depth = sheet.rng, sheet.rng.randint(0, 2 if width > 30 * sheet.em else 1)
    rows = [
        f"&{rng.choice(['=', '=', '<=', 'approx'])} {_sum(sheet, depth)}"
        for _ in range(rng.choice([1, 1, 1, 2, 3]))
    ]
    if sheet.chance(0.1):
        rows = [f'= cases({_sum(sheet, 0)} & "if" x > 0, {_term(sheet, 0)} & "otherwise")']
    source = f"{_sum(sheet, 0)} " + " \\ ".join(rows) + rng.choice(["", ",", "."])
    lead = paragraph(sheet, 1, after=0)
    style = sheet.style(
        align=sheet.pick({"center": 6, "left": 1}),
        before=sheet.ems(0.4, 1),
        after=sheet.ems(0.4, 1),
    )
    number = f"({rng.choice(['', '2.'])}{rng.randint(1, 40)})" * sheet.chance(0.5)
    display = Formula(source, sheet.label(Role.FORMULA), style, number)
    words = sheet.words.phrase(1, rng.choice([2, 30]), "lower")
    return Stack(
        [lead, display, sheet.text(Role.PARAGRAPH, words, replace(sheet.body, after=sheet.spacing))]
    )


def caption(sheet: Sheet, names: list[str]) -> Element:
    rng, label = sheet.rng, sheet.label(Role.CAPTION)
    name = "表" if sheet.words.is_unspaced else rng.choice(names)
    number = rng.choice(
        [str(rng.randint(1, 12)), f"{rng.randint(1, 9)}.{rng.randint(1, 9)}", "IV", "A-1"]
    )
    text = sheet.words.paragraph(1, 3) if sheet.chance(0.3) else sheet.words.phrase(2, 14)
    separator = rng.choice([": ", ". ", " ", " \u2013 "])
    head = Run(f"{name} {number}{separator}", label, sheet.chance(0.5))
    style = sheet.style(
        rng.choice([0.8, 0.9, 1, 1]),
        align=rng.choice(["left", "center", "justify"]),
        bold=sheet.chance(0.2),
        italic=sheet.chance(0.1),
        before=sheet.ems(0.1, 0.8),
        after=sheet.ems(0.1, 0.9),
    )
    if sheet.chance(0.15):  # The number has a line to itself.
        below = Run(
            text.upper() if sheet.chance(0.5) else text,
            sheet.label(Role.CAPTION, sheet.labels[label].block),
        )
        return Stack(
            [
                Text([replace(head, text=f"{name} {number}")], replace(style, after=0)),
                Text([below], replace(style, before=0)),
            ]
        )
    return Text([head, Run(text, label)], style)


def notes(sheet: Sheet, role: Role = Role.PARAGRAPH) -> Element:
    """Under a table, or at the foot of the page."""
    rng, parts = sheet.rng, list[Element]()
    style = sheet.style(
        rng.uniform(0.7, 0.9 if role is Role.FOOTNOTE else 1), after=sheet.ems(0, 0.3)
    )
    is_raised = sheet.chance(0.7)
    for n in range(1, rng.randint(2, 4)):
        label = sheet.label(role)
        mark = Run(
            f"{n}{rng.choice(['', ' ']) if is_raised else ' '}",
            label,
            shift="super" if is_raised else "",
        )
        if sheet.chance(0.1 if role is Role.FOOTNOTE else 0.7):
            mark = Run(
                rng.choice(
                    ["* ", "† "] if role is Role.FOOTNOTE else ["Source: ", "Note: ", "* ", ""]
                ),
                label,
            )
        parts.append(Text([mark, Run(sheet.words.sentence(2, 30), label)], style))
    return Stack(parts, before=sheet.ems(0.1, 0.6))

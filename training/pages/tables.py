"""Gives a table its rules, shading, alignment and widths, and labels its cells."""

import re
import textwrap
from dataclasses import dataclass, replace
from typing import Final

from pagemeter.engine.layout.network import Role
from training.pages import prose, table_content
from training.pages.elements import Cell, Element, Gap, Grid, Run, Stack, Style, Text
from training.pages.sheet import SIDES, Sheet
from training.pages.table_content import Entry, Table

_RULINGS: Final = {"grid": 6, "booktabs": 6, "rows": 3, "columns": 3.5, "header": 1.5, "none": 2}


@dataclass(frozen=True)
class _Look:
    ruling: str
    style: Style
    header: Style
    header_align: str
    header_valign: str
    valign: str
    span_valign: str
    header_fill: str
    stripe: str
    """The fill of every second row."""
    column_rules: set[int]
    has_frame: bool
    has_group_rules: bool
    has_leaders: bool
    header_degrees: float
    header_characters: int
    line_spacing: float
    """Between the paragraphs of a cell."""
    is_heat_map: bool
    has_bold_labels: bool
    label_fill: str
    section: Style


def _choose_look(sheet: Sheet, table: Table, ruling: str | None) -> _Look:
    rng, count = sheet.rng, len(table.columns)
    ruling = (
        rng.choice(["grid", "grid", "rows"])
        if table.needs_rules
        else ruling
        or ("accounts" if table.is_accounts and sheet.chance(0.8) else sheet.pick(_RULINGS))
    )
    style = sheet.style(
        rng.choice([0.75, 0.8, 0.9, 1, 1]), font=sheet.other_font, leading=rng.uniform(1.05, 1.35)
    )
    fill = sheet.pick({"": 6, sheet.tint(): 2, "#24466e": 1})
    stubs = sum(not column.is_numeric for column in table.columns[:2])
    groups = {entry.columns.start for entry in table.entries if len(entry.columns) > 1}
    rules = {
        "grid": set(range(count)),
        "columns": rng.choice([set(range(count)), {stubs}, {stubs} | groups]),
    }
    turns = count > 5 and not table.is_accounts and sheet.chance(0.06)
    return _Look(
        ruling,
        style,
        replace(
            style, bold=sheet.chance(0.6), italic=sheet.chance(0.06), is_light=fill == "#24466e"
        ),
        header_align=sheet.pick({"center": 5, "": 5, "left": 1}),
        header_valign=rng.choice(
            ["bottom"] * (1 + 4 * table.is_accounts) + ["top", "middle", "middle"]
        ),
        valign=rng.choice(
            ["bottom"] * 6 * table.is_accounts + ["top", "top", "top", "middle", "middle", "bottom"]
        ),
        span_valign=sheet.pick(
            {"middle": 3, "top": 1 + (ruling == "grid"), "bottom": ruling == "grid"}
        ),
        header_fill=fill,
        stripe=sheet.tint() * sheet.chance(0.5 if table.is_accounts else 0.15),
        column_rules=rules.get(ruling, set()) - {0},
        has_frame=sheet.chance({"grid": 0.9, "columns": 0.5}.get(ruling, 0.07)),
        has_group_rules=ruling != "none" and sheet.chance(0.65),
        has_leaders=sheet.chance(0.07) and ruling != "grid",
        header_degrees=rng.choice([90, 90, 45]) * turns,
        line_spacing=sheet.ems(0.3, 1.2) * (ruling in ("grid", "rows") and sheet.chance(0.25)),
        is_heat_map=sheet.chance(0.04),
        has_bold_labels=sheet.chance(0.15),
        label_fill=sheet.tint() * sheet.chance(0.08),
        header_characters=rng.choice([8, 12, 16, 40]),
        section=replace(
            style,
            bold=sheet.chance(0.5),
            italic=sheet.chance(0.25),
            align=rng.choice(["left", "center"]),
        ),
    )


def _borders(table: Table, entry: Entry, look: _Look) -> dict[str, float]:
    rows, columns, last_row = entry.rows, entry.columns, table.row_count
    is_top, is_bottom = rows.start == 0, rows.stop == last_row
    ends_header, is_group = (
        rows.stop == table.header_rows,
        entry.kind == "header" and len(columns) > 1,
    )
    starts_group = look.has_group_rules and rows.start in table.group_starts and not is_top
    if look.ruling == "accounts":
        is_figure = columns.start > 0
        top = is_figure and entry.kind == "total"
        bottom = is_figure and (ends_header or is_group or (top and look.has_group_rules))
    else:
        top = {
            "grid": True,
            "rows": True,
            "booktabs": is_top or starts_group,
            "columns": is_top or starts_group,
        }.get(look.ruling, False)
        bottom = look.ruling != "none" and (
            ends_header
            or (is_group and look.has_group_rules)
            or (is_bottom and look.ruling != "header")
        )
    left = columns.start in look.column_rules
    outer = is_top, columns.stop == len(table.columns), is_bottom, columns.start == 0
    drawn = (
        inner or (edge and look.has_frame)
        for inner, edge in zip((top, False, bottom, left), outer, strict=True)
    )
    return {side: 0.6 for side, is_drawn in zip(SIDES, drawn, strict=True) if is_drawn}


def _runs(line: str, label: int) -> list[Run | Gap]:
    parts = re.findall(r"\^[^^]+\^|_[^_]+_|[^_^]+", line)
    return [
        Run(part.strip("^_"), label, shift={"^": "super", "_": "sub"}.get(part[0], ""))
        for part in parts
    ]


def _cell(sheet: Sheet, table: Table, entry: Entry, look: _Look, role: Role, block: int) -> Cell:
    column, is_header = table.columns[entry.columns.start], entry.kind == "header"
    is_wide, is_tall = len(entry.columns) > 1, len(entry.rows) > 1
    style = replace(look.style, align=column.align, left=entry.depth * look.style.size)
    valign, text, degrees = look.span_valign if is_tall else look.valign, entry.text, 0.0
    if is_header:
        is_centered = is_wide and (look.header_align or column.align != "left")
        style = replace(
            look.header, align="center" if is_centered else look.header_align or column.align
        )
        valign = look.header_valign
        if column.is_numeric and not is_wide:
            degrees = look.header_degrees
        if not (column.wrap_ems or degrees):
            characters = look.header_characters * len(entry.columns)
            text = "\n".join(
                textwrap.fill(s, characters, break_long_words=False) for s in text.split("\n")
            )
    elif entry.kind == "section":
        style = look.section if is_wide else replace(look.section, align="left")
    elif entry.kind == "total":
        style = replace(style, bold=look.section.bold)
    elif look.has_bold_labels and not entry.columns.start:
        style = replace(style, bold=True)
    elif is_wide and entry.columns.start:
        style = replace(style, align="center")
    elif column.wrap_ems and not entry.columns.start and look.has_group_rules:
        style = replace(style, left=style.left + style.size, indent=-style.size)
    # Unless rules or its place show a span, a reader sees the text in its first cell alone.
    rows, columns = entry.rows, entry.columns
    if look.ruling not in ("grid", "rows") and valign in ("top", "bottom") and is_tall:
        rows = rows[:1] if valign == "top" else rows[-1:]
    if (
        entry.kind == "section" and style.align == "left" and look.ruling != "grid"
    ) or role is Role.FORM:
        columns = columns[:1]
    label = sheet.label(role, block, rows=rows, columns=columns, is_header=is_header)
    lines = [_runs(line or " ", label) for line in text.split("\n")]
    if entry.sign:
        lines[0][:0] = [Run(entry.sign, label), Gap()]
    elif (
        look.has_leaders
        and column.wrap_ems
        and not entry.columns.start
        and entry.kind == "body"
        and text
    ):
        lines[-1].append(Gap(None, "dots", label))
    stripe = look.stripe * ((entry.rows.start - table.header_rows) % 2 == 0 and not is_tall)
    spaced = replace(style, before=look.line_spacing)
    content = Stack([Text(line, spaced if n else style) for n, line in enumerate(lines)])
    if look.is_heat_map and entry.columns.start:
        stripe = sheet.tint()
    fill = look.header_fill if is_header else look.label_fill * (not entry.columns.start) or stripe
    return Cell(
        content, entry.rows, entry.columns, _borders(table, entry, look), fill, valign, degrees
    )


def draw(
    sheet: Sheet, table: Table, width: float, ruling: str | None = None, role: Role = Role.TABLE
) -> Grid:
    rng, look, block = sheet.rng, _choose_look(sheet, table, ruling), sheet.new_block()
    em = look.style.size
    padding = (
        em * rng.choice([0.15, 0.2, 0.3, 0.5, 0.5, 0.6, 0.6, 1]),
        em * rng.choice([0, 0.05, 0.1, 0.2, 0.3, 0.6]),
    )
    widths = [c.wrap_ems and c.wrap_ems * sheet.em + 2 * padding[0] for c in table.columns]
    natural = [
        fixed
        or 2 * padding[0]
        + 0.58 * em * max(_longest_line(e, look) for e in table.entries if n in e.columns)
        for n, fixed in enumerate(widths)
    ]
    if sum(natural) < width and sheet.chance(0.55):
        spare = (width - sum(natural)) * rng.choice([1, 1, rng.random()])
        shares = [rng.choice([1, 1, 4]), *(1 for _ in natural[1:])]
        widths = [w + spare * share / sum(shares) for w, share in zip(natural, shares, strict=True)]
    cells = [_cell(sheet, table, entry, look, role, block) for entry in table.entries]
    gutter = (
        em
        * 0.5
        * (look.ruling in ("accounts", "booktabs") and not look.stripe and sheet.chance(0.5))
    )
    stroke = sheet.pick(
        {"#000000": 6, "#a0a0a0": 3, "#ffffff": 2.0 * bool(look.stripe or look.is_heat_map)}
    )
    return Grid(cells, widths, padding, gutter, rng.choice(["left", "center"]), stroke)


def _longest_line(entry: Entry, look: _Look) -> float:
    longest = max(map(len, entry.text.split("\n"))) / len(entry.columns)
    return min(longest, look.header_characters) if entry.kind == "header" else longest


def titled(sheet: Sheet, width: float, is_accounts: bool = False) -> Element:
    """Any table, often with a caption and notes."""
    rng, parts = sheet.rng, list[Element]()
    place = sheet.pick(
        {"above": 1 if is_accounts else 5, "below": 0 if is_accounts else 2, "heading": 1.5, "": 3}
    )
    padding = sheet.em * sheet.chance(0.05)
    names, inner = ["Table", "Table", "TABLE", "Tabelle", "Exhibit"], width - 2 * padding
    if place == "above":
        parts.append(prose.caption(sheet, names))
    elif place == "heading":
        style = sheet.style(
            bold=True, align=rng.choice(["center", "left"]), after=sheet.ems(0, 0.6)
        )
        parts.append(
            sheet.text(
                Role.HEADING, sheet.words.phrase(2, 7, rng.choice(["upper", "title"])), style
            )
        )
    if place in ("above", "heading") and sheet.chance(0.25):
        style = sheet.style(
            0.9, align=rng.choice(["center", "left", "right"]), after=sheet.ems(0, 1)
        )
        parts.append(sheet.text(Role.PARAGRAPH, f"({sheet.words.phrase(1, 8)})", style))
    make = table_content.accounts if is_accounts else table_content.any_table
    parts.append(draw(sheet, make(sheet, inner / sheet.em), inner))
    if place == "below":
        parts.append(prose.caption(sheet, names))
    elif sheet.chance(0.3):
        parts.append(prose.notes(sheet))
    whole = sheet.boxed(Stack(parts), width, padding) if padding else Stack(parts)
    return Stack([whole], sheet.ems(0.2, 1.2), sheet.ems(0.6, 2))

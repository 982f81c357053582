"""Prints a document from HTML."""

import os
import shutil
from functools import cache
from html import escape
from typing import Any

from playwright.sync_api import sync_playwright

from training import CACHE, fonts
from training.pages.elements import (
    Canvas,
    Cell,
    Columns,
    Document,
    Element,
    Float,
    Gap,
    Grid,
    Run,
    Stack,
    Style,
    Text,
    label_colour,
)


def to_pdf(document: Document) -> bytes:
    master, margins = document.master, " ".join(f"{m}pt" for m in document.margins)
    direction = "rtl" if document.is_right_to_left else "ltr"
    html = (
        f"<!doctype html><style>@page {{ size: {master.width}pt {master.height}pt; margin: 0 }}"
        f"body {{ margin: 0 }} main {{ padding: {margins}; box-decoration-break: clone }}"
        "* { box-sizing: border-box; font-variant-ligatures: none }</style>"
        f'<div style="position: fixed; top: 0; left: 0">{_write(master)}</div>'
        f'<main dir="{direction}">{_write(document.body)}</main>'
    )
    (page := _page()).set_content(html)
    return page.pdf(prefer_css_page_size=True, print_background=True)


@cache
def _page() -> Any:
    (config := CACHE / f"fonts-{os.getpid()}.conf").write_text(
        f"<fontconfig><dir>{fonts.fetch()}</dir><cachedir>{CACHE}/fontconfig</cachedir></fontconfig>"
    )
    browser = (
        sync_playwright()
        .start()
        .chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--disable-background-networking", "--font-render-hinting=none"],
            env=os.environ | {"FONTCONFIG_FILE": str(config)},
        )
    )
    return browser.new_page()


def _div(css: str, content: str) -> str:
    return f'<div style="{css}">{content}</div>'


def _write(element: Element) -> str:
    match element:
        case Text():
            return _text(element)
        case Stack(children, before, after):
            return _div(f"padding: {before}pt 0 {after}pt", "".join(map(_write, children)))
        case Columns(content, count, gutter):
            return _div(f"column-count: {count}; column-gap: {gutter}pt", _write(content))
        case Float(content, width, side):
            margin = f"margin-{'left' if side == 'right' else 'right'}: 8pt"
            return _div(f"float: {side}; width: {width}pt; {margin}", _write(content))
        case Grid(cells, widths, _, gutter, align):
            columns = " ".join("max-content" if w is None else f"{w}pt" for w in widths)
            css = f"display: grid; grid-template-columns: {columns}; column-gap: {gutter}pt;"
            return _div(
                f"{css} justify-content: {align}; clear: both",
                "".join(_cell(c, element) for c in cells),
            )
        case Canvas(width, height, _, items):
            placed = (
                _div(
                    f"position: absolute; left: {item.x}pt; top: {item.y}pt; width: {item.width}pt;"
                    f"transform-origin: 0 0; rotate: {-item.degrees}deg",
                    _write(item.content),
                )
                for item in items
            )
            css = f"position: relative; width: {width}pt; height: {height}pt; break-inside: avoid;"
            return _div(css + "direction: ltr; line-height: 0", element.svg + "".join(placed))
    raise TypeError(element)


def _cell(cell: Cell, grid: Grid) -> str:
    rows, columns, content = cell.rows, cell.columns, _write(cell.content)
    place = {"top": "start", "middle": "center", "bottom": "end"}[cell.valign]
    css = (
        f"grid-area: {rows.start + 1} / {columns.start + 1} / {rows.stop + 1} / {columns.stop + 1};"
        f"padding: {grid.padding[1]}pt {grid.padding[0]}pt; align-content: {place};"
        f"background: {cell.fill or 'none'};"
    )
    css += "".join(f"border-{side}: {w}pt solid {grid.stroke};" for side, w in cell.borders.items())
    if cell.degrees:
        content = _div("writing-mode: vertical-rl; rotate: 180deg; margin: auto auto 0", content)
    return _div(css, content)


def _text(text: Text) -> str:
    s = text.style
    align = {"left": "start", "right": "end"}.get(s.align, s.align)
    css = (
        f"font: {s.size}pt/{s.leading} '{s.font}', 'DejaVu Sans'; text-align: {align};"
        f"padding-block: {s.before}pt {s.after}pt; padding-inline: {s.left}pt {s.right}pt;"
        "white-space: pre-wrap;"
    )
    fills = any(isinstance(run, Gap) and run.width is None for run in text.runs)
    css += "display: flex; align-items: last baseline" if fills else f"text-indent: {s.indent}pt"
    return _div(css, "".join(_gap(r) if isinstance(r, Gap) else _run(r, s) for r in text.runs))


def _gap(gap: Gap) -> str:
    size = "flex: 1; min-width: 2pt" if gap.width is None else f"flex: none; width: {gap.width}pt"
    border = {"": "none", "dots": "dotted", "line": "solid"}[gap.leader]
    return f'<span style="display: inline-block; {size}; border-bottom: 1px {border}"></span>'


def _run(run: Run, style: Style) -> str:
    css = f"color: {label_colour(run.label, style.is_light)};"
    css += "font-weight: bold;" * (run.bold or style.bold)
    css += "font-style: italic;" * (run.italic or style.italic)
    css += "text-decoration: underline;" * (run.underline or style.underline)
    css += f"font-family: '{run.font}', 'DejaVu Sans';" * bool(run.font)
    css += f"vertical-align: {run.shift}; font-size: 70%" * bool(run.shift)
    return f'<span style="{css}">{escape(run.text)}</span>'

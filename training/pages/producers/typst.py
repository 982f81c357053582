"""Prints a document with Typst, which breaks lines and sets formulas much as TeX does."""

import json
from functools import cache

import typst

from training import fonts
from training.pages.elements import (
    Canvas,
    Cell,
    Columns,
    Document,
    Element,
    Formula,
    Gap,
    Grid,
    Run,
    Stack,
    Style,
    Text,
    label_colour,
)


def to_pdf(document: Document) -> bytes:
    master = document.master
    margins = ", ".join(
        f"{side}: {m}pt"
        for side, m in zip(("top", "right", "bottom", "left"), document.margins, strict=True)
    )
    source = (
        "#set text(top-edge: 0.8em, bottom-edge: -0.2em, ligatures: false, hyphenate: false)\n"
        "#set par(spacing: 0pt)\n#set block(spacing: 0pt)\n#set grid.cell(breakable: true)\n"
        f"#set page(width: {master.width}pt, height: {master.height}pt, margin: ({margins}),"
        f"background: align(top + left, {_write(master)}))\n"
        f"#set text(dir: {'rtl' if document.is_right_to_left else 'ltr'})\n#{_write(document.body)}"
    )
    return typst.compile(source.encode(), font_paths=_fonts(), ignore_system_fonts=True)


@cache
def _fonts() -> typst.Fonts:
    return typst.Fonts(include_system_fonts=False, font_paths=[fonts.fetch()])


def _string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _join(parts: list[str]) -> str:
    return "{" + "; ".join(["[]", *parts]) + "}"


def _write(element: Element) -> str:
    match element:
        case Text():
            return _text(element)
        case Formula(source, label, style, number):
            numbering = f"numbering: _ => {_string(number)}" if number else "numbering: none"
            return _join(
                [
                    f'set text(size: {style.size}pt, fill: rgb("{label_colour(label, False)}"))',
                    f"set math.equation({numbering})",
                    f"show math.equation: set align({style.align})",
                    f"pad(top: {style.before}pt, bottom: {style.after}pt, $ {source} $)",
                ]
            )
        case Stack(children, before, after):
            return _join([f"v({before}pt)", *map(_write, children), f"v({after}pt)"])
        case Columns(content, count, gutter):
            return f"columns({count}, gutter: {gutter}pt, {_write(content)})"
        case Grid(cells, widths, (x, y), gutter, align):
            columns = "".join("auto," if width is None else f"{width}pt," for width in widths)
            options = (
                f"columns: ({columns}), column-gutter: {gutter}pt, inset: (x: {x}pt, y: {y}pt)"
            )
            return f"align({align}, grid({options}, {', '.join(_cell(c, element) for c in cells)}))"
        case Canvas(width, height, _, items):
            parts = [
                f'place(image(bytes({_string(element.svg)}), format: "svg", width: {width}pt))'
            ]
            for item in items:
                content = f"box(width: {item.width}pt, {_write(item.content)})"
                turned = f"rotate({-item.degrees}deg, origin: top + left, {content})"
                parts.append(f"place(top + left, dx: {item.x:f}pt, dy: {item.y:f}pt, {turned})")
            return f"block(width: {width}pt, height: {height}pt, breakable: false, {_join(parts)})"


def _cell(cell: Cell, grid: Grid) -> str:
    content = _write(cell.content)
    if cell.degrees:
        content = f"rotate({-cell.degrees}deg, reflow: true, {content})"
    sides = "".join(f'{side}: {w}pt + rgb("{grid.stroke}"),' for side, w in cell.borders.items())
    fill = f'rgb("{cell.fill}")' if cell.fill else "none"
    return (
        f"grid.cell(x: {cell.columns.start}, y: {cell.rows.start}, colspan: {len(cell.columns)},"
        f"rowspan: {len(cell.rows)}, stroke: ({sides or ':'}), fill: {fill},"
        f"align: {cell.valign.replace('middle', 'horizon')}, {content})"
    )


def _text(text: Text) -> str:
    s, spare = text.style, (text.style.leading - 1) * text.style.size
    align = {"left": "start", "right": "end", "justify": "start"}.get(s.align, s.align)
    runs = [_gap(run, s) if isinstance(run, Gap) else _run(run, s) for run in text.runs]
    options = f"leading: {spare:f}pt, justify: {str(s.align == 'justify').lower()}"
    options += f", hanging-indent: {max(0, -s.indent)}pt"
    content = _join([f"h({max(0, s.indent)}pt)", *runs])
    margins = f"left: {s.left + min(0, s.indent):f}pt, right: {s.right}pt"
    margins += f", top: {s.before + spare / 2:f}pt, bottom: {s.after + spare / 2:f}pt"
    font = f'set text(font: ({_string(s.font)}, "DejaVu Sans"), size: {s.size}pt)'
    return _join([font, f"pad({margins}, align({align}, par({options}, {content})))"])


def _gap(gap: Gap, style: Style) -> str:
    width = "1fr" if gap.width is None else f"{gap.width}pt"
    dots = f'text(fill: rgb("{label_colour(gap.label, style.is_light)}"), repeat(".", gap: 0.2em))'
    leader = {"": "none", "dots": dots, "line": "line(length: 100%, stroke: 0.5pt)"}[gap.leader]
    return f"box(width: {width}, {leader})"


def _run(run: Run, style: Style) -> str:
    options = f'fill: rgb("{label_colour(run.label, style.is_light)}")'
    options += ', weight: "bold"' * (run.bold or style.bold)
    options += ', style: "italic"' * (run.italic or style.italic)
    options += f', font: ({_string(run.font)}, "DejaVu Sans")' * bool(run.font)
    content = f"text({options}, {_string(run.text)})"
    if run.shift:
        content = f"{run.shift}(typographic: false, {content})"
    return f"underline({content})" if run.underline or style.underline else content

"""Charts with axes and legends, diagrams and pictures."""

import math
from collections.abc import Iterator
from dataclasses import replace

from pagemeter.engine.layout.network import Role
from training.pages import prose, values
from training.pages.elements import Canvas, Element, Placed, Run, Stack, Text
from training.pages.sheet import Sheet


class _Drawing:
    def __init__(self, sheet: Sheet, width: float, height: float) -> None:
        self.sheet, self.rng, self.width, self.height = sheet, sheet.rng, width, height
        scale, is_bold = (
            min(sheet.rng.uniform(0.55, 1.1), height / sheet.em / 11),
            sheet.chance(0.2),
        )
        self.style = sheet.style(scale, font=sheet.other_font, leading=1.1, bold=is_bold)
        self.shapes, self.items, self._block = "", list[Placed](), sheet.new_block()

    def write(
        self,
        text: str,
        x: float,
        y: float,
        align: str = "center",
        degrees: float = 0,
        scale: float = 1,
    ) -> None:
        """`y` is the middle of the line, and `x` the place that it is aligned to."""
        width = scale * self.style.size * (len(text) + 2)
        start = width * {"left": 0, "center": 0.5, "right": 1}[align]
        cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        half, is_bold = scale * self.style.size / 2, self.style.bold or scale > 1
        line = Text(
            [Run(text, self.sheet.label(Role.FIGURE, self._block))],
            replace(self.style, align=align, size=2 * half, bold=is_bold),
        )
        self.items.append(
            Placed(line, x - start * cos - half * sin, y + start * sin - half * cos, width, degrees)
        )

    def colour(self) -> str:
        return "#" + "".join(f"{self.rng.randint(60, 230):02x}" for _ in range(3))

    def rectangle(
        self, x: float, y: float, width: float, height: float, fill: str = "none"
    ) -> None:
        stroke = "#000" if fill == "none" else "none"
        place = f'x="{x}" y="{y}" width="{width}" height="{height}"'
        self.shapes += f'<rect {place} fill="{fill}" stroke="{stroke}" stroke-width=".5"/>'

    def line(self, points: list[tuple[float, float]], colour: str = "#000") -> None:
        listed = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        self.shapes += (
            f'<polyline points="{listed}" fill="none" stroke="{colour}" stroke-width=".8"/>'
        )

    def disc(self, x: float, y: float, radius: float) -> None:
        self.shapes += f'<circle cx="{x}" cy="{y}" r="{radius}" fill="{self.colour()}"/>'

    def chart(self, left: float, width: float) -> None:
        rng, em, words = self.rng, self.style.size, self.sheet.words
        legend = self.sheet.pick({"right": 2 * (width > 26 * em), "below": 2, "inside": 1, "": 2})
        is_sideways = self.sheet.chance(0.25)
        x0, x1 = (
            left + (0.4 * width if is_sideways else 5 * em),
            left + width - em * (9 if legend == "right" else 1),
        )
        y0, y1 = 2 * em, self.height - em * (6 if legend == "below" else 4)
        ticks, count = (
            rng.randint(3, max(3, min(10, int((y1 - y0) / em / 1.2)))),
            rng.randint(2, max(2, min(14, int((x1 - x0) / em / 3.5)))),
        )
        step, form = rng.choice(
            [(1, "{}"), (10, "{}"), (5, "{}%"), (0.2, "{:.1f}"), (2000, "{:,}")]
        )
        has_grid, has_second, has_values = (self.sheet.chance(share) for share in (0.5, 0.12, 0.55))
        letters = int((x0 - left) / em / 0.55) - 2
        for n in range(ticks + 1):
            y = y1 - (y1 - y0) * n / ticks
            self.write(
                words.phrase(1, 5)[:letters].strip() if is_sideways else form.format(n * step),
                x0 - em / 2,
                y,
                "right",
            )
            self.line([(x0, y), (x1 if has_grid and not is_sideways else x0 + 3, y)], "#999")
            if has_second:
                self.write(str(5 * n), x1 + 2, y, "left")
            if is_sideways:
                self.rectangle(x0, y - em / 2, end := (x1 - x0 - 2 * em) * rng.random(), em, "#69c")
                self.write(str(round(end)) * has_values, x0 + end + 2, y, "left")
        self.line([(x0, y0), (x0, y1), (x1, y1)] + [(x1, y0), (x0, y0)] * self.sheet.chance(0.5))
        ranges = (f"{n}-{n + 4}" for n in range(15, 99, 5))
        names = rng.choice([values.series(words), lambda: next(ranges), lambda: words.word()[:6]])
        count = min(count, int((x1 - x0) / em / 3)) or 1
        pitch, has_bars, is_stacked = (
            (x1 - x0) / count,
            self.sheet.chance(0.55),
            self.sheet.chance(0.25),
        )
        xs, degrees = (
            [x0 + pitch * (n + 0.5) for n in range(count)],
            self.sheet.pick({0: 8, 45: 1, 90: 1}),
        )
        for x in xs:
            self.write(names(), x, y1 + em, "right" if degrees else "center", degrees)
            self.line(
                [(x, y1), (x, y0 if has_grid and (is_sideways or count % 3 == 0) else y1 + 2)],
                "#999",
            )
        for series in range(0 if is_sideways else rng.randint(1, 3)):
            colour, ys = self.colour(), [rng.uniform(y0 + em, y1 - em) for _ in xs]
            for x, y in zip(xs, ys, strict=True):
                if has_bars and is_stacked:
                    top = y0 + (y1 - y0) * (series + rng.random() / 3) / 3
                    self.rectangle(x - pitch / 3, top, pitch / 1.5, y1 - top, colour)
                    self.write(f"{y1 - y:.0f}" * has_values, x, top + em)
                elif has_bars:
                    self.rectangle(x + pitch * (series - 1.5) / 4, y, pitch / 4, y1 - y, colour)
                if has_values and not (series or (has_bars and is_stacked)):
                    self.write(f"{y1 - y:.{count % 2}f}", x, y - em)
            if not has_bars:
                self.line(list(zip(xs, ys, strict=True)), colour)
        for x, y in self._legend_places(legend, x0, x1, y0):
            self.rectangle(x, y - em / 3, em * 0.7, em * 0.7, self.colour())
            self.write(words.phrase(1, 2)[:12], x + 1.2 * em, y, "left")
        if self.sheet.chance(0.5):
            self.write(words.phrase(1, 3), left + em / 2, (y0 + y1) / 2, degrees=90)
        for y in (em / 2, y1 + 2.8 * em):
            if self.sheet.chance(0.4):
                title = words.phrase(1, 7)[: int((x1 - x0) / em * 1.3)].strip()
                self.write(title, (x0 + x1) / 2, y, scale=rng.choice([1, 1.2]))

    def _legend_places(
        self, where: str, x0: float, x1: float, y0: float
    ) -> Iterator[tuple[float, float]]:
        em = self.style.size
        for n in range(self.rng.randint(2, 5) if where else 0):
            if where != "below":
                yield x1 + (2 * em if where == "right" else -8 * em), y0 + em * (1 + 1.4 * n)
            elif x0 + 9 * em * (n + 1) < x1 + 3 * em:
                yield x0 + 9 * em * n, self.height - em

    def heat_map(self, start: float, width: float) -> None:
        em, words, names = self.style.size, self.sheet.words, values.series(self.sheet.words)
        left, pitch = start + 9 * em, em * self.rng.uniform(1.2, 2.5)
        xs = [left + 3 * em * n for n in range(int((width - 10 * em) / em / 3))]
        ys = [2 * em + pitch * n for n in range(int((self.height - 4 * em) / pitch))]
        for y in ys:
            self.write(words.phrase(1, 2)[:13], left - em / 2, y + pitch / 2, "right")
            for x in xs:
                self.rectangle(x, y, 3 * em, pitch, self.colour())
        for x in xs:
            self.write(names()[:4], x + 1.5 * em, ys[-1] + pitch + em)

    def pie(self, start: float, width: float) -> None:
        """Its legend is a grid of its own."""
        em, words, count = self.style.size, self.sheet.words, self.rng.randint(3, 7)
        across = max(1, min(self.rng.randint(1, 3), int(width / em / 11)))
        rows = math.ceil(count / across)
        radius = max(2 * em, (self.height - (1.6 * rows + 6) * em) / 2)
        radius = min(radius, width / 4)
        x, y = start + width / 2, radius + 3 * em
        self.write(words.phrase(1, 3)[:24] * self.sheet.chance(0.5), x, 0.7 * em, scale=1.2)
        self.disc(x, y, radius)
        left, top = x - 5.5 * em * across, y + radius + 2.5 * em
        for n in range(count):
            dx, dy = (radius * turn(math.tau * n / count + 0.3) for turn in (math.cos, math.sin))
            self.line([(x, y), (x + dx, y + dy)], "#fff")
            self.write(
                f"{self.rng.randint(1, 60)}%", x + 1.15 * dx + math.copysign(em, dx), y + 1.15 * dy
            )
            column, row = left + 11 * em * (n % across), top + 1.6 * em * (n // across)
            self.rectangle(
                column, row - em / 3, 0.7 * em, 0.7 * em, self.rng.choice([self.colour(), "none"])
            )
            self.write(words.phrase(1, 2)[:16], column + em, row, "left")
        if self.sheet.chance(0.5):
            self.rectangle(left - em / 2, top - em, 11 * em * across + em, 1.6 * em * rows + em / 2)

    def screenshot(self) -> None:
        """Menus and panels of small print, among pictures."""
        self.style = replace(self.style, size=self.style.size * self.rng.uniform(0.55, 0.8))
        em, words = self.style.size, self.sheet.words
        self.picture(25)
        level = self.sheet.chance(0.6) * self.rng.uniform(
            3 * em, max(3 * em, self.height - 10 * em)
        )
        self.rectangle(0, 0, self.width, 2 * em, self.sheet.tint())
        for n in range(int(self.width / em / 8)):
            self.write(words.word()[:9], (1 + 8 * n) * em, em, "left")
            top, lines = (
                level or self.rng.uniform(3 * em, self.height / 2),
                self.rng.choice([0, 2, 3, 6]),
            )
            self.rectangle(
                8 * n * em, top - em, 7.5 * em, (1.5 * em * lines + em) * bool(lines), "#fff"
            )
            for line in range(lines):
                self.write(
                    words.phrase(1, 2)[:11], (0.5 + 8 * n) * em, top + 1.5 * em * line, "left"
                )

    def diagram(self) -> None:
        em, words = self.style.size, self.sheet.words
        across, down = max(2, int(self.width / em / 11)), max(2, int(self.height / em / 4.5))
        places = [
            ((x + 0.5) * self.width / across, (y + 0.5) * self.height / down)
            for x in range(across)
            for y in range(down)
        ]
        chosen = self.rng.sample(places, self.rng.randint(3, min(14, len(places))))
        is_boxed = self.sheet.chance(0.6)
        self.line(chosen) if is_boxed else self.picture(12)
        for x, y in chosen:
            x += 0 if is_boxed else self.rng.uniform(-2, 2) * em
            for fill in (self.sheet.tint(), "none") if is_boxed else ():
                self.rectangle(x - 4 * em, y - 1.4 * em, 8 * em, 2.8 * em, fill)
            for dy in self.rng.choice([[0], [-0.6, 0.6]]):
                self.write(words.phrase(1, 2)[:13], x, y + dy * em)

    def picture(self, count: int = 80) -> None:
        for _ in range(count):
            radius = self.rng.uniform(0.03, 0.25) * min(self.width, self.height)
            self.disc(
                self.rng.uniform(radius, self.width - radius),
                self.rng.uniform(radius, self.height - radius),
                radius,
            )


def picture(sheet: Sheet, width: float, height: float) -> Canvas:
    drawing = _Drawing(sheet, width, height)
    drawing.picture()
    return Canvas(width, height, drawing.shapes)


def figure(sheet: Sheet, width: float) -> Element:
    names, is_above = ["Figure", "Figure", "Fig.", "FIGURE", "Chart"], sheet.chance(0.25)
    parts: list[Element] = [prose.caption(sheet, names)] if is_above else []
    kind = sheet.pick(
        {"chart": 8, "diagram": 1.5, "picture": 0.7, "pie": 2, "heat_map": 0.7, "screenshot": 1.5}
    )
    height = sheet.ems(8, 14) if kind == "chart" and sheet.chance(0.4) else sheet.ems(14, 30)
    drawing = _Drawing(sheet, width * sheet.rng.uniform(0.75, 1), height)
    if kind in ("chart", "pie", "heat_map"):
        panels = sheet.rng.randint(1, max(1, int(drawing.width / drawing.style.size / 20)))
        seed = sheet.rng.random() * sheet.chance(0.5)  # Panels are often alike.
        for n in range(panels):
            if seed:
                sheet.rng.seed(seed)
            getattr(drawing, kind)(n * drawing.width / panels, drawing.width / panels)
    else:
        getattr(drawing, kind)()
    if sheet.chance(0.4):
        drawing.rectangle(0.5, 0.5, drawing.width - 1, drawing.height - 1)
    parts.append(Canvas(drawing.width, drawing.height, drawing.shapes, drawing.items))
    if sheet.chance(0.3 if is_above else 0.8):
        parts.append(prose.notes(sheet) if is_above else prose.caption(sheet, names))
    return Stack(parts, sheet.ems(0.3, 1), sheet.ems(0.6, 1.6))

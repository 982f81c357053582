"""Pages that are no invoices, though they may have a company, a date, a table and a total."""

import re

from training.fields.blocks import Block, Typesetter, join, space
from training.fields.writer import Writer
from training.pages import values


class Report:
    def __init__(self, w: Writer) -> None:
        self.w, self.t = w, Typesetter(w.chance(0.05), w.rng.uniform(1.1, 1.6))
        self._width = w.rng.uniform(40, 70)

    def pages(self) -> list[Block]:
        w, t = self.w, self.t
        head = [w.company(), w.words.phrase(1, 6, "title"), w.date(w.some_day()), w.draw("§§")]
        parts = [t.line(text, size=w.rng.uniform(0.9, 1.6)) for text in head if w.chance(0.4)]
        for _ in range(w.rng.randint(1, 3)):
            parts += [space(1), self._table() if w.chance(0.6) else prose(w, t, self._width)]
        parts += [space(2), t.line(w.draw("§§"))] * w.chance(0.5)
        return [t.stack(parts, w.pick({0: 3, 0.5: 1}), self._width)]

    def _table(self) -> Block:
        w, t, words = self.w, self.t, self.w.words
        count, year, label = (
            w.rng.randint(1, 5),
            w.rng.randint(1990, 2030),
            values.row_labels(words, 5),
        )
        kinds = {values.plain_numbers: 5, values.numbers: 3, values.short_texts: 1}
        is_alike, first = w.chance(0.5), values.plain_numbers(words)
        columns = [first if is_alike else w.pick(kinds)(words) for _ in range(count)]
        years = [str(year - n) for n in range(count)]
        titles = years if w.chance(0.5) else [words.phrase(1, 2) for _ in columns]
        rows = [[words.phrase(1, 2) * w.chance(0.5), *titles]]
        sign = f"{w.sign} " * w.chance(0.4)
        for n in range(w.rng.randint(2, 10)):
            is_sum = n > 1 and w.chance(0.25)
            name = f"{w.say('report_total')} {words.word() * w.chance(0.5)}" if is_sum else label()
            rows.append([name, *(sign * (is_sum or not n) + column() for column in columns)])
        cells = [[t.line(re.sub("[_^]", "", text)) for text in row] for row in rows]
        aligns = [0, *[w.pick({1: 3, 0.5: 1})] * count]
        placed = t.rows(cells, aligns, w.rng.uniform(1, 4), self._width * w.chance(0.6), 0)
        caption = f"{w.draw('Table §. ') * w.chance(0.5)}{words.phrase(2, 8)}"
        return t.stack([t.line(caption * w.chance(0.6)), space(0.6), *placed])


def prose(w: Writer, t: Typesetter, width: float, ending: str = "") -> Block:
    heading = t.line(
        w.draw("§. ") * w.chance(0.5), w.words.phrase(1, 4), size=w.rng.uniform(1, 1.5)
    )
    text = w.words.paragraph(1, 2 if ending else 4).replace("\xad", "")
    return t.stack([heading, t.wrap(join(text, " ", ending), width)])

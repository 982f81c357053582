"""What tables say: their headers, their rows and their spans. `tables` gives them a look."""

from dataclasses import dataclass, field, replace
from itertools import pairwise

from training.pages import values
from training.pages.elements import Align
from training.pages.sheet import Sheet


@dataclass
class Entry:
    text: str
    """A newline ends a line on purpose."""
    rows: range
    columns: range
    kind: str = "body"
    """Or `header`, `section` or `total`."""
    depth: int = 0
    sign: str = ""
    """A currency sign that is set at the cell's left edge."""


@dataclass
class Column:
    values: values.Values
    align: Align = "left"
    wrap_ems: float | None = None
    """The width at which its text wraps."""
    is_numeric: bool = False


@dataclass
class Table:
    columns: list[Column]
    entries: list[Entry] = field(default_factory=list)
    header_rows: int = 0
    group_starts: set[int] = field(default_factory=set)
    is_accounts: bool = False
    needs_rules: bool = False
    """Each cell holds several values, so only rules or shading can show its rows."""

    @property
    def row_count(self) -> int:
        return max((entry.rows.stop for entry in self.entries), default=0)

    def add_row(self, texts: list[str], kind: str = "body", depth: int = 0) -> list[Entry]:
        row = range(self.row_count, self.row_count + 1)
        added = [Entry(text, row, range(n, n + 1), kind) for n, text in enumerate(texts)]
        added[0].depth = depth
        self.entries += added
        return added

    def add_values(self, kind: str = "body", depth: int = 0) -> list[Entry]:
        return self.add_row([column.values() for column in self.columns], kind, depth)

    def add_section(self, text: str, spans: bool) -> None:
        self.group_starts.add(self.row_count)
        first, *rest = self.add_row([text] + [""] * (len(self.columns) - 1), "section")
        if spans:
            self.merge([first, *rest])

    def merge(self, entries: list[Entry]) -> None:
        """They must fill a rectangle, from its top left to its bottom right."""
        first, last = entries[0], entries[-1]
        first.rows = range(first.rows.start, last.rows.stop)
        first.columns = range(first.columns.start, last.columns.stop)
        self.entries = [e for e in self.entries if not any(e is other for other in entries[1:])]


def add_header(sheet: Sheet, table: Table, stubs: int, levels: int) -> None:
    """The first `stubs` columns hold the labels of the rows."""
    rng, words, count = sheet.rng, sheet.words, len(table.columns)
    case = sheet.pick({"sentence": 5, "title": 4, "upper": 1, "lower": 0.5})
    most, units = (
        rng.choice([1, 1, 2, 3, 5]),
        rng.choice([[""]] * 3 + [["", " (%)", "\n(n = 42)", " ↑", "\n($)"]]),
    )
    years, date = values.series(words), values.dates(words)

    def name() -> str:
        return words.phrase(1, most, case) + rng.choice(units)

    def year() -> str:
        return str(rng.randint(1990, 2026))

    leaf = sheet.pick(
        {
            name: 12,
            year: 3 + 14 * table.is_accounts,
            date: 1 + 5 * table.is_accounts,
            years: 1,
            values.codes(words): 1,
            values.symbols(words): 1.5,
            values.numbers(words): 1,
            (lambda: rng.choice(["n", "%", "No.", "(%)", "SD", "95% CI", "p", "F1"])): 2,
        }
    )
    cuts, size = [{stubs, count}], rng.choice([2, 2, 3, 4, 0])
    for level in range(levels - 1):
        step = size * (levels - 1 - level)
        finer = (
            set(range(stubs, count, step))
            if step
            else {n for n in range(stubs, count) if sheet.chance(0.3)}
        )
        cuts.append(cuts[-1] | (finer if level or sheet.chance(0.75) else set()))
    rows = [table.add_row([""] * count, "header") for _ in range(levels)]
    repeated = [leaf() for _ in range(size)] if levels > 1 and sheet.chance(0.6) else []
    for n, entry in enumerate(rows[-1]):
        data_text = repeated[(n - stubs) % size] if repeated else leaf()
        entry.text = data_text if n >= stubs else words.phrase(1, 3, case) * sheet.chance(0.7)
    for row, edges in zip(rows, cuts[1:], strict=False):
        for start, stop in pairwise(sorted(edges)):
            if stop - start > 1 and (stop - start == count - stubs or sheet.chance(0.9)):
                row[start].text = rng.choice([name, name, year, lambda: words.phrase(2, 5, case)])()
                table.merge(row[start:stop])
    spans_down = sheet.chance(0.6)
    for n in range(count):
        column = [row[n] for row in rows if any(row[n] is entry for entry in table.entries)]
        while len(column) > 1 and (column[0].text or column[0].rows.start + len(column) < levels):
            column.pop(0)
        if spans_down and len(column) > 1 and column[-1].text:
            column[0].text = column[-1].text
            table.merge(column)
    table.header_rows = levels


def _text_column(sheet: Sheet, ems: float) -> Column:
    rng, words = sheet.rng, sheet.words
    bullet = rng.choice(["• ", "- ", ""])

    def lines() -> str:
        return "\n".join(bullet + words.phrase(1, 7) for _ in range(rng.randint(1, 4)))

    kinds = {
        (lambda: words.phrase(1, 7)): 4,
        (lambda: words.sentence(3, 12)): 3,
        words.sentence: 2,
        lines: 1,
    }
    return Column(sheet.pick(kinds), sheet.pick({"left": 8, "justify": 1, "center": 1}), ems)


def _columns(sheet: Sheet, ems: float, is_wordy: bool) -> tuple[list[Column], int]:
    rng, words = sheet.rng, sheet.words
    if is_wordy:
        count = rng.randint(2, max(2, min(6, int(ems / 9))))
        shares = [rng.uniform(0.5, 1), *(rng.uniform(0.7, 2.5) for _ in range(count - 1))]
        columns = [_text_column(sheet, ems * share / sum(shares) - 1.5) for share in shares]
        for n, column in enumerate(columns):
            if column.wrap_ems < 7 or sheet.chance(0.3 if n else 0.8):
                column.values = rng.choice(
                    [
                        values.short_texts(words),
                        values.row_labels(words, 4) if not n else values.numbers(words),
                    ]
                )
                column.align = sheet.pick({column.align: 3, "right": 1})
        return columns, 1
    label_ems = rng.uniform(7, max(8, ems / 2)) if sheet.chance(0.35) else None
    labels = sheet.pick(
        {
            values.row_labels(words, 12 if label_ems else 3): 8,
            values.series(words): 1,
            values.short_texts(words): 1.5,
            values.numbers(words): 0.5,
            values.symbols(words): 0.8,
        }
    )
    columns = [Column(labels, sheet.pick({"left": 7, "center": 1.4, "right": 1}), label_ems)]
    if sheet.chance(0.3):
        columns.insert(
            0,
            Column(
                rng.choice([values.row_labels(words, 2), values.series(words)]),
                rng.choice(["left", "center"]),
            ),
        )
    stubs, align = len(columns), rng.choice(["right", "center", "center", "right", "left"])
    shared = [
        values.numbers(words) if sheet.chance(0.88) else values.short_texts(words)
        for _ in range(rng.choice([1, 1, 2, 3, 12]))
    ]
    room = ems - (label_ems or 9) - 6 * (stubs - 1)
    for n in range(rng.choice([1, 2, 2, 3, 3, 4, 4, 5, 6, 6, 8, 9, 12, 16])):
        source = shared[n % len(shared)]
        room -= 0.55 * max(len(source()) for _ in range(6)) + 1.2
        if room > 0 or not n:
            columns.append(Column(source, align, is_numeric=True))
    if room > 12 and sheet.chance(0.15):
        columns.insert(rng.choice([stubs, len(columns)]), _text_column(sheet, min(room - 1, 25)))
    return columns, stubs


def narrow_cells(sheet: Sheet, ems: float) -> Table:
    """A word processor's even columns, in which headers and labels wrap after a word or two."""
    rng, words = sheet.rng, sheet.words
    count, align = rng.randint(2, max(2, int(ems / 7))), rng.choice(["justify", "justify", "left"])
    sources = [lambda: words.phrase(1, 10), *[values.numbers(words)] * (count - 1)]
    table = Table([Column(source, align, ems / count - 2) for source in sources], needs_rules=True)
    table.add_row(
        [words.phrase(1, 9) * bool(n or sheet.chance(0.5)) for n in range(count)], "header"
    )
    table.header_rows = 1
    for _ in range(rng.randint(2, 6)):
        table.add_values()
    return table


def records(sheet: Sheet, ems: float) -> Table:
    """A line for each row, as a spreadsheet prints it, with marks, names and dates."""
    rng, words, tick = sheet.rng, sheet.words, sheet.rng.choice(["X", "x", "✓", "yes", "•"])
    kinds = [values.dates(words), values.numbers(words), values.short_texts(words)]
    kinds += [words.fake.company, lambda: words.phrase(1, 5)]
    count = rng.randint(2, max(2, min(4, int(ems / 14))))
    marks = [lambda: tick * sheet.chance(0.6)] * count
    sources = (
        [lambda: words.phrase(1, 2), *marks]
        if sheet.chance(0.4)
        else rng.choices(kinds, k=count + 1)
    )
    table = Table([Column(source) for source in sources])
    if sources[-1] in marks or sheet.chance(0.5):
        table.add_row([words.phrase(1, 2) for _ in sources], "header")
        table.header_rows = 1
    for _ in range(rng.randint(3, 9)):
        table.add_values()
    return table


def any_table(sheet: Sheet, ems: float) -> Table:
    """As in papers and reports."""
    if sheet.chance(0.07):
        return narrow_cells(sheet, ems)
    rng, is_wordy = sheet.rng, sheet.chance(0.25)
    columns, stubs = _columns(sheet, ems, is_wordy)
    table, data = Table(columns), len(columns) - stubs
    if levels := min(sheet.pick({0: 1, 1: 7, 2: 1 if is_wordy else 5, 3: 0.7}), (data + 2) // 2):
        add_header(sheet, table, stubs, levels)
    grouping = sheet.pick(
        {"": 6, "sections": 2.5, "spans": 4 * (len(columns) > 2) * (stubs - 0.9), "blocks": 1}
    )
    blank = sheet.pick({0: 6, 0.08: 3, 0.4: 1.5})
    signs = [
        rng.choice("$$€£") * (c.is_numeric and c.align == "right" and sheet.chance(0.08))
        for c in columns
    ]
    nothing, spans = rng.choice(["", "", "\u2013", "-", "—", "n/a", ".."]), sheet.chance(0.4)
    has_errors, depth = (
        not is_wordy and sheet.chance(0.08),
        rng.choice([0, 1, 1]) * (grouping == "sections"),
    )
    table.needs_rules = not (is_wordy or grouping or has_errors) and sheet.chance(0.04)
    shared_column = rng.randrange(1, len(columns)) if len(columns) > 2 and sheet.chance(0.2) else 0
    for _ in range(rng.randint(2, 5) if grouping else 1):
        if grouping == "sections":
            table.add_section(
                sheet.words.phrase(1, 6 if spans else 3) + rng.choice(["", "", ":"]), spans
            )
        table.group_starts.add(table.row_count - (grouping == "sections"))
        group, count = (
            [],
            rng.randint(1, 5)
            if grouping
            else rng.choice([1, 2, 3, 4, 5, 6] + [8, 12, 20, 35] * (not is_wordy)),
        )
        for _ in range(count):
            group.append(row := table.add_values(depth=depth))
            for entry in row[stubs:]:
                entry.text = nothing if sheet.chance(blank) else entry.text
            for entry, sign in zip(row, signs, strict=True):
                entry.sign = sign * entry.text[:1].isdigit()
            for entry, column in zip(row[1:], columns[1:], strict=True):
                entry.text += "".join(
                    f"\n{column.values()}"
                    for _ in range(rng.choice([0, 0, 1, 2]) * table.needs_rules)
                )
            if has_errors and grouping != "spans":
                table.add_row([""] * stubs + [f"({rng.random():.3f})" for _ in row[stubs:]])
        for n in [0] * (grouping == "spans") + [shared_column] * bool(
            shared_column and grouping and not has_errors
        ):
            for row in group[1:]:
                row[n].text = ""
            if len(group) > 2 and not n and sheet.chance(0.4):
                group[0][n].text += "\n" + sheet.words.phrase(1, 2)
            if sheet.chance(0.75):
                table.merge([row[n] for row in group])
        if not (grouping or has_errors) and data > 1 and sheet.chance(0.08):
            start = rng.randrange(stubs, len(columns) - 1)
            table.merge(rng.choice(group)[start : rng.randint(start + 2, len(columns))])
    if not is_wordy and sheet.chance(0.25):
        table.group_starts.add(table.row_count)
        row = table.add_values("total")
        row[0].text, row[stubs - 1].text = (rng.choice(["Total", "Average", "All"]),) * 2
        table.merge(row[:stubs])
    return table


def accounts(sheet: Sheet, ems: float) -> Table:
    """A financial statement, or one of the small tables in its notes."""
    rng, words = sheet.rng, sheet.words
    count = max(1, min(rng.choice([1, 2, 2, 3, 3, 3, 4, 5, 6, 8]), int((ems - 12) / 6)))
    width = min(rng.uniform(5, 10), (ems - 12) / count)
    number, percent = (
        values.plain_numbers(words, rng.choice([0, 0, 0, 1, 2])),
        values.plain_numbers(words, 1),
    )

    def amount() -> str:
        return sheet.pick({"{}": 10, "({})": 2.5, "—": 1.5, "": 0.3}).format(
            number()[-9:].lstrip(",. ")
        )

    def change() -> str:
        return sheet.pick({"{} %": 3, "({})%": 1, "{}": 2}).format(percent()[-4:].lstrip(",. "))

    labels = Column(
        values.row_labels(words, rng.choice([5, 8, 18])), "left", ems - count * (width + 0.6) - 1.5
    )
    figures = [
        Column(change if n and sheet.chance(0.12) else amount, "right", width - 1, True)
        for n in range(count)
    ]
    table = Table([labels, *figures], is_accounts=True)
    if count % 2 == 0 and count > 2 and sheet.chance(0.4):  # Each year has an amount and a share.
        for n, column in enumerate(figures):
            column.values = change if n % 2 else amount
        add_header(sheet, table, 1, 1)
        header = table.entries[1:]
        for n in range(0, count, 2):
            table.merge(header[n : n + 2])
    elif sheet.chance(0.92):
        add_header(sheet, table, 1, rng.choice([1, 2, 2, 3][: count + 1]) if count > 1 else 1)
    sign, has_sections = rng.choice(["$", "$", "$", "€", ""]), sheet.chance(0.7)
    for group in range(rng.choice([1, 1, 2, 3, 5, 7])):
        if group and sheet.chance(0.4):
            table.add_row([""] * (count + 1))
        depth = 0
        while has_sections and depth < 2 and sheet.chance(0.7 / (1 + 3 * depth)):
            table.add_section(
                words.phrase(1, 7, rng.choice(["sentence", "sentence", "upper"]))
                + rng.choice(["", ":"]),
                False,
            )
            depth += 1
        rows = [table.add_values(depth=depth * sheet.chance(0.9)) for _ in range(rng.randint(1, 7))]
        if sheet.chance(0.8):
            rows.append(total := table.add_values("total", rng.randint(0, depth + 1)))
            total[0].text = sheet.pick(
                {f"Total {words.phrase(1, 4, 'lower')}": 5, total[0].text: 4, "": 1}
            )
        for row in rows:
            if (row is rows[0] and not group) or sheet.chance(
                0.5 if row[0].kind == "total" else 0.08
            ):
                for entry, column in zip(row[1:], figures, strict=True):
                    entry.sign = sign * bool(entry.text and column.values is amount)
    return table


def without_text(table: Table, share: float) -> Table:
    """A table to fill in, whose last rows are empty."""
    rows = max(table.header_rows + 1, round(share * table.row_count))
    entries = [e if e.rows.start < rows else replace(e, text="") for e in table.entries]
    return replace(table, entries=entries)

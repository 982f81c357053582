"""The pages of an invoice: letterhead, addresses, references, items, sums, notes and footer."""

from collections.abc import Sequence

from pagemeter.extraction.invoices.tagger import Tag
from training.fields.blocks import Block, Span, Text, Typesetter, join, plain, space
from training.fields.item_tables import ItemTable
from training.fields.reports import prose
from training.fields.sales import Sale
from training.fields.writer import Writer

Pair = tuple[Text, Text]
# The blocks of each group stand side by side, as far as they fit.
Groups = list[list[Block]]


class Invoice:
    def __init__(self, w: Writer) -> None:
        self.w, is_linear = w, w.chance(0.06)
        self.t = Typesetter(is_linear or w.chance(0.07), w.rng.uniform(1.1, 1.6), is_linear)
        self._page_count = w.pick({1: 16, 2: 3, 3: 0.6})
        rows = w.pick({1: 4, 2: 4, 3: 3, 4: 2, 6: 1.5, w.rng.randint(8, 36): 2.5})
        self._sale = Sale(w, self._page_count * rows)
        self._width, self._colon = w.rng.uniform(45, 70), w.pick({":": 5, "": 4, " :": 1})
        self._vendor = Span(self._sale.vendor, Tag.VENDOR)
        if w.chance(0.15):
            self._vendor = Span(self._sale.vendor.upper(), Tag.VENDOR)
        self._address = w.address()
        self._label_size = w.pick({1: 4, 0.7: 1, 1.2: 1})

    def pages(self) -> list[Block]:
        w, t, sale = self.w, self.t, self._sale
        table, head, pages = ItemTable(sale, t, self._width), self._head(), []
        footer = self._footer() if w.chance(0.7) else Block()
        has_summary = sale.has_tax and w.chance(0.25)
        sums, in_table = sale.sums(has_summary) + sale.payments(), w.chance(0.25)
        is_sums_first = w.chance(0.08)  # As on a bill for a telephone or a subscription.
        # The last page may hold only the sums.
        filled = self._page_count - (self._page_count > 1 and w.chance(0.3))
        cuts = [min(n, filled) * len(sale.items) // filled for n in range(self._page_count + 1)]
        page_form, repeats_head = w.say("page") * w.chance(0.6), w.chance(0.3)
        for n in range(self._page_count):
            is_last, indexes = n == self._page_count - 1, range(cuts[n], cuts[n + 1])
            parts = list(head) if n == 0 or repeats_head else [self._running_head()]
            in_table &= bool(indexes)
            if n == 0 and is_sums_first:
                parts.append(t.stack([table.sums(sums)], w.rng.choice([0, 1]), self._width))
            if indexes:
                parts.append(table.block(indexes, sums * (is_last and in_table)))
            if is_last:
                is_given = in_table or (is_sums_first and w.chance(0.6))
                parts += self._closing(Block() if is_given else table.sums(sums), has_summary)
            number = t.line(page_form.format(page=n + 1, pages=self._page_count), size=0.85)
            number = t.stack([number], w.rng.choice([0.5, 1, 1]), self._width)
            slip = self._payment_slip() if is_last and w.chance(0.07) else Block()
            parts += [space(w.rng.uniform(0, 25)), slip, footer]
            parts.insert(w.rng.choice([0, 2, len(parts), len(parts)]), number)
            pages.append(self._spaced(parts))
        if w.chance(0.08):
            pages.append(self._spaced(self._terms_page() + [footer] * w.chance(0.5)))
        return pages

    def _spaced(self, parts: Sequence[Block]) -> Block:
        gaps = (space(self.w.rng.uniform(0.3, 3)) for _ in parts)
        return self.t.stack(
            [x for pair in zip(parts, gaps, strict=True) if pair[0].height for x in pair]
        )

    def _inline(self, pair: Pair) -> Text:
        label, value = pair
        return join(label, self._colon, " ", value) if label else value

    def _pair(self, key: str, value: str, tag: Tag = Tag.OTHER) -> Pair:
        return self._sale.label(key), [Span(value, tag)]

    def _contacts(self) -> list[Text]:
        w = self.w
        lines = [self._inline(self._pair("phone", w.phone())) for _ in range(w.rng.randint(0, 2))]
        return lines + [join(w.site()) for _ in range(w.rng.randint(0, 2))]

    def _registrations(self) -> list[Text]:
        w = self.w
        pairs = [self._pair("tax_id", self._sale.tax_id, Tag.VENDOR_TAX_ID)] * w.chance(0.8)
        pairs += [self._pair("registration", w.say("registrations"))] * w.chance(0.6)
        return [self._inline(pair) for pair in w.rng.sample(pairs, len(pairs))]

    def _bank(self) -> list[Text]:
        w = self.w
        pairs = [self._pair("bank", f"{w.name()} {w.rng.choice(['Bank', 'Bank AG', w.name()])}")]
        pairs += [(join("IBAN"), self._sale.fill("{iban}"))] * w.chance(0.8)
        pairs.append(self._pair("bank_code", w.draw(w.rng.choice(["¤¤¤¤¤¤§¤", "§§§§§§§§§"]))))
        return [self._inline(pair) for pair in pairs[w.chance(0.3) :]]

    def _lines(self, texts: Sequence[Text], align: float = 0, size: float = 1) -> Block:
        return self.t.stack([self.t.line(text, size=size) for text in texts], align)

    def _run_in(self, texts: Sequence[Text], size: float, align: float = 0) -> Block:
        mark = self.w.rng.choice([" · ", " | ", " - ", ", ", " • ", " \u2013 ", "   ", " "])
        text = join(*(part for text in texts for part in (mark, text)))[1:]
        return self.t.wrap(text, self._width, align, size)

    def _vendor_block(self, align: float, has_label: bool) -> Block:
        w, t = self.w, self.t
        lines = [join(line) for line in self._address] + self._contacts() * w.chance(0.6)
        lines += self._registrations() * w.chance(0.5) + self._bank() * w.chance(0.1)
        if w.chance(0.05):
            lines.insert(0, [Span(self._sale.tax_id, Tag.VENDOR_TAX_ID)])
        label = t.line(self._sale.label("vendor"), self._colon, size=self._label_size)
        label, size = label if has_label else Block(), w.pick({1: 3, 1.2: 1, 1.7: 1})
        name = t.wrap([self._vendor], w.rng.uniform(18, 45), align, size)
        if w.chance(0.35 if size > 1 else 0.08):  # A slogan, or the owner.
            below = t.line(w.rng.choice([w.words.phrase(2, 5), w.person()]))
            name = t.stack([name, below, space(t.leading * w.chance(0.4))], align)
        rest = self._run_in(lines, 0.9, align) if w.chance(0.1) else self._lines(lines, align)
        return t.stack([label, name, rest], align)

    def _customer_block(self, key: str, has_label: bool) -> Block:
        w, t, sale = self.w, self.t, self._sale
        tag = Tag.CUSTOMER if key == "customer" else Tag.OTHER
        name = join(Span(sale.customer if tag or w.chance(0.6) else w.person(), tag))
        name = [span._replace(text=span.text.upper()) for span in name] if w.chance(0.1) else name
        name = join(name, ", ", w.person()) if w.chance(0.05) else name
        lines = [join(f"{w.say('attention')} " * w.chance(0.5), w.person())] * w.chance(0.3)
        lines += [join(line) for line in w.address()] + self._contacts() * w.chance(0.15)
        if tag and w.chance(0.3):
            label = w.rng.choice(["tax_id", "tax_id", "customer_tax_id"])
            lines.append(self._inline(self._pair(label, w.say("tax_ids"))))
        if not has_label:
            return self._lines([name, *lines])
        label = join(sale.label(key), self._colon)
        if w.chance(0.2):
            return t.stack(t.rows([[t.line(label), self._lines([name, *lines])]], [0, 0], 1))
        code = [self._inline(self._pair("other_code", w.say("codes")))] * w.chance(0.08)
        return t.stack([t.line(label, size=self._label_size), self._lines([*code, name, *lines])])

    def _references(self, heading: str) -> list[Pair]:
        """Those that the heading does not give."""
        w, sale, pairs = self.w, self._sale, list[Pair]()
        has_number = "{number}" in heading or w.chance(0.95)
        if "{number}" not in heading or w.chance(0.15):
            pairs.append(
                self._pair("number" if has_number else "weak_number", sale.number, Tag.NUMBER)
            )
        has_date = "{date}" in heading or w.chance(0.96)
        if "{date}" not in heading or w.chance(0.15):
            key = "date" if has_date else "weak_date"
            pairs.append(self._pair(key, w.date(sale.day), Tag.DATE))
        if "{date}" not in heading and w.chance(0.06):  # A date needs no label.
            pairs[-1] = [], pairs[-1][1]
        pairs += [self._pair("due_date", w.date(sale.due_day), Tag.DUE_DATE)] * w.chance(0.45)
        others = [
            self._pair("other_code", w.say("codes"))
            for _ in range(w.rng.randint(0, 3) * has_number)
        ]
        for _ in range(w.pick({0: 5, 1: 4, 2: 1.5}) * has_date):
            form = w.pick({"{other_date}": 5, "{other_date} - {other_date}": 1})
            others.append((sale.label("other_date"), sale.fill(form)))
        for _ in range(w.pick({0: 5, 1: 3, 2: 1})):
            others.append(self._pair("other_text", w.rng.choice([w.say("terms"), w.person()])))
        others += [self._pair("customer_tax_id", w.say("tax_ids"))] * w.chance(0.08)
        others += [self._pair("tax_id", sale.tax_id, Tag.VENDOR_TAX_ID)] * w.chance(0.08)
        others += [self._pair("total", w.money(sale.total, True), Tag.TOTAL)] * w.chance(0.1)
        if w.chance(0.2):
            pairs.reverse()
        for other in others:
            pairs.insert(w.rng.choice([len(pairs), w.rng.randint(0, len(pairs))]), other)
        return pairs

    def _pairs_block(self, pairs: Sequence[Pair]) -> Block:
        w, t = self.w, self.t
        style = w.pick({"columns": 5, "inline": 3, "across": 2.5 * (len(pairs) < 7), "above": 0.7})
        cells = [[t.line(label, self._colon * bool(label)), t.line(text)] for label, text in pairs]
        if not pairs or style == "inline":
            return self._lines([self._inline(pair) for pair in pairs], w.pick({0: 3, 1: 1}))
        if style == "above":
            return t.stack([part for pair in cells for part in (*pair, space(0.5))], w.chance(0.3))
        if style == "across":
            rows, aligns = list(zip(*cells, strict=True)), [w.pick({0: 2, 0.5: 1})] * len(cells)
            return t.stack(t.rows(rows, aligns, 2, self._width * w.chance(0.5)))
        aligns = [w.pick({0: 3, 1: 1}), w.pick({0: 3, 1: 2})]
        return t.stack(t.rows(cells, aligns, w.rng.uniform(0.5, 5)))

    def _head(self) -> list[Block]:
        w, t, sale = self.w, self.t, self._sale
        heading = w.say("heading") if w.chance(0.35) else "{title}" * w.chance(0.93)
        heading = "{vendor} {title}" if w.chance(0.03) else heading
        title = t.line(sale.fill(heading), size=w.rng.uniform(1.1, 2.4))
        form = w.say("dateline") * ("{date}" not in heading and w.chance(0.12))
        pairs, dateline = self._references(heading + form), t.line(sale.fill(form))
        cut = w.rng.randint(1, len(pairs)) if len(pairs) > 2 and w.chance(0.3) else len(pairs)
        references = [self._pairs_block(part) for part in (pairs[:cut], pairs[cut:]) if part]
        arrange = w.pick({self._freely: 10, self._in_one_row: 0.8, self._with_window: 2.5})
        groups = arrange(title, dateline, references)
        rows = [row for group in groups for row in self._side_by_side(group)]
        return rows + [self._note("note") for _ in range(w.pick({0: 5, 1: 2, 2: 1}))]

    def _logo(self, is_only_name: bool) -> Block:
        w, t, sale = self.w, self.t, self._sale
        if not is_only_name and w.chance(0.12):  # What OCR reads in a picture.
            sizes = [w.rng.uniform(0.5, 2) for _ in range(w.rng.randint(1, 4))]
            return t.stack([t.line(w.name(), size=size) for size in sizes], w.rng.random())
        # A logo's name is the vendor only if the head has no better one.
        tag = Tag.VENDOR if is_only_name or sale.brand == sale.vendor else Tag.OTHER
        name = t.wrap([Span(sale.brand, tag)], 25, size=w.rng.uniform(1.3, 3))
        name = name if w.chance(0.85 if is_only_name else 0.4) else Block()
        return t.stack([name, t.line(w.words.phrase(2, 5) * w.chance(0.15))])

    def _in_one_row(self, title: Block, dateline: Block, references: list[Block]) -> Groups:
        """The customer stands below the title with no label, and the vendor at the far side."""
        w, t = self.w, self.t
        customer = t.stack([space(w.rng.random()), self._customer_block("customer", False)])
        indented = t.spread([Block(width=w.rng.uniform(0, 3)), customer], 0, 0)
        columns = [t.stack([title, indented]), t.stack(references), self._vendor_block(0, False)]
        logo = t.stack([self._logo(False) if w.chance(0.5) else Block()], 1, self._width)
        return [[logo], [t.spread(columns, self._width, 2)], [dateline]]

    def _with_window(self, title: Block, dateline: Block, references: list[Block]) -> Groups:
        """The customer stands alone below the letterhead, where an envelope has its window."""
        w, t = self.w, self.t
        side = w.pick({0: 5, 1: 1})
        vendor = t.stack([self._vendor_block(side * w.chance(0.5), False)], side, self._width)
        window = w.pick({0: 1 + 8 * side, 0.75: 3, 1: 3})
        customer = t.stack([self._customer_block("customer", False)], window, self._width)
        return [[vendor], [customer], [dateline], [t.stack([title], 0, self._width)], references]

    def _freely(self, title: Block, dateline: Block, references: list[Block]) -> Groups:
        w, t = self.w, self.t
        is_letter = w.chance(0.2 if w.language == "en" else 0.65)
        has_vendor_block = w.chance(0.6 if is_letter else 0.88)
        align = w.pick({0: 6, 1: 2, 0.5: 1})
        vendor = self._vendor_block(align, w.chance(0.25)) if has_vendor_block else Block()
        customer = self._customer_block("customer", w.chance(0.25 if is_letter else 0.8))
        has_sender = is_letter and w.chance(0.6 if has_vendor_block else 0.75)
        if has_sender:
            sender = self._run_in([[self._vendor], *map(join, self._address[:2])], 0.7)
            customer = t.stack([sender, space(w.rng.uniform(0.2, 1.5)), customer])
        shipping = self._customer_block("ship_to", True) if w.chance(0.25) else Block()
        logo = self._logo(not (has_vendor_block or has_sender))
        top, parties = [logo, vendor], [customer, shipping]
        if w.chance(0.12):
            top, parties = [logo], [vendor, *parties]
        elif w.chance(0.12):
            both = t.stack([vendor, space(w.rng.uniform(0.3, 2)), customer])
            top, parties = [both, logo], [shipping]
        elif w.chance(0.06):  # A marketplace addresses the letter, and then lists the parties.
            top = [t.stack([logo, space(3), self._customer_block("customer", False)])]
            billing = self._customer_block("customer", True)
            parties = [billing, shipping, self._vendor_block(0, True)]
        lower = [dateline]
        if w.chance(0.3):
            references[:1] = [t.stack([title, space(0.6), *references[:1]], w.chance(0.4))]
        else:
            (lower if w.chance(0.8 if is_letter else 0.3) else top).append(title)
        for block in references:
            w.rng.choices([top, parties, lower], [1 if is_letter else 3, 4, 3])[0].append(block)
        for group in (top, parties):
            if w.chance(0.3):
                w.rng.shuffle(group)
        groups = [top, parties, *([lower] if w.chance(0.3) else [[block] for block in lower])]
        if w.chance(0.08):
            groups[:2] = groups[1::-1]
        return groups

    def _payment_slip(self) -> Block:
        w, t, sale = self.w, self.t, self._sale
        label = t.line(sale.label("payee"), self._colon)
        address = self._lines([[self._vendor], *map(join, self._address)])
        payee = t.stack([label, address]) if w.chance(0.4) else t.spread([label, address], 0, 0.3)
        pairs = [
            self._pair("customer", sale.customer, Tag.CUSTOMER),
            self._pair("number", sale.number, Tag.NUMBER),
            self._pair("total", w.money(sale.total, w.chance(0.5)), Tag.TOTAL),
            self._pair("due_date", w.date(sale.due_day), Tag.DUE_DATE),
        ]
        left = t.stack([t.line(sale.label("slip"), size=w.rng.uniform(1, 2)), space(0.5), payee])
        right = self._pairs_block([pair for pair in pairs if w.chance(0.85)])
        return t.spread([left, right], self._width, 2)

    def _terms_page(self) -> list[Block]:
        """Its clauses speak of invoices, dates and amounts, none of which is a field."""
        w, t, sale = self.w, self.t, self._sale
        parts = [self._running_head() if w.chance(0.5) else Block()]
        parts.append(t.line(w.words.phrase(1, 4), size=w.rng.uniform(1, 2.2)))
        for _ in range(w.rng.randint(1, 6)):
            sentences = [w.say("note") for _ in range(w.rng.randint(0, 3))]
            for key in w.rng.sample(["total", "tax", "charge", "title"], w.rng.randint(0, 2)):
                sentences.append(f"{{words}} {w.say(key)} {w.words.word()} {{money}} {{words}}.")
            w.rng.shuffle(sentences)
            parts.append(prose(w, t, self._width, plain(sale.fill(" ".join(sentences)))))
        return parts

    def _side_by_side(self, blocks: Sequence[Block]) -> list[Block]:
        w, rows = self.w, [list[Block]()]
        for block in (block for block in blocks if block.lines):
            if rows[-1] and sum(each.width + 2 for each in rows[-1]) + block.width > self._width:
                rows.append([])
            rows[-1].append(self.t.stack([space(w.rng.uniform(0, 3) * w.chance(0.3)), block]))
        return [
            self.t.spread(row, self._width * w.pick({1: 3, 0.8: 1}), 2)
            if len(row) > 1
            else self.t.stack(row, w.pick({0: 6, 1: 2, 0.75: 1.5, 0.5: 1}), self._width)
            for row in rows
        ]

    def _running_head(self) -> Block:
        w, t = self.w, self.t
        heading = t.line(self._sale.fill(w.say("heading")))
        options = [
            t.line(self._vendor),
            w.rng.choice([heading, self._pairs_block(self._references(""))]),
        ]
        return t.spread([block for block in options if w.chance(0.6)], self._width)

    def _note(self, key: str) -> Block:
        w = self.w
        text = (
            self._sale.fill(w.say(key))
            if key != "note" or w.chance(0.8)
            else join(w.words.sentence())
        )
        return self.t.wrap(text, self._width * w.rng.uniform(0.6, 1))

    def _closing(self, sums: Block, has_summary: bool) -> list[Block]:
        w, t, sale = self.w, self.t, self._sale
        notes = [self._note("note") for _ in range(w.rng.randint(0, 3))]
        notes += [self._note("due_note")] * w.chance(0.35)
        notes += [self._note(w.pick({"iban_note": 3, "debit_note": 1}))] * w.chance(0.2)
        notes += [self._lines(self._bank())] * w.chance(0.3)
        notes += [t.line(sale.label("other_amount"), sale.fill(": {money}"))] * w.chance(0.1)
        w.rng.shuffle(notes)
        if has_summary:
            cells = [[t.line(text) for text in row] for row in sale.summary()]
            summary = t.stack(t.rows(cells, [0] + [1] * (len(cells[0]) - 1), w.rng.uniform(1, 5)))
            notes.insert(0, t.stack([t.line(sale.label("summary") * w.chance(0.4)), summary]))
        sums_row = t.stack([sums], w.pick({1: 12, 0: 1}), self._width)
        if notes and notes[0].width + sums.width + 2 < self._width and w.chance(0.6):
            return [t.spread([notes[0], sums], self._width), *notes[1:]]
        notes.insert(has_summary and w.chance(0.5), sums_row)
        return notes

    def _footer(self) -> Block:
        w, size = self.w, self.w.rng.uniform(0.65, 0.95)
        legal = [self._sale.fill(w.say("legal"))] * w.chance(0.5) + self._registrations()
        groups = [
            [[self._vendor], *map(join, self._address)],
            self._contacts(),
            legal,
            self._bank(),
        ]
        groups = [group for group in groups if group and w.chance(0.7)]
        if w.chance(0.5):
            return self.t.spread(
                [self._lines(group, 0, size) for group in groups], self._width, 1.5
            )
        align = w.rng.choice([0, 0.5, 0.5])
        return self.t.stack(
            [self._run_in(group, size, align) for group in groups], align, self._width
        )

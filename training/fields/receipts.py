"""A till receipt."""

from collections.abc import Sequence

from pagemeter.extraction.invoices.tagger import Tag
from training.fields.blocks import Block, Span, Text, Typesetter, join, space
from training.fields.sales import Item, Sale, Sum
from training.fields.writer import Writer


class Receipt:
    def __init__(self, w: Writer) -> None:
        self.w = w
        self.t = Typesetter(w.chance(0.6), w.rng.uniform(1.0, 1.5), w.chance(0.03))
        self._sale = Sale(w, w.pick({1: 5, 2: 4, 3: 3, 4: 2, 6: 1.5, w.rng.randint(8, 36): 1.3}))
        self._width, self._colon = w.rng.uniform(19, 30), w.pick({":": 5, "": 3, " :": 3})
        self._case, self._align = w.pick({str.upper: 1, str: 1}), w.pick({0.5: 6, 0: 1})
        self._has_sign = w.chance(0.2)

    def pages(self) -> list[Block]:
        w, t, sale = self.w, self.t, self._sale
        top, bottom = self._references()
        has_summary = sale.has_tax and w.chance(0.1 if w.region["included"] == 0 else 0.55)
        tail = [self._summary()] * has_summary + [bottom] + [self._card_slip()] * w.chance(0.2)
        w.rng.shuffle(tail)
        notes = [sale.fill(w.say("till_note")) for _ in range(w.rng.randint(0, 4))]
        notes += [join(w.words.sentence(3, 10))] * w.chance(0.3) + [join(w.site())] * w.chance(0.2)
        parts = [
            self._scribble(),
            self._head(),
            top,
            self._items() if w.chance(0.88) else self._readings(),
            self._sums(sale.sums(has_summary), sale.payments()),
            *tail,
            self._centered(notes),
            self._scribble(),
        ]
        return [t.stack([x for part in parts for x in (part, space(w.rng.choice([0, 0.5, 1.3])))])]

    def _centered(self, texts: Sequence[Text], size: float = 1) -> Block:
        cased = ([span._replace(text=self._case(span.text)) for span in text] for text in texts)
        lines = [self.t.wrap(text, self._width, self._align, size) for text in cased]
        return self.t.stack(lines, self._align, self._width)

    def _scribble(self) -> Block:
        """What a person wrote or stamped on the paper, or what OCR made of a logo."""
        w = self.w
        makers = [w.person, lambda: w.person().lower(), w.name, lambda: w.say("codes")]
        makers += [lambda: w.draw("¤¤"), lambda: w.draw("¤§§§§§"), lambda: w.draw("§§.§0")]
        lines = [
            self.t.stack(
                [
                    self.t.line(w.rng.choice(makers)(), size=w.rng.uniform(1, 2.2)),
                    space(w.rng.uniform(0, 3)),
                ],
                w.rng.random(),
                self._width,
            )
            for _ in range(w.pick({0: 7, 1: 2.5, 2: 0.5}))
        ]
        return self.t.stack(lines)

    def _pair(self, key: str, value: str, tag: Tag = Tag.OTHER) -> Text:
        return join(self._sale.label(key), self._colon, " " * self.w.chance(0.85), Span(value, tag))

    def _head(self) -> Block:
        w, sale = self.w, self._sale
        name = join(Span(sale.vendor, Tag.VENDOR))
        is_company = sale.vendor.endswith(tuple(w.region["forms"].split("|")))
        above = [join(w.words.phrase(1, 4))] * w.chance(0.06)
        above += [join(w.say("receipt_title"))] * w.chance(0.1)
        above += [join(w.say("welcome"))] * w.chance(0.05)
        above += [join(w.say("welcome"), " ", w.brand())] * w.chance(0.05)
        above += [sale.fill(w.say("till_note"))] * w.chance(0.04)
        parts, lines = [self._centered(above)], self._details()
        if is_company and w.chance(0.06):  # The shop's own name heads its address.
            owner = join(w.say("owner"), self._colon)
            lines += w.rng.choice([[owner, join(sale.vendor)], [join(owner, " ", sale.vendor)]])
            name = join(Span(w.brand(), Tag.VENDOR))
        elif w.chance(0.35 if is_company else 0.12):
            logo = sale.brand if is_company and w.chance(0.6) else sale.brand.split()[0]
            tag = Tag.VENDOR if logo == sale.vendor else Tag.OTHER
            parts.append(self._centered([[Span(logo, tag)]], w.rng.uniform(1, 2.5)))
            parts += [self._centered([join(w.words.phrase(2, 4))])] * w.chance(0.2)
            name = join(f"{w.say('owner')} " * (is_company and w.chance(0.08)), name)
        names, words = [name], sale.vendor.split()
        if (
            name[0].text == sale.vendor
            and len(words) > 2
            and w.chance(0.35 if "&" in words else 0.15)
        ):
            cut = words.index("&") if "&" in words[1:] else w.rng.randint(2, len(words) - 1)
            halves = " ".join(words[:cut]), " ".join(words[cut:])
            names = [[Span(half, Tag.VENDOR, n > 0)] for n, half in enumerate(halves)]
        if w.chance(0.05):
            names[-1] = join(names[-1], " ", self._pair("tax_id", sale.tax_id, Tag.VENDOR_TAX_ID))
        elif w.chance(0.7 if "streets" in w.region else 0.12):
            number = w.say("registrations")
            pair = self._pair("registration", number)
            forms = [join(f"({number})"), join(number), pair, join("(", pair, ")")]
            if w.chance(0.25):
                names[-1] = join(names[-1], " ", w.rng.choice([forms[0], *forms]))
            else:
                lines.insert(w.pick({0: 5, len(lines): 1}), w.rng.choice(forms))
        parts += [self._centered(names, w.pick({1: 5, 1.2: 2, 1.6: 1.5})), self._centered(lines)]
        title = [join(w.say("receipt_title"))] * w.chance(0.6)
        parts += [space(w.rng.random()), self._centered(title, w.pick({1: 3, 1.4: 1}))]
        return self.t.stack(parts)

    def _details(self) -> list[Text]:
        """The lines below the shop's name."""
        w, sale = self.w, self._sale
        lines = [join(line) for line in w.address()]
        if w.chance(0.25):
            lines[:2] = [join(lines[0], " ", *lines[1:2])]
        if w.chance(0.2):
            lines.insert(w.rng.choice([0, 1, len(lines)]), sale.fill(w.say("alias")))
        for _ in range(w.pick({0: 2, 1: 6, 2: 1})):
            lines.append(self._pair("phone", w.phone()) if w.chance(0.75) else join(w.phone()))
        lines += [join(w.site())] * w.chance(0.15)
        if w.chance(0.2 if w.region["included"] == 0 else 0.75):
            tax_id = self._pair("tax_id", sale.tax_id, Tag.VENDOR_TAX_ID)
            tax_id = join("(", tax_id, ")") if w.chance(0.15) else tax_id
            lines.insert(w.pick({len(lines): 4, 1: 1, 0: 0.5}), tax_id)
        return lines

    def _card_slip(self) -> Block:
        w, sale = self.w, self._sale
        lines = [self._pair("till_code", w.say("codes")) for _ in range(w.rng.randint(1, 5))]
        lines += [self._pair("card", w.money(sale.total, w.chance(0.5)), Tag.PAID)] * w.chance(0.6)
        return self._in_rows(lines)

    def _readings(self) -> Block:
        """What a pump, a car park or a taxi prints in place of items."""
        w, t, sale = self.w, self.t, self._sale
        measure = w.number(w.rng.uniform(1, 70))
        values = [
            f"{measure} {w.say('units')}",
            f"{w.money(w.rng.randint(90, 300), True, 3)}/{w.say('units')}",
            f"{w.date(sale.day)} {w.time()}",
            w.goods(1),
            w.draw("§"),
        ]
        chosen = w.rng.sample(values, w.rng.randint(0, 4))
        cells = [[t.line(sale.label("reading"), self._colon), t.line(value)] for value in chosen]
        return t.stack([t.spread(row, self._width) for row in cells])

    def _references(self) -> list[Block]:
        """Those above the items, and those below the sums."""
        w, sale = self.w, self._sale
        day, time = Span(w.date(sale.day), Tag.DATE), w.time()
        weekday = sale.day.strftime("%a ") * w.chance(0.07)
        when = w.rng.choice([join(weekday, day, " ", time)] * 3 + [join(day), join(time, " ", day)])
        dated = join(sale.label("date"), self._colon, " ", when) if w.chance(0.55) else when
        key = w.pick({"number": 4, "weak_number": 1})
        groups: list[list[Text]] = [[], []]
        groups[w.chance(0.15)] += [self._pair(key, sale.number, Tag.NUMBER)] * w.chance(0.85)
        groups[w.chance(0.28)].append(dated)
        groups[1] += [join(day, " ", w.time())] * w.chance(0.12)
        groups[1] += [self._pair("other_date", w.date(w.some_day()))] * w.chance(0.06)
        groups[0] += [self._pair("customer", "")] * w.chance(0.04)
        groups[0] += [self._pair("customer", sale.customer, Tag.CUSTOMER)] * w.chance(0.06)
        groups[0] += [self._pair("customer", w.say("cash"))] * w.chance(0.04)
        groups[w.chance(0.2)] += [self._pair("till_text", w.person())] * w.chance(0.55)
        for _ in range(w.rng.randint(0, 5)):
            code = w.draw(
                w.rng.choice(["§", "§§", "0§§", "¤§§", "§§§§§§", "****§§§§", w.say("codes")])
            )
            groups[w.chance(0.4)].append(
                self._pair("till_code", code) if w.chance(0.8) else join(code)
            )
        return [self._in_rows(group) for group in groups]

    def _in_rows(self, texts: list[Text]) -> Block:
        w, t, rows = self.w, self.t, list[list[Block]]()
        if w.chance(0.7):
            w.rng.shuffle(texts)
        share, is_tabbed = w.rng.choice([0, 0.5, 1]), w.chance(0.3)
        for text in texts:
            line = t.line(text)
            if is_tabbed and len(text) > 2:
                label = t.stack([t.line(text[0])], 0, 6.5)
                line = t.spread([label, t.line(text[1:])], 0, 0.3)
            fits = rows and sum(each.width + 1 for each in rows[-1]) + line.width < self._width
            if fits and w.chance(share):
                rows[-1].append(line)
            else:
                rows.append([line])
        return t.stack([t.spread(row, self._width) for row in rows])

    def _items(self) -> Block:
        w, t, sale = self.w, self.t, self._sale
        # The columns of an item's row, and whether its description stands above, in or below it.
        keys, place = w.pick(
            {
                (("description", "amount"), "in"): 3,
                (("description", "sku", "amount"), "in"): 0.7,
                (("sku", "description", "amount"), "in"): 0.7,
                (("quantity", "description", "amount"), "in"): 3,
                (("quantity", "description", "unit_price", "amount"), "in"): 1,
                (("description", "quantity", "amount"), "in"): 1,
                (("description", "quantity", "unit_price", "amount"), "in"): 2,
                (("description", "unit_price", "quantity", "amount"), "in"): 0.5,
                (("sku", "quantity", "unit_price", "amount"), "above"): 1.5,
                (("sku", "quantity", "unit_price", "amount"), "below"): 1.5,
                (("sku", "quantity", "unit_price", "line_discount", "amount"), "below"): 0.7,
                (("quantity", "unit_price", "line_discount", "amount"), "above"): 0.7,
                (("sku", "product", "amount"), "above"): 1,
                (("product", "amount"), "above"): 1.5,
                (("unit_price", "quantity", "amount"), "above"): 0.7,
                (("product", "line_discount", "amount"), "above"): 0.4,
            }
        )
        mark = w.pick(
            {"": 6, " SR": 1, " A": 1, " T": 0.5, " S": 0.5, " *": 0.3, " N": 0.3, " ZRL": 0.3}
        )
        times, each = (
            w.rng.choice([" x ", " X ", " @ ", "x ", " * ", " pc x "]),
            w.pick({"": 5, "x": 1, " x": 1}),
        )
        decimals, sku, is_product_first = (
            w.pick({0: 6, 2: 1, 3: 0.4}),
            "§" * w.rng.randint(3, 13),
            w.chance(0.3),
        )

        def cells(item: Item) -> dict[str, Block]:
            digits = w.number(item.quantity, max(decimals, int(item.quantity % 1 > 0)))
            quantity = Span(digits, Tag.QUANTITY)
            price = Span(w.money(item.price, self._has_sign), Tag.UNIT_PRICE)
            room = self._width - (3.5 * len(keys) - 2) * (place == "in")
            made = {
                "description": t.wrap(
                    [Span(self._case(item.description), Tag.DESCRIPTION)], max(room, 8)
                ),
                "sku": t.line(w.draw(sku)),
                "quantity": t.line(quantity, each),
                "unit_price": t.line(price),
                "product": t.line("  ", quantity, times, price),
                "line_discount": t.line(w.number(0)),
                "amount": t.line(Span(w.money(item.amount, self._has_sign), Tag.AMOUNT), mark),
            }
            kept = made if item.quantity else ("description", "amount")
            return {key: cell if key in kept else Block() for key, cell in made.items()}

        made = [cells(item) for item in sale.items]
        header = [t.line(sale.label(key.replace("product", "quantity"))) for key in keys]
        has_header = w.chance(0.25 * len(keys) - 0.2) and sum(h.width for h in header) < self._width
        aligns = [int(n > 0 and key not in ("description", "sku")) for n, key in enumerate(keys)]
        rows = [header] * has_header + [[each[key] for key in keys] for each in made]
        stretch = keys.index("description") if place == "in" else None
        placed = t.rows(rows, aligns, w.rng.uniform(0.6, 1.3), self._width, stretch)
        parts, code_row = placed[:has_header], w.rng.randint(0, 2)
        code = w.say("item_codes") * w.chance(0.2)
        for item, each_cells, row in zip(sale.items, made, placed[has_header:], strict=True):
            own = {
                "in": [row],
                "above": [each_cells["description"], row],
                "below": [row, each_cells["description"]],
            }[place]
            if place == "in" and "quantity" not in keys and item.quantity != 1:
                own.insert(0 if is_product_first else 1, each_cells["product"])
            more = t.line("  ", Span(self._case(w.goods(2)), Tag.DESCRIPTION, True))
            own.insert(code_row, t.line(w.draw(code)))
            parts += own + [more] * (place != "above" and w.chance(0.08))
        return t.stack(parts)

    def _sums(self, sums: list[Sum], payments: list[Sum]) -> Block:
        w, t, sale = self.w, self.t, self._sale
        if w.chance(0.3):  # A payment may come before a tax that the total includes.
            last = max(n for n, line in enumerate(sums) if line.tag is Tag.TOTAL)
            sums, payments = sums[: last + 1], payments + sums[last + 1 :]
        colon, has_sign, large = (
            w.pick({"": 1, self._colon: 1}),
            w.chance(0.3),
            w.pick({1: 3, 1.3: 1, 1.8: 0.5}),
        )
        lines, rows = sums + payments, []
        if w.chance(0.15):
            cents = w.rng.choice([0, w.rng.randint(1, abs(sale.total) * 2 + 1)])
            lines.append(Sum(sale.label("other_amount"), cents, Tag.OTHER))
        sign_column = w.sign * (not has_sign and w.chance(0.15))
        for line in lines:
            size = large if line.tag is Tag.TOTAL else 1
            value = Span(
                w.money(line.cents, has_sign or (line.tag is Tag.TOTAL and w.chance(0.15))),
                line.tag,
            )
            # Worn print loses a label or a value.
            cells = [
                t.line(line.label, colon, size=size),
                t.line(sign_column),
                t.line(value, size=size),
            ]
            rows.append([cell if w.chance(0.985) else Block() for cell in cells])
        if w.chance(0.35):
            count = f"{sum(item.quantity for item in sale.items):g}"
            row = [t.line(sale.label("count"), colon), Block(), t.line(count)]
            inline = [t.line(sale.label("count"), colon, " ", count), Block(), Block()]
            rows.insert(w.rng.choice([0, 0, 1, len(rows)]), w.rng.choice([row, inline]))
        width = self._width * w.pick({1: 5, 0.7: 2, 0: 1})
        placed = t.rows(
            rows, [w.pick({0: 3, 1: 2}), 0, 1], w.rng.uniform(0.3, 1.5), width, w.pick({0: 2, 2: 1})
        )
        gap = w.rng.choice([0, 0, 0.8])
        return t.stack(
            [x for row in placed for x in (row, space(gap * w.chance(0.4)))],
            w.pick({1: 6, 0: 1}),
            self._width,
        )

    def _summary(self) -> Block:
        w, t = self.w, self.t
        cells = [[t.line(text) for text in row] for row in self._sale.summary()]
        rows = t.rows(
            cells, [0] + [1] * (len(cells[0]) - 1), 1, self._width * w.rng.uniform(0.6, 1)
        )
        return t.stack([t.line(self._sale.label("summary") * w.chance(0.5)), *rows])

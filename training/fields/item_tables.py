"""An invoice's table of items, and the sums below it."""

from collections.abc import Callable, Sequence

from pagemeter.extraction.invoices.tagger import Tag
from training.fields.blocks import Block, Span, Typesetter, plain, space
from training.fields.sales import Item, Sale, Sum


class ItemTable:
    """Chooses its columns once, so that every page has the same."""

    def __init__(self, sale: Sale, t: Typesetter, width: float) -> None:
        self._sale, self._t, self._width, w = sale, t, width, sale.w
        self._has_sign, self._sums_have_sign = w.chance(0.45), w.chance(0.6)
        has_discount = any(item.discount for item in sale.items)
        before = {"position": 0.35, "sku": 0.3, "other_code": 0.08, "other_date": 0.06}
        after = {"quantity": 0.88, "unit": 0.25, "pack": 0.05, "list_price": 0.06}
        after |= {"unit_price": 0.88}
        after |= {"line_discount": 0.9 if has_discount else 0.08, "line_rate": 0.3, "line_tax": 0.1}
        first, last = ([k for k, p in side.items() if w.chance(p)] for side in (before, after))
        if "quantity" in last and w.chance(0.35):
            last.remove("quantity")
            side = w.rng.choice([first, first, last])
            side.insert(w.rng.randint(min(1, len(side)), len(side)), "quantity")
        has_gross = not sale.is_tax_included and w.chance(0.08)
        ends = w.pick({("amount",): 8, ("amount", "line_rate"): "line_rate" not in last})
        if has_gross:
            last, ends = (
                [k for k in last if k != "line_tax"],
                ("amount", "line_tax", "gross_amount"),
            )
        self._keys = [*first, "description", *last, *ends]
        self._header = [t.wrap(sale.label(key), w.rng.uniform(5, 12)) for key in self._keys]
        number_align = w.pick({1: 7, 0.5: 1.5, 0: 1.5})
        self._aligns = [0] * (len(first) + 1) + [number_align] * len(last + list(ends))
        self._wrap = max(10, (width - 6 * len(self._keys)) * w.rng.uniform(0.6, 1))
        self._decimals = w.pick({0: 6, 2: 2, 1: 0.4, 3: 0.4, 4: 0.3})
        self._price_decimals = w.pick({2: 12, 3: 0.5, 4: 1})
        self._has_unit = "unit" not in self._keys and w.chance(0.2)
        self._sku, self._details = w.say("codes"), w.pick({0: 5, 1: 3, 3: 1.5})
        self._gap, self._padding = w.rng.uniform(0.8, 2.5), w.rng.choice([0, 0.3, 0.6, 1.2])
        self._drop, self._is_below = w.pick({0: 8, 0.5: 1.5, 1: 0.7}), w.chance(0.1)
        self._has_header, self._colon = w.chance(0.95), w.pick({"": 3, ":": 1})

    def _cell(self, key: str, item: Item, index: int) -> Block:
        sale, t, w = self._sale, self._t, self._sale.w
        tax = round(item.amount * item.rate / 100)
        quantity = w.number(item.quantity, max(self._decimals, int(item.quantity % 1 > 0)))
        price = w.money(item.price, self._has_sign, self._price_decimals)
        cells: dict[str, Callable[[], Block]] = {
            "position": lambda: t.line(str(index + 1)),
            "sku": lambda: t.line(w.fake.numerify("".join(_masked(self._sku[:13])))),
            "other_code": lambda: t.line(w.draw(w.rng.choice(["¤¤§§", "§§¤§§", "¤§§§§"]))),
            "pack": lambda: t.line(str(w.pick({1: 6, 6: 1, 12: 1}))),
            "list_price": lambda: t.line(w.money(round(item.price * 1.2), self._has_sign)),
            "other_date": lambda: t.line(sale.fill("{other_date}")),
            "description": lambda: self._description(item),
            "quantity": lambda: t.line(
                Span(quantity, Tag.QUANTITY), f" {w.say('units')}" * self._has_unit
            ),
            "unit": lambda: t.line(w.say("units")),
            "unit_price": lambda: t.line(Span(price, Tag.UNIT_PRICE)),
            "line_discount": lambda: t.line(
                w.number(item.discount)
                if self._decimals
                else f"{item.discount}%" * (item.discount > 0)
            ),
            "line_rate": lambda: t.line(
                w.number(item.rate, 1) if self._decimals > 2 else sale.percent(item.rate)
            ),
            "line_tax": lambda: t.line(w.money(tax, self._has_sign)),
            "amount": lambda: t.line(Span(w.money(item.amount, self._has_sign), Tag.AMOUNT)),
            "gross_amount": lambda: t.line(w.money(item.amount + tax, self._has_sign)),
        }
        is_blank = not item.quantity and key not in ("description", "amount")
        return Block() if is_blank else cells[key]()

    def _description(self, item: Item) -> Block:
        sale, t, w = self._sale, self._t, self._sale.w
        code = f"[{w.say('codes')}] " * ("sku" not in self._keys and self._sku[-1] == "7")
        lines = [t.wrap([Span(code + item.description, Tag.DESCRIPTION)], self._wrap)]
        for _ in range(w.rng.randint(0, self._details)):
            text = plain(sale.fill(w.say("detail"))) if w.chance(0.5) else w.goods(8)
            lines.append(t.wrap([Span(text, Tag.DESCRIPTION, True)], self._wrap))
        return t.stack([space(t.leading)] * self._is_below + lines)

    def _row(self, cells: dict[str, Block]) -> list[Block]:
        return [cells.get(key, Block()) for key in self._keys]

    def _sum_row(self, line: Sum, key: str) -> list[Block]:
        value = Span(self._sale.w.money(line.cents, self._has_sign), line.tag)
        label = self._t.line(line.label, self._colon)
        return self._row({key: label, "amount": self._t.line(value)})

    def block(self, indexes: range, sums: Sequence[Sum]) -> Block:
        """The items of one page. `sums` become rows of the table."""
        sale, t, w = self._sale, self._t, self._sale.w
        rows = [self._header] * self._has_header
        section, has_sections = 0, len(indexes) > 2 and w.chance(0.1)
        carried = [
            sum(item.amount for item in sale.items[:n]) for n in (indexes.start, indexes.stop)
        ]
        carries = [
            self._sum_row(Sum(sale.label("carried"), c, Tag.OTHER), "description") for c in carried
        ]
        rows += carries[:1] * (indexes.start > 0 and w.chance(0.4))
        for index in indexes:
            if has_sections and not section:
                rows.append(self._row({"description": t.line(w.words.phrase(1, 3))}))
            item = sale.items[index]
            rows.append([self._cell(key, item, index) for key in self._keys])
            section += item.amount
            if has_sections and (w.chance(0.4) or index == indexes[-1]):
                line = Sum(sale.label("gross_subtotal"), section, Tag.OTHER)
                rows += [self._sum_row(line, self._keys[self._keys.index("amount") - 1])]
                section = 0
        rows += carries[1:] * (indexes.stop < len(sale.items) and w.chance(0.4))
        if indexes.stop == len(sale.items) and "gross_amount" in self._keys and w.chance(0.6):
            tags = (
                (Tag.SUBTOTAL, Tag.TAX, Tag.TOTAL)
                if sale.goods + sale.tax == sale.total
                else [Tag.OTHER] * 3
            )
            values = zip(
                self._keys[-3:], (sale.goods, sale.tax, sale.goods + sale.tax), tags, strict=True
            )
            cells = {key: t.line(Span(w.money(c, self._has_sign), tag)) for key, c, tag in values}
            rows.append(self._row(cells | {"description": t.line(sale.label("total"))}))
        key = w.rng.choice(["description", self._keys[self._keys.index("amount") - 1]])
        rows += [self._sum_row(line, key) for line in sums]
        stretch = self._keys.index("description") if w.chance(0.7) else None
        placed = t.rows(rows, self._aligns, self._gap, self._width, stretch, self._drop)
        return t.stack([part for row in placed for part in (row, space(self._padding))])

    def sums(self, sums: Sequence[Sum]) -> Block:
        """As a column of labels and values, or as a row of values below their labels."""
        t, w = self._t, self._sale.w
        pairs, large = [], w.pick({1: 3, 1.2: 1, 1.5: 0.4})
        for line in sums:
            is_total = line.tag is Tag.TOTAL
            size, has_sign = large if is_total else 1, self._sums_have_sign or is_total
            value = Span(w.money(line.cents, has_sign and w.chance(0.9)), line.tag)
            pairs.append([t.line(line.label, self._colon, size=size), t.line(value, size=size)])
        if 2 < len(sums) < 8 and w.chance(0.14):
            aligns = [w.rng.choice([0, 0.5, 1])] * len(sums)
            return t.stack(t.rows(list(zip(*pairs, strict=True)), aligns, 1.5, self._width))
        width = self._width * w.pick({0: 3, 0.35: 3, 0.5: 2, 1: 1})
        rows = t.rows(pairs, [w.rng.choice([0, 1]), 1], w.rng.uniform(0.6, 5), width, 0)
        return t.stack([part for row in rows for part in (row, space(self._padding))])


def _masked(code: str) -> list[str]:
    return ["#" if character.isdigit() else character for character in code]

"""What was sold, by whom and to whom, and the sums that follow. Amounts are in cents."""

import re
from collections.abc import Callable
from datetime import timedelta
from typing import Final, NamedTuple

from pagemeter.extraction.invoices.tagger import Tag
from training.fields.blocks import Span, Text, join, plain
from training.fields.writer import Writer

# So often a label is replaced by any words, since real documents have labels that ours lack.
UNKNOWN_LABEL_SHARE: Final = 0.04
UNKNOWN_OTHER_LABEL_SHARE: Final = 0.2


class Item(NamedTuple):
    description: str
    quantity: float
    """It is 0 in a row that has only a description and an amount."""
    price: int
    discount: int
    """In percent."""
    rate: float
    amount: int


class Sum(NamedTuple):
    """A line below the items."""

    label: Text
    cents: int
    tag: Tag


class Sale:
    def __init__(self, w: Writer, item_count: int) -> None:
        self.w, rng = w, w.rng
        self.brand = w.brand()
        self.vendor = w.pick(
            {w.company(self.brand): 5, w.company(): 2, self.brand: 3, w.person(): 0.4}
        )
        self.customer = w.company() if w.chance(0.5) else w.pick({w.person(): 4, w.brand(): 1})
        self.number, self.tax_id, self.day = w.say("codes"), w.say("tax_ids"), w.some_day()
        self.iban = w.iban()
        self.due_day = self.day + timedelta(rng.choice([0, 7, 10, 14, 15, 30, 30, 30, 45, 60]))
        self.is_credit = not w.is_receipt and w.chance(0.07)
        self.title = w.say("credit_title" if self.is_credit else "title")
        self.is_tax_included = w.chance(w.region["included"] * (2 if w.is_receipt else 0.6))
        self.has_tax = w.chance(0.8)
        self._case = w.pick({str: 6, str.upper: 6 if w.is_receipt else 1, str.title: 1})
        self._direction = -1 if self.is_credit and w.chance(0.5) else 1
        rates = [float(w.say("rates")) * self.has_tax for _ in range(w.pick({1: 3, 2: 1}))]
        self._size = rng.gauss(2.8 if w.is_receipt else 3.7, 0.45)
        self.items = [self._item(rng.choice(rates)) for _ in range(item_count)]
        repeats = w.pick({0: 7, 0.3: 1.5, 0.8: 1.5})  # Equal amounts are not always sums.
        for n in range(1, item_count):
            if w.chance(repeats):
                text = rng.choice(self.items[n - 1 : n + 1]).description
                self.items[n] = self.items[n - 1]._replace(description=text)
        for n in range(item_count - 1, -1, -1):
            if w.chance(0.04):  # A discount on one item, in a row of its own.
                off = -self._round(self.items[n].amount / 10)
                label = self.label("discount", base=w.money(self.items[n].amount, False))
                self.items.insert(n + 1, Item(plain(label), 0, 0, 0, self.items[n].rate, off))
        self._add_up()

    def _item(self, rate: float) -> Item:
        w, rng = self.w, self.w.rng
        step = 100 if w.is_whole else rng.choice([1, 1, 10, 10, 50, 100])
        price = step * max(1, round(w.region["scale"] * 10 ** rng.gauss(self._size, 0.4) / step))
        price *= w.pick({1: 40, 0: 0.7, -1: 0.7 * (price < 10**self._size)})
        more = rng.randint(3, 6 if w.is_receipt else w.pick({40: 8, 4000: 1}))
        quantity = w.pick({1: 10, 2: 3, more: 3, round(rng.uniform(0.2, 30), 1): 0.7})
        quantity *= self._direction
        discount = rng.choice([5, 10, 20]) * (not w.is_receipt and w.chance(0.06))
        amount = self._round(quantity * price * (1 - discount / 100))
        return Item(w.goods(3 if w.is_receipt else 6), quantity, price, discount, rate, amount)

    def _round(self, cents: float) -> int:
        return int(round(cents, -2 if self.w.is_whole else 0))

    def _add_up(self) -> None:
        w, rng = self.w, self.w.rng
        self.goods = sum(item.amount for item in self.items)
        self.adjustments = {
            key: self._round(sign * self.goods * rng.choice([0, 0.02, 0.05, 0.1, 0.13, 0.19]))
            for key, sign in (("discount", -1), ("charge", 1))
            if w.chance(0.2)
        }
        bases = dict.fromkeys((item.rate for item in self.items), 0)
        for item in self.items:
            bases[item.rate] += item.amount
        bases[self.items[0].rate] += sum(self.adjustments.values())
        self.taxes: list[tuple[float, int, int]] = []
        for rate, base in bases.items():
            tax = self._round(base * rate / (100 + rate * self.is_tax_included))
            self.taxes.append((rate, base - tax * self.is_tax_included, tax))
        self.net, self.tax = (sum(row[n] for row in self.taxes) for n in (1, 2))
        self.rounds = w.chance(w.region["rounds"])
        unit = 100 if w.region["scale"] > 1 else 5
        self.gross = self.net + self.tax
        self.total = unit * round(self.gross / unit) if self.rounds else self.gross

    def fill(self, form: str, **given: str) -> Text:
        """Fills the form's placeholders. Those that are fields carry their tags."""
        w = self.w
        makers: dict[str, Callable[[], str | Span]] = {
            "vendor": lambda: Span(self.vendor, Tag.VENDOR),
            "number": lambda: Span(self.number, Tag.NUMBER),
            "date": lambda: Span(w.date(self.day), Tag.DATE),
            "due_date": lambda: Span(w.date(self.due_day), Tag.DUE_DATE),
            "total": lambda: Span(w.money(self.total, True), Tag.TOTAL),
            "iban": lambda: Span(self.iban, Tag.IBAN),
            "other_iban": w.iban,
            "other_date": lambda: w.date(self.day + timedelta(w.rng.choice([0, -1, -9, -30, 20]))),
            "money": lambda: w.money(w.rng.randint(1, 400) * w.rng.choice([1, 50, 100]), True),
            "reference": lambda: w.say("codes"),
            "percent": lambda: f"{w.rng.choice([2, 3, 5, 10, 15])}%",
            "rate": lambda: self.percent(self.taxes[0][0]),
            "base": lambda: w.money(self.net, w.chance(0.5)),
            "title": lambda: self.title,
            "tax": lambda: w.tax,
            "sign": lambda: w.sign,
            "code": lambda: w.region["code"],
            "words": lambda: w.words.phrase(1, 4),
            "street": lambda: w.address()[0],
            "city": w.fake.city,
            **{key: getattr(w, key) for key in ("person", "company", "brand", "phone", "site")},
        }
        parts = re.split(r"{(\w+)}", form)
        return join(*(given.get(p) or makers[p]() if n % 2 else p for n, p in enumerate(parts)))

    def label(self, key: str, **given: str) -> Text:
        w = self.w
        is_other = key.startswith(("other_", "till_"))
        if w.chance(UNKNOWN_OTHER_LABEL_SHARE if is_other else UNKNOWN_LABEL_SHARE):
            return [Span(self._case(w.words.phrase(1, 2)))]
        return [Span(self._case(span.text)) for span in self.fill(w.say(key), **given)]

    def percent(self, rate: float) -> str:
        digits = (
            f"{rate:g}" if self.w.chance(0.7) else self.w.number(rate, self.w.rng.randint(1, 2))
        )
        return digits + self.w.pick({"%": 4, " %": 1})

    def sums(self, has_summary: bool) -> list[Sum]:
        """From the subtotal to the total. With a summary of the tax, they may leave the tax out."""
        w, sums = self.w, list[Sum]()
        is_gross = self.is_tax_included or not self.has_tax
        if w.chance(0.85 if self.adjustments or not is_gross else 0.4):
            key = "gross_subtotal" if is_gross else "subtotal"
            sums.append(Sum(self.label(key), self.goods, Tag.SUBTOTAL))
        for key, cents in self.adjustments.items():
            key = "tip" if key == "charge" and w.is_receipt and w.chance(0.35) else key
            sums.append(
                Sum(self.label(key), cents if w.chance(0.7) else abs(cents), Tag.ADJUSTMENT)
            )
        taxes = self._tax_lines() if self.has_tax and not (has_summary and w.chance(0.4)) else []
        if (self.adjustments and not is_gross) or (taxes and is_gross):
            taxes[:0] = [Sum(self.label("subtotal"), self.net, Tag.SUBTOTAL)] * w.chance(0.5)
        is_tax_last = self.is_tax_included and w.chance(0.6)
        sums += [] if is_tax_last else taxes
        if self.rounds:
            tag = Tag.TOTAL if self.gross == self.total else Tag.OTHER
            key = w.rng.choice(["total", "gross_subtotal"])
            sums += [Sum(self.label(key), self.gross, tag)] * w.chance(0.7)
            sums.append(Sum(self.label("rounding"), self.total - self.gross, Tag.ADJUSTMENT))
        for _ in range(w.pick({1: 7, 2: 1})):
            key = "rounded_total" if self.rounds else "total"
            sums.append(Sum(self.label(key), self.total, Tag.TOTAL))
        return sums + taxes * is_tax_last

    def _tax_lines(self) -> list[Sum]:
        w = self.w
        key = "tax_included" if self.is_tax_included and w.chance(0.7) else "tax"
        parts = [(w.tax, *row) for row in self.taxes]
        if "split_taxes" in w.region and len(parts) == 1 and w.chance(0.6):
            (rate, base, tax), (first, second) = self.taxes[0], w.region["split_taxes"].split("|")
            parts = [(first, rate / 2, base, tax // 2), (second, rate / 2, base, tax - tax // 2)]
        tag, state, lines = Tag.TAX if len(parts) == 1 else Tag.TAX_PART, w.rng.getstate(), []
        for name, rate, base, tax in parts:
            w.rng.setstate(state)  # So that every rate has the same wording.
            label = self.label(key, tax=name, rate=self.percent(rate), base=w.money(base, False))
            lines.append(Sum(label, tax, tag))
        whole = [Sum(self.label("tax_total"), self.tax, Tag.TAX)]
        return lines if len(parts) == 1 else w.rng.choice([lines, lines, lines + whole, whole])

    def payments(self) -> list[Sum]:
        w, total = self.w, self.total
        if not w.is_receipt:
            if w.chance(0.07):
                return self._with_previous_balance()
            if w.chance(0.72):
                return []
            paid = w.rng.choice([0, total, total, self._round(total * w.rng.uniform(0.1, 0.7))])
            return [
                Sum(self.label("deposit"), paid * w.rng.choice([1, 1, -1]), Tag.PAID),
                Sum(self.label("balance"), total - paid, Tag.BALANCE if paid else Tag.TOTAL),
            ][: w.pick({2: 6, 1: 1})]
        is_cash = w.chance(0.65)
        note = w.rng.choice([1, 100, 500, 1000, 5000, 10000]) if is_cash else 1
        paid = -(-total // note) * note
        lines = [Sum(self.label("cash" if is_cash else "card"), paid, Tag.PAID)]
        lines *= w.pick({1: 12, 2: 1})
        if w.chance(0.9 if is_cash else 0.3):
            lines.append(Sum(self.label("change"), paid - total, Tag.CHANGE))
        return lines * w.chance(0.92)

    def _with_previous_balance(self) -> list[Sum]:
        """What is still owed for earlier invoices is no part of this one's total."""
        w = self.w
        previous = self._round(abs(self.total) * w.rng.uniform(0.3, 2))
        paid = w.rng.choice([0, 0, self._round(previous / 2), previous])
        due = self.total + previous - paid
        return [
            Sum(self.label("previous_balance"), previous, Tag.OTHER),
            *[Sum(self.label("deposit"), -paid, Tag.OTHER)] * bool(paid),
            Sum(self.label("balance"), due, Tag.TOTAL if due == self.total else Tag.OTHER),
        ]

    def summary(self) -> list[list[Text]]:
        """The rows of a table of the tax at each rate."""
        w, is_single = self.w, len(self.taxes) == 1
        name = w.rng.choice(
            ["{}", "{}", "SR {}", "A {}", "S = {}", "SR @ {}", f"{w.tax} {{}}", "SR"]
        )

        def row(label: Text, base: int, tax: int, is_whole: bool) -> list[Text]:
            tags = (Tag.SUBTOTAL, Tag.TAX) if is_whole else (Tag.OTHER, Tag.TAX_PART)
            cells = zip((base, tax, base + tax), (*tags, Tag.OTHER), strict=True)
            return [label, *([Span(w.money(cents, False), tag)] for cents, tag in cells)]

        rows = [[self.label(f"summary_{key}") for key in ("rate", "base", "tax", "gross")]]
        for rate, base, tax in self.taxes:
            rows.append(row(join(name.format(self.percent(rate))), base, tax, is_single))
        if w.chance(0.35):
            rows.append(row(join(w.region["total"].split("|")[0]), self.net, self.tax, True))
        order = w.pick({(0, 1, 2): 6, (0, 1, 2, 3): 3, (1, 0, 2): 1, (0, 2, 1, 3): 1})
        return [[cells[n] for n in order] for cells in rows]

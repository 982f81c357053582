"""Ordinary layouts whose parties, dates or amounts are easily mistaken for one another."""

import pytest

from pagemeter.datamodel import tree
from pagemeter.extraction.invoices import extract_invoices
from tests.fixtures.digital import paragraph, text
from tests.fixtures.invoices import invoice_page, rows

pytestmark = pytest.mark.anyio

CUSTOMER = ["Corner Library", "Attention: Ann Reed", "2 Mill Road", "Leeds LS1 4AB"]
VENDOR = ["Harbour Lane Joinery", "14 Harbour Lane", "Eastwick YO1 9RN"]


def sale(description="Oak shelf", sign="£", sums=()):
    items = [("Description", "Qty", "Price", "Amount"), (description, "4", "45.00", "180.00")]
    items.append(("Fitting", "2", "60.00", "120.00"))
    sums = sums or [("Subtotal", "300.00"), ("Tax", "24.00"), ("Total", f"{sign}324.00")]
    return rows(items, 520, (72, 300, 390, 490)) + rows(sums, 440, (370, 490))


def head(vendor=VENDOR):
    references = ["Invoice number: 2041", "Invoice date: 12 March 2026"]
    return "".join(
        [
            text(72, 740, vendor[0], 18, "B") + paragraph(vendor[1:], y=720),
            paragraph(["Bill to:", "Corner Library", "2 Mill Road"], y=640),
            paragraph(references, 360, 640),
        ]
    )


def slip(lines):
    top = ["CEDAR DELI", "12 Elm Street", "Salem, OR 97301", "Check #318", "03/24/2026 12:41"]
    return paragraph(top, y=720) + rows(lines, 620, (72, 230))


def fields(entry, *names):
    return [entry.values[name] for name in names]


async def test_a_customer_below_the_title_is_not_the_vendor(extract):
    references = ["Invoice Date", "12 Mar 2026", "Invoice Number", "INV-2041"]
    page = text(72, 730, "TAX INVOICE", 22) + paragraph(CUSTOMER, 90, 705)
    page += paragraph(references, 300, 735) + paragraph(VENDOR, 430, 735)
    [entry] = await extract(page + sale())
    assert fields(entry, "vendor", "customer") == [VENDOR[0], CUSTOMER[0]]


async def test_a_slogan_is_not_the_vendor(extract):
    [entry] = await extract(head([VENDOR[0], "Made to last", *VENDOR[1:]]) + sale())
    assert entry.values["vendor"] == VENDOR[0]


async def test_a_name_ends_at_its_legal_form(extract):
    [entry] = await extract(invoice_page(vendor="Harbour Lane Joinery Ltd Invoice"))
    assert entry.values["vendor"] == "Harbour Lane Joinery Ltd"


async def test_the_last_day_for_a_discount_is_not_the_due_date(extract):
    terms = "Zahlbar bis 19.03.2026 mit 3 % Skonto, bis 11.04.2026 ohne Abzug."
    [entry] = await extract(head() + sale(sign="€") + text(72, 340, terms))
    assert entry.values["due_date"] == "2026-04-11"


async def test_a_previous_balance_is_no_part_of_the_total(extract):
    sums = [
        ("Total fees", "300.00"),
        ("Costs", "20.00"),
        ("Total current charges", "320.00"),
    ]
    sums += [("Previous balance", "150.00"), ("Total amount due", "£470.00")]
    [entry] = await extract(head() + sale(sums=sums))
    assert fields(entry, "tax", "total") == [None, "320.00"]


async def test_a_tip_is_not_a_tax(extract):
    [entry] = await extract(slip([("AMOUNT", "$41.35"), ("TIP", "$8.00"), ("TOTAL", "$49.35")]))
    assert fields(entry, "tax", "total") == [None, "49.35"]


async def test_a_payment_shows_that_a_lone_price_is_the_total(extract):
    lines = [("Parking fee", "£8.40"), ("VAT 20% incl.", "£1.40"), ("Paid by card", "£8.40")]
    [entry] = await extract(slip(lines))
    assert entry.values["total"] == "8.40"


@pytest.mark.parametrize(
    ("printed", "total"),
    [
        ("Total - $45.00", "45.00"),
        ("Total:- Rs. 45.00", "45.00"),
        ("Total: - 45,00 €", "-45.00"),
        ("Total $45.00 CR", "-45.00"),
        ("Total 45€50", "45.50"),
    ],
)
async def test_a_totals_sign_and_cents_are_read_as_printed(extract, printed, total):
    [entry] = await extract(head() + text(72, 540, "Repair of a shelf") + text(400, 480, printed))
    assert entry.values["total"] == total


async def test_terms_that_name_amounts_are_no_second_invoice(extract):
    clause = [
        "Jede Mahnung zu einer Rechnung kostet 4,00 €. Wir haften bis zu einem",
        "Gesamtbetrag von 25.000,00 € und nennen alle Preise ohne Umsatzsteuer.",
    ]
    terms = text(72, 740, "Lieferbedingungen", 18, "B") + text(72, 420, "Stand: 01.05.2025")
    for n, title in enumerate(["Umfang", "Preise", "Zahlung", "Haftung"]):
        terms += paragraph([f"{n + 1}. {title}", *clause], y=700 - 70 * n)
    [entry] = await extract(head() + sale(), terms)
    assert (entry.pages, entry.values["total"]) == ([1, 2], "324.00")


async def test_a_delivery_note_is_no_invoice(extract):
    counts = [("Item", "Ordered", "Delivered"), ("Oak board", "40", "40"), ("Ply", "12", "10")]
    page = text(72, 740, "Norcott Timber Ltd", 18, "B") + text(72, 710, "DELIVERY NOTE", 20, "B")
    page += rows([("Note No:", "DN-5512"), ("Date:", "17/03/2026")], 680, (380, 450))
    assert await extract(page + rows([*counts, ("Total", "52", "50")], 620, (72, 380, 480))) == []


async def test_each_row_of_a_long_table_is_an_item(extract):
    names = "Oak shelf", "Steel bracket", "Wood oil", "Brass hinge", "Pine batten"
    sold = [(names[n % 5], n * 7 % 9 + 1, 3.15 + n * 37 % 50) for n in range(24)]
    items = [(name, str(count), f"{each:.2f}", f"{count * each:.2f}") for name, count, each in sold]
    total = f"{sum(count * each for _, count, each in sold):.2f}"
    table = [("Description", "Qty", "Price", "Amount"), *items, ("", "", "Total", f"£{total}")]
    [entry] = await extract(head() + rows(table, 580, (72, 300, 390, 490)))
    assert [tuple(item.values()) for item in entry.values["items"]] == items


async def test_a_later_breakdown_adds_no_items(extract):
    hours = [("Description", "Qty", "Price", "Amount"), ("Measuring", "1", "50.00", "50.00")]
    hours.append(("Drilling", "2", "35.00", "70.00"))
    breakdown = text(72, 740, "Invoice 2041, page 2 of 2") + rows(hours, 700, (72, 300, 390, 490))
    [entry] = await extract(head() + sale(), breakdown)
    assert [item["amount"] for item in entry.values["items"]] == ["180.00", "120.00"]


@pytest.mark.parametrize("description", ["CAD drafting", "Singapore Sling, SGD Pte brand"])
async def test_what_was_sold_does_not_choose_the_currency(extract, description):
    [entry] = await extract(head([*VENDOR[:2], "Salem, OR 97301"]) + sale(description, "$"))
    assert entry.values["currency"] == "USD"


@pytest.mark.parametrize(
    ("place", "tax", "currency"),
    [("Salem", "TAX", "USD"), ("Toronto", "HST", None), ("Toronto, ON", "HST", "CAD")],
)
def test_a_telephone_number_does_not_outweigh_a_canadian_tax(place, tax, currency):
    lines = ["CEDAR DELI", "12 Elm Street", place, "416-555-0142", "2026-03-24 12:41"]
    lines += ["SOUP\t10.00", "SUBTOTAL\t10.00", f"{tax}\t1.30", "TOTAL\t$11.30"]
    [entry] = extract_invoices([tree.Page(1, "ocr", given_text="\n".join(lines))], "receipt")
    assert entry.values["currency"] == currency

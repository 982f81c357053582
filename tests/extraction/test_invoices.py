"""The built-in fields of real PDFs, read by the engine and tagged with the committed weights."""

import pypdfium2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pagemeter.datamodel import tree
from pagemeter.datamodel.page import BlockType
from pagemeter.extraction.invoices import extract_invoices
from tests.fixtures.digital import digital_pdf, paragraph, text
from tests.fixtures.invoices import TERMS, invoice_page, rows
from tests.fixtures.scans import encode

pytestmark = pytest.mark.anyio

IBAN = "DE89 3704 0044 0532 0130 00"
LABELS = {
    "en": "Invoice no.|Order date|Invoice date|Due date|"
    "Description|Qty|Price|Amount|Subtotal|VAT|Total",
    "de": "Rechnungsnummer|Lieferdatum|Rechnungsdatum|Fällig am|"
    "Bezeichnung|Menge|Preis|Betrag|Nettobetrag|MwSt.|Gesamtbetrag",
    "fr": "Facture n°|Date de commande|Date de facture|Échéance|"
    "Désignation|Qté|Prix|Montant|Total HT|TVA|Total TTC",
    "es": "Nº de factura|Fecha de pedido|Fecha|Vencimiento|"
    "Concepto|Cantidad|Precio|Importe|Base imponible|IVA|Total",
    "it": "Fattura n.|Data ordine|Data fattura|Scadenza|"
    "Descrizione|Quantità|Prezzo|Importo|Imponibile|IVA|Totale",
    "nl": "Factuurnummer|Besteldatum|Factuurdatum|Vervaldatum|"
    "Omschrijving|Aantal|Prijs|Bedrag|Subtotaal|BTW|Totaal",
}
ITEMS = [("Atlas Nordic", "2", "600,00", "1.200,00"), ("Globus Mini", "3", "15,50", "46,50")]
SUMS = ("1.246,50", "249,30", "1.495,80 €")


def european(language="de", items=ITEMS, sums=SUMS, iban=IBAN, has_head=True):
    labels = LABELS[language].split("|")
    references = zip(labels, ["R-2026-118", "01/04/2026", "03/04/2026", "03/05/2026"], strict=False)
    head = [
        text(72, 740, "Lindwurm Karten GmbH", 16, "B"),
        paragraph(["Uferweg 3", "50667 Köln", "VAT ID: DE811907980"], y=722),
        paragraph(["Pelikaan Reizen B.V.", "Kade 12", "3011 AB Rotterdam"], y=640),
        rows(references, 640, (340, 460)),
    ]
    below = zip([labels[8], f"{labels[9]} 20%", labels[10]], sums, strict=False)
    return "".join(
        [
            *(head if has_head else []),
            rows([labels[4:8], *items], 520, (72, 300, 380, 480)),
            rows(below, 430, (360, 480)),
            text(72, 330, f"IBAN: {iban}") if sums else "",
        ]
    )


def receipt(place):
    head = ["CEDAR DELI", *place, "03/04/2026 12:41"]
    lines = [("SOUP", "6.50"), ("BAGEL", "3.25"), ("TOTAL", "$9.75"), ("CASH", "20.00")]
    return paragraph(head, y=720) + rows([*lines, ("CHANGE", "10.25")], 630, (72, 230))


def pointers(values):
    yield from (f"/{name}" for name, value in values.items() if value and name != "items")
    for n, item in enumerate(values["items"]):
        yield from (f"/items/{n}/{name}" for name, value in item.items() if value)


@pytest.mark.parametrize("language", LABELS)
async def test_every_field_is_found_and_cited_in_each_language(extract, language):
    [entry] = await extract(european(language))
    assert entry.values == {
        "vendor": "Lindwurm Karten GmbH",
        "vendor_tax_id": "DE811907980",
        "customer": "Pelikaan Reizen B.V.",
        "number": "R-2026-118",
        "date": "2026-04-03",
        "due_date": "2026-05-03",
        "currency": "EUR",
        "subtotal": "1246.50",
        "tax": "249.30",
        "total": "1495.80",
        "iban": IBAN.replace(" ", ""),
        "items": [
            {
                "description": "Atlas Nordic",
                "quantity": "2",
                "unit_price": "600.00",
                "amount": "1200.00",
            },
            {
                "description": "Globus Mini",
                "quantity": "3",
                "unit_price": "15.50",
                "amount": "46.50",
            },
        ],
    }
    assert entry.checks == {"items_add_up": True, "total_adds_up": True, "iban_is_valid": True}
    assert entry.citations.keys() == set(pointers(entry.values))
    [total] = entry.citations["/total"]
    assert (total.page, total.text) == (1, "1.495,80 €")
    assert total.box[:2] == pytest.approx((480 * 200 / 72, (792 - 400) * 200 / 72), abs=8)


async def test_a_sideways_scan_gives_the_same_values(pages_of):
    data = digital_pdf(invoice_page())
    with pypdfium2.PdfDocument(data) as pdf:
        scan = encode(pdf[0].render(2).to_pil().rotate(92, expand=True, fillcolor="white"))
    [digital], [scanned] = [extract_invoices(await pages_of(d), "invoice") for d in (data, scan)]
    assert scanned.values == digital.values
    assert (scanned.values["total"], len(scanned.values["items"])) == ("360.00", 3)


async def test_faults_in_the_sums_and_the_iban_are_reported_and_not_repaired(extract):
    items = [ITEMS[0], ("Globus Mini", "3", "15,50", "64,50")]
    [entry] = await extract(
        european(items=items, sums=(*SUMS[:2], "1.594,80 €"), iban=IBAN[:-1] + "1")
    )
    assert (entry.values["total"], entry.values["iban"]) == ("1594.80", None)
    assert entry.checks == {"items_add_up": False, "total_adds_up": False, "iban_is_valid": False}


async def test_a_file_is_divided_into_its_invoices(extract):
    long = european(items=ITEMS[:1], sums=()), european(items=ITEMS[1:], has_head=False)
    entries = await extract(
        invoice_page("2041"), TERMS, *long, invoice_page("2042"), invoice_page("2043")
    )
    assert [(entry.pages, entry.values["number"]) for entry in entries] == [
        *(([1, 2], "2041"), ([3, 4], "R-2026-118"), ([5], "2042"), ([6], "2043"))
    ]
    assert entries[1].checks["items_add_up"]
    assert [entries[1].citations[f"/items/{n}/amount"][0].page for n in (0, 1)] == [3, 4]


async def test_a_receipts_place_settles_its_date_and_its_dollar(extract):
    places = (
        ["12 Elm Street", "Salem, OR 97301"],
        ["12 Elm Street", "ABN 51 824 753 556"],
        ["12 Elm Street"],
    )
    entries = await extract(*map(receipt, places), kind="receipt")
    assert [[e.values[name] for name in ("date", "currency", "total")] for e in entries] == [
        *(["2026-03-04", "USD", "9.75"], ["2026-04-03", "AUD", "9.75"], [None, None, "9.75"])
    ]
    assert entries[2].citations["/date"][0].text == "03/04/2026"


async def test_prose_and_a_report_with_a_total_give_nothing(extract):
    table = [("Region", "2025", "2024"), ("North", "1,204", "1,150"), ("South", "980", "1,010")]
    report = text(72, 730, "Harbour Lane Joinery Ltd", 16, "B") + text(72, 700, "Sales by region")
    report += rows([*table, ("Total", "2,184", "2,160")], 660, (72, 300, 400))
    assert await extract(TERMS) == await extract(report) == extract_invoices([], "invoice") == []


@pytest.mark.parametrize("mark", ["[deleted: 360.00]", "[illegible]", "[redacted]", "stamp"])
async def test_print_that_does_not_stand_is_never_a_value(pages_of, mark):
    [page] = await pages_of(digital_pdf(invoice_page()))
    [line] = [line for line in page.lines if "360.00" in line.text]
    word = line.words.pop()
    if mark == "stamp":
        stamp = tree.Line(word.text, word.box, 1, [word])
        page.blocks.append(tree.Block("stamp", BlockType.STAMP, word.box, lines=[stamp]))
    else:
        line.words.append(tree.Word(mark, word.box, 1))
    [entry] = extract_invoices([page], "invoice")
    assert (entry.values["total"], entry.values["subtotal"]) == (None, "300.00")


def test_a_remote_pages_markdown_is_read_without_boxes():
    markdown = (
        "# Harbour Lane Joinery Ltd\n\n14 Harbour Lane, Eastwick\n\n**Invoice number:** 2041\n"
        "**Date:** 12 March 2026\n\n| Description | Qty | Price | Amount |\n|---|---|---|---|\n"
        "| Oak shelf | 4 | 45.00 | 180.00 |\n| Fitting | 1 | 120.00 | 120.00 |\n\n"
        "Subtotal: £300.00\nVAT 20%: £60.00\n**Total: ~~£400.00~~ £360.00**"
    )
    [entry] = extract_invoices([tree.Page(1, "ocr", given_markdown=markdown)], "invoice")
    found = [entry.values[name] for name in ("vendor", "number", "date", "total")]
    assert found == ["Harbour Lane Joinery Ltd", "2041", "2026-03-12", "360.00"]
    assert [item["amount"] for item in entry.values["items"]] == ["180.00", "120.00"]
    assert {citation.box for each in entry.citations.values() for citation in each} == {None}


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(
        st.text(max_size=6)
        | st.sampled_from(
            ["Total", "Invoice", "\n", "|", "1.00", "-2,50 €", "9" * 30, "٣", "1/2/26"]
        )
    )
)
def test_whatever_the_text_each_citation_is_printed(words):
    printed = " ".join(["Acme Ltd\nInvoice 17\nDate 2026-01-02\n", *words])
    for entry in extract_invoices([tree.Page(1, "ocr", given_text=printed)], "invoice"):
        assert set(pointers(entry.values)) <= entry.citations.keys()
        cited = " ".join(c.text for each in entry.citations.values() for c in each)
        assert set(cited) <= set(printed)


def factur_x(version, total="1495.80", number="R-2026-118", doctype=""):
    root, header, transaction, settlement, sums = {
        1: (
            *("CrossIndustryDocument", "HeaderExchangedDocument"),
            *("SpecifiedSupplyChainTradeTransaction", "ApplicableSupplyChainTradeSettlement"),
            "SpecifiedTradeSettlementMonetarySummation",
        ),
        2: (
            *("CrossIndustryInvoice", "ExchangedDocument"),
            *("SupplyChainTradeTransaction", "ApplicableHeaderTradeSettlement"),
            "SpecifiedTradeSettlementHeaderMonetarySummation",
        ),
    }[version]

    def nest(path, *inner):
        names = path.split("/")
        return "".join([*(f"<{n}>" for n in names), *inner, *(f"</{n}>" for n in names[::-1])])

    item = "IncludedSupplyChainTradeLineItem/Settlement/Summation/LineTotalAmount"
    body = nest(header, nest("ID", number), nest("IssueDateTime/DateTimeString", "20260403"))
    body += nest(
        transaction,
        *(nest(item, amount) for amount in ("1200", "46.5")),
        nest("Agreement/BuyerTradeParty/Name", "Pelikaan Reizen B.V."),
        nest(settlement, nest(f"{sums}/GrandTotalAmount", total)),
    )
    return f'{doctype}<{root} xmlns="urn:example:{version}">{body}</{root}>'.encode()


def xml_checks(entry):
    return {name: outcome for name, outcome in entry.checks.items() if name.startswith("xml_")}


@pytest.mark.parametrize("version", [1, 2])
async def test_embedded_xml_is_checked_against_its_own_invoice(extract, version):
    attachments = [b"<not xml", b"<other/>", factur_x(version)]
    other, own = await extract(invoice_page(), european(), attachments=attachments)
    names = "customer", "number", "date", "total"
    assert xml_checks(own) == {f"xml_{n}_agrees": True for n in names} | {"xml_items_agree": True}
    assert xml_checks(other) == {}


@pytest.mark.parametrize("total", ["9999.00", "1246.50"])
async def test_the_page_wins_where_the_xml_disagrees(extract, total):
    [entry] = await extract(european(), attachments=[factur_x(2, total, number="R-1")])
    assert (entry.values["total"], entry.values["number"]) == ("1495.80", "R-2026-118")
    assert [name for name, agrees in entry.checks.items() if not agrees] == [
        *("xml_number_agrees", "xml_total_agrees")
    ]


async def test_the_xml_settles_a_date_that_the_page_leaves_open(extract):
    [entry] = await extract(receipt(["12 Elm Street"]), attachments=[factur_x(2)])
    assert (entry.values["date"], entry.citations["/date"][0].text) == ("2026-04-03", "03/04/2026")
    assert entry.values["customer"] is None


async def test_the_xmls_entities_are_not_resolved(extract, tmp_path):
    (path := tmp_path / "total").write_text("9999.00")
    doctype = f'<!DOCTYPE x [<!ENTITY total SYSTEM "{path.as_uri()}">]>'
    [entry] = await extract(european(), attachments=[factur_x(2, "&total;", doctype=doctype)])
    assert "xml_total_agrees" not in entry.checks
    assert entry.checks["xml_number_agrees"]

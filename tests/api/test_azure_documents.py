"""Extracted invoices and receipts, as Azure's SDK reads them."""

import datetime
import json

import msgspec
import pytest
from azure.ai.documentintelligence.models import AnalyzedDocument

from pagemeter.api.azure.documents import DocumentWriter
from pagemeter.api.azure.parts import PartWriter
from pagemeter.api.azure.schemas import AnalyzeResult
from pagemeter.datamodel.extraction import Citation, Extracted
from tests.api.test_azure import analyze, spanned
from tests.fixtures.digital import digital_pdf
from tests.fixtures.invoices import TERMS, invoice_page
from tests.fixtures.pdf import build_pdf
from tests.support.scripted import scripted


@pytest.mark.parametrize(
    ("kind", "total", "content_format"),
    [("invoice", "InvoiceTotal", "markdown"), ("receipt", "Total", "text")],
)
def test_a_prebuilt_model_gives_fields_with_their_places(real_server, kind, total, content_format):
    client, file = real_server.account(), digital_pdf(invoice_page())
    result = analyze(client, file, f"prebuilt-{kind}", output_content_format=content_format)
    [document] = result.documents
    field = document.fields[total]
    assert (document.doc_type, field.type, field.value_currency.amount) == (kind, "currency", 360)
    assert "360.00" in spanned(result, *field.spans)
    assert field.bounding_regions[0].polygon[2] == pytest.approx(7.3, abs=0.1)
    assert client.balance() == "990"


def test_a_file_with_no_invoice_has_a_warning_and_pays_only_for_its_text(client):
    result = analyze(client, scripted(build_pdf(1), blank=[1]), "prebuilt-invoice")
    assert (result.documents, result.warnings[0].code) == ([], "nothing_found")
    assert client.balance() == "993.5"


@pytest.mark.anyio
async def test_each_kind_of_field_has_azures_name_and_type(read_packed):
    file = digital_pdf(invoice_page(), TERMS, invoice_page("7730"))
    pages = [each.unpack() for each in await read_packed(file, 3, include=["words"])]

    def cite(number, text):
        return [Citation(number, w.box, text) for w in pages[number - 1].words if w.text == text]

    item = {"description": "Oak shelf", "quantity": "4", "unit_price": None, "amount": "180.00"}
    values = {"date": "2026-03-12", "currency": "GBP", "iban": "GB00", "items": [item]}
    cited = {"/due_date": cite(2, "paid"), "/items/0/amount": cite(1, "180.00")}
    names = "vendor vendor_tax_id customer number date due_date currency subtotal tax total iban"
    nothing = dict.fromkeys(names.split()) | {"items": []}
    entries = [
        Extracted([1, 2], nothing | values, cited, {}),
        Extracted([3], nothing | {"number": "7730"}, {"/number": cite(3, "7730")}, {}),
    ]
    style = AnalyzeResult(
        model_id="prebuilt-invoice",
        string_index_type="textElements",
        content_format="text",
        content="",
    )
    writer = DocumentWriter("invoice", msgspec.Raw(msgspec.json.encode(entries)))
    for_documents, for_content = PartWriter(style, True), PartWriter(style, True)
    nothing_yet, *written = (for_documents.documents(writer, page) for page in pages)
    first, second = (AnalyzedDocument(json.loads(each)) for each in written)
    style.content = json.loads(b'"%s"' % b"".join(map(for_content.content, pages)))

    assert (nothing_yet, [region.page_number for region in first.bounding_regions]) == (b"", [1, 2])
    assert first.fields.keys() == {"InvoiceDate", "DueDate", "Items", "PaymentDetails"}
    assert first.fields["InvoiceDate"].value_date == datetime.date(2026, 3, 12)
    due = first.fields["DueDate"]
    assert (due.value_date, due.content, spanned(style, *due.spans)) == (None, "paid", "paid")
    row = first.fields["Items"].value_array[0].value_object
    assert (row["Description"].value_string, row["Quantity"].value_number) == ("Oak shelf", 4)
    assert row["Amount"].value_currency == {"amount": 180, "currencyCode": "GBP"}
    assert spanned(style, *second.fields["InvoiceId"].spans) == "7730"

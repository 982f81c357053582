"""`?extract=` on a real server. What the extractor finds is tested with the extractor."""

import io
import zlib

import pikepdf
import pytest

from pagemeter.datamodel.document import Document, Format
from pagemeter.datamodel.packing import PackedPage
from pagemeter.documents.attachments import XML_BYTES_MAX, embedded_xml
from tests.fixtures.digital import digital_pdf
from tests.fixtures.invoices import TERMS, invoice_page
from tests.fixtures.pdf import build_pdf
from tests.support.extraction import paid, read
from tests.support.postgres import sql
from tests.support.scripted import scripted
from tests.support.servers import problem

INVOICE = digital_pdf(invoice_page())


@pytest.fixture
def buyer(real_server):
    return real_server.account()


@pytest.mark.parametrize("route", ["/ocr", "/jobs"])
def test_fields_come_with_the_same_pages_and_are_paid_for(real_server, buyer, route):
    result = read(buyer, route, INVOICE, extract="invoice")
    [entry] = result["extracted"]
    [citation] = entry["citations"]["/total"]
    assert (entry["pages"], entry["values"]["total"]) == ([1], "360.00")
    assert (citation["page"], "360.00" in citation["text"]) == (1, True)
    assert (paid(result), buyer.balance()) == (("10", [("ocr", 1), ("extraction", 1)]), "990")
    assert buyer.get(f"/charges/{result['id']}").json()["lines"] == result["lines"]
    assert buyer.get(f"/charges/{result['id']}/result").json() == result

    plain = read(buyer, route, INVOICE)
    assert result["pages"] == plain["pages"]
    assert "extraction_error" not in result.keys() | plain.keys()
    assert "extracted" not in plain
    query = "SELECT number, body FROM result_pages WHERE charge_id::text = $1"
    [row] = sql(real_server.settings["database_url"], query, result["id"])
    assert PackedPage(*row).unpack().words == []


def test_words_are_kept_for_a_caller_who_asks(buyer):
    result = read(buyer, "/jobs", INVOICE, extract="invoice", include="words,pdf")
    assert "360.00" in [word["text"] for word in result["pages"][0]["words"]]
    assert buyer.get(f"/charges/{result['id']}/pdf").content.startswith(b"%PDF")


@pytest.mark.parametrize("route", ["/ocr", "/jobs"])
def test_when_nothing_is_found_the_text_is_delivered_and_the_line_refunded(client, route):
    result = read(client, route, scripted(build_pdf(2), blank=[1, 2]), extract="receipt")
    assert (result["extracted"], result["extraction_error"]["code"]) == ([], "nothing_found")
    assert (paid(result), len(result["pages"])) == (("13", [("ocr", 2), ("extraction", 0)]), 2)
    assert client.movements() == [("charge", "-20", None), ("refund", "7", "unused_pages")]


def test_only_the_selected_pages_are_extracted(buyer):
    document = digital_pdf(invoice_page("2041"), TERMS, invoice_page("7730"))
    result = read(buyer, "/ocr", document, extract="invoice", pages="3")
    [entry] = result["extracted"]
    assert (entry["pages"], "2041" in str(entry["values"])) == ([3], False)


def test_the_price_is_listed_quoted_and_capped(server):
    client, document = server.account(extraction_price_per_page="1"), build_pdf(2)
    assert server.account().get("/models").json()["extraction"]["price_per_page"] == "3.5"
    assert client.get("/models").json()["extraction"]["price_per_page"] == "1"
    quote = client.post("/quote?extract=invoice", content=document).json()
    assert paid(quote) == ("15", [("ocr", 2), ("extraction", 2)])
    capped = client.ocr(document, {"Max-Credits": "14"}, extract="invoice")
    assert problem(capped) == (402, "price_above_cap")
    assert problem(client.ocr(document, extract="payslip")) == (400, "invalid_request")
    assert client.movements() == []


def test_a_key_replays_the_fields_until_they_are_deleted_with_the_result(real_server, buyer):
    key = {"Idempotency-Key": "k"}
    result = buyer.ocr(INVOICE, key, extract="invoice").json()
    assert buyer.ocr(INVOICE, key, extract="invoice").json() == result
    for other in ({}, {"extract": "receipt"}):
        assert problem(buyer.ocr(INVOICE, key, **other)) == (422, "idempotency_key_reused")
    buyer.delete(f"/charges/{result['id']}/result").raise_for_status()
    query = "SELECT body FROM results WHERE charge_id::text = $1"
    assert sql(real_server.settings["database_url"], query, result["id"])[0]["body"] is None
    assert buyer.balance() == "990"


def test_only_xml_attachments_within_the_limit_are_read():
    files = {
        "a.png": b"picture",
        "b.xml": b" " * (XML_BYTES_MAX + 1),
        "c.xml": b"damaged",
        "d.xml": b"",
        "factur-x.XML": b"<invoice/>",
    }
    with pikepdf.open(io.BytesIO(INVOICE)) as pdf:
        for name, content in files.items():
            pdf.attachments[name] = pikepdf.AttachedFileSpec(pdf, content, filename=name)
        damaged = pdf.attachments["c.xml"].get_file().obj
        damaged.write(zlib.compress(b"<a/>")[::-1], filter=pikepdf.Name.FlateDecode)
        lzw = pdf.attachments["d.xml"].get_file().obj
        lzw.write(bytes.fromhex("800B6050220C0C8501"), filter=[pikepdf.Name.LZWDecode])
        encryption = pikepdf.Encryption(user="open", owner="owner")
        pdf.save(saved := io.BytesIO(), encryption=encryption, compress_streams=False)
    locked = Document(saved.getvalue(), Format.PDF, 1, password=b"open")
    assert embedded_xml(locked) == [b"<invoice/>"]

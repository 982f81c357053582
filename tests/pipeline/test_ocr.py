"""What a read costs, and what a refusal or a refund does not."""

import io
import zipfile

import pytest

from tests.fixtures.pdf import build_pdf
from tests.support.scripted import scripted
from tests.support.servers import eventually, problem

THREE = build_pdf(pages=3)


def word_file():
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as package:
        package.writestr("word/document.xml", "<w:document/>")
    return data.getvalue()


def test_a_read_is_charged_as_quoted(client):
    quote = client.post("/quote", content=THREE).json()
    assert [line["credits"] for line in quote.pop("lines")] == ["19.5"]
    assert quote == {"format": "pdf", "page_count": 3, "credits": "19.5", "balance": "1000"}
    assert client.movements() == []

    response = client.ocr(THREE)
    result = response.json()
    assert quote | {"balance": "980.5"} == {name: result[name] for name in quote}
    assert [page["text"] for page in result["pages"]] == ["page 1", "page 2", "page 3"]
    assert response.headers["Pagemeter-Charge-Id"] == result["id"]
    assert client.movements() == [("charge", "-19.5", None)]

    receipt = client.get(f"/charges/{result['id']}").json()
    assert receipt.items() >= {"state": "settled", "page_count": 3, "credits": "19.5"}.items()
    assert (receipt["format"], receipt["reason"]) == ("pdf", None)


def test_the_charge_is_committed_before_inference(client, gate, threads):
    reading = threads.submit(client.ocr, scripted(THREE, gate=gate))
    assert client.get(f"/charges/{client.charged()}").json()["state"] == "open"
    assert client.balance() == "980.5"
    gate.touch()
    assert reading.result().status_code == 200


@pytest.mark.parametrize(("price", "credits"), [("0.001", "0.003"), ("0", "0"), ("20", "60")])
def test_an_account_pays_its_own_price(server, price, credits):
    client = server.account(price_per_page=price)
    assert client.get("/balance").json()["price_per_page"] == price
    assert client.ocr(THREE).json()["credits"] == credits


def test_only_the_chosen_pages_are_read_and_charged(client):
    result = client.ocr(build_pdf(pages=9), pages="7,1-3,2").json()
    assert [page["number"] for page in result["pages"]] == [1, 2, 3, 7]
    assert (result["page_count"], result["credits"]) == (4, "26")


def test_a_long_document_can_be_read_in_parts(client):
    long = build_pdf(pages=1001)
    assert problem(client.ocr(long)) == (413, "too_many_pages")
    assert client.ocr(long, pages="1001").json()["credits"] == "6.5"


def test_the_declared_type_and_name_are_ignored(client):
    response = client.post("/ocr", files={"file": ("photo.png", THREE, "image/png")})
    assert response.json()["format"] == "pdf"


@pytest.mark.parametrize(
    ("accept", "media_type"),
    [("text/plain", "text/plain"), ("application/json, text/plain, */*", "application/json")],
)
def test_text_alone_is_sent_only_to_those_who_prefer_it(client, accept, media_type):
    response = client.ocr(THREE, {"Accept": accept})
    assert response.headers["content-type"].split(";")[0] == media_type
    assert (response.text == "page 1\n\fpage 2\n\fpage 3\n") == (media_type == "text/plain")


INVALID = (400, "invalid_request")
REFUSED = {
    "empty body": ({"content": b""}, INVALID),
    "empty file": ({"files": {"file": ("a.pdf", b"")}}, INVALID),
    "word file": ({"files": {"file": ("a.pdf", word_file())}}, (415, "unsupported_format")),
    "cut-off pdf": ({"content": THREE[:-60]}, (422, "unreadable_document")),
    "misspelt option": ({"content": THREE, "params": {"page": "1"}}, INVALID),
    "option twice": ({"content": THREE, "params": [("pages", "1"), ("pages", "2")]}, INVALID),
    "option in the form": ({"files": {"file": THREE}, "data": {"pages": "1"}}, INVALID),
    "two files": ({"files": [("file", THREE), ("file", THREE)]}, INVALID),
    "another field": ({"files": {"document": THREE}}, INVALID),
    "broken form": (
        {"content": THREE, "headers": {"Content-Type": "multipart/form-data; boundary=x"}},
        INVALID,
    ),
    "no pages": ({"content": THREE, "params": {"pages": ""}}, INVALID),
    "page past the end": ({"content": THREE, "params": {"pages": "2-4"}}, INVALID),
    "unknown mode": ({"content": THREE, "params": {"mode": "fast"}}, INVALID),
    "cap is no number": ({"content": THREE, "headers": {"Max-Credits": "1e3"}}, INVALID),
    "cap is negative": ({"content": THREE, "headers": {"Max-Credits": "-1"}}, INVALID),
    "cap is zero": ({"content": THREE, "headers": {"Max-Credits": "0"}}, (402, "price_above_cap")),
}


@pytest.mark.parametrize(("sent", "expected"), REFUSED.values(), ids=list(REFUSED))
def test_a_refusal_leaves_no_entry(client, sent, expected):
    response = client.post("/ocr", **sent)
    assert problem(response) == expected
    assert "charge_id" not in response.json()
    assert client.movements() == []


def test_a_short_balance_is_told_the_price(server):
    client = server.account(credits="19.499")
    response = client.ocr(THREE)
    assert problem(response) == (402, "insufficient_credits")
    assert response.json()["detail"] == "The price is 19.5 credits, and the balance is 19.499."
    assert response.json()["credits"] == "19.5"
    assert client.movements() == []
    assert server.account(credits="19.5").ocr(THREE).json()["balance"] == "0"


def test_the_cap_admits_the_price_and_no_more(client):
    response = client.ocr(THREE, {"Max-Credits": "19.499"})
    assert problem(response) == (402, "price_above_cap")
    assert response.json()["credits"] == "19.5"
    assert client.ocr(THREE, {"Max-Credits": "19.5"}).status_code == 200


MISMATCH = "page_count_mismatch"
REFUNDED = {
    "count too low": (build_pdf(pages=3, count=b"2"), "13", 422, MISMATCH),
    "count too high": (build_pdf(pages=3, count=b"4"), "26", 422, MISMATCH),
    "page missing": (scripted(THREE, numbers=[1, 2]), "19.5", 502, MISMATCH),
    "page extra": (scripted(THREE, numbers=[1, 2, 3, 4]), "19.5", 502, MISMATCH),
    "page repeated": (scripted(THREE, numbers=[1, 2, 2]), "19.5", 502, MISMATCH),
    "provider fails": (scripted(THREE, fail="provider_failed"), "19.5", 502, "provider_failed"),
    "our own bug": (scripted(THREE, fail="crash"), "19.5", 500, "internal_error"),
}


@pytest.mark.parametrize(
    ("document", "price", "status", "code"), REFUNDED.values(), ids=list(REFUNDED)
)
def test_a_failure_after_the_charge_is_refunded(client, document, price, status, code):
    response = client.ocr(document)
    assert problem(response) == (status, code)
    assert response.json()["refunded"] is True
    assert "pages" not in response.json()
    assert client.movements() == [("charge", f"-{price}", None), ("refund", price, code)]
    assert client.balance() == "1000"
    receipt = client.get(f"/charges/{response.json()['charge_id']}").json()
    assert (receipt["state"], receipt["reason"]) == ("refunded", code)


def test_pages_that_arrive_out_of_order_are_delivered_in_order(client):
    result = client.ocr(scripted(THREE, numbers=[3, 1, 2])).json()
    assert [page["number"] for page in result["pages"]] == [1, 2, 3]


def test_a_quote_validates_the_page_tree_for_free(client):
    assert problem(client.post("/quote", content=build_pdf(pages=3, count=b"2"))) == (422, MISMATCH)
    assert client.movements() == []


def test_the_counters_reason_goes_to_the_log_and_not_to_the_caller(server, client):
    response = client.ocr(THREE[:-60])
    [event] = eventually(lambda: server.events(request_id=response.headers["X-Request-Id"]))
    assert (event["reason"], event["account"]) == ("bad_startxref", client.name)
    assert "startxref" not in response.text


def test_no_key_and_no_text_reaches_the_log(server, client):
    client.ocr(scripted(THREE, text="top secret"))
    client.get("/balance", params={"key": client.key})
    last = client.ocr(scripted(THREE, text="top secret", fail="crash"))
    [event] = eventually(lambda: server.events(request_id=last.headers["X-Request-Id"]))
    assert "RuntimeError" in event["cause"]
    assert "top secret" not in server.logged
    assert client.key not in server.logged


def test_a_mostly_illegible_document_is_refunded_and_its_pages_are_named(client):
    document = scripted(build_pdf(7), illegible=[1, 2, 5], blank=[5, 6, 7])
    refused = client.ocr(document)
    assert problem(refused) == (422, "illegible_document")
    assert refused.json()["illegible_pages"] == [1, 2, 5]
    assert ": 1-2,5." in refused.json()["detail"]
    assert client.balance() == "1000"

    half = client.ocr(document, pages="1-4").json()
    assert [page["legible"] for page in half["pages"]] == [False, False, True, True]


def test_a_preview_is_free_and_bounded(client):
    pages = client.post("/preview?pages=2,9", content=build_pdf(9)).json()["pages"]
    assert [(page["number"], page["image"][:15]) for page in pages] == [
        (2, "data:image/jpeg"),
        (9, "data:image/jpeg"),
    ]
    too_many = client.post("/preview?pages=1-9", content=build_pdf(9))
    assert (problem(too_many), client.movements()) == ((413, "too_many_pages"), [])

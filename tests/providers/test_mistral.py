import io
import json

import pikepdf
import pytest
from PIL import Image

from tests.fixtures.pdf import build_pdf
from tests.support.postgres import create_database
from tests.support.servers import PAGEMETER, Server, problem
from tests.support.upstream import DROP, HANG, Upstream, pages

THREE = build_pdf(pages=3)
KEY = "the-providers-key"
LEAK = b'{"message": "their own words about the-providers-key"}'


@pytest.fixture(scope="module")
def upstream():
    with Upstream() as started:
        yield started


@pytest.fixture(scope="module")
def server(postgres, upstream):
    remote = {"provider": "mistral", "provider_url": f"{upstream.url}/v1/", "provider_key": KEY}
    database_url = create_database(postgres)
    with Server(PAGEMETER, database_url=database_url, provider_seconds=4, **remote) as started:
        yield started


def test_the_document_goes_under_its_sniffed_type(client, upstream):
    photo = io.BytesIO()
    Image.new("RGB", (20, 20)).save(photo, "jpeg")
    upstream.will(pages(0))
    result = client.ocr(photo.getvalue(), {"Content-Type": "application/pdf"}).json()
    assert upstream.document() == ("image/jpeg", photo.getvalue())
    [call] = upstream.calls
    assert (call["path"], call["headers"]["Authorization"]) == ("/v1/ocr", f"Bearer {KEY}")
    assert client.get(f"/charges/{result['id']}").json()["provider"] == "mistral"


def test_chosen_pages_go_as_a_file_of_their_own(client, upstream):
    source, saved = pikepdf.new(), io.BytesIO()
    for width in (101, 102, 103, 104):
        source.add_blank_page(page_size=(width, 100))
    source.save(saved)
    upstream.will(pages(1, 0))
    result = client.ocr(saved.getvalue(), pages="2,4").json()
    assert [(p["number"], p["text"]) for p in result["pages"]] == [(2, "text 0"), (4, "text 1")]
    with pikepdf.open(io.BytesIO(upstream.document()[1])) as sent:
        assert [page.mediabox[2] for page in sent.pages] == [102, 104]
    assert "pages" not in upstream.calls[0]["body"]


MISMATCH, FAILED = (502, "page_count_mismatch"), (502, "provider_failed")
FAULTS = {
    "too few, whatever the usage says": (pages(0, 1, processed=3), MISMATCH, 1),
    "too many": (pages(0, 1, 2, 3), MISMATCH, 1),
    "repeated": (pages(0, 1, 1), MISMATCH, 1),
    "numbered from 1": (pages(1, 2, 3), MISMATCH, 1),
    "numbered from the end": (pages(0, 1, -1), MISMATCH, 1),
    "invalid JSON": ((200, {}, b"<html>" + LEAK), FAILED, 1),
    "other JSON": ((200, {}, LEAK), FAILED, 1),
    "401": ((401, {}, LEAK), FAILED, 1),
    "a redirect": ((307, {"Location": "/elsewhere"}, b""), FAILED, 1),
    "422": ((422, {}, LEAK), (422, "unreadable_document"), 1),
    "429 past the deadline": ((429, {"Retry-After": 60}, LEAK), FAILED, 1),
    "429 until a date": ((429, {"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}, b""), FAILED, 1),
    "500": ((500, {}, LEAK), FAILED, 4),
    "hangs": (HANG, (504, "provider_timeout"), 1),
}


@pytest.mark.parametrize(("answer", "expected", "calls"), FAULTS.values(), ids=list(FAULTS))
def test_a_providers_fault_is_refunded(server, client, upstream, answer, expected, calls):
    upstream.will(answer)
    response = client.ocr(THREE)
    assert (problem(response), len(upstream.calls)) == (expected, calls)
    assert client.movements() == [("charge", "-19.5", None), ("refund", "19.5", expected[1])]
    for secret in (KEY, "their own words"):
        assert secret not in response.text + server.logged


def test_transient_errors_are_retried_and_paid_once(client, upstream):
    cut_off = (200, {"Content-Length": 1000}, b'{"pages": [')
    upstream.will((429, {"Retry-After": 1}, b""), DROP, pages(0, 1, 2, processed=0))
    assert client.ocr(THREE).status_code == 200
    assert upstream.calls[1]["at"] - upstream.calls[0]["at"] >= 1
    upstream.will(cut_off, pages(0, 1, 2))
    assert client.ocr(THREE).status_code == 200
    assert client.movements() == [("charge", "-19.5", None)] * 2


def test_text_that_postgres_would_refuse_still_settles(client, upstream):
    upstream.will(pages(0, text="a\0b\ud800c\U0001f600"))
    result = client.ocr(THREE, pages="1").json()
    assert result["pages"][0]["text"] == "a\0b\ufffdc\U0001f600 0"
    assert client.get(f"/charges/{result['id']}/result").json() == result


def test_a_page_that_another_pagemeter_refunded_is_refunded_here(client, upstream):
    read = {"index": 0, "markdown": "text"}
    unread = {"index": 1, "markdown": "[illegible]", "legible": False, "charged": False}
    upstream.will((200, {}, json.dumps({"pages": [read, unread]}).encode()))
    response = client.ocr(THREE, pages="1,3")
    assert response.headers["Pagemeter-Unread-Pages"] == "3"
    assert client.movements() == [("charge", "-13", None), ("refund", "6.5", "unread_pages")]


def test_the_rest_of_a_call_that_was_refused_as_illegible_is_sent_again(client, upstream):
    upstream.will((422, {}, b'{"illegible_pages": [2, 9]}'), pages(0, 1))
    result = client.ocr(build_pdf(pages=5), pages="3-5").json()
    assert [page["text"] for page in result["pages"]] == ["text 0", "[illegible]", "text 1"]
    assert client.movements() == [("charge", "-19.5", None), ("refund", "6.5", "unread_pages")]

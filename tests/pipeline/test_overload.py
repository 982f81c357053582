import pytest

from tests.fixtures.pdf import build_pdf
from tests.support import wire
from tests.support.postgres import create_database, sql
from tests.support.scripted import scripted
from tests.support.servers import Server, eventually, problem

SIX = build_pdf(pages=6)
BULKY = build_pdf(pages=1, objects={9: b"(%s)" % (b"x" * 60_000)})


@pytest.fixture(scope="module")
def server(postgres):
    limits = {"max_queued_pages": 10, "max_buffered_bytes": 100_000, "max_wasted_pages": 10}
    with Server(database_url=create_database(postgres), **limits) as started:
        yield started


@pytest.mark.parametrize("document", [SIX, BULKY], ids=["pages", "bytes"])
def test_a_full_server_says_so_before_it_charges(server, client, gate, threads, document):
    reading = threads.submit(client.ocr, scripted(document, gate=gate))
    client.charged()
    other = server.account()
    refused = other.ocr(document)
    assert (problem(refused), refused.headers["Retry-After"]) == ((503, "unavailable"), "5")
    assert other.movements() == []
    gate.touch()
    assert reading.result().status_code == other.ocr(document).status_code == 200


def test_a_request_that_is_alone_always_fits(client):
    assert client.ocr(build_pdf(pages=11)).status_code == 200


def test_refunds_are_no_source_of_free_compute(server, client, gate, tmp_path):
    client.ocr(SIX, {"Idempotency-Key": "paid"})
    for _ in range(2):  # Neither our own faults count, nor pages that were never read.
        assert client.ocr(scripted(SIX, fail="provider_failed")).status_code == 502
        assert client.ocr(build_pdf(pages=7, count=6)).status_code == 422

    assert client.ocr(scripted(SIX, fail="unreadable_document")).status_code == 422
    with wire.post(client, "/ocr", scripted(SIX, gate=gate, began=tmp_path / "began")):
        eventually((tmp_path / "began").exists)
    eventually(lambda: client.movements()[-1] == ("refund", "39", "cancelled"))

    refused = client.ocr(SIX)
    assert problem(refused) == (429, "too_many_requests")
    assert 3000 < int(refused.headers["Retry-After"]) <= 3600
    assert client.ocr(SIX, {"Idempotency-Key": "paid"}).status_code == 200
    assert server.account().ocr(SIX).status_code == 200

    an_hour_on = "UPDATE charges SET closed_at = closed_at - interval '1 hour'"
    sql(server.settings["database_url"], an_hour_on, unguarded=True)
    assert client.ocr(SIX).status_code == 200

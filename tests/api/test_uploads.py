"""Bodies that are too large, and requests that are too many."""

import pytest

from tests.fixtures.pdf import build_pdf
from tests.support import wire
from tests.support.scripted import scripted
from tests.support.servers import problem

MIB = 1024 * 1024
ONE = build_pdf(pages=1)
FORM_HEAD = b'--x\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'


def test_a_declared_oversize_body_is_refused_before_it_is_sent(client):
    with wire.begin_post(client, "/ocr", {"Content-Length": 50 * MIB + 1}) as connection:
        status, body = wire.answer(connection)
    assert (status, body["code"]) == (413, "document_too_large")
    assert "50 MiB" in body["detail"]


@pytest.mark.parametrize("content_type", ["application/pdf", "multipart/form-data; boundary=x"])
def test_an_endless_chunked_body_is_cut_off(client, content_type):
    sent_mib = 0

    def body():
        nonlocal sent_mib
        yield FORM_HEAD
        for sent_mib in range(500):  # noqa: B007
            yield bytes(MIB)

    response = client.ocr(body(), {"Content-Type": content_type})
    assert problem(response) == (413, "document_too_large")
    assert sent_mib < 100


def test_an_unauthenticated_endless_body_is_cut_off(server):
    stranger = server.client("no-such-key")
    assert stranger.ocr(iter([ONE])).headers["Connection"] == "close"
    assert "Connection" not in stranger.ocr(ONE).headers


@pytest.mark.parametrize("as_form", [False, True])
def test_the_limit_is_on_the_document_and_not_its_envelope(client, as_form):
    def send(size):
        data = bytes(size)
        return client.post("/ocr", **{"files": {"file": data}} if as_form else {"content": data})

    assert problem(send(50 * MIB)) == (415, "unsupported_format")
    assert problem(send(50 * MIB + 1)) == (413, "document_too_large")


def test_an_account_is_held_to_its_limit_before_the_body_is_read(server, gate, threads):
    client = server.account(concurrency=1)
    reading = threads.submit(client.ocr, scripted(ONE, gate=gate))
    client.charged()

    with wire.begin_post(client, "/ocr", {"Content-Length": 1000}) as connection:
        assert wire.answer(connection)[1]["code"] == "too_many_requests"
    assert client.post("/quote", content=ONE).headers["Retry-After"] == "1"
    assert server.account().ocr(ONE).status_code == 200

    gate.touch()
    assert reading.result().status_code == 200


def test_every_ending_frees_the_lease_before_the_answer(server):
    client = server.account(credits="13", concurrency=1)
    documents = [b"", b"text", scripted(ONE, numbers=[]), ONE, ONE, ONE, ONE]
    assert [client.ocr(d).status_code for d in documents] == [400, 415, 502, 200, 200, 402, 402]

"""Accounts that cost a server much and pay little, for `tests/chaos.py`.

Each function is one visit. It may be refused or lose its server, but never gets a 500.
"""

import time
from contextlib import ExitStack
from functools import cache
from http.client import HTTPException

import httpx

from tests.fixtures import costly
from tests.fixtures.pdf import build_pdf
from tests.support import wire
from tests.support.scripted import scripted

# How long a visit holds its connections open.
STALL_SECONDS = 1
CONNECTIONS = 6


@cache
def _large_image():
    return costly.blank_png(6000)


def _checked(response):
    assert response.status_code != 500, response.text
    return response


def abandoned_drawing(client):
    with wire.post(client, "/ocr", costly.slow_to_draw()):
        time.sleep(STALL_SECONDS)


def free_quotes(client):
    with ExitStack() as stack:
        quotes = [stack.enter_context(wire.post(client, "/quote", _large_image())) for _ in "ab"]
        for quote in quotes:
            assert wire.answer(quote)[0] in (200, 408, 429, 503)


def slow_uploads(client):
    with ExitStack() as stack:
        for _ in range(CONNECTIONS):
            upload = stack.enter_context(wire.begin_post(client, "/ocr", {"Content-Length": 2**25}))
            upload.sendall(b"%PDF-1.7\n" + bytes(2**20))
        time.sleep(STALL_SECONDS)


def slow_readers(client):
    """Buys one result of 8 MB, once, and fetches it on connections that never read."""
    document = scripted(build_pdf(40), text="x" * 100_000)
    bought = _checked(client.ocr(document, {"Idempotency-Key": "large"}))
    if not bought.is_success:
        return
    path = f"/charges/{bought.headers['Pagemeter-Charge-Id']}/result"
    with ExitStack() as stack:
        for _ in range(CONNECTIONS):
            stack.enter_context(wire.begin(client, "GET", path, {}))
        time.sleep(STALL_SECONDS)


def huge_headers(client):
    with wire.begin(client, "GET", "/balance", {"Padding": "x" * 2**23}) as connection:
        assert not connection.recv(12).endswith((b"200", b"500"))


def cancelled_jobs(client):
    """No job of these can settle, so one whose cancellation is lost is free too."""
    documents = (scripted(build_pdf(200), numbers=[], seconds=0.05, text=n) for n in range(20))
    answers = [_checked(client.post("/jobs", content=document)) for document in documents]
    for job in answers:
        if job.is_success:
            assert client.delete(job.headers["Location"]).status_code in (200, 503)


# These need a server that really draws pages.
ON_REAL_SERVER = [abandoned_drawing]
ALL = [*ON_REAL_SERVER, free_quotes, slow_uploads, slow_readers, huge_headers, cancelled_jobs]
PAGES_BOUGHT_MAX = {slow_readers: 40}
CONNECTION_LOST = (ConnectionError, TimeoutError, httpx.TransportError, HTTPException)

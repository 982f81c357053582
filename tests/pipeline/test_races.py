"""Sixty-four requests at once, over two server processes."""

from collections import Counter
from concurrent.futures import as_completed
from itertools import islice

import pytest

from tests.fixtures.pdf import build_pdf
from tests.support.scripted import scripted
from tests.support.servers import Server, pagemeter

ONE = build_pdf(pages=1)


@pytest.fixture(scope="module")
def twin(server):
    with Server(**server.settings) as started:
        yield started
    assert pagemeter("audit", **server.settings).returncode == 0


@pytest.fixture
def race(twin, threads):
    def race(client, *request):
        clients = [client, twin.client(client.key)]
        return [threads.submit(clients[n % 2].ocr, *request) for n in range(64)]

    return race


def statuses(futures):
    return Counter(future.result().status_code for future in futures)


def test_credit_for_ten_buys_ten(server, race):
    client = server.account(credits="65", concurrency=64)
    assert statuses(race(client, ONE)) == {200: 10, 402: 54}
    assert client.balance() == "0"


def test_one_key_is_charged_once(server, race):
    client = server.account(concurrency=64)
    futures = race(client, scripted(ONE, seconds=0.05), {"Idempotency-Key": "k"})
    assert set(statuses(futures)) <= {200, 409}
    assert len({f.result().content for f in futures if f.result().is_success}) == 1
    assert client.movements() == [("charge", "-6.5", None)]


def test_a_limit_of_four_admits_four(server, race, gate):
    client = server.account(concurrency=4)
    futures = race(client, scripted(ONE, gate=gate))
    assert statuses(islice(as_completed(futures, timeout=30), 60)) == {429: 60}
    gate.touch()
    assert statuses(futures) == {200: 4, 429: 60}

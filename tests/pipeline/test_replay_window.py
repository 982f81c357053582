"""The window for a retry with no key runs from the end of a download to the retry's start."""

import http.client
import time

import pytest

from tests.fixtures.pdf import build_pdf
from tests.support import wire
from tests.support.postgres import create_database
from tests.support.scripted import scripted
from tests.support.servers import Server, eventually

WINDOW_SECONDS = 1.5
DOWNLOAD_SECONDS = 3
# Its result is more than the sockets' buffers hold.
LONG = scripted(build_pdf(25), text="x" * 100_000)


@pytest.fixture(scope="module")
def hasty(postgres):
    times = {"replay_minutes": WINDOW_SECONDS / 60, "download_seconds": DOWNLOAD_SECONDS}
    with Server(database_url=create_database(postgres), **times) as started:
        yield started


@pytest.fixture
def client(hasty):
    return hasty.account()


def await_cut(server, client, connection):
    """Read the response's head, and nothing more until the server has ended the connection."""
    with connection, http.client.HTTPResponse(connection) as response:
        response.begin()
        eventually(lambda: server.events(request_id=response.headers["X-Request-Id"]))
        with pytest.raises((http.client.IncompleteRead, ConnectionError)):
            response.read()


def charge_count(client):
    return len(client.entries(kind="charge"))


def test_the_retry_of_a_download_that_was_cut_is_free(hasty, client):
    for _ in range(2):  # The second is a replay.
        await_cut(hasty, client, wire.post(client, "/ocr", LONG))
    assert client.ocr(LONG).headers["Idempotent-Replayed"] == "true"
    assert charge_count(client) == 1


def test_a_retry_during_a_slow_download_is_free(client):
    with wire.post(client, "/ocr", LONG) as connection:
        connection.recv(1)
        time.sleep(WINDOW_SECONDS + 0.2)
        client.ocr(LONG).raise_for_status()
    assert charge_count(client) == 1


def test_a_jobs_download_that_was_cut_is_no_fetch_and_its_retry_is_free(hasty, client):
    job_id = client.submit(LONG)
    expiry = eventually(lambda: client.get(f"/charges/{job_id}").json()["result_expires_at"])
    await_cut(hasty, client, wire.begin(client, "GET", f"/jobs/{job_id}", {}))
    assert client.get(f"/charges/{job_id}").json()["result_expires_at"] == expiry
    assert client.submit(LONG) == job_id


def test_a_retrys_own_upload_does_not_use_up_the_window(client):
    document = build_pdf(1)
    first = client.ocr(document).json()["id"]
    with wire.begin_post(client, "/ocr", {"Content-Length": len(document)}) as connection:
        time.sleep(WINDOW_SECONDS + 0.2)
        connection.sendall(document)
        assert wire.answer(connection)[1]["id"] == first
    time.sleep(WINDOW_SECONDS + 0.2)
    assert client.ocr(document).json()["id"] != first

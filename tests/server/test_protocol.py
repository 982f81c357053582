"""Real clients' offers and expectations, and clients that stall or send too much."""

import http.client
import json
import secrets
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, suppress

import psutil
import pytest

from pagemeter.api.http.delivery import ACCOUNT_BYTES_MAX
from pagemeter.server.protocol import HEAD_BYTES_MAX
from pagemeter.storage.chunks import CHUNK_BYTES
from tests.fixtures.pdf import build_pdf
from tests.support import wire
from tests.support.postgres import create_database, sql
from tests.support.scripted import scripted
from tests.support.servers import Server, eventually, problem

RESULT_BYTES = 10_000_000


@pytest.fixture(scope="module")
def impatient(postgres):
    deadlines = {"lease_seconds": 2, "upload_seconds": 2, "download_seconds": 1}
    with Server(database_url=create_database(postgres), **deadlines) as started:
        yield started


def connect(client):
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    connection.settimeout(60)
    connection.connect((client.base_url.host, client.base_url.port))
    return connection


def stall(client, path, version="1.1"):
    """Ask for a response, and read only its head."""
    with connect(client) as connection:
        headers = f"Host: x\r\nAuthorization: Bearer {client.key}\r\n"
        connection.sendall(f"GET {path} HTTP/{version}\r\n{headers}\r\n".encode())
        response = http.client.HTTPResponse(connection)  # It keeps the socket open.
    response.begin()
    return response


def large_result(client, pages=1):
    """Its JSON has each page's text five times. That of more than ten pages is streamed."""
    document = scripted(build_pdf(pages), text="x", repeat=RESULT_BYTES // 5 // pages)
    result = client.ocr(document, {"Idempotency-Key": secrets.token_hex(), "Accept": "text/plain"})
    return f"/charges/{result.headers['Pagemeter-Charge-Id']}/result"


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
@pytest.mark.parametrize("expect", ["Expect:", "Expect: 100-continue"])
def test_an_upload_that_offers_http2_is_read(server, client, expect):
    command = ["curl", "-sS", "--noproxy", "*", "--http2", "--data-binary", "@-", "-H", expect]
    command += ["-H", f"Authorization: Bearer {client.key}", f"{server.url}/ocr"]
    done = subprocess.run(command, input=build_pdf(3), capture_output=True, check=True)
    assert len(json.loads(done.stdout)["pages"]) == 3
    assert "upgrade" not in server.logged.lower()


def test_refusing_a_body_that_was_not_asked_for_closes_the_connection(server):
    expectation = {"Content-Length": 1000, "Expect": "100-continue"}
    connection = wire.begin_post(server.client("wrong"), "/ocr", expectation)
    with connection, connection.makefile("rb") as stream:
        response = stream.read()
    assert response.startswith(b"HTTP/1.1 401")
    assert b"connection: close" in response.lower()


def test_a_body_that_was_asked_for_keeps_the_connection(client):
    pdf = build_pdf(1)
    expectation = {"Content-Length": len(pdf), "Expect": "100-continue"}
    with wire.begin_post(client, "/quote", expectation) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 100")
        connection.sendall(pdf)
        assert wire.answer(connection)[0] == 200
        connection.sendall(b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n")
        assert wire.answer(connection) == (200, {"status": "ok"})


def test_a_body_with_two_lengths_is_refused(client):
    lengths = {"Content-Length": 5, "Transfer-Encoding": "chunked"}
    with wire.begin_post(client, "/ocr", lengths) as connection:
        assert wire.answer(connection)[0] == 400
        assert connection.recv(1) == b""


def test_headers_have_a_size_limit(client):
    for size, status in ((HEAD_BYTES_MAX - 1000, 200), (HEAD_BYTES_MAX, 431)):
        assert client.get("/healthz", headers={"Cookie": "x" * size}).status_code == status


def test_an_invented_method_does_not_become_a_metric(server, client):
    assert client.request("INVENTED", "/healthz").status_code == 405
    assert "INVENTED" not in server.admin().get("/metrics").text


@pytest.mark.parametrize(
    "start",
    [
        b"GET /healthz HTTP/1.1\r\nHost: ",
        b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\nGET /healthz HTTP/1.1\r\nHost: ",
        b"POST /ocr HTTP/1.1\r\nHost: x\r\nContent-Length: 100000\r\n\r\n",
    ],
    ids=["head", "second head", "refused body"],
)
@pytest.mark.slow
def test_a_client_that_trickles_is_disconnected(impatient, start):
    def is_closed():
        with suppress(ConnectionError):
            connection.sendall(b"x")
            return False
        return True

    with connect(impatient.client()) as connection:
        connection.sendall(start)
        eventually(is_closed)


def test_a_client_that_does_not_read_is_disconnected(impatient):
    client = impatient.account()
    with stall(client, large_result(client)) as response:
        eventually(lambda: impatient.events(route="/charges/{id}/result"))
        with pytest.raises((http.client.IncompleteRead, ConnectionError)):
            response.read()


def test_the_deadline_of_one_response_does_not_end_the_next(impatient):
    client = impatient.account()
    path = large_result(client)
    connection = http.client.HTTPConnection(client.base_url.host, client.base_url.port)
    for _ in range(2):
        connection.request("GET", path, headers=dict(client.headers))
        assert len(connection.getresponse().read()) > RESULT_BYTES
        time.sleep(1.2)
    connection.close()


@pytest.mark.parametrize("count", [20, pytest.param(150, marks=pytest.mark.slow)])
def test_a_slow_reader_of_a_long_result_holds_only_a_part_of_it(server, threads, count):
    client = server.account(10**4)
    path, memory = large_result(client, 1000), psutil.Process(server.process.pid).memory_info
    before = memory().rss
    with ExitStack() as stack:
        readers = [
            stack.enter_context(r) for r in threads.map(stall, [client] * count, [path] * count)
        ]
        assert {reader.status for reader in readers} == {200}
        assert readers[0].read() == client.get(path).content
        assert memory().rss - before < 15 * RESULT_BYTES


@pytest.mark.parametrize("version", ["1.0", "1.1"])
def test_a_stream_whose_result_is_deleted_does_not_end_as_if_it_were_whole(server, version):
    client = server.account(10**4)
    path = large_result(client, 1000)
    with stall(client, path, version) as response:
        assert response.read() == client.get(path).content
    with stall(client, path, version) as response:
        client.delete(path).raise_for_status()
        with pytest.raises((http.client.IncompleteRead, ConnectionError)):
            response.read()


def test_a_stream_whose_result_expires_is_sent_whole(short_lease_server):
    client, dsn = short_lease_server.account(10**4), short_lease_server.settings["database_url"]
    paths = [large_result(client, 1000), large_result(client)]
    ids = [path.split("/")[2] for path in paths]

    def count_kept():
        return len(sql(dsn, "SELECT 1 FROM results WHERE charge_id = ANY($1)", ids))

    with stall(client, paths[0]) as response:
        client.get(paths[1]).raise_for_status()  # Sent later, but not for as long.
        sql(dsn, "UPDATE results SET expires_at = now() WHERE charge_id = ANY($1)", ids)
        eventually(lambda: count_kept() < 2)
        assert problem(client.get(paths[0])) == (410, "result_gone")
        assert len(json.loads(response.read())["pages"]) == 1000
    eventually(lambda: not count_kept())


def test_an_account_with_too_much_unread_is_refused_for_free_and_alone(server, client):
    other = server.account()
    paths = [large_result(client) for _ in range(ACCOUNT_BYTES_MAX // RESULT_BYTES + 1)]
    job_id = client.submit(scripted(build_pdf(1), text="x" * CHUNK_BYTES))
    expiry = eventually(lambda: client.get(f"/charges/{job_id}").json()["result_expires_at"])
    last = f"/charges/{job_id}/result"
    balance = client.balance()
    with ExitStack() as stack:
        assert {stack.enter_context(stall(client, path)).status for path in paths} == {200}
        assert problem(client.get(last)) == (429, "too_many_requests")
        assert problem(client.ocr(build_pdf(2))) == (429, "too_many_requests")
        assert client.balance() == balance
        assert client.get(f"/charges/{job_id}").json()["result_expires_at"] == expiry
        assert other.get(large_result(other)).status_code == 200
    eventually(lambda: client.get(last).status_code == 200)

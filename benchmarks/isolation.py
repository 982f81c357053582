"""A payer's one-page read beside each kind of costly neighbour, against its time alone.

python -m benchmarks.isolation [--seconds 20] [NEIGHBOUR ...]

The bound is three times the read's time alone, plus one page's inference. That is taken as the
time alone again, since the read is one page of OCR. Each neighbour gets a new server.
"""

import argparse
import io
import socket
import statistics
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

import httpx
import psutil

from benchmarks.tables import print_table
from pagemeter.db.embedded import EmbeddedServer
from pagemeter.settings import MIB
from tests.fixtures import costly
from tests.fixtures.digital import digital_pdf
from tests.fixtures.pdf import build_pdf
from tests.fixtures.scans import encode, text_image
from tests.support import wire
from tests.support.postgres import create_database
from tests.support.servers import PAGEMETER, Server
from tests.support.usage import family

PAGE = encode(text_image("Total due 1,234.56"))
PROCESS_BYTES_MAX = 2 * 10**9


@cache
def large_pdf(pages):
    return build_pdf(pages, objects={9000: b"(%s)" % (b"x" * 49 * MIB)})


def repeat(stop, action, threads=1):
    def loop():
        while not stop.wait(0.05):
            with suppress(OSError, httpx.TransportError):  # The server may refuse by closing.
                action()

    with ThreadPoolExecutor(threads) as pool:
        for running in [pool.submit(loop) for _ in range(threads)]:
            running.result()


# A neighbour prepares, yields, and is then a nuisance until `stop` is set.


def abandoned_pages(server, stop):
    client, document = server.account(), costly.slow_to_draw()
    yield

    def abandon():
        with wire.post(client, "/ocr", document):
            stop.wait(3)

    repeat(stop, abandon, threads=4)


def memory_bombs(server, stop):
    client, document = server.account(), costly.nested_forms()
    yield
    repeat(stop, lambda: client.ocr(document), threads=2)


def free_quotes(server, stop):
    client, image = server.account(0), costly.blank_png(12_200)
    yield
    repeat(stop, lambda: client.post("/quote", content=image), threads=8)


def stalled_uploads(server, stop):
    clients, body = [server.account(0, concurrency=16) for _ in range(2)], bytes(49 * MIB)
    yield
    with ExitStack() as stack:
        for client in clients * 16:
            with suppress(OSError):
                head = {"Content-Length": len(body) + 1}
                stack.enter_context(wire.begin_post(client, "/ocr", head)).sendall(body)
        stop.wait()


def cancelled_jobs(server, stop):
    client, document = server.account(10**7), build_pdf(1000)
    yield

    def submit_and_cancel():
        answers = [client.post("/jobs", content=document) for _ in range(100) if not stop.is_set()]
        for answer in answers:
            if answer.is_success:
                client.delete(answer.headers["Location"])

    repeat(stop, submit_and_cancel)


def large_jobs(server, stop):
    for _ in range(5):
        server.account(10**6).submit(large_pdf(1000))
    yield
    stop.wait()


def large_headers(server, stop):
    url, padding = httpx.URL(server.url), b"x" * 40 * MIB
    yield

    def send():
        with socket.create_connection((url.host, url.port), timeout=10) as connection:
            connection.sendall(b"GET /balance HTTP/1.1\r\nX-Padding: " + padding)
            stop.wait(1)

    repeat(stop, send, threads=4)


def slow_readers(server, stop):
    client = server.account(10**6)
    lines = "".join(
        f"BT /F1 7 Tf 20 {y} Td ({'Some words. ' * 12}) Tj ET\n" for y in range(20, 770, 9)
    )
    result = client.ocr(digital_pdf(*[lines] * 350)).raise_for_status()
    url, path = client.base_url, f"/charges/{result.json()['id']}/result"
    head = f"GET {path} HTTP/1.1\r\nHost: {url.host}\r\nAuthorization: Bearer {client.key}\r\n\r\n"
    print(f"The slow readers' result has {len(result.content) / 1e6:.1f} MB.")
    yield
    with ExitStack() as stack:
        for _ in range(200):
            stack.enter_context(socket.create_connection((url.host, url.port))).sendall(
                head.encode()
            )
        stop.wait()


def stored_files(server, stop):
    client, document = server.account(0), large_pdf(1)
    yield
    form = {"purpose": "ocr"}
    repeat(stop, lambda: client.post("/v1/files", data=form, files={"file": io.BytesIO(document)}))


NEIGHBOURS = {
    neighbour.__name__: neighbour
    for neighbour in (
        *(abandoned_pages, memory_bombs, free_quotes, stalled_uploads, cancelled_jobs),
        *(large_jobs, large_headers, slow_readers, stored_files),
    )
}


def time_read(payer):
    """Infinity if it is refused. A new key keeps the read from being replayed."""
    began = time.perf_counter()
    answer = payer.ocr(PAGE, {"Idempotency-Key": str(began)})
    return time.perf_counter() - began if answer.is_success else float("inf")


def peak_bytes(server, stop):
    peak = 0
    while not stop.wait(0.1):
        for process in family(server.process.pid):
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, process.memory_info().rss)
    return peak


def measure(server, neighbour, seconds):
    payer, stop = server.account(10**6), threading.Event()
    alone = statistics.median(time_read(payer) for _ in range(9))
    steps = neighbour(server, stop)
    next(steps)
    with ThreadPoolExecutor(2) as threads:
        peak, running = threads.submit(peak_bytes, server, stop), threads.submit(list, steps)
        try:
            times, deadline = [], time.monotonic() + seconds
            while time.monotonic() < deadline:
                time.sleep(0.25)
                times.append(time_read(payer))
        finally:
            stop.set()
    running.result()
    median, megabytes = statistics.median(times), peak.result() // 10**6
    within = sum(each <= 4 * alone for each in times)
    fits = "yes" if peak.result() < PROCESS_BYTES_MAX else "no"
    return alone, median, median / alone, max(times), f"{within}/{len(times)}", megabytes, fits


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("names", nargs="*", metavar="NEIGHBOUR", help=", ".join(NEIGHBOURS))
    arguments, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as folder, EmbeddedServer(Path(folder)).joined() as postgres:
        for name in arguments.names or NEIGHBOURS:
            with Server(PAGEMETER, workers=2, database_url=create_database(postgres)) as server:
                rows.append((name, *measure(server, NEIGHBOURS[name], arguments.seconds)))
            print(*rows[-1], file=sys.stderr)
    headers = "Alone, s", "Median, s", "Ratio", "Worst, s", "In bound", "Peak, MB", "Under 2 GB"
    print_table(("Neighbour", *headers), rows)

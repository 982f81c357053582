"""Time each interface on a real server, relative to the engine's own time for the same file.

python -m benchmarks.interfaces [--file photo ...] [--interface job ...]   # PAGEMETER_TEST_DATA

The server has one OCR process, so a ratio of 1 means that the interface adds nothing.
"""

import argparse
import base64
import compileall
import gc
import io
import os
import resource
import statistics
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pikepdf
import pypdfium2
from azure.ai.documentintelligence import DocumentIntelligenceClient
from azure.core.credentials import AzureKeyCredential
from PIL import Image, ImageFilter

from benchmarks.tables import print_table
from pagemeter.datamodel.document import Document
from pagemeter.datamodel.options import DEFAULT_OPTIONS
from pagemeter.db.embedded import EmbeddedServer
from pagemeter.documents import counting
from pagemeter.engine.ocr.models import load_models
from pagemeter.engine.ocr.scripts.languages import Languages
from pagemeter.engine.reader import open_document
from pagemeter.process_pool.environment import WORKER_ENV
from tests.fixtures.scans import encode
from tests.shared import manifest
from tests.support.rendering import render_page
from tests.support.servers import PAGEMETER, ROOT, Server, pagemeter
from tests.support.usage import cpu_seconds, family, peak_bytes, postmaster_pid
from tests.support.vocabulary import cache_vocabulary

PHOTO_PIXELS = (3024, 4032)


def shared(collection, name):
    [row] = [row for row in manifest(collection) if row["file"].endswith(name)]
    return row["path"].read_bytes()


def photo():
    """A real page, a little crooked and soft, with a sensor's noise."""
    with closing(pypdfium2.PdfDocument(shared("corpus", "crazyones-pdfa.pdf"))) as pdf:
        page = pdf[0].render(5).to_pil().convert("RGB").resize(PHOTO_PIXELS)
    page = page.rotate(1.5, Image.Resampling.BILINEAR, fillcolor="gray")
    noise = np.random.default_rng(0).integers(0, 14, (*PHOTO_PIXELS[::-1], 3), np.uint8)
    pixels = np.asarray(page.filter(ImageFilter.BoxBlur(1))) // 5 * 4 + noise
    return encode(Image.fromarray(pixels), "JPEG", quality=92)


def book(page_count):
    """Pages that hold only their number, so that any cost for each page shows."""
    file = io.BytesIO()
    with pikepdf.open(io.BytesIO(shared("corpus", "bookletTest.pdf"))) as booklet:
        pdf = pikepdf.new()
        pdf.pages.extend(islice(cycle(booklet.pages), page_count))
        pdf.save(file)
    return file.getvalue()


def ocr(client, data, accept):
    client.ocr(data, {"Accept": accept}).raise_for_status()


def mistral(client, data):
    url = f"data:application/octet-stream;base64,{base64.b64encode(data).decode()}"
    client.post("/v1/ocr", json={"document": {"document_url": url}}).raise_for_status()


def azure(client, data):
    """The official SDK polls, but builds no models from the answer."""
    with DocumentIntelligenceClient(str(client.base_url), AzureKeyCredential(client.key)) as sdk:
        poller = sdk.begin_analyze_document("prebuilt-layout", io.BytesIO(data))
        poller.wait()
        assert poller.status() == "succeeded"


def job(client, data):
    job_id = client.submit(data)
    while not (found := client.job(job_id, wait=30))["closed_at"]:
        pass
    assert found["result"]


def post(client, data, path):
    client.post(path, content=data).raise_for_status()


def command(client, data):
    with tempfile.NamedTemporaryFile() as file:
        file.write(data)
        file.flush()
        done = pagemeter("ocr", file.name, url=client.base_url, api_key=client.key)
    assert done.returncode == 0, done.stderr


INTERFACES = {
    "json": partial(ocr, accept="application/json"),
    "markdown": partial(ocr, accept="text/markdown"),
    "pdf": partial(ocr, accept="application/pdf"),
    "mistral": mistral,
    "azure": azure,
    "job": job,
    "cli": command,
    "quote": partial(post, path="/quote"),
    "preview": partial(post, path="/preview"),
    "estimate": partial(post, path="/estimate?model=claude-sonnet-4-5"),
}
FILES = {
    "receipt": lambda _: shared("pages", "receipt_550.jpg"),
    "photo": lambda _: photo(),
    "page": lambda _: shared("corpus", "crazyones-pdfa.pdf"),
    "book": book,
}


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float


def time_engine(models, data):
    document = Document(data, *counting.count(data, 10**9))
    began, cpu_began = time.perf_counter(), time.process_time()
    with closing(open_document(document, models)) as reader:
        for number in range(1, document.page_count + 1):
            render_page(reader.read_page(number, DEFAULT_OPTIONS))
    return Timing(time.perf_counter() - began, time.process_time() - cpu_began)


def time_interface(call, server, client, postgres, data):
    """The CPU time is that of the server, its workers, Postgres and the command."""

    def used():
        processes = [*family(server.process.pid), *family(postmaster_pid(postgres))]
        commands = resource.getrusage(resource.RUSAGE_CHILDREN)
        return Counter(cpu_seconds(processes), commands=commands.ru_utime + commands.ru_stime)

    before, began = used(), time.perf_counter()
    call(client, data)
    return Timing(time.perf_counter() - began, (used() - before).total())


def medians(timers, rounds):
    """The timers take turns, so that a busy moment does not fall on one alone."""
    timings = zip(*([timer() for timer in timers] for _ in range(rounds)), strict=True)
    return [Timing(*map(statistics.median, zip(*each, strict=True))) for each in timings]


def compare(server, postgres, options):
    models = load_models(Languages.installed())
    gc.freeze()  # As a worker does.

    def time_anew(call, data):
        """With a new account, for which the command's key has not paid yet."""
        return time_interface(call, server, server.account(10**6), postgres, data)

    def timers(data):
        calls = (INTERFACES[name] for name in options.interface)
        return [partial(time_engine, models, data), *(partial(time_anew, c, data) for c in calls)]

    first = medians(timers(FILES["page"](1)), 1)
    columns = {"": ["engine", *options.interface]}
    columns["first call, page"] = [f"{t.seconds:.3f} s ({t.cpu_seconds:.3f})" for t in first]
    for name in options.file:
        data = FILES[name](options.pages)
        engine, *others = medians(timers(data), 1 if name == "book" else options.rounds)
        columns[f"{name}, {len(data) // 1000:,} kB"] = [
            f"{engine.seconds:.3f} s ({engine.cpu_seconds:.3f})",
            *(
                f"{t.seconds / engine.seconds:.2f} ({t.cpu_seconds / engine.cpu_seconds:.2f})"
                for t in others
            ),
        ]
    print("Time on the clock, and in brackets CPU time:")
    print_table(columns, zip(*columns.values(), strict=True))
    print(f"The server's own process peaked at {peak_bytes(server.process) // 10**6} MB.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--file", nargs="+", choices=FILES, default=list(FILES))
    parser.add_argument("--interface", nargs="+", choices=INTERFACES, default=list(INTERFACES))
    parser.add_argument("--pages", type=int, default=1000, help="of the book")
    parser.add_argument("--rounds", type=int, default=3, help="for each file but the book")
    options = parser.parse_args()
    if not WORKER_ENV.items() <= os.environ.items():  # Libraries read these as they load.
        os.execve(sys.executable, sys.orig_argv, os.environ | WORKER_ENV)
    compileall.compile_dir(ROOT / "service", quiet=1)  # As installing it does.
    with (
        tempfile.TemporaryDirectory() as folder,
        EmbeddedServer(Path(folder, "data")).joined() as postgres,
    ):
        cache_vocabulary(Path(folder))
        with Server(PAGEMETER, database_url=postgres.dsn) as server:
            compare(server, postgres, options)

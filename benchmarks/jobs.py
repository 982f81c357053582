"""One long scan as a job: two one-core workers against one.

python -m benchmarks.jobs [--pages 200]
"""

import argparse
import os
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from pagemeter.db.embedded import EmbeddedServer
from tests.fixtures.scans import SAMPLE_DPI, as_scanned, invoice, scanned_pdf, terms
from tests.support.servers import PAGEMETER, Server, Worker


def seconds_with(cores, server, document):
    client = server.account(10**6)
    with ExitStack() as stack:
        for core in cores:
            pinned = ["taskset", "--cpu-list", str(core), *PAGEMETER]
            stack.enter_context(Worker(pinned, **server.settings)).ready()
        began, job_id = time.perf_counter(), client.submit(document)
        while not (job := client.job(job_id, wait=30))["closed_at"]:
            pass
        assert job["state"] == "settled", job
        return time.perf_counter() - began


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=200)
    count = parser.parse_args().pages
    pages = [as_scanned(page(), 0.6) for page in (invoice, terms)]
    scan = scanned_pdf([pages[number % 2] for number in range(count)], SAMPLE_DPI)
    first, second, *_ = sorted(os.sched_getaffinity(0))
    with (
        tempfile.TemporaryDirectory() as folder,
        EmbeddedServer(Path(folder)).joined() as postgres,
        Server(PAGEMETER, jobs=False, database_url=postgres.dsn) as api_server,
    ):
        one, two = (seconds_with(cores, api_server, scan) for cores in ([first], [first, second]))
    print(f"{count} pages: one worker {one:.1f} s, two {two:.1f} s; {one / two:.2f}x")

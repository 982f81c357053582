"""The memory and CPU time of a job of dense pages, and of fetching it in each format.

python -m benchmarks.long_result [--pages 1000] [--release]
"""

import argparse
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

from benchmarks.tables import print_table
from pagemeter.db.embedded import EmbeddedServer
from tests.fixtures.digital import ledger
from tests.support.long_results import OPTIONS, download, fetches
from tests.support.postgres import create_database
from tests.support.servers import PAGEMETER, Server, eventually
from tests.support.usage import cpu_seconds, family, peak_bytes, reset_peak
from tests.upgrade import release


def measure(server, client, document):
    """Each step's growth is from the idle server. A worker that starts for it counts in full."""
    client.ocr(ledger(1)).raise_for_status()

    def peaks():
        return {process.pid: peak_bytes(process) for process in family(server.process.pid)}

    def step(name, work):
        for process in family(server.process.pid):
            reset_peak(process)
        began, before = Counter(cpu_seconds(family(server.process.pid))), peaks()
        outcome = work()
        seconds = (Counter(cpu_seconds(family(server.process.pid))) - began).total()
        workers = Counter(peaks()) - Counter(before)
        workers.pop(server.process.pid, None)
        growth = peak_bytes(server.process) - idle_bytes
        rows.append([name, growth // 10**6, workers.total() // 10**6, seconds])
        return outcome

    def read():
        job_id = client.submit(document, **OPTIONS)
        eventually(lambda: client.get(f"/charges/{job_id}").json()["closed_at"], 3600, pause=1)
        return job_id

    rows, idle_bytes = [], peak_bytes(server.process)
    job_id = step("reading", read)
    rows[-1].append("")
    for name, fetch in fetches(job_id).items():
        size_bytes = step(name, partial(download, client, *fetch))
        rows[-1].append(size_bytes // 10**6)
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pages", type=int, default=1000)
    parser.add_argument("--release", action="store_true", help="measure the latest release too")
    options = parser.parse_args()
    document = ledger(options.pages)
    print(f"{options.pages:,} pages in {len(document) / 1e6:.1f} MB")
    with (
        tempfile.TemporaryDirectory() as folder,
        EmbeddedServer(Path(folder, "data")).joined() as postgres,
    ):
        programs = {"This code": PAGEMETER}
        if options.release:
            programs[release.LATEST] = release.install(Path(folder, "release"))
        for name, program in programs.items():
            with Server(program, database_url=create_database(postgres)) as server:
                headings = name, "Server's growth, MB", "Workers', MB", "CPU s", "Answer, MB"
                [client] = release.open_accounts(program, server)
                print_table(headings, measure(server, client, document))


if __name__ == "__main__":
    main()

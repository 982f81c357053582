"""The CPU time of each interface on a real server, relative to the latest release's.

python -m benchmarks.against_release [--rounds 5]   # PAGEMETER_TEST_DATA
"""

import argparse
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.interfaces import INTERFACES, medians, shared, time_interface
from benchmarks.tables import print_table
from pagemeter.db.embedded import EmbeddedServer
from tests.fixtures.digital import ledger, report
from tests.support.postgres import create_database
from tests.support.servers import PAGEMETER, Server
from tests.upgrade import release

COMPARED = "json", "markdown", "pdf", "mistral", "azure", "job"
FILES = {
    "receipt": lambda: shared("pages", "receipt_550.jpg"),
    "digital page": lambda: shared("corpus", "crazyones-pdfa.pdf"),
    "article": lambda: shared("markdown", "arxiv-2202.00059.pdf"),
    "report, 50 pages": lambda: report(50),
    "ledger, 30 pages": lambda: ledger(30),
}


def main(rounds):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        postgres = stack.enter_context(EmbeddedServer(folder / "data").joined())
        sides = []
        for program in (PAGEMETER, release.install(folder / "release")):
            server = stack.enter_context(Server(program, database_url=create_database(postgres)))
            sides.append((server, *release.open_accounts(program, server)))

        def ratio(call, data):
            timers = [partial(time_interface, call, *side, postgres, data) for side in sides]
            medians(timers, 1)  # This starts the workers that the interface needs.
            now, released = medians(timers, rounds)
            return now.cpu_seconds / released.cpu_seconds

        rows = [
            [name, *(ratio(INTERFACES[interface], make()) for interface in COMPARED)]
            for name, make in FILES.items()
        ]
    print_table(["File", *COMPARED], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=5)
    main(parser.parse_args().rounds)

"""Send each countable file of the corpus through /ocr, tally the answers and audit the books.

PAGEMETER_TEST_DATA=... python -m benchmarks.corpus
"""

import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pagemeter.db.embedded import EmbeddedServer
from tests.shared import manifest
from tests.support.servers import PAGEMETER, Server, pagemeter

FIRST_PAGES = 2
MARKS = {"gap": "[illegible]", "ticked box": "☒", "empty box": "☐"}


def main(dsn):
    with Server(PAGEMETER, workers=2, database_url=dsn) as server:
        client, tally, pages = server.account(10**6), Counter(), Counter()

        def send(row):
            return client.ocr(row["path"].read_bytes(), pages=f"1-{min(FIRST_PAGES, row['pages'])}")

        rows = [row for row in manifest("corpus") if row["expect"] == "count"]
        with ThreadPoolExecutor(2) as threads:
            for row, answer in zip(rows, threads.map(send, rows), strict=True):
                body = answer.json()
                tally[answer.status_code, body.get("code"), body.get("refunded")] += 1
                for page in body.get("pages", []):
                    marks = {name for name, mark in MARKS.items() if mark in page["text"]}
                    pages.update(["delivered", *marks, *(["unread"] * (not page["charged"]))])
                    if marks:
                        print(row["file"], page["number"], sorted(marks), page["charged"])
                if answer.is_error:
                    [event] = server.events(request_id=answer.headers["x-request-id"]) or [{}]
                    print(row["file"], body["code"], event.get("cause", ""), flush=True)
        for (status, code, refunded), files in tally.most_common():
            print(f"{files:5} {status} {code or ''} {'refunded' if refunded else ''}")
        print(f"pages: {dict(pages)}")
    audit = pagemeter("audit", database_url=dsn)
    print(audit.stdout, end="")
    raise SystemExit(audit.returncode or any(status >= 500 for status, _, _ in tally))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, EmbeddedServer(Path(folder)).joined() as postgres:
        main(postgres.dsn)

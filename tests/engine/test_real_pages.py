"""Real scans, receipts and papers, through the whole service."""

import runpy
import statistics
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.shared import manifest

pytestmark = pytest.mark.slow


def test_real_pages_are_read_accurately(real_server):
    rows = manifest("pages")
    folder = rows[0]["path"].parent
    score = runpy.run_path(str(folder / "score.py"))
    client = real_server.account()

    def read(row):
        result = client.ocr(row["path"].read_bytes(), mode="ocr").raise_for_status().json()
        [page] = result["pages"]
        texts = page["text"], (folder / row["truth"]).read_text(), row.get("casefold", False)
        return score["word_f1"](*texts), score["character_error_rate"](*texts)

    with ThreadPoolExecutor(2) as threads:  # With more, a request could time out in the queue.
        f1, errors = zip(*threads.map(read, rows), strict=True)
    assert statistics.mean(f1) >= 97.5
    assert statistics.mean(errors) <= 5
    assert client.movements() == [("charge", "-6.5", None)] * len(rows)

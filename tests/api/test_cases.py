"""Small real files that were once misread or wrongly billed, each with what its answer must say."""

import runpy
from decimal import Decimal

import pytest

from pagemeter.engine.ocr.scripts.languages import Languages
from tests.shared import manifest


@pytest.mark.slow
def test_every_case_is_read_right_or_is_free(real_server, subtests):
    rows = manifest("cases")
    check = runpy.run_path(rows[0]["path"].with_name("check.py"))
    installed = set(Languages.installed().tesseract)
    for row in rows:
        with subtests.test(row["file"]):
            needed, unwanted = set(row.get("tesseract", [])), set(row.get("without_tesseract", []))
            if needed - installed or unwanted & installed:
                pytest.skip("the case is for other Tesseract languages")
            client = real_server.account("1000")
            answer = client.ocr(row["path"].read_bytes())
            paid = 1000 - Decimal(client.balance())
            assert check["text_faults"](row, answer.status_code, answer.json(), paid) == []
            assert check["markdown_faults"](row, answer.json()) == []

"""Collections of real files, which are too large and too variously licensed to live here."""

import json
import os
from pathlib import Path

import pytest


def manifest(name):
    """The rows of a collection's manifest, each with its `path`. Skips if none is configured."""
    root = os.environ.get("PAGEMETER_TEST_DATA")
    if not root:
        pytest.skip(f"PAGEMETER_TEST_DATA does not name a folder that holds {name}/")
    folder = Path(root, name)
    rows = [json.loads(line) for line in (folder / "manifest.jsonl").read_text().splitlines()]
    assert rows, f"{folder} lists no files"
    return [{**row, "path": folder / row["file"]} for row in rows]

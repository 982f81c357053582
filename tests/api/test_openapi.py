"""Schemathesis sends what the OpenAPI document allows, and what it forbids."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.fixtures.pdf import build_pdf
from tests.support.servers import Server

CHECKS = "not_a_server_error," + ",".join(
    f"{part}_conformance" for part in ("status_code", "content_type", "response_schema")
)


@pytest.fixture
def target(dsn):
    with Server(database_url=dsn) as server:
        yield server


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["account", "admin"])
def test_schemathesis_finds_no_fault(target, tmp_path, kind):
    account = target.account(10**6)
    account.ended(account.submit(build_pdf(2)))
    account.post("/v1/files", files={"file": build_pdf(2)})
    key, choose = (target.admin().key, "include") if kind == "admin" else (account.key, "exclude")
    run = subprocess.run(
        [
            *(Path(sys.executable).with_name("schemathesis"), "run", f"{target.url}/openapi.json"),
            *(f"--header=Authorization: Bearer {key}", f"--{choose}-tag=Admin"),
            # From that list, a run would learn to revoke the key that it uses.
            *(f"--checks={CHECKS}", "--exclude-operation-id=list_keys", "--seed=1"),
            *("--max-examples=25", "--generation-database=none", "--no-color"),
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout[-8000:]
    assert target.events(event="request", status=400)
    assert not target.events(event="request", status=500)


def test_the_document_names_what_the_routes_really_take(server):
    paths = server.client().get("/openapi.json").json()["paths"]
    ocr = paths["/ocr"]["post"]
    names = {parameter["name"] for parameter in ocr["parameters"]}
    assert names == {
        "pages",
        "mode",
        "language",
        "include",
        "Max-Credits",
        "Idempotency-Key",
        "Pagemeter-Tag",
    }
    assert ocr["security"] == [{"accountKey": []}]
    assert paths["/metrics"]["get"]["security"] == [{"adminKey": []}]
    assert "202" in paths["/jobs"]["post"]["responses"]

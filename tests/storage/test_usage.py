"""The server's limit on everything that it stores."""

from datetime import timedelta

import pytest

from pagemeter.billing.audit import audit
from tests.fixtures.pdf import build_pdf
from tests.support.postgres import create_database, sql
from tests.support.scripted import scripted
from tests.support.servers import Server, eventually, in_transaction, problem

LIMIT_BYTES = 100_000
FULL = (413, "storage_full")
LARGE = build_pdf(1, objects={9: b"(%s)" % (b"x" * 30_000)})


@pytest.fixture(scope="module")
def small_server(postgres):
    limits = {"max_total_stored_bytes": LIMIT_BYTES, "lease_seconds": 1.5}
    with Server(database_url=create_database(postgres), **limits) as server:
        yield server


@pytest.fixture
def client(small_server):
    """Afterwards its results expire, and the recorded usage must return to nothing."""
    yield small_server.account("100000")
    dsn = small_server.settings["database_url"]
    assert not in_transaction(dsn, lambda tx: audit(tx, timedelta(minutes=1))).faults
    sql(dsn, "UPDATE charges SET kept_until = NULL", unguarded=True)
    sql(dsn, "UPDATE results SET expires_at = now()")
    eventually(lambda: not sql(dsn, "SELECT * FROM storage_usage"))


def test_an_open_jobs_document_takes_room_until_the_job_ends(client, gate):
    job_id = client.submit(scripted(LARGE, gate=gate))
    assert problem(client.post("/jobs", content=LARGE)) == FULL
    assert client.post("/v1/files", files={"file": LARGE}).json()["code"] == "storage_full"
    assert client.movements() == [("charge", "-6.5", None)]
    client.delete(f"/jobs/{job_id}").raise_for_status()
    client.delete(f"/jobs/{client.submit(scripted(LARGE, gate=gate))}").raise_for_status()


def test_a_searchable_pdf_takes_room_until_it_is_deleted(small_server, client):
    charge_id = client.ocr(LARGE, include="pdf").json()["id"]
    dsn = small_server.settings["database_url"]
    sql(dsn, "UPDATE artifacts SET body = $1", bytes(len(LARGE)))
    assert problem(client.ocr(LARGE, include="pdf,words")) == FULL
    assert len(client.movements()) == 1
    client.delete(f"/charges/{charge_id}/result").raise_for_status()
    assert client.ocr(LARGE, include="pdf,words").is_success


def test_results_fill_an_accounts_share_and_leave_room_for_others(small_server, client):
    once, long = {"Idempotency-Key": "k"}, build_pdf(450)
    first = client.ocr(long, once)
    [(stored_bytes,)] = sql(small_server.settings["database_url"], "SELECT page_bytes FROM results")
    assert LIMIT_BYTES / 2 < stored_bytes < LIMIT_BYTES * 0.9
    eventually(lambda: client.ocr(build_pdf(1)).status_code == 413)

    balance = client.balance()
    assert problem(client.ocr(build_pdf(1))) == FULL
    assert client.ocr(long, once).headers["idempotent-replayed"] == "true"
    assert client.balance() == balance
    assert small_server.account().ocr(build_pdf(1)).is_success
    client.delete(f"/charges/{first.json()['id']}/result").raise_for_status()
    assert client.ocr(build_pdf(1)).is_success

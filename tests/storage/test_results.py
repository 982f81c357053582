"""How long a result is kept, and what a caller is told once it has gone."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.fixtures.pdf import build_pdf
from tests.support import wire
from tests.support.postgres import sql
from tests.support.scripted import scripted
from tests.support.servers import eventually, problem

ONE = build_pdf(pages=1)
KEY = {"Idempotency-Key": "order-1"}
ANALYZE = "/documentintelligence/documentModels/prebuilt-read:analyze"


def hours_left(client, charge_id):
    """Wait for the charge to settle, without fetching its result."""
    expiry = eventually(lambda: client.get(f"/charges/{charge_id}").json()["result_expires_at"])
    return round((datetime.fromisoformat(expiry) - datetime.now(UTC)) / timedelta(hours=1))


def test_a_delivered_result_is_kept_for_a_day(client):
    assert hours_left(client, client.ocr(ONE).json()["id"]) == 24


@pytest.mark.parametrize("path", ["/jobs/{}", "/charges/{}/result", "/charges/{}/pdf"])
def test_a_jobs_result_waits_a_week_for_its_first_fetch(server, client, gate, path):
    job_id = client.submit(scripted(ONE, gate=gate), include="pdf")
    assert client.job(job_id)["result_state"] is None
    gate.touch()
    assert server.account().get(path.format(job_id)).status_code == 404
    assert hours_left(client, job_id) == 7 * 24
    client.get(path.format(job_id)).raise_for_status()
    assert hours_left(client, job_id) == 24

    expiry = client.job(job_id)["result_expires_at"]
    assert client.job(job_id)["result_expires_at"] == expiry


def test_a_jobs_first_fetch_tells_the_expiry_that_follows_from_it(client):
    job_id = client.submit(ONE)
    hours_left(client, job_id)
    told, kept = (datetime.fromisoformat(client.job(job_id)["result_expires_at"]) for _ in range(2))
    assert timedelta(0) <= kept - told < timedelta(minutes=1)


def test_an_answer_without_the_result_is_no_fetch(client):
    job_id = client.post(ANALYZE, content=ONE, headers=KEY).headers["Pagemeter-Charge-Id"]
    hours_left(client, job_id)
    result = f"/charges/{job_id}/result"
    for method, path, options, status in [
        ("POST", ANALYZE, {"content": ONE, "headers": KEY}, 202),
        ("HEAD", result, {}, 200),
        ("HEAD", f"/jobs/{job_id}", {}, 200),
        ("GET", result, {"headers": {"Accept": "application/pdf"}}, 406),
    ]:
        assert client.request(method, path, **options).status_code == status
        assert hours_left(client, job_id) == 7 * 24, (method, path)


def test_a_wait_whose_client_has_gone_is_no_fetch(server, client, gate):
    job_id = client.submit(scripted(ONE, gate=gate))
    wire.begin(client, "GET", f"/jobs/{job_id}?wait=30", {}).close()
    gate.touch()
    eventually(lambda: server.events(account=client.name, route="/jobs/{id}"))
    assert hours_left(client, job_id) == 7 * 24


def test_azures_poll_is_a_fetch(client):
    started = client.post(ANALYZE, content=ONE).headers
    eventually(lambda: "analyzeResult" in client.get(started["Operation-Location"]).json())
    assert hours_left(client, started["Pagemeter-Charge-Id"]) == 24


def test_a_result_whose_client_had_gone_waits_a_week_for_its_replay(client, gate):
    document = scripted(ONE, gate=gate)
    with wire.post(client, "/ocr", document, KEY):
        charge_id = client.charged()
    assert problem(client.ocr(document, KEY)) == (409, "request_in_progress")
    gate.touch()
    assert hours_left(client, charge_id) == 7 * 24
    assert client.ocr(document, KEY).json()["id"] == charge_id
    assert hours_left(client, charge_id) == 24


def test_an_expired_result_says_so_before_and_after_it_is_purged(short_lease_server):
    client, dsn = short_lease_server.account(), short_lease_server.settings["database_url"]
    job_id = client.submit(ONE)
    hours_left(client, job_id)
    sql(dsn, "UPDATE results SET expires_at = now() WHERE charge_id = $1", job_id)
    detail = "The result has expired."
    told = {"result": None, "result_state": "expired", "result_expires_at": None, "detail": detail}
    for _ in range(2):
        assert client.job(job_id).items() >= told.items()
        gone = client.get(f"/charges/{job_id}/result")
        assert (problem(gone), gone.json()["detail"]) == ((410, "result_gone"), detail)
        eventually(lambda: not sql(dsn, "SELECT 1 FROM results WHERE charge_id = $1", job_id))

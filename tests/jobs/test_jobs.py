import signal

import pytest

from pagemeter.api.http.delivery import BUILDS_PER_ACCOUNT_MAX
from tests.fixtures.pdf import build_pdf
from tests.support import clock
from tests.support.postgres import sql
from tests.support.scripted import scripted
from tests.support.servers import Server, Worker, eventually, pagemeter, problem

TWELVE = build_pdf(12)
CHARGE = ("charge", "-78", None)


def rows_kept(server, job_id):
    """Those that only an open job needs."""
    query = """SELECT 1 FROM jobs FULL JOIN job_batches USING (charge_id) WHERE charge_id = $1
        UNION ALL SELECT 1 FROM result_pages JOIN charges ON id = charge_id
        WHERE id = $1 AND state = 'refunded'"""
    return sql(server.settings["database_url"], query, job_id)


def test_a_job_gives_what_ocr_gives_and_leaves_no_document(server, client):
    answer = client.post("/jobs?pages=2-12", files={"file": TWELVE})
    job_id = answer.json()["id"]
    assert (answer.status_code, answer.headers["Location"]) == (202, f"/jobs/{job_id}")

    job = client.ended(job_id)
    assert (job["state"], job["pages_done"], job["page_count"]) == ("settled", 11, 11)
    assert job["result"] == client.get(f"/charges/{job_id}/result").json()
    assert job["result"] | {"id": 0} == server.account().ocr(TWELVE, pages="2-12").json() | {
        "id": 0
    }
    assert rows_kept(server, job_id) == []
    assert problem(client.delete(f"/jobs/{job_id}")) == (409, "conflict")

    client.delete(f"/charges/{job_id}/result")
    gone = {"result": None, "result_state": "deleted", "result_expires_at": None}
    assert client.job(job_id) == job | gone | {"detail": "The result was deleted."}
    assert client.movements() == [("charge", "-71.5", None)]


def test_no_page_shows_before_the_end_and_a_cancel_refunds_once(server, client, gate):
    job_id = client.submit(scripted(TWELVE, from_page=6, gate=gate))
    eventually(lambda: client.job(job_id)["pages_done"] == 5)
    assert (client.job(job_id)["state"], client.job(job_id)["result"]) == ("running", None)
    assert problem(client.get(f"/charges/{job_id}/result")) == (409, "request_in_progress")
    for method in ("GET", "DELETE"):
        assert problem(server.account().request(method, f"/jobs/{job_id}")) == (404, "not_found")

    for _ in range(2):
        assert client.delete(f"/jobs/{job_id}").json()["state"] == "refunded"
    gate.touch()
    client.ended(client.submit(build_pdf(1)))  # By now the cancelled batches have come back.
    assert client.job(job_id)["result"] is None
    assert client.movements()[:2] == [CHARGE, ("refund", "78", "cancelled")]
    assert rows_kept(server, job_id) == []


def test_a_wait_ends_with_the_job_and_holds_up_no_other_request(server, client, gate, threads):
    job_id = client.submit(scripted(TWELVE, gate=gate))
    waits = [threads.submit(client.job, job_id, wait=30) for _ in range(2 * BUILDS_PER_ACCOUNT_MAX)]
    assert client.job(job_id, wait=0.2)["closed_at"] is None
    assert problem(server.account().get(f"/jobs/{job_id}?wait=30")) == (404, "not_found")
    assert problem(client.get(f"/jobs/{job_id}?wait=31")) == (400, "invalid_request")
    assert not any(wait.done() for wait in waits)
    gate.touch()
    assert {len(wait.result(20)["result"]["pages"]) for wait in waits} == {12}


def test_a_plain_read_is_no_job(client):
    assert problem(client.get(f"/jobs/{client.ocr(TWELVE).json()['id']}")) == (404, "not_found")


def test_a_repeated_key_gives_the_same_job(client, gate):
    document, key = scripted(TWELVE, gate=gate), {"Idempotency-Key": "k"}
    job_id = client.submit(document, key)
    assert client.submit(document, key) == job_id
    gate.touch()
    client.ended(job_id)
    assert client.submit(document, key) == job_id
    assert problem(client.ocr(document, key)) == (422, "idempotency_key_reused")
    assert client.movements() == [CHARGE]


def test_what_ocr_refuses_before_the_charge_a_job_does_too(client):
    assert problem(client.post("/jobs", content=b"words")) == (415, "unsupported_format")
    capped = client.post("/jobs", content=TWELVE, headers={"Max-Credits": "77"})
    assert problem(capped) == (402, "price_above_cap")
    assert client.movements() == []


FAULTS = {
    "a count that lies": (build_pdf(13, count=12), "page_count_mismatch"),
    "a batch is short": (scripted(TWELVE, from_page=11, numbers=[11]), "page_count_mismatch"),
    "a page comes twice": (scripted(TWELVE, from_page=11, numbers=[1, 11]), "page_count_mismatch"),
    "illegible on the whole": (scripted(TWELVE, illegible=[*range(3, 11)]), "illegible_document"),
    "a batch keeps failing": (scripted(TWELVE, from_page=11, fail="crash"), "internal_error"),
}


@pytest.mark.parametrize(("document", "reason"), FAULTS.values(), ids=list(FAULTS))
def test_a_fault_refunds_the_whole_job(server, client, document, reason):
    job_id = client.submit(document)

    def has_ended():
        clock.skip_backoff(server.settings["database_url"], job_id)
        return client.job(job_id)["closed_at"]

    eventually(has_ended)
    job = client.job(job_id)
    assert (job["state"], job["reason"], job["result"]) == ("refunded", reason, None)
    assert client.movements() == [CHARGE, ("refund", "78", reason)]


def test_one_illegible_batch_does_not_refund_a_legible_job(client):
    job = client.ended(client.submit(scripted(TWELVE, illegible=[1, 2, 3, 4, 5])))
    assert job["state"] == "settled"


@pytest.fixture
def api_server(dsn):
    """A server that takes jobs and leaves them to workers."""
    with Server(
        database_url=dsn, jobs=False, lease_seconds=1, max_open_jobs=3, max_wasted_pages=5
    ) as server:
        yield server


@pytest.mark.slow
def test_waiting_jobs_are_bounded_never_swept_and_queued_fairly(api_server, gate):
    greedy, modest = api_server.account(), api_server.account()
    backlog = [greedy.submit(scripted(build_pdf(30), gate=gate)) for _ in "123"]
    assert problem(greedy.post("/jobs", content=TWELVE)) == (429, "too_many_requests")
    assert greedy.balance() == "415"
    late = modest.submit(build_pdf(10))

    # Once a charge made after them has been swept, the jobs have outlived a lease.
    dsn = api_server.settings["database_url"]
    sql(
        dsn,
        "SELECT open_charge(gen_random_uuid(), 2, 1, 0, NULL, 'pdf', 'p', '1 s', NULL, NULL, 9)",
    )
    eventually(lambda: modest.entries(kind="refund"))
    assert modest.job(late)["state"] == "queued"

    with Worker(**api_server.settings):
        assert modest.ended(late)["state"] == "settled"  # While the backlog cannot move.
        gate.touch()
        assert {greedy.ended(job_id)["state"] for job_id in backlog} == {"settled"}


def test_a_job_past_its_deadline_is_refunded(dsn):
    with Server(database_url=dsn, jobs=False, lease_seconds=1, job_hours=0.0002) as server:
        client = server.account()
        job = client.ended(client.submit(TWELVE))
        assert (job["reason"], rows_kept(server, job["id"])) == ("abandoned", [])


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGTERM, signal.SIGSTOP])
@pytest.mark.slow
def test_a_lost_worker_costs_only_its_current_batch(api_server, gate, tmp_path, blow):
    client, journal = api_server.account(), tmp_path / "journal"
    job_id = client.submit(scripted(TWELVE, began=journal, from_page=11, gate=gate))
    with Worker(**api_server.settings) as first:
        eventually(lambda: client.job(job_id)["pages_done"] == 10 and "11" in journal.read_text())
        first.process.send_signal(blow)
        with Worker(**api_server.settings):
            eventually(lambda: journal.read_text().count("11") == 2)
            gate.touch()
            first.process.send_signal(signal.SIGCONT)  # Now both finish the same batch.
            job = client.ended(job_id)
    assert [page["number"] for page in job["result"]["pages"]] == [*range(1, 13)]
    assert sorted(map(int, journal.read_text().split())) == [1, 6, 11, 11]
    assert client.movements() == [CHARGE]
    assert pagemeter("audit", **api_server.settings).returncode == 0


@pytest.mark.slow
def test_a_batch_that_kills_its_workers_ends_in_a_refund(api_server):
    client, deaths = api_server.account(), 0
    job_id = client.submit(scripted(build_pdf(2), fail="die"))
    bystander = api_server.account()
    healthy = bystander.submit(scripted(build_pdf(1), seconds=0.3))
    while not client.job(job_id)["closed_at"]:
        with Worker(**api_server.settings) as worker:
            eventually(lambda: worker.process.poll() or client.job(job_id)["closed_at"])
            deaths += worker.process.poll() == 1
    assert (deaths, client.job(job_id)["reason"]) == (4, "provider_failed")
    assert client.balance() == "1000"
    assert bystander.job(healthy)["state"] != "refunded"


@pytest.mark.slow
def test_queued_jobs_wait_once_the_allowance_of_waste_is_used_up(api_server, gate, tmp_path):
    client = api_server.account()
    wasted = client.submit(scripted(TWELVE, gate=gate, began=tmp_path / "began"))
    later = client.submit(build_pdf(1))
    with Worker(**api_server.settings):
        eventually((tmp_path / "began").exists)
        client.delete(f"/jobs/{wasted}")
        gate.touch()
        other = api_server.account()
        other.ended(other.submit(scripted(TWELVE, seconds=0.1)))
    assert client.job(later)["state"] == "queued"


def test_a_job_that_cannot_be_enqueued_is_not_charged(api_server):
    client, dsn = api_server.account(), api_server.settings["database_url"]
    sql(dsn, "ALTER TABLE pgqueuer ADD CHECK (false)")
    assert client.post("/jobs", content=TWELVE).is_server_error
    assert (client.movements(), sql(dsn, "SELECT 1 FROM jobs")) == ([], [])

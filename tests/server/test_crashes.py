"""Servers that die, freeze and stop, and a database that goes away."""

import signal
import time

import psutil
import pytest

from pagemeter.db.embedded import EmbeddedServer
from tests.fixtures.pdf import build_pdf
from tests.support import wire
from tests.support.postgres import Relay, crash, sql
from tests.support.scripted import scripted
from tests.support.servers import Server, eventually, pagemeter, problem

pytestmark = pytest.mark.slow

TWO = build_pdf(pages=2)
CHARGE = ("charge", "-13", None)


def test_a_long_honest_read_is_never_swept(short_lease_server, gate, threads):
    client = short_lease_server.account(concurrency=1)
    reading = threads.submit(client.ocr, scripted(TWO, gate=gate))
    client.charged()
    short_lease_server.process.send_signal(
        signal.SIGSTOP
    )  # A pause costs nothing, unless another sweeps.
    time.sleep(1.2 * short_lease_server.settings["lease_seconds"])
    short_lease_server.process.send_signal(signal.SIGCONT)
    time.sleep(2 * short_lease_server.settings["lease_seconds"])
    assert problem(client.ocr(TWO)) == (429, "too_many_requests")
    gate.touch()
    assert reading.result().status_code == 200


def test_a_frozen_or_dead_holder_is_swept_and_delivers_nothing(short_lease_server, gate, threads):
    client = short_lease_server.account(concurrency=1)
    abandoned = [CHARGE, ("refund", "13", "abandoned")]
    with Server(**short_lease_server.settings) as doomed:
        reading = threads.submit(doomed.client(client.key).ocr, scripted(TWO, gate=gate))
        client.charged()
        doomed.process.send_signal(signal.SIGSTOP)
        gate.touch()
        eventually(lambda: client.movements() == abandoned)
        doomed.process.send_signal(signal.SIGCONT)
        assert problem(reading.result()) == (503, "abandoned")
        assert reading.result().json()["refunded"] is True

        threads.submit(doomed.client(client.key).ocr, scripted(TWO, seconds=60))
        client.charged(2)
        workers = psutil.Process(doomed.process.pid).children()
        doomed.process.kill()
        eventually(lambda: client.movements() == abandoned * 2)
        assert psutil.wait_procs(workers, timeout=10)[1] == []
    assert client.ocr(TWO).status_code == 200


def test_sigterm_drains_and_then_refunds_what_is_left(server, client, gate, threads):
    with Server(**server.settings, drain_seconds=1.5) as leaving:
        there = leaving.client(client.key)
        quick = threads.submit(there.ocr, scripted(TWO, gate=gate))
        slow = threads.submit(there.ocr, scripted(TWO, seconds=60))
        with wire.post(there, "/ocr", scripted(TWO, seconds=60), {"Idempotency-Key": "k"}):
            client.charged(3)
        with wire.begin_post(there, "/ocr", {"Content-Length": 1000}) as stalled:
            leases = "SELECT * FROM leases JOIN accounts a ON a.id = account_id WHERE name = $1"
            eventually(lambda: len(sql(server.settings["database_url"], leases, client.name)) == 4)
            leaving.process.terminate()
            eventually(lambda: leaving.events(event="stopping"))
            gate.touch()
            assert wire.answer(stalled)[0] == 503
        assert leaving.process.wait(30) == 0
        assert quick.result().status_code == 200
        assert problem(slow.result()) == (503, "unavailable")
        assert slow.result().json()["refunded"] is True
    assert client.balance() == "987"


def test_a_stalled_upload_times_out_and_frees_its_lease(short_lease_server):
    client = short_lease_server.account(concurrency=1)
    with wire.begin_post(client, "/ocr", {"Content-Length": 1000}) as stalled:
        stalled.sendall(b"%PDF-")
        assert wire.answer(stalled)[1]["code"] == "upload_timeout"
    assert client.ocr(TWO).status_code == 200


def test_the_service_outlives_its_database(tmp_path, gate, threads):
    with EmbeddedServer(tmp_path).joined() as postgres:
        with Server(database_url=postgres.dsn, lease_seconds=1) as server:
            client = server.account()
            reading = threads.submit(client.ocr, scripted(TWO, gate=gate))
            client.charged()
            crash(postgres)
            for refused in (client.ocr(TWO), client.get("/balance"), client.get("/readyz")):
                assert problem(refused) == (503, "unavailable")
                assert "Retry-After" in refused.headers
            assert client.get("/healthz").status_code == 200
            gate.touch()
            assert problem(reading.result()) == (503, "unavailable")
            assert reading.result().json()["refunded"] is False

            postgres.ensure_running()
            eventually(lambda: client.movements() == [CHARGE, ("refund", "13", "abandoned")])
            assert client.ocr(TWO).status_code == 200
        assert pagemeter("audit", database_url=postgres.dsn).returncode == 0


def test_an_embedded_database_that_dies_is_started_again(tmp_path):
    with (
        Server(data_dir=tmp_path, lease_seconds=1) as server,
        EmbeddedServer(tmp_path).joined() as postgres,
    ):
        crash(postgres)
        eventually(lambda: server.client().get("/readyz").status_code == 200)


@pytest.fixture(scope="module")
def relayed(server):
    with Relay(server.settings["database_url"]) as relay, Server(database_url=relay.dsn) as behind:
        yield relay, behind


def test_a_billed_request_takes_three_round_trips(relayed):
    relay, server = relayed
    client = server.account()
    trips = []
    for number in range(15):  # The first on each connection prepare their statements.
        before = relay.round_trips
        assert client.ocr(TWO, {"Idempotency-Key": str(number)}).status_code == 200
        trips.append(relay.round_trips - before)
    assert sorted(trips)[7] == 3


def test_a_charge_whose_answer_is_lost_is_refunded(relayed):
    relay, server = relayed
    client = server.account()
    relay.lose_answer_holding(b"charged")
    response = client.ocr(TWO)
    assert (problem(response), response.json()["refunded"]) == ((503, "unavailable"), True)
    assert client.movements() == [CHARGE, ("refund", "13", "unavailable")]


def test_a_job_whose_commit_is_not_confirmed_is_found(relayed, gate):
    relay, server = relayed
    client = server.account()
    relay.lose_answer_holding(b"COMMIT")
    job_id = client.submit(scripted(TWO, gate=gate))
    assert relay.to_lose is None
    gate.touch()
    assert client.ended(job_id)["state"] == "settled"
    assert client.movements() == [CHARGE]


def test_the_caller_is_told_the_reason_of_a_refund_made_elsewhere(
    short_lease_server, gate, threads
):
    client, dsn = short_lease_server.account(), short_lease_server.settings["database_url"]
    reading = threads.submit(client.ocr, scripted(TWO, gate=gate))
    sql(dsn, "SELECT refund_charge($1, 'provider_timeout', 'Too slow.', 0)", client.charged())
    assert problem(reading.result()) == (504, "provider_timeout")
    assert reading.result().json().items() >= {"detail": "Too slow.", "refunded": True}.items()


def test_a_settle_whose_answer_is_lost_is_delivered(relayed):
    relay, server = relayed
    client = server.account()
    relay.lose_answer_holding(b"settled")
    assert client.ocr(TWO).status_code == 200
    assert (relay.to_lose, client.movements()) == (None, [CHARGE])
    assert sql(relay.dsn, "SELECT * FROM leases") == []

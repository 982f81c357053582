"""Costly files, against the real engine with small limits."""

import psutil
import pytest

from pagemeter.settings import MIB
from tests.fixtures import costly
from tests.fixtures.damaged import image_pdf
from tests.fixtures.pdf import build_pdf
from tests.support import wire
from tests.support.postgres import create_database, sql
from tests.support.servers import PAGEMETER, Server, eventually, problem

pytestmark = pytest.mark.slow

BLANK = build_pdf(1)


@pytest.fixture(scope="module")
def server(postgres):
    limits = {"max_wasted_cpu_seconds": 0.2, "max_free_cpu_seconds": 0.2}
    limits |= {"max_worker_bytes": 600 * MIB, "page_seconds": 3600}
    with Server(PAGEMETER, database_url=create_database(postgres), **limits) as started:
        yield started


def cpu_seconds(server):
    return sum(child.cpu_times().user for child in psutil.Process(server.process.pid).children())


def is_out_of_allowance(server, client, kind):
    query = "SELECT cpu_allowance_wait(id, $2) FROM accounts WHERE name = $1"
    return sql(server.settings["database_url"], query, client.name, kind)[0][0]


def wait_for_work(server):
    """Longer than a worker takes to start."""
    began = cpu_seconds(server)
    eventually(lambda: cpu_seconds(server) > began + 1)


def test_too_much_memory_is_a_422_and_counts_as_waste(server, client):
    refused = client.ocr(costly.nested_forms())
    assert problem(refused) == (422, "unreadable_document")
    assert "more memory" in refused.json()["detail"]
    assert client.balance() == "1000"
    assert problem(client.ocr(BLANK)) == (429, "too_many_requests")
    assert client.post("/quote", content=BLANK).status_code == 200


def test_a_page_that_crashes_pdfium_is_a_422(server, client):
    refused = client.ocr(image_pdf("JPXDecode", ImageMask=True))
    assert problem(refused) == (422, "unreadable_document")
    eventually(lambda: "page 1: the worker ended" in server.logged)


@pytest.mark.parametrize(("route", "kind"), [("/ocr", "waste"), ("/preview", "free")])
def test_abandoned_work_stops_and_is_metered(server, client, route, kind):
    with wire.post(client, route, costly.slow_to_draw()):
        wait_for_work(server)
        assert server.account().ocr(BLANK).status_code == 200
    eventually(lambda: is_out_of_allowance(server, client, kind))
    refused = client.post(route, content=BLANK)
    assert problem(refused) == (429, "too_many_requests")
    assert 0 < int(refused.headers["Retry-After"]) <= 3600
    assert client.post("/ocr" if kind == "free" else "/quote", content=BLANK).status_code == 200


def test_a_costly_job_stalls_no_other_and_leaves_nothing_when_cancelled(server, client):
    job_id = client.submit(costly.slow_to_draw(pages=60))
    wait_for_work(server)
    other = server.account()
    assert other.ended(other.submit(BLANK))["state"] == "settled"
    client.delete(f"/jobs/{job_id}")
    [(messages,)] = sql(server.settings["database_url"], "SELECT count(*) FROM pgqueuer")
    assert messages <= 3  # Those that the worker holds.
    eventually(lambda: is_out_of_allowance(server, client, "waste"))
    assert not is_out_of_allowance(server, other, "waste")

"""A job's file name is kept as long as its result, or for a while if the job failed."""

from datetime import timedelta
from urllib.parse import quote

import pytest

from pagemeter.storage import file_names, results
from tests.fixtures.pdf import build_pdf
from tests.support.postgres import sql
from tests.support.scripted import scripted
from tests.support.servers import eventually, in_transaction, problem

NAME = "Счёт 100%.pdf"
NAMED = {"Pagemeter-File-Name": quote(NAME)}


def stored(server, job_id):
    query = "SELECT name FROM file_names WHERE charge_id = $1"
    return [name for (name,) in sql(server.settings["database_url"], query, job_id)]


def test_the_name_is_listed_until_the_result_is_deleted(server, client):
    job = client.ended(client.submit(build_pdf(1), NAMED, include="pdf"))
    [listed] = client.get("/jobs").json()["jobs"]
    assert (
        (job["file_name"], job["has_pdf"])
        == (listed["file_name"], listed["has_pdf"])
        == (NAME, True)
    )
    assert stored(server, job["id"]) == [NAME]
    client.delete(f"/charges/{job['id']}/result").raise_for_status()
    assert (client.job(job["id"])["file_name"], stored(server, job["id"])) == (None, [])


def test_the_name_expires_with_the_result(short_lease_server):
    """The default server is audited, and a result that expires early would fail that."""
    server, client = short_lease_server, short_lease_server.account()
    job_id, dsn = client.submit(build_pdf(1), NAMED), server.settings["database_url"]
    client.ended(job_id)
    sql(dsn, "UPDATE results SET expires_at = now() WHERE charge_id = $1", job_id)
    assert client.job(job_id)["file_name"] is None
    in_transaction(dsn, lambda tx: results.purge(tx, idle=timedelta(0)))
    eventually(lambda: stored(server, job_id) == [])  # The server's own purge may hold the row.


@pytest.mark.parametrize("end", ["purge", "delete", "erase"])
def test_a_failed_job_keeps_its_name_for_a_while(server, client, end):
    dsn, week = server.settings["database_url"], timedelta(days=7)
    job_id = client.submit(scripted(build_pdf(1), fail="unreadable_document"), NAMED)
    assert client.ended(job_id).items() >= {"state": "refunded", "file_name": NAME}.items()
    in_transaction(dsn, lambda tx: file_names.purge(tx, week))
    assert client.get("/jobs").json()["jobs"][0]["file_name"] == NAME
    if end == "purge":
        query = (
            "UPDATE file_names SET refunded_at = refunded_at - $2::interval WHERE charge_id = $1"
        )
        sql(dsn, query, job_id, week)
        in_transaction(dsn, lambda tx: file_names.purge(tx, week))
    elif end == "delete":
        client.delete(f"/jobs/{job_id}").raise_for_status()
    else:
        server.admin().delete(f"/admin/accounts/{client.name}").raise_for_status()
    assert stored(server, job_id) == []


def test_a_receipt_tells_of_its_pdf_and_of_what_a_fetch_will_do(client):
    def status(charge_id):
        receipt = client.get(f"/charges/{charge_id}").json()
        return receipt["has_pdf"], receipt["result_hours_once_fetched"]

    assert status(client.ocr(build_pdf(1), include="pdf").json()["id"]) == (True, None)
    job_id = client.submit(build_pdf(1))
    eventually(lambda: status(job_id) == (False, 24))
    client.job(job_id)
    assert status(job_id) == (False, None)


def test_a_cancel_deletes_the_name(server, client, gate):
    job_id = client.submit(scripted(build_pdf(1), gate=gate), NAMED)
    assert client.job(job_id)["file_name"] == NAME
    assert client.delete(f"/jobs/{job_id}").json()["file_name"] is None
    assert stored(server, job_id) == []


@pytest.mark.parametrize("name", ["a%00b", "a%0Ab", "x" * 201])
def test_a_bad_name_is_refused_for_free(client, name):
    answer = client.post("/jobs", content=build_pdf(1), headers={"Pagemeter-File-Name": name})
    assert problem(answer) == (400, "invalid_request")
    assert client.movements() == []

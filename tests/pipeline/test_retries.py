"""Idempotency keys, clients that hang up, and the results that they come back for."""

import pytest

from tests.fixtures.pdf import build_pdf
from tests.support import wire
from tests.support.postgres import sql
from tests.support.scripted import scripted
from tests.support.servers import eventually, problem

TWO = build_pdf(pages=2)
KEY = {"Idempotency-Key": "order-1"}
CHARGE = ("charge", "-13", None)


def test_a_repeat_is_replayed_even_with_nothing_left(server):
    client = server.account(credits="13")
    first = client.ocr(TWO, KEY)
    again = client.post("/ocr", files={"file": TWO}, headers=KEY | {"Max-Credits": "0"})
    assert (again.status_code, again.content) == (200, first.content)
    assert again.headers["Idempotent-Replayed"] == "true"
    assert "Idempotent-Replayed" not in first.headers
    assert client.movements() == [CHARGE]


def test_a_key_belongs_to_its_account(server, client):
    assert client.ocr(TWO, KEY).json()["id"] != server.account().ocr(TWO, KEY).json()["id"]


@pytest.mark.parametrize(
    ("document", "options"),
    [(TWO + b"\n", {}), (TWO, {"pages": "1"}), (TWO, {"mode": "ocr"}), (TWO, {"language": "de"})],
    ids=["bytes", "pages", "mode", "language"],
)
def test_a_key_cannot_be_used_for_another_request(client, document, options):
    client.ocr(TWO, KEY)
    assert problem(client.ocr(document, KEY, **options)) == (422, "idempotency_key_reused")
    assert client.movements() == [CHARGE]


@pytest.mark.parametrize("key", ["", '""', "k" * 256, "é".encode()])
def test_a_key_that_cannot_be_kept_is_refused(client, key):
    assert problem(client.ocr(TWO, {"Idempotency-Key": key})) == (400, "invalid_request")


@pytest.mark.parametrize(
    ("bare", "quoted"), [("k", '"k"'), ('a"\\', r'"a\"\\"'), ("k" * 255, f'"{"k" * 255}"')], ids=len
)
def test_a_key_in_quotes_is_the_same_key(client, bare, quoted):
    first, again = (client.ocr(TWO, {"Idempotency-Key": key}) for key in (bare, quoted))
    assert first.json()["id"] == again.json()["id"]


def test_a_key_is_free_again_after_a_refund(client):
    for _ in range(2):
        assert problem(client.ocr(scripted(TWO, numbers=[]), KEY)) == (502, "page_count_mismatch")
    assert client.ocr(TWO, KEY).status_code == 200
    assert client.balance() == "987"


def test_a_deleted_result_is_gone_and_not_sold_again(server, client):
    result = client.ocr(TWO, KEY).json()
    path = f"/charges/{result['id']}/result"
    for method in ("GET", "DELETE"):
        assert problem(server.account().request(method, path)) == (404, "not_found")
    assert client.get(path).json() == result
    assert client.get(path, headers={"Accept": "text/plain"}).text == "page 1\n\fpage 2\n"

    assert [client.delete(path).status_code for _ in range(2)] == [204, 204]
    assert problem(client.get(path)) == problem(client.ocr(TWO, KEY)) == (410, "result_gone")
    assert client.movements() == [CHARGE]


def test_an_expired_result_is_purged_with_its_key(short_lease_server):
    client, dsn = short_lease_server.account(), short_lease_server.settings["database_url"]
    charge_id = client.ocr(TWO, KEY).json()["id"]
    sql(dsn, "UPDATE results SET expires_at = now() WHERE charge_id = $1", charge_id)
    assert problem(client.get(f"/charges/{charge_id}/result")) == (410, "result_gone")
    for table in ("results", "idempotency_keys"):
        query = f"SELECT 1 FROM {table} WHERE charge_id = $1"
        eventually(lambda query=query: not sql(dsn, query, charge_id))
    assert client.ocr(TWO, KEY).json()["id"] != charge_id


def test_a_client_that_hangs_up_is_refunded(client, gate):
    with wire.post(client, "/ocr", scripted(TWO, gate=gate)):
        charge_id = client.charged()
    eventually(lambda: client.movements() == [CHARGE, ("refund", "13", "cancelled")])
    assert problem(client.get(f"/charges/{charge_id}/result")) == (404, "not_found")


def test_with_a_key_the_work_goes_on_and_a_retry_collects_it(client, gate):
    document = scripted(TWO, gate=gate)
    with wire.post(client, "/ocr", document, KEY):
        charge_id = client.charged()
    assert problem(client.ocr(document, KEY)) == (409, "request_in_progress")
    assert problem(client.get(f"/charges/{charge_id}/result")) == (409, "request_in_progress")
    gate.touch()
    assert eventually(lambda: client.ocr(document, KEY).json().get("id")) == charge_id
    assert client.movements() == [CHARGE]

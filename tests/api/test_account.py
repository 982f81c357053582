"""Keys, the ledger, and what one account can see of another."""

import pytest

from pagemeter.accounts import keys
from tests.fixtures.pdf import build_pdf
from tests.support.postgres import sql
from tests.support.servers import in_transaction, problem

ONE = build_pdf(pages=1)
FALSE_COUNT = build_pdf(pages=2, count=b"1")


@pytest.mark.parametrize(
    "authorization", [None, "Bearer", "Bearer pm_wrong", "Basic YTpi", b"Bearer \xff"]
)
@pytest.mark.parametrize(("method", "path"), [("POST", "/ocr"), ("GET", "/ledger")])
def test_a_bad_key_is_unauthorized(server, method, path, authorization):
    headers = {"Authorization": authorization} if authorization else {}
    response = server.client().request(method, path, headers=headers)
    assert problem(response) == (401, "unauthorized")
    assert response.headers["WWW-Authenticate"] == "Bearer"


def test_a_key_is_stored_hashed_and_can_be_revoked(server, client):
    dsn = server.settings["database_url"]
    secret = client.key.rpartition("_")[2]
    assert secret not in str(sql(dsn, "SELECT k::text FROM api_keys k")[-1][0])
    in_transaction(dsn, lambda tx: keys.revoke(tx, client.key))
    assert problem(client.get("/balance")) == (401, "unauthorized")
    assert problem(client.ocr(ONE)) == (401, "unauthorized")


def test_an_admin_key_cannot_spend(server):
    key = in_transaction(server.settings["database_url"], lambda tx: keys.create(tx, None))
    assert problem(server.client(key.api_key).ocr(ONE)) == (403, "forbidden")


def test_anothers_charge_does_not_exist(server, client):
    charge_id = client.ocr(ONE).json()["id"]
    other = server.account()
    assert problem(other.get(f"/charges/{charge_id}")) == (404, "not_found")
    assert problem(other.get("/charges/nonsense")) == (404, "not_found")
    assert other.entries(charge_id=charge_id) == []


def test_the_ledger_pages_and_filters(client):
    client.ocr(ONE)
    refunded = client.ocr(FALSE_COUNT).json()["charge_id"]
    client.ocr(ONE)

    entries = client.entries()
    assert [(e["kind"], e["amount"], e["balance_after"]) for e in entries] == [
        ("charge", "-6.5", "987"),
        ("refund", "6.5", "993.5"),
        ("charge", "-6.5", "987"),
        ("charge", "-6.5", "993.5"),
        ("grant", "1000", "1000"),
    ]
    first = client.get("/ledger", params={"limit": 3}).json()
    last = client.get("/ledger", params={"limit": 2, "cursor": first["next"]}).json()
    assert (first["entries"] + last["entries"], last["next"]) == (entries, None)

    assert client.entries(kind="refund") == entries[1:2]
    assert client.entries(charge_id=refunded) == entries[1:3]
    assert client.entries(since=entries[2]["created_at"]) == entries[:3]
    assert client.entries(until=entries[2]["created_at"]) == entries[3:]
    assert client.entries(since="2020-01-01") == entries


@pytest.mark.parametrize(
    "query",
    [
        "limit=0",
        "limit=1001",
        "kind=gift",
        "cursor=x",
        "cursor=" + "9" * 30,
        "since=soon",
        "since=0001-01-01T00:00:00%2B10:00",
        "charge_id=1",
        "order=asc",
    ],
)
def test_a_bad_filter_is_named(client, query):
    response = client.get(f"/ledger?{query}")
    assert problem(response) == (400, "invalid_request")
    assert response.json()["detail"].startswith(query.partition("=")[0])


def test_probes_need_no_key_and_unknown_routes_get_problems(server):
    anyone = server.client()
    assert anyone.get("/healthz").json() == anyone.get("/readyz").json() == {"status": "ok"}
    assert problem(anyone.get("/nowhere")) == (404, "not_found")
    assert problem(anyone.get("/ocr")) == (405, "method_not_allowed")
    assert anyone.get("/ocr").headers["Allow"] == "POST"

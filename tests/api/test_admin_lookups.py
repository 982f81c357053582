"""The routes behind the console's screens for an operator."""

from datetime import UTC, datetime, timedelta

import pytest
from standardwebhooks import Webhook

from tests.fixtures.pdf import build_pdf
from tests.support.postgres import sql
from tests.support.scripted import scripted
from tests.support.servers import eventually, problem
from tests.webhooks.test_sender import listening

INVALID = (400, "invalid_request")


@pytest.fixture
def admin(server):
    return server.admin()


def test_keys_are_found_by_any_prefix_and_paged(admin, client):
    def ids(**params):
        return [key["id"] for key in admin.get("/admin/keys", params=params).json()["keys"]]

    key_id = client.key[:13]
    assert ids(prefix=key_id[:11]) == ids(prefix=key_id[3:].upper()) == [key_id]
    assert ids(prefix=key_id, admin=True) == ids(prefix="%") == []
    assert admin.key[:13] in ids(admin=True)
    admin.patch(f"/admin/keys/{key_id}", json={"name": f"Büro {key_id[::-1]}"})
    for typed in (client.name[1:].upper(), f"BÜRO {key_id[::-1]}", key_id[4:]):
        assert ids(search=typed) == [key_id]
    assert ids(search=f"{client.name[:-1]}.") == ids(search="(a[ \\ß*") == []
    first = admin.get("/admin/keys", params={"limit": 1}).json()
    assert [first["next"], *ids(cursor=first["next"])] == ids() == ids(prefix="p")


def test_a_changed_budget_applies_at_once_and_keeps_the_name(admin, client):
    path = f"/admin/keys/{client.key[:13]}"
    admin.patch(path, json={"name": "scanner"})
    assert admin.patch(path, json={"budget": "6"}).json()["name"] == "scanner"
    assert client.ocr(build_pdf(1)).status_code == 402
    assert admin.patch(path, json={"budget": None}).json()["budget"] is None
    assert client.ocr(build_pdf(1)).status_code == 200
    assert problem(admin.patch(f"/admin/keys/{admin.key[:13]}", json={"budget": "1"})) == INVALID


def test_a_budget_can_be_lowered_below_what_is_spent(admin, client, gate):
    job_id = client.submit(scripted(build_pdf(2), gate=gate))
    key = admin.patch(f"/admin/keys/{client.key[:13]}", json={"budget": "10"}).json()
    assert (key["budget"], key["spent"]) == ("10", "13")
    assert client.ocr(build_pdf(1)).json()["detail"].endswith("the key's budget has 0 left.")
    client.delete(f"/jobs/{job_id}").raise_for_status()
    assert client.ocr(build_pdf(1)).status_code == 200


def test_an_admin_key_cannot_make_one_that_outlives_it(server, admin):
    tomorrow = (datetime.now(UTC) + timedelta(days=1)).isoformat()
    assert admin.post("/admin/keys").json()["expires_at"] is None
    brief = admin.post("/admin/keys", json={"expires_at": tomorrow}).json()
    for asked in ({}, {"expires_at": "2999-01-01T00:00:00Z"}):
        made = server.client(brief["api_key"]).post("/admin/keys", json=asked).json()
        assert (made["account"], made["expires_at"]) == (None, brief["expires_at"])


def test_a_charge_is_found_by_the_start_of_its_id(server, admin, client):
    for pages in (1, 2):
        client.ocr(build_pdf(pages))
    charge = client.charged(2)
    for typed in (charge, charge[:8], charge[:13].upper()):
        assert [entry["charge_id"] for entry in client.entries(charge_id=typed)] == [charge]
        [found] = admin.get("/admin/charges", params={"id": typed}).json()["charges"]
        assert (found["id"], found["account"]) == (charge, client.name)
    assert server.account().entries(charge_id=charge[:8]) == []
    assert problem(client.get("/ledger", params={"charge_id": "scan.pdf"})) == INVALID


def test_the_ledger_is_filtered_by_key_and_by_reference(server, admin, client):
    home = f"/admin/accounts/{client.name}"
    other = server.client(admin.post(f"{home}/keys").json()["api_key"])
    other.ocr(scripted(build_pdf(3), unread=[2]))
    admin.post(f"/admin/charges/{client.charged()}/credit")
    client.ocr(build_pdf(1))
    assert [e["amount"] for e in client.entries(key=other.key[:13])] == ["13", "6.5", "-19.5"]
    assert [e["amount"] for e in client.entries(key=client.key[:13])] == ["-6.5"]
    assert server.account().entries(key=client.key[:13]) == []
    grant = admin.post(f"{home}/credits", json={"amount": "5", "reference": "wire 7"}).json()
    assert (client.entries(reference="wire 7"), client.entries(reference="wire")) == ([grant], [])


def test_a_refund_rate_lists_its_refunds(server, admin, client):
    other, path = server.account(), "/admin/refunds/unread_pages"
    for caller in (client, other, client):
        caller.ocr(scripted(build_pdf(3), unread=[2]))
    client.ocr(build_pdf(3, count=2))
    first = admin.get(path, params={"limit": 2}).json()
    rest = admin.get(path, params={"cursor": first["next"], "limit": 1000}).json()
    listed = first["refunds"] + rest["refunds"]
    assert [each["account"] for each in listed[:3]] == [client.name, other.name, client.name]
    assert (listed[1]["charge_id"], listed[1]["credits"]) == (other.charged(), "6.5")
    assert admin.get(path, params={"until": "2020-01-01"}).json() == {"refunds": [], "next": None}


def test_an_admin_sees_what_expires(admin, client):
    home = f"/admin/accounts/{client.name}"
    admin.post(f"{home}/credits", json={"amount": "5", "expires_at": "2999-01-01T00:00:00Z"})
    [part] = admin.get(f"{home}/expiring").json()["expiring"]
    assert [part] == client.get("/balance").json()["expiring"]


def test_usage_follows_a_time_zone(server, client):
    client.ocr(scripted(build_pdf(3), unread=[2]))
    client.ocr(build_pdf(3, count=2))
    sql(
        server.settings["database_url"],
        "UPDATE ledger_entries SET created_at = '2026-07-02 06:30Z'"
        " WHERE account_id = (SELECT id FROM accounts WHERE name = $1)",
        client.name,
        unguarded=True,
    )

    def busy_days(zone):
        period = {"since": "2026-07-01", "until": "2026-07-04", "time_zone": zone}
        return [day for day in client.get("/usage", params=period).json()["days"] if day["charges"]]

    totals = {"charges": 2, "pages": 5, "charged": "32.5"}
    totals |= {"refunds": 2, "refunded_pages": 3, "refunded": "19.5"}
    totals |= {"credited_back_pages": 0, "credited_back": "0"}
    assert busy_days("America/Los_Angeles") == [{"date": "2026-07-01", **totals}]
    assert busy_days("Asia/Calcutta") == [{"date": "2026-07-02", **totals}]
    assert problem(client.get("/usage", params={"time_zone": "Mars"})) == INVALID


def test_a_test_event_is_signed_and_its_outcome_told(admin, client):
    home = f"/admin/accounts/{client.name}"
    assert problem(admin.post(f"{home}/webhook-test")) == (409, "conflict")
    with listening() as receiver:
        secret = admin.patch(home, json={"webhook_url": receiver.url}).json()["webhook_secret"]
        receiver.statuses = [410]
        outcomes = [admin.post(f"{home}/webhook-test").json() for _ in range(2)]
    assert outcomes == [
        {"url": receiver.url, "delivered": False, "cause": "the answer was 410"},
        {"url": receiver.url, "delivered": True, "cause": None},
    ]
    event = Webhook(secret).verify(*receiver.calls[1][1:])
    assert (event["type"], event["account"], event["data"]) == ("webhook.test", client.name, {})
    assert admin.get(home).json()["webhook_disabled_at"] is None


def test_a_failed_delivery_is_listed_until_it_is_delivered(server, admin, client):
    def listed(account=client.name, **params):
        return admin.get("/admin/webhook-failures", params={"account": account, **params}).json()

    with listening() as receiver:
        admin.patch(f"/admin/accounts/{client.name}", json={"webhook_url": receiver.url})
        receiver.statuses = [503] * 1000
        for pages in (3, 4):
            client.ocr(build_pdf(pages, count=2))
        eventually(lambda: len(listed()["failures"]) == 2)
        first = listed(limit=1)
        failures = first["failures"] + listed(cursor=first["next"])["failures"]
        assert {each["id"] for each in failures} == {h["webhook-id"] for *_, h in receiver.calls}
        assert {(f["type"], f["cause"]) for f in failures} == {
            ("charge.refunded", "the answer was 503")
        }
        assert listed(server.account().name)["failures"] == []
        receiver.statuses = []
        eventually(lambda: not listed()["failures"])

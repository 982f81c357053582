"""Keys' budgets and expiries, the attribution of charges, and suspended accounts."""

import json
from collections import Counter

import pytest

from tests.fixtures.pdf import build_pdf
from tests.support.postgres import sql
from tests.support.scripted import scripted
from tests.support.servers import eventually, pagemeter, problem
from tests.upgrade.samples import data_url

PAGE = build_pdf(pages=1)


@pytest.fixture
def admin(server):
    return server.admin()


@pytest.fixture
def owner(server):
    return server.account(concurrency=64)


@pytest.fixture
def new_key(server, admin, owner):
    def new_key(**settings):
        made = admin.post(f"/admin/accounts/{owner.name}/keys", json=settings).raise_for_status()
        client = server.client(made.json()["api_key"])
        client.id = made.json()["id"]
        client.shown = lambda: admin.get(f"/admin/keys/{client.id}").json()
        return client

    return new_key


@pytest.fixture
def change(server):
    return lambda *args: sql(server.settings["database_url"], *args, unguarded=True)


def test_no_race_overspends_a_budget(new_key, owner, threads):
    key = new_key(budget="35")
    answers = list(threads.map(key.ocr, [PAGE] * 24))
    assert Counter(answer.status_code for answer in answers) == {200: 5, 402: 19}
    assert problem(refused := key.ocr(PAGE)) == (402, "key_budget_exceeded")
    assert refused.json()["detail"].endswith("the key's budget has 2.5 left.")
    assert (key.shown()["spent"], owner.balance()) == ("32.5", "967.5")
    assert owner.ocr(PAGE).status_code == 200


def test_refunds_give_the_budget_back_and_a_replay_needs_none(new_key):
    key, once = new_key(budget="19.5"), {"Idempotency-Key": "k"}
    assert key.ocr(build_pdf(pages=3, count=2)).json()["refunded"]
    assert key.shown()["spent"] == "0"
    key.ocr(scripted(build_pdf(pages=3), unread=[2]))
    assert key.shown()["spent"] == "13"
    assert [key.ocr(PAGE, headers).status_code for headers in (once, once, {})] == [200, 200, 402]


@pytest.mark.parametrize(("period", "days"), [("day", 1), ("month", 31)])
def test_a_new_period_has_a_new_budget_which_old_refunds_do_not_add_to(
    new_key, change, gate, period, days
):
    key = new_key(budget="6.5", budget_period=period)
    job = key.submit(scripted(PAGE, gate=str(gate)))
    assert key.ocr(PAGE).status_code == 402
    ago = f"interval '{days} days'"
    change(f"UPDATE api_keys SET spent_since = spent_since - {ago} WHERE id = $1", key.id)
    change(f"UPDATE charges SET created_at = created_at - {ago} WHERE key_id = $1", key.id)
    assert key.shown()["spent"] == "0"
    assert key.ocr(PAGE).status_code == 200
    key.delete(f"/jobs/{job}").raise_for_status()
    assert key.shown()["spent"] == "6.5"
    # Other tests audit this database.
    change(f"UPDATE charges SET created_at = created_at + {ago}, key_id = NULL WHERE id = $1", job)


def test_an_expired_key_stops_working(new_key, change):
    key = new_key(expires_at="2900-01-01")
    assert key.ocr(PAGE).status_code == 200
    change("UPDATE api_keys SET expires_at = now() WHERE id = $1", key.id)
    for answer in (key.ocr(PAGE), key.get("/balance")):
        assert (answer.status_code, answer.json()["detail"]) == (401, "This API key has expired.")


def test_a_key_that_is_revoked_during_an_upload_pays_for_nothing(new_key, admin, owner):
    key = new_key()

    def upload():
        yield PAGE[:10]
        eventually(lambda: key.shown()["last_used_at"])
        admin.delete(f"/admin/keys/{key.id}")
        yield PAGE[10:]

    assert problem(key.ocr(upload())) == (401, "unauthorized")
    assert owner.movements() == []


def test_last_use_is_written_once_a_minute(new_key, change):
    key = new_key(name="CI")
    assert key.shown()["last_used_at"] is None
    key.balance()
    first = key.shown()["last_used_at"]
    key.ocr(PAGE)
    assert key.shown()["last_used_at"] == first
    change("UPDATE api_keys SET last_used_at = now() - interval '61 s' WHERE id = $1", key.id)
    key.ocr(PAGE)
    assert key.shown()["last_used_at"] > first


@pytest.mark.parametrize(
    "settings",
    [{"budget": "-1"}, {"budget_period": "week"}, {"expires_at": "2020-01-01"}, {"name": "a\nb"}],
)
def test_bad_settings_are_refused(admin, owner, settings):
    refused = admin.post(f"/admin/accounts/{owner.name}/keys", json=settings)
    assert problem(refused) == (400, "invalid_request")


def test_every_paying_route_records_the_key_and_the_tag(new_key):
    key, tag = new_key(), {"Pagemeter-Tag": "team=legal"}
    azure = "/documentintelligence/documentModels/prebuilt-read:analyze?api-version=2024-11-30"
    for path, body in {
        "/ocr": {"content": PAGE},
        "/jobs": {"content": PAGE},
        "/v1/ocr": {"json": {"model": "m", "document": data_url(PAGE)}},
        azure: {"content": PAGE},
    }.items():
        charge_id = key.post(path, headers=tag, **body).headers["Pagemeter-Charge-Id"]
        receipt = key.get(f"/charges/{charge_id}").json()
        assert (receipt["key_id"], receipt["tag"]) == (key.id, "team=legal"), path
    assert problem(key.ocr(PAGE, {"Pagemeter-Tag": "x" * 201})) == (400, "invalid_request")


def test_a_suspended_account_starts_no_work_and_keeps_what_it_paid_for(admin, client, change):
    once = {"Idempotency-Key": "k"}
    paid = client.ocr(PAGE, once).json()
    change("UPDATE accounts SET suspended = true WHERE name = $1", client.name)
    for path in ("/ocr", "/jobs", "/quote", "/preview", "/estimate"):
        assert problem(client.post(path, content=PAGE)) == (403, "account_suspended"), path
    assert client.post("/v1/files", files={"file": PAGE}).status_code == 403
    assert client.ocr(PAGE, once).json() == paid
    assert client.get(f"/charges/{paid['id']}/result").json() == paid
    admin.post(f"/admin/accounts/{client.name}/credits", json={"amount": "6.5"})
    assert client.balance() == "1000"


def test_the_commands_make_a_capped_key_and_find_it(server, owner):
    def run(*args):
        return pagemeter("key", *args, database_url=server.settings["database_url"]).stdout

    key = run("create", owner.name, "--name=CI", "--budget=7", "--budget-period=day").strip()
    server.client(key).ocr(PAGE)
    shown = json.loads(run("show", key[:13], "--json"))
    expected = {"account": owner.name, "name": "CI", "budget": "7", "spent": "6.5"}
    assert shown.items() >= expected.items()

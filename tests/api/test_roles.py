"""What each role may see and do, on every route of the OpenAPI document."""

import csv
import json
from collections import defaultdict
from decimal import Decimal
from types import SimpleNamespace

import pytest

from pagemeter.api.app import ENDPOINTS
from pagemeter.api.openapi.document import describe
from pagemeter.settings import Settings
from tests.fixtures.pdf import build_pdf
from tests.support.scripted import scripted
from tests.support.servers import problem
from tests.upgrade.samples import data_url

PAGE = build_pdf(pages=1)
MODEL = "/documentintelligence/documentModels/{model_id}"
ANALYSIS = MODEL + "/analyzeResults/{result_id}"
VERSION = {"api-version": "2024-11-30"}
# Its digits are in no id or time, so they show a leak of any balance.
CREDITS, BALANCE_DIGITS = "777777777777", "777777777"

NO_KEY = [
    *("GET /healthz", "GET /readyz"),
    *("GET /v1/files/{id}/signed", "POST /webhooks/stripe"),
]
FOR_OWNERS = [
    *("GET /keys", "POST /keys", "PATCH /keys/{id}"),
    *("POST /keys/{id}/rotate", "DELETE /keys/{id}/old-secrets"),
]
FOR_ITSELF = ["GET /keys/{id}", "DELETE /keys/{id}"]
FOR_MEMBERS = ["GET /topups", "POST /topups", "GET /topups/{id}"]
# Those that delete come last.
BY_ID = [
    *(f"GET /charges/{{id}}{part}" for part in ("", "/result", "/chunks", "/pdf")),
    *(f"GET /v1/files/{{id}}{part}" for part in ("", "/content", "/url")),
    *("GET /jobs/{id}", f"GET {ANALYSIS}", f"GET {ANALYSIS}/pdf"),
    "DELETE /jobs/{id}",
    *("DELETE /charges/{id}/result", "DELETE /v1/files/{id}", f"DELETE {ANALYSIS}"),
]
REPORTS = [
    f"GET /{name}"
    for name in ("balance", "models", "ledger", "usage", "statement", "charges", "jobs", "v1/files")
]
PAYING = ["POST /ocr", "POST /jobs", "POST /v1/ocr", f"POST {MODEL}:analyze"]
FREE = ["POST /quote", "POST /preview", "POST /estimate", "POST /v1/files"]


@pytest.fixture(scope="module")
def security():
    paths = describe(ENDPOINTS, Settings())["paths"]
    return {
        f"{method.upper()} {path}": {name for each in operation["security"] for name in each}
        for path, methods in paths.items()
        for method, operation in methods.items()
    }


def call(client, route, id="3f2b8c1e-7a4d-4e9b-9c55-0d6e1f8a2b47", params=None, **options):
    method, path = route.split()
    params = (VERSION if MODEL in path else {}) | (params or {})
    path = path.format_map(defaultdict(lambda: id, model_id="prebuilt-read"))
    return client.request(method, path, params=params, **options)


def send(client, route, document=PAGE, **options):
    bodies = {
        "POST /v1/ocr": {"json": {"model": "m", "document": data_url(document)}},
        "POST /v1/files": {"files": {"file": document}},
    }
    return call(client, route, **bodies.get(route, {"content": document}), **options)


def leave_traces(client):
    """Give a key one of each thing that can be asked for by id."""
    tag = {"Pagemeter-Tag": f"by {client.id}"}
    job = client.submit(build_pdf(2), tag, include="pdf")
    started = send(client, PAYING[-1], params={"output": "pdf"}, headers=tag)
    ids = {
        "/charges": job,
        "/jobs": job,
        "/v1/files": send(client, "POST /v1/files").json()["id"],
        MODEL: started.headers["Operation-Location"].split("/")[-1].split("?")[0],
    }
    for each in (job, started.headers["Pagemeter-Charge-Id"]):
        assert client.ended(each)["state"] == "settled"
    client.id_for = lambda route: next(
        id for start, id in ids.items() if route.split()[1].startswith(start)
    )
    client.traces = [client.id, started.headers["Pagemeter-Charge-Id"], *ids.values()]


def new_team(server, credits=CREDITS):
    owner = server.account(credits)
    return SimpleNamespace(
        owner=owner,
        member=server.key_from(owner, role="member"),
        own=server.key_from(owner),
        other=server.key_from(owner),
    )


@pytest.fixture
def team(server):
    return new_team(server)


@pytest.fixture(scope="module")
def busy_team(server):
    team = new_team(server)
    for client in (team.member, team.own, team.other):
        leave_traces(client)
    return team


def test_every_route_has_a_decision(security):
    """Add a new route to the list above that says what a restricted key gets from it."""
    decided = FOR_OWNERS + FOR_ITSELF + FOR_MEMBERS + BY_ID + REPORTS + PAYING + FREE
    assert {route for route, keys in security.items() if "accountKey" in keys} == set(decided)
    assert {route for route, keys in security.items() if not keys} == set(NO_KEY)


def test_no_role_may_use_an_admin_route(security, team):
    routes = [route for route, keys in security.items() if "adminKey" in keys]
    assert routes
    for route in routes:
        assert problem(call(team.owner, route)) == (403, "forbidden"), route


def test_only_an_owner_manages_keys_and_a_restricted_key_has_no_topups(team):
    for client in (team.member, team.own):
        for route in FOR_OWNERS:
            assert problem(call(client, route, client.id)) == (403, "forbidden"), route
        for route in FOR_ITSELF:
            assert problem(call(client, route, team.other.id)) == (403, "forbidden"), route
    for route in FOR_MEMBERS:
        assert problem(call(team.own, route)) == (403, "forbidden"), route
        assert call(team.member, route).status_code != 403, route
    for client in (team.member, team.own):
        assert [call(client, route, client.id).status_code for route in FOR_ITSELF] == [200, 200]
        assert problem(client.get("/balance")) == (401, "unauthorized")


@pytest.mark.parametrize("route", BY_ID)
def test_another_keys_things_do_not_exist_for_a_restricted_key(busy_team, route):
    for maker in (busy_team.member, busy_team.other):
        for accept in ("*/*", "application/pdf"):
            found = call(busy_team.own, route, maker.id_for(route), headers={"Accept": accept})
            assert found.status_code == 404
        assert call(maker, route.replace("DELETE", "GET"), maker.id_for(route)).status_code == 200


@pytest.mark.parametrize("role", ["own", "member"])
def test_a_restricted_keys_things_are_open_to_itself_and_to_members(team, role):
    leave_traces(team.own)
    for route in BY_ID:
        answer = call(getattr(team, role), route, team.own.id_for(route))
        # A job that has settled cannot be cancelled.
        assert answer.status_code == 409 if route == "DELETE /jobs/{id}" else answer.is_success
        assert role == "member" or BALANCE_DIGITS not in answer.text, route


@pytest.mark.parametrize("route", REPORTS)
def test_a_report_shows_a_restricted_key_nothing_of_the_others(busy_team, route):
    secrets = [BALANCE_DIGITS, *busy_team.member.traces, *busy_team.other.traces]
    for accept in ("application/json", "text/csv"):
        text = call(busy_team.own, route, headers={"Accept": accept}).raise_for_status().text
        assert [secret for secret in secrets if secret in text] == []


def test_a_restricted_keys_reports_add_up_to_its_own_charges(busy_team):
    own, member = busy_team.own, busy_team.member
    assert [(e["amount"], e["balance_after"]) for e in own.entries()] == [
        ("-6.5", None),
        ("-13", None),
    ]
    exported = csv.DictReader(own.get("/ledger", headers={"Accept": "text/csv"}).text.splitlines())
    assert [(row["amount"], row["balance_after"]) for row in exported] == [
        ("-6.5", ""),
        ("-13", ""),
    ]
    statement = own.get("/statement").json()
    assert (statement["credits"], statement["totals"]["grant"]) == ("19.5", "0")
    for params in ({}, {"time_zone": "Asia/Tokyo"}):
        usage = own.get("/usage", params=params).json()
        assert sum(Decimal(day["charged"]) for day in usage["days"]) == Decimal("19.5")
        assert usage["by_item"] == statement["by_item"]
    assert member.get("/statement").json()["credits"] == "58.5"
    for name, field, count in [
        ("charges",) * 2 + (2,),
        ("jobs", "jobs", 2),
        ("v1/files", "data", 1),
    ]:
        assert [len(c.get(f"/{name}").json()[field]) for c in (own, member)] == [count, 3 * count]
    assert own.get("/v1/files").json()["total"] == 1


def test_no_filter_or_cursor_widens_a_restricted_keys_lists(busy_team):
    own, other = busy_team.own, busy_team.other
    job = other.id_for("GET /jobs")
    assert (
        own.entries(key=other.id) == own.entries(charge_id=job) == own.entries(kind="grant") == []
    )
    for name in ("charges", "jobs"):
        assert own.get(f"/{name}", params={"key": other.id}).json()[name] == []
        assert own.get(f"/{name}", params={"cursor": job}).status_code == 400


@pytest.mark.slow
def test_other_keys_items_and_credits_back_are_left_out(server, team):
    charge = team.other.ocr(PAGE, extract="invoice").raise_for_status().json()["id"]
    team.other.ocr(PAGE, extract="invoice").raise_for_status()
    server.admin().post(f"/admin/charges/{charge}/credit").raise_for_status()
    for path in ("/usage", "/statement"):
        items = team.own.get(path).json()["by_item"]
        assert [(item["item"], item["credits"]) for item in items] == [("ocr", "0")]


@pytest.mark.parametrize("route", PAYING)
def test_a_restricted_key_replays_only_its_own_requests(team, route):
    def charge(client, document=PAGE):
        answer = send(client, route, document, headers={"Idempotency-Key": "same"})
        assert answer.is_success, answer.text
        assert client is not team.own or BALANCE_DIGITS not in answer.text
        return answer.headers["Pagemeter-Charge-Id"]

    theirs = charge(team.other, build_pdf(2))
    shared, own = charge(team.member), charge(team.own)
    assert len({theirs, shared, own}) == 3
    assert (charge(team.own), charge(team.owner)) == (own, shared)


def test_a_quote_tells_a_restricted_key_only_of_its_own_payment(team):
    once = {"Idempotency-Key": "same"}

    def paid(client):
        return send(client, "POST /quote", headers=once).headers.get("Pagemeter-Charge-Id")

    shared = team.member.ocr(PAGE, once).json()["id"]
    assert paid(team.own) is None
    own = team.own.ocr(PAGE, once).json()["id"]
    assert [paid(client) for client in (team.own, team.other, team.owner)] == [own, None, shared]


def test_a_retry_is_free_after_a_change_of_role(team):
    for client, role in ((team.member, "restricted"), (team.own, "member")):
        once = {"Idempotency-Key": role}
        paid = client.ocr(PAGE, once).json()["id"]
        team.owner.patch(f"/keys/{client.id}", json={"role": role}).raise_for_status()
        assert client.ocr(PAGE, once).json()["id"] == paid


@pytest.mark.slow
def test_free_routes_and_refusals_do_not_give_the_balance(server, team):
    for route in FREE:
        answer = send(team.own, route, params={"model": "gpt-4o"} if "estimate" in route else {})
        assert BALANCE_DIGITS not in answer.raise_for_status().text, route
    assert BALANCE_DIGITS not in team.own.ocr(PAGE, {"Max-Credits": "1"}).text
    poor = new_team(server, "4.321")
    for route in PAYING:
        refused = send(poor.own, route)
        assert (refused.status_code, "4.321" in refused.text) == (402, False), route
        assert "4.321" in send(poor.member, route).text


def test_a_restricted_key_cannot_wait_for_or_cancel_anothers_job(team, gate):
    job = team.other.submit(scripted(PAGE, gate=str(gate)))
    assert team.own.get(f"/jobs/{job}", params={"wait": 30}, timeout=20).status_code == 404
    assert team.own.delete(f"/jobs/{job}").status_code == 404
    assert team.other.delete(f"/jobs/{job}").json()["state"] == "refunded"


def test_a_restricted_key_reads_only_its_own_uploads(server, team):
    file_id = send(team.other, "POST /v1/files").json()["id"]
    url = team.member.get(f"/v1/files/{file_id}/url").json()["url"]
    for document in ({"type": "file", "file_id": file_id}, {"document_url": url}):
        body = json.dumps({"model": "m", "document": document})
        statuses = [c.post("/v1/ocr", content=body).status_code for c in (team.own, team.other)]
        assert statuses == [404, 200]
    team.owner.patch(f"/keys/{team.member.id}", json={"role": "restricted"}).raise_for_status()
    assert server.client().get(url).status_code == 404

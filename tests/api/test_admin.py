import secrets

import pytest
from prometheus_client.parser import text_string_to_metric_families

from pagemeter.api.app import ENDPOINTS
from tests.fixtures.pdf import build_pdf
from tests.support.servers import Server, problem

FALSE_COUNT = build_pdf(3, count=2)


@pytest.fixture
def admin(server):
    return server.admin()


def test_only_an_admin_key_opens_the_admin_routes(server, client, admin):
    guarded = [e for e in ENDPOINTS if e.path.startswith(("/admin", "/metrics"))]
    assert guarded
    for endpoint in guarded:
        path = endpoint.path.format(name=client.name, id=client.key[:13], reason="cancelled")
        assert problem(client.request(endpoint.method, path)) == (403, "forbidden")
        assert problem(server.client().request(endpoint.method, path)) == (401, "unauthorized")
    assert problem(admin.ocr(FALSE_COUNT)) == (403, "forbidden")


def test_an_account_is_created_changed_and_locked(server, admin):
    name = f"Zoë-{secrets.token_hex(4)}"
    made = admin.post(
        "/admin/accounts", json={"name": name, "credits": "20", "price_per_page": "2"}
    )
    assert made.status_code == 201
    assert problem(admin.post("/admin/accounts", json={"name": name})) == (409, "conflict")
    caller, home = server.client(made.json()["api_key"]), f"/admin/accounts/{name}"
    assert caller.ocr(build_pdf(2)).json()["credits"] == "4"

    changed = admin.patch(home, json={"price_per_page": None, "concurrency": 2}).json()
    assert (changed["balance"], changed["concurrency"], changed["low_balance"]) == ("16", 2, "100")
    assert caller.ocr(build_pdf(2)).json()["credits"] == "13"
    assert admin.get(f"{home}/ledger").json() == caller.get("/ledger").json()
    assert name in [account["name"] for account in admin.get("/admin/accounts").json()["accounts"]]

    second = admin.post(f"{home}/keys").json()
    assert admin.delete(f"/admin/keys/{caller.key[:13]}").json()["revoked_at"]
    assert problem(caller.get("/balance")) == (401, "unauthorized")
    assert server.client(second["api_key"]).balance() == "3"
    assert second["api_key"] not in admin.get(f"{home}/keys").text + admin.get("/admin/keys").text


def test_a_payment_is_applied_once_however_often_it_is_sent(admin, client, threads):
    url, payment = f"/admin/accounts/{client.name}/credits", {"amount": "50", "reference": "pi_1"}
    answers = list(threads.map(lambda _: admin.post(url, json=payment), range(16)))
    assert sorted(answer.status_code for answer in answers) == [200] * 15 + [201]
    assert len({answer.text for answer in answers}) == 1
    assert problem(admin.post(url, json=payment | {"amount": "51"})) == (409, "conflict")

    assert problem(admin.post(url, json={"amount": 0.1})) == (400, "invalid_request")
    assert problem(admin.post(url, json={"amount": "-2000", "kind": "adjustment"})) == (
        409,
        "conflict",
    )
    admin.post(url, json={"amount": "-0.5", "kind": "adjustment"})
    assert client.balance() == "1049.5"


@pytest.mark.slow
def test_metrics_and_refund_rates_cover_every_process(dsn):
    with Server(database_url=dsn) as stays:
        client, admin = stays.account(), stays.admin()
        with Server(database_url=dsn) as leaves:
            for server in (stays, leaves):
                for document in (build_pdf(3), FALSE_COUNT, b"%PDF-1.7 and no more"):
                    server.client(client.key).ocr(document)
        families = text_string_to_metric_families(admin.get("/metrics").text)
        rates = admin.get("/admin/refunds").json()
    seen = {(s.name, *sorted(s.labels.values())): s.value for f in families for s in f.samples}
    expected = {
        ("pagemeter_requests_total", "/ocr", "200", "POST"): 2,
        ("pagemeter_requests_total", "/ocr", "422", "POST"): 4,
        ("pagemeter_refusals_total", "bad_startxref", "unreadable_document"): 2,
        ("pagemeter_pages_charged_total",): 10,
        ("pagemeter_credits_charged_total",): 65,
        ("pagemeter_credits_refunded_total", "page_count_mismatch"): 26,
        ("pagemeter_stage_seconds_count", "walk"): 4,
        ("pagemeter_stage_seconds_bucket", "+Inf", "read"): 2,
        ("pagemeter_queue_depth_pages",): 0,
    }
    assert {series: seen.get(series) for series in expected} == expected
    assert rates["refunds"] == [
        {"reason": "page_count_mismatch", "count": 2, "pages": 4, "credits": "26", "rate": 0.5}
    ]

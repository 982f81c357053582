import asyncio
import json
import ssl
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
import trustme
from standardwebhooks import Webhook, WebhookVerificationError

from pagemeter.accounts import accounts
from pagemeter.webhooks import sender
from tests.fixtures.pdf import build_pdf
from tests.support.postgres import sql
from tests.support.scripted import scripted
from tests.support.servers import eventually, pagemeter, problem

LIAR = build_pdf(3, count=2)


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.calls.append((self.path, body, dict(self.headers)))
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 204)
        self.send_header("Location", "/elsewhere")
        self.send_header("Retry-After", self.server.retry_after)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def listening(tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hook) as http:
        if tls:
            http.socket = tls.wrap_socket(http.socket, server_side=True)
        http.calls, http.statuses, http.retry_after = [], [], ""
        http.url = f"{'https' if tls else 'http'}://127.0.0.1:{http.server_port}/t0ken"
        threading.Thread(target=http.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield http
        finally:
            http.shutdown()


@pytest.fixture
def receiver(server, client):
    with listening() as http:
        terms = {"webhook_url": http.url, "low_balance": "980"}
        account = server.admin().patch(f"/admin/accounts/{client.name}", json=terms).json()

        def events(count):
            eventually(lambda: len(http.calls) >= count)
            verifier = Webhook(account["webhook_secret"])
            return [verifier.verify(body, headers) for _, body, headers in http.calls]

        http.events, http.secret = events, account["webhook_secret"]
        yield http


def waiting(server):
    return sql(
        server.settings["database_url"], "SELECT 1 FROM pgqueuer WHERE entrypoint = 'webhook'"
    )


async def event_for(database, url):
    async with database.transaction() as tx:
        await accounts.create(tx, "a", accounts.AccountSettings(webhook_url=url))
    facts = '{"balance": 1, "low_balance": 2}'
    sql(database.dsn, f"SELECT enqueue_webhook(1, 'balance.low', '{facts}')")
    [[payload]] = sql(database.dsn, "SELECT payload FROM pgqueuer")
    return payload


def test_jobs_refunds_and_a_low_balance_are_sent_once_each(server, client, receiver):
    refunded = client.ended(client.submit(LIAR))["id"]
    client.ocr(build_pdf(3))
    settled = client.submit(build_pdf(1))  # From 980.5 to 974.
    eventually(lambda: client.get(f"/charges/{settled}").json()["closed_at"])
    client.ocr(build_pdf(1))
    eventually(lambda: not waiting(server))

    events = receiver.events(4)
    assert {event["account"] for event in events} == {client.name}
    assert len(events) == 4
    assert {event["type"]: event["data"] for event in events} == {
        "job.refunded": client.get(f"/charges/{refunded}").json(),
        "charge.refunded": client.get(f"/charges/{refunded}").json(),
        "job.settled": client.get(f"/charges/{settled}").json(),
        "balance.low": {"balance": "974", "low_balance": "980"},
    }


def test_unread_pages_have_an_event_of_their_own(server, client, receiver):
    charge_id = client.ocr(scripted(build_pdf(2), unread=[2])).json()["id"]
    eventually(lambda: not waiting(server))
    [event] = receiver.events(1)
    assert event["type"] == "charge.partially_refunded"
    assert event["data"] == client.get(f"/charges/{charge_id}").json()


def test_a_failed_delivery_is_tried_again_with_the_same_id(server, client, receiver):
    receiver.statuses = [307]
    client.ocr(LIAR)
    first, second = receiver.events(2)
    assert first == second
    assert len({(path, headers["webhook-id"]) for path, _, headers in receiver.calls}) == 1
    assert server.events(event="webhook failed", account=client.name)
    assert "t0ken" not in server.logged


def test_a_change_that_is_rolled_back_sends_nothing(server, client, receiver):
    undone = f"""DO $$ BEGIN
        INSERT INTO ledger_entries (account_id, kind, amount_millicredits)
            SELECT id, 'adjustment', -500000 FROM accounts WHERE name = '{client.name}';
        RAISE 'enqueued: %', (SELECT count(*) FROM pgqueuer WHERE created = now());
    END $$"""
    with pytest.raises(Exception, match="enqueued: 1"):
        sql(server.settings["database_url"], undone)
    client.ocr(LIAR)
    assert [event["type"] for event in receiver.events(1)] == ["charge.refunded"]


def test_a_caller_cannot_set_the_url(client):
    terms = {"webhook_url": "http://127.0.0.1:1/"}
    assert problem(client.patch(f"/admin/accounts/{client.name}", json=terms)) == (403, "forbidden")
    refused = client.post("/jobs", content=LIAR, params=terms)
    assert problem(refused) == (400, "invalid_request")


@pytest.mark.anyio
async def test_an_endpoint_that_hangs_gets_one_delivery_at_a_time(database):
    callers = []
    async with await asyncio.start_server(
        lambda _, out: callers.append(out), "127.0.0.1"
    ) as silent:
        url = "http://{}:{}/".format(*silent.sockets[0].getsockname())
        payload = await event_for(database, url)
        async with httpx.AsyncClient(trust_env=False) as http:
            webhooks = sender.WebhookSender(database, http, timeout_seconds=0.3)
            await webhooks.handle(payload)
            waits = await asyncio.gather(*(webhooks.handle(payload) for _ in range(3)))
        for caller in callers:
            caller.close()
    assert (len(callers), all(waits)) == (2, True)


@pytest.mark.anyio
async def test_waits_have_jitter_honour_retry_after_and_end_after_three_days(database):
    with listening() as hook:
        hook.statuses, message = [503] * 10, json.loads(await event_for(database, hook.url))
        async with httpx.AsyncClient(trust_env=False) as http:

            async def wait_at(hours):
                occurred = datetime.now(UTC) - timedelta(hours=hours)
                aged = json.dumps(message | {"timestamp": occurred.isoformat()}).encode()
                wait = await sender.WebhookSender(database, http).handle(aged)
                return wait and wait / timedelta(hours=1)

            waits = {await wait_at(48) for _ in range(3)}
            assert (len(waits), min(waits) >= 10, max(waits) <= 12.5) == (3, True, True)
            assert 0 < await wait_at(71) <= 1
            assert await wait_at(72) is None
            hook.retry_after = "3600"
            assert 1 <= await wait_at(0) <= 1.25


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("name", "is_trusted", "deliveries"),
    [("127.0.0.1", True, 1), ("127.0.0.1", False, 0), ("other.test", True, 0)],
)
async def test_https_delivers_only_to_a_valid_certificate(
    database, tmp_path, monkeypatch, name, is_trusted, deliveries
):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(name).configure_cert(tls)
    (authority if is_trusted else trustme.CA()).cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    with listening(tls) as hook:
        payload = await event_for(database, hook.url)
        async with httpx.AsyncClient() as http:
            wait = await sender.WebhookSender(database, http).handle(payload)
    assert (len(hook.calls), wait is None) == (deliveries, bool(deliveries))


def test_a_410_stops_the_events_until_the_url_is_set_again(server, client, receiver):
    admin, home = server.admin(), f"/admin/accounts/{client.name}"
    receiver.statuses = [410]
    client.ocr(LIAR)
    eventually(lambda: admin.get(home).json()["webhook_disabled_at"])
    client.ocr(LIAR)
    eventually(lambda: not waiting(server))
    assert len(receiver.calls) == 1
    admin.patch(home, json={"webhook_url": receiver.url})
    charge_id = client.ocr(LIAR).json()["charge_id"]
    assert receiver.events(2)[1]["data"]["id"] == charge_id


def test_old_secrets_sign_until_their_overlap_ends(server, client, receiver):
    def next_delivery():
        receiver.calls.clear()
        client.ocr(LIAR)
        return eventually(lambda: receiver.calls)[0][1:]

    def rotate(**params):
        route = f"/admin/accounts/{client.name}/webhook-secret"
        return server.admin().post(route, params=params).json()["webhook_secret"]

    command = "account", "rotate-webhook-secret", client.name, "--json"
    second = json.loads(pagemeter(*command, **server.settings).stdout)["webhook_secret"]
    secrets, delivery = {receiver.secret, second, rotate()}, next_delivery()
    assert [Webhook(secret).verify(*delivery)["account"] for secret in secrets] == [client.name] * 3

    newest, delivery = rotate(overlap_hours=0), next_delivery()
    assert Webhook(newest).verify(*delivery)
    for secret in secrets:
        with pytest.raises(WebhookVerificationError):
            Webhook(secret).verify(*delivery)


def test_an_account_without_a_url_has_no_secret_to_rotate(server, client):
    refused = server.admin().post(f"/admin/accounts/{client.name}/webhook-secret")
    assert problem(refused) == (409, "conflict")


def test_an_account_that_starts_low_is_told_once_for_each_grant(server):
    with listening() as hook:
        client = server.account(credits="20", webhook_url=hook.url)
        client.ocr(build_pdf(1))
        client.ocr(build_pdf(2))
        server.admin().post(f"/admin/accounts/{client.name}/credits", json={"amount": "19"})
        client.ocr(build_pdf(3))
        eventually(lambda: not waiting(server))
    balances = sorted(json.loads(body)["data"]["balance"] for _, body, _ in hook.calls)
    assert balances == ["0", "13.5"]

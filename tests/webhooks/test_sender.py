import asyncio
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from standardwebhooks import Webhook

from pagemeter.accounts import accounts
from pagemeter.webhooks import sender
from tests.fixtures.pdf import build_pdf
from tests.support.postgres import sql
from tests.support.scripted import scripted
from tests.support.servers import eventually, problem

LIAR = build_pdf(3, count=2)


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.calls.append((self.path, body, dict(self.headers)))
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 204)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver(server, client):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hook) as http:
        threading.Thread(target=http.serve_forever, args=[0.02], daemon=True).start()
        http.calls, http.statuses = [], []
        terms = {"webhook_url": f"http://127.0.0.1:{http.server_port}/t0ken", "low_balance": "980"}
        account = server.admin().patch(f"/admin/accounts/{client.name}", json=terms).json()

        def events(count):
            eventually(lambda: len(http.calls) >= count)
            verifier = Webhook(account["webhook_secret"])
            return [verifier.verify(body, headers) for _, body, headers in http.calls]

        http.events = events
        yield http
        http.shutdown()


def waiting(server):
    return sql(
        server.settings["database_url"], "SELECT 1 FROM pgqueuer WHERE entrypoint = 'webhook'"
    )


def test_jobs_refunds_and_a_low_balance_are_sent_once_each(server, client, receiver):
    refunded = client.ended(client.submit(LIAR))["id"]
    client.ocr(build_pdf(3))
    settled = client.ended(client.submit(build_pdf(1)))["id"]  # From 980.5 to 974.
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
        async with database.transaction() as tx:
            await accounts.create(tx, "a", accounts.AccountSettings(webhook_url=url))
        sql(
            database.dsn,
            """SELECT enqueue_webhook(1, 'balance.low', '{"balance": 1, "low_balance": 2}')""",
        )
        [[payload]] = sql(database.dsn, "SELECT payload FROM pgqueuer")
        async with httpx.AsyncClient(trust_env=False) as http:
            webhooks = sender.WebhookSender(database, http, timeout_seconds=0.3)
            await webhooks.handle(payload)
            waits = await asyncio.gather(*(webhooks.handle(payload) for _ in range(3)))
        for caller in callers:
            caller.close()
    assert (len(callers), all(waits)) == (2, True)

"""Suspension and erasure, on a server whose whole database is then searched."""

import subprocess
import zlib
from datetime import timedelta

import asyncpg
import pytest

from pagemeter.billing import ledger
from pagemeter.billing.audit import audit
from pagemeter.datamodel.document import Format
from pagemeter.errors import Problem
from pagemeter.storage import files
from tests.fixtures.pdf import build_pdf
from tests.support.postgres import create_database, sql
from tests.support.scripted import scripted
from tests.support.servers import (
    PAGEMETER,
    Server,
    environment,
    eventually,
    in_transaction,
    pagemeter,
    problem,
)


@pytest.fixture(scope="module")
def server(postgres):
    with Server(database_url=create_database(postgres)) as started:
        yield started


@pytest.fixture
def admin(server):
    return server.admin()


@pytest.fixture
def dsn(server):
    return server.settings["database_url"]


@pytest.fixture
def tables_with(postgres, dsn):
    def search(word):
        dump = subprocess.check_output([postgres.program("pg_dump"), f"--dbname={dsn}"], text=True)
        forms = word, word.encode().hex()  # A bytea is dumped in hex.
        found = [part for part in dump.split("\nCOPY public.") if any(f in part for f in forms)]
        pages = (zlib.decompress(body) for (body,) in sql(dsn, "SELECT body FROM result_pages"))
        found += ["result_pages" for page in pages if word.encode() in page]
        return {part.split()[0] for part in found}

    return search


def faults(dsn):
    return in_transaction(dsn, lambda tx: audit(tx, timedelta(seconds=30))).faults


def open_account(server, admin, name, **settings):
    made = admin.post("/admin/accounts", json={"name": name, "credits": "100000", **settings})
    [(account_id,)] = sql(
        server.settings["database_url"], "SELECT id FROM accounts WHERE name = $1", name
    )
    return server.client(made.json()["api_key"]), account_id


@pytest.mark.slow
def test_a_suspended_account_keeps_what_it_paid_for(server, admin, client):
    home, paid = f"/admin/accounts/{client.name}", client.ocr(build_pdf(1)).json()
    changed = admin.patch(home, json={"suspended": True, "suspension_reason": "Unpaid"}).json()
    assert (changed["suspended"], changed["suspension_reason"]) == (True, "Unpaid")
    assert problem(client.ocr(build_pdf(1))) == (403, "account_suspended")
    assert client.get(f"/charges/{paid['id']}/result").json() == paid
    assert client.get("/statement").json()["credits"] == "6.5"
    assert admin.patch(home, json={"concurrency": 2}).json()["suspension_reason"] == "Unpaid"

    pagemeter("account", "resume", client.name, **server.settings)
    assert admin.get(home).json()["suspension_reason"] is None
    assert client.ocr(build_pdf(1)).status_code == 200
    assert problem(admin.patch(home, json={"suspension_reason": "x"})) == (400, "invalid_request")
    pagemeter("account", "suspend", client.name, "--reason=Abuse", **server.settings)
    assert admin.get(home).json()["suspension_reason"] == "Abuse"
    assert problem(client.post("/jobs", content=build_pdf(1))) == (403, "account_suspended")


def test_erasure_leaves_the_amounts_and_no_text(server, admin, dsn, tables_with, gate, threads):
    word, home = "quokka", "/admin/accounts/quokka"
    # The server answers this URL with 404, so the events stay queued.
    _, account_id = open_account(server, admin, word, webhook_url=f"{server.url}/{word}")
    client = server.client(admin.post(f"{home}/keys", json={"name": word}).json()["api_key"])
    neighbour = server.account()
    kept = neighbour.ocr(build_pdf(1), {"Pagemeter-Tag": "kept"}).json()

    def headers(key):
        return {"Pagemeter-Tag": word, "Idempotency-Key": word + key, "Pagemeter-File-Name": word}

    admin.post(f"{home}/credits", json={"amount": "5", "reference": word, "reason": word})
    admin.post(f"{home}/webhook-secret").raise_for_status()
    settled = client.ocr(scripted(build_pdf(2), text=word), headers("1")).json()["id"]
    sql(dsn, "INSERT INTO artifacts VALUES ($1, $2, $3)", settled, account_id, word.encode())
    disputed = client.ocr(build_pdf(1)).json()["id"]
    admin.post(f"/admin/charges/{disputed}/credit", json={"reason": word}).raise_for_status()
    refunded = client.ocr(build_pdf(3, count=2), headers("2")).json()["charge_id"]
    sql(dsn, "UPDATE charges SET detail = $2 WHERE id = $1", refunded, word, unguarded=True)
    client.post("/v1/files", files={"file": (word, build_pdf(1))}).raise_for_status()
    waiting = scripted(build_pdf(7) + f"\n%{word}".encode(), text=word, gate=gate, from_page=6)
    job = client.submit(waiting, headers("3"))
    eventually(lambda: client.job(job)["pages_done"] == 5)
    running = threads.submit(client.ocr, scripted(build_pdf(1), text=word, gate=gate), headers("4"))
    client.charged(5)
    admin.patch(home, json={"suspended": True, "suspension_reason": word}).raise_for_status()
    assert tables_with(word) >= {
        *("accounts", "api_keys", "artifacts", "charges", "files", "idempotency_keys"),
        *("file_names", "jobs", "ledger_entries", "result_pages"),
    }
    webhooks = "SELECT FROM pgqueuer WHERE entrypoint = 'webhook'"
    assert sql(dsn, webhooks)
    amounts = "SELECT id, kind, amount_millicredits, created_at FROM ledger_entries ORDER BY id"
    before = sql(dsn, amounts)

    assert admin.delete(home).status_code == 204
    gate.touch()
    assert (running.result().json()["code"], running.result().json()["refunded"]) == (
        "cancelled",
        True,
    )
    assert tables_with(word) == tables_with("whsec_") == set()
    assert sql(dsn, "SELECT FROM api_keys WHERE account_id = $1", account_id) == []
    assert sql(dsn, webhooks) == faults(dsn) == []
    assert sql(dsn, amounts)[:-2] == before
    statement = admin.get(f"/admin/accounts/erased:{account_id}/statement").json()
    assert (statement["credits"], statement["closing_balance"]) == ("13", "99992")
    assert f'"erased:{account_id}"' in admin.get("/admin/usage").text
    assert "erased:" not in admin.get("/admin/accounts").text

    assert problem(client.get("/balance")) == (401, "unauthorized")
    assert problem(admin.delete(home)) == problem(admin.get(home)) == (404, "not_found")
    assert neighbour.get(f"/charges/{kept['id']}/result").json() == kept
    assert neighbour.get(f"/charges/{kept['id']}").json()["tag"] == "kept"
    assert admin.post("/admin/accounts", json={"name": word}).json()["balance"] == "0"


def test_erasure_races_with_running_requests(server, admin, dsn, tables_with, threads):
    word, home = "wombat", "/admin/accounts/wombat"
    client, _ = open_account(server, admin, word, concurrency=64)
    tag, document = {"Pagemeter-Tag": word}, scripted(build_pdf(2), text=word, unread=[2])
    requests = [
        lambda: client.ocr(document, tag),
        lambda: client.ocr(scripted(build_pdf(1), fail="unreadable_document"), tag),
        lambda: client.post("/jobs", content=document, headers=tag),
        lambda: client.post("/v1/files", files={"file": (word, document)}),
        lambda: admin.post(f"{home}/credits", json={"amount": "1", "reason": word}),
        lambda: admin.post(f"{home}/keys", json={"name": word}),
    ]

    def until_erased(send):
        statuses = []
        while (status := send().status_code) not in (401, 404):
            statuses.append(status)
        return statuses

    running = [threads.submit(until_erased, send) for send in requests * 2]
    client.charged(12)
    assert admin.delete(home).status_code == 204
    assert max(status for each in running for status in each.result()) < 500
    assert tables_with(word) == set()
    assert faults(dsn) == []


def test_postgres_keeps_an_erased_account_empty(server, admin, dsn, tables_with):
    word = "numbat"
    client, account_id = open_account(server, admin, word)
    client.ocr(build_pdf(1))
    admin.delete(f"/admin/accounts/{word}").raise_for_status()

    upload = word, Format.PDF, b"", timedelta(hours=1), files.Quota(10**6, 10**9)
    with pytest.raises(Problem, match="erased"):
        in_transaction(dsn, lambda tx: files.add(tx, account_id, None, *upload))
    late = ledger.Credit(amount="1", reason=word, reference=word)
    in_transaction(dsn, lambda tx: ledger.post(tx, account_id, late))
    revive = "UPDATE accounts SET erased_at = NULL, suspended = false, name = $2 WHERE id = $1"
    assert sql(dsn, f"{revive} RETURNING suspended", account_id, word)[0]["suspended"]
    assert tables_with(word) == set()

    for statement, rule in {
        "UPDATE ledger_entries SET reason = 'x' WHERE account_id = $1": "append-only",
        "UPDATE ledger_entries SET created_at = now() WHERE account_id = $1": "append-only",
        "UPDATE charges SET closed_at = now() WHERE account_id = $1": "never changes",
    }.items():
        with pytest.raises(asyncpg.IntegrityConstraintViolationError, match=rule):
            sql(dsn, statement, account_id)


@pytest.mark.slow
def test_the_command_asks_before_it_erases(server, client):
    def erase(answer):
        command, env = [*PAGEMETER, "account", "erase", client.name], environment(**server.settings)
        return subprocess.run(command, env=env, input=answer, capture_output=True, text=True)

    for refusal in ("n\n", ""):
        refused = erase(refusal)
        assert (refused.returncode, refused.stderr) == (1, "Error: Nothing was erased.\n")
    assert client.balance() == "1000"
    assert erase("y\n").returncode == 0
    assert problem(client.get("/balance")) == (401, "unauthorized")

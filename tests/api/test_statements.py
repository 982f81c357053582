import csv
import io
import json
from collections import Counter
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from pagemeter.billing import statements
from pagemeter.db.scope import Scope
from tests.fixtures.pdf import build_pdf
from tests.support import schema
from tests.support.postgres import sql
from tests.support.scripted import scripted
from tests.support.servers import eventually, in_transaction, pagemeter, problem

AS_CSV = {"Accept": "text/csv"}
FALSE_COUNT = build_pdf(3, count=2)


@pytest.fixture
def admin(server):
    return server.admin()


def tagged(tag):
    return {"Pagemeter-Tag": tag}


def spending(lines, name):
    return {line[name]: (line["pages"], line["credits"]) for line in lines}


def assert_adds_up(client, month, until):
    statement = client.get("/statement", params={"month": month}).json()
    before = client.entries(until=f"{month}-01")
    sums = Counter()
    for entry in client.entries(since=f"{month}-01", until=until):
        sums[entry["kind"]] += Decimal(entry["amount"])
    assert statement["opening_balance"] == (before[0]["balance_after"] if before else "0")
    assert Counter({kind: Decimal(total) for kind, total in statement["totals"].items()}) == sums
    assert statement["closing_balance"] == client.entries(until=until)[0]["balance_after"]
    for lines in (statement["by_key"], statement["by_tag"], statement["by_item"]):
        assert sum(Decimal(line["credits"]) for line in lines) == Decimal(statement["credits"])
        assert sum(line["pages"] for line in lines) == statement["pages"]
    return statement


def test_a_refund_counts_in_its_own_month(server, admin, client, gate):
    other = admin.post(f"/admin/accounts/{client.name}/keys", json={"name": "batch"}).json()
    disputed = client.ocr(scripted(build_pdf(3), unread=[2]), tagged("a")).json()["id"]
    job = server.client(other["api_key"]).submit(scripted(build_pdf(4), gate=gate), tagged("b"))
    sql(
        server.settings["database_url"],
        """UPDATE ledger_entries SET created_at = '2025-12-31 23:59:59.999999+00'
        WHERE account_id = (SELECT id FROM accounts WHERE name = $1)""",
        client.name,
        unguarded=True,
    )
    december = assert_adds_up(client, "2025-12", "2026-01-01")
    client.delete(f"/jobs/{job}").raise_for_status()
    admin.post(f"/admin/charges/{disputed}/credit", json={}).raise_for_status()
    admin.post(
        f"/admin/accounts/{client.name}/credits", json={"amount": "-1", "kind": "adjustment"}
    )
    client.ocr(build_pdf(1))

    assert assert_adds_up(client, "2025-12", "2026-01-01") == december
    assert spending(december["by_tag"], "tag") == {"a": (2, "13"), "b": (4, "26")}
    assert spending(december["by_key"], "key_name") == {None: (2, "13"), "batch": (4, "26")}
    idle = assert_adds_up(client, "2026-01", "2026-02-01")
    assert (idle["opening_balance"], idle["closing_balance"], idle["by_key"]) == ("961", "961", [])
    now = assert_adds_up(client, f"{datetime.now(UTC):%Y-%m}", "9000-01-01")
    assert spending(now["by_tag"], "tag") == {"a": (-2, "-13"), "b": (-4, "-26"), None: (1, "6.5")}
    assert (now["credited_back"], now["totals"]["adjustment"]) == ("13", "12")

    assert client.get("/statement").json() == now
    assert admin.get(f"/admin/accounts/{client.name}/statement").json() == now
    [summary] = admin.get("/admin/usage", params={"search": client.name}).json()["accounts"]
    assert (summary.pop("cost_usd"), summary.pop("by_model")) == ("0", [])
    assert summary == {field: now[field] for field in summary}


def test_csv_has_the_same_figures_and_no_formulas(server, admin, client):
    key = admin.post(f"/admin/accounts/{client.name}/keys", json={"name": "@SUM(A1)"}).json()
    server.client(key["api_key"]).ocr(build_pdf(2), tagged('=1+1,"x";-2'))
    export = client.get("/statement", headers=AS_CSV).text
    rows = [tuple(row.values()) for row in csv.DictReader(io.StringIO(export))]
    assert ("kind", "charge", *[""] * 6, "-13") in rows
    assert rows[-4:] == [
        ("closing_balance", *[""] * 7, "987"),
        ("key", key["id"], "'@SUM(A1)", "1", "2", "13", "0", "0", "13"),
        ("tag", "'=1+1,\"x\";'-2", "", "1", "2", "13", "0", "0", "13"),
        ("item", "ocr", "", "", "2", "", "", "", "13"),
    ]
    usage = csv.DictReader(io.StringIO(admin.get("/admin/usage", headers=AS_CSV).text))
    [own] = [row for row in usage if row["account"] == client.name]
    assert (own["grant"], own["charge"], own["closing_balance"]) == ("1000", "-13", "987")

    remote = pagemeter("statement", "--csv", url=server.url, api_key=client.key)
    local = pagemeter("account", "statement", client.name, "--csv", **server.settings)
    assert remote.stdout.splitlines() == local.stdout.splitlines() == export.splitlines()
    table = pagemeter("usage", **server.settings).stdout
    assert [client.name, "0", "1000"] in [line.split()[:3] for line in table.splitlines()]


@pytest.mark.parametrize("month", ["2027-13", "2027-1", "2027-01-01", "0000-01", "9999-12", ""])
def test_a_bad_month_is_refused(client, month):
    assert problem(client.get("/statement", params={"month": month})) == (400, "invalid_request")


def test_a_statement_reads_no_rows_of_other_months(dsn):
    schema.migrate(dsn)
    for statement in (
        "INSERT INTO accounts (name, concurrency) VALUES ('a', 1)",
        """INSERT INTO charges (id, account_id, page_count, unit_price_millicredits,
            price_millicredits, format, provider, expires_at)
        SELECT md5(n::text)::uuid, 1, 1, 0, 0, 'pdf', 'p', now() FROM generate_series(1, 9000) n""",
        """INSERT INTO ledger_entries (account_id, id, kind, amount_millicredits,
            balance_after_millicredits, charge_id, created_at)
        SELECT 1, n, 'charge', 0, 0, md5(n::text)::uuid, '2000-01-01 12:00Z'::timestamptz
            + n * interval '1 day' FROM generate_series(1, 9000) n""",
        "ANALYZE",
    ):
        sql(dsn, statement, unguarded=True)

    async def read(tx):
        found = await statements.statement(tx, Scope(1), "a", statements.Month(month="2012-03"))
        rows_read = await tx.exec_driver_sql(
            """SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables
            WHERE relname IN ('charges', 'ledger_entries')"""
        )
        return found.pages, rows_read.scalar_one()

    pages, rows_read = in_transaction(dsn, read)
    assert pages == 31
    assert 31 <= rows_read < 100


def test_charges_and_jobs_are_filtered_and_paged(server, admin, client, gate):
    key = admin.post(f"/admin/accounts/{client.name}/keys").json()
    first = client.ocr(build_pdf(1), tagged("a")).json()["id"]
    refunded = client.ocr(FALSE_COUNT).json()["charge_id"]
    settled = client.ended(server.client(key["api_key"]).submit(build_pdf(1), tagged("a")))["id"]
    running = client.submit(scripted(build_pdf(1), gate=gate))
    eventually(lambda: client.job(running)["state"] == "running")

    def ids(noun, **query):
        page = client.get(f"/{noun}", params={"limit": 1} | query).raise_for_status().json()
        older = ids(noun, **query | {"cursor": page["next"]}) if page["next"] else []
        return [item["id"] for item in page[noun]] + older

    assert ids("charges") == [running, settled, refunded, first]
    assert (ids("charges", state="open"), ids("charges", state="refunded")) == (
        [running],
        [refunded],
    )
    assert (ids("charges", tag="a"), ids("charges", key=key["id"])) == ([settled, first], [settled])
    assert (ids("jobs"), ids("jobs", tag="a")) == ([running, settled], [settled])
    assert (ids("jobs", state="running"), ids("jobs", state="queued")) == ([running], [])
    assert client.get("/jobs").json()["jobs"][0] == client.job(running)
    assert client.get("/charges").json()["charges"][-1] == client.get(f"/charges/{first}").json()
    assert admin.get(f"/admin/accounts/{client.name}/charges").text == client.get("/charges").text

    stranger = server.account()
    assert stranger.get("/charges", params={"key": key["id"]}).json()["charges"] == []
    assert problem(stranger.get("/charges", params={"cursor": first})) == (400, "invalid_request")
    for noun in ("charges", "jobs"):
        listed = pagemeter(noun, "--tag=a", "--limit=1", url=server.url, api_key=client.key)
        assert [line.split()[0] for line in listed.stdout.splitlines()] == ["ID", settled]


def test_a_settled_charge_is_credited_back_once(server, admin, client, threads):
    charge = client.ocr(scripted(build_pdf(3), unread=[2])).json()["id"]
    url, note = f"/admin/charges/{charge}", {"reason": "Poor scan"}
    answers = list(threads.map(lambda _: admin.post(f"{url}/credit", json=note), range(8)))
    assert sorted(answer.status_code for answer in answers) == [200] * 7 + [201]
    assert client.entries(charge_id=charge)[0] == answers[0].json()
    assert (client.movements()[-1], client.balance()) == (("adjustment", "13", "Poor scan"), "1000")
    receipt = client.get(f"/charges/{charge}").json() | {"account": client.name}
    assert admin.get(url).json() == receipt | {
        "credited_back": "13",
        "cost_usd": "0",
        "by_model": [],
    }

    again = pagemeter("charge", "credit", charge, **server.settings)
    assert again.stdout == "Already credited back: 13 credits.\n"
    shown = pagemeter("charge", "show", charge, "--json", **server.settings)
    assert json.loads(shown.stdout) == admin.get(url).json()

    refunded = client.ocr(FALSE_COUNT).json()["charge_id"]
    free = server.account(price_per_page="0").ocr(build_pdf(1)).json()["id"]
    for unpaid in (refunded, free):
        assert problem(admin.post(f"/admin/charges/{unpaid}/credit", json={})) == (409, "conflict")

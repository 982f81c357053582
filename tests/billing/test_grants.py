"""Expiring credits and monthly allowances, through the API and on Postgres alone."""

import asyncio
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest

from pagemeter.billing import charges, grants, ledger, onboarding
from pagemeter.billing.audit import audit
from pagemeter.billing.charges import ChargeRequest
from pagemeter.errors import Code, Problem
from tests.fixtures.pdf import build_pdf
from tests.support import clock, schema
from tests.support.postgres import sql
from tests.support.scripted import scripted
from tests.support.servers import eventually, in_transaction, pagemeter, problem

SOON, LATER = "2900-01-01T00:00:00Z", "2901-01-01T00:00:00Z"
HOUR = timedelta(hours=1)


def credit(server, client, amount, **terms):
    path = f"/admin/accounts/{client.name}/credits"
    return server.admin().post(path, json={"amount": amount, **terms})


def expiring(client):
    return [tuple(part.values()) for part in client.get("/balance").json()["expiring"]]


def test_what_expires_first_is_spent_first(server):
    client = server.account("100")
    credit(server, client, "10", expires_at=LATER)
    credit(server, client, "10", expires_at=LATER, category="promotional")
    credit(server, client, "5", expires_at=SOON)
    assert client.ocr(build_pdf(pages=1)).json()["balance"] == "118.5"
    assert expiring(client) == [("8.5", "promotional", LATER), ("10", "paid", LATER)]


def test_an_unread_page_goes_back_to_the_grants_that_were_spent_last(server):
    client = server.account("0")
    credit(server, client, "15", expires_at=SOON)
    credit(server, client, "10", expires_at=LATER)
    client.ocr(scripted(build_pdf(pages=3), unread=[2]))
    assert expiring(client) == [("2", "paid", SOON), ("10", "paid", LATER)]


def test_a_refund_to_an_expired_grant_expires(server, gate):
    client = server.account("100")
    grant = credit(server, client, "10", expires_at=SOON, category="promotional").json()
    job = client.submit(scripted(build_pdf(pages=2), gate=str(gate)))
    clock.expire_next(server.settings["database_url"], client.name)
    client.delete(f"/jobs/{job}").raise_for_status()
    assert client.movements()[1:] == [("refund", "13", "cancelled"), ("expiry", "-10", None)]
    assert client.entries(kind="expiry")[0]["grant_id"] == grant["id"]
    assert client.balance() == "100"


def test_a_server_expires_the_credits_of_an_idle_account(short_lease_server):
    client = short_lease_server.account("1")
    credit(short_lease_server, client, "10", expires_at=SOON)
    clock.expire_next(short_lease_server.settings["database_url"], client.name)
    assert eventually(client.movements) == [("expiry", "-10", None)]


@pytest.mark.parametrize(
    "terms",
    [
        {"amount": "5", "expires_at": "2020-01-01"},
        {"amount": "5", "category": "free"},
        {"amount": "-5", "kind": "adjustment", "expires_at": SOON},
    ],
)
def test_bad_terms_are_refused(server, client, terms):
    assert problem(credit(server, client, **terms)) == (400, "invalid_request")


def test_a_reference_belongs_to_its_terms(server, client):
    terms = {"reference": "trial", "expires_at": SOON}
    assert credit(server, client, "5", **terms).status_code == 201
    assert credit(server, client, "5", **terms, category="paid").status_code == 200
    assert problem(credit(server, client, "5", reference="trial")) == (409, "conflict")


def test_an_allowance_starts_at_once_and_a_change_waits_for_next_month(server):
    client, admin = server.account("1"), server.admin()
    for amount in ("50", "0", "70"):
        changed = admin.patch(f"/admin/accounts/{client.name}", json={"monthly_credits": amount})
        assert (changed.json()["monthly_credits"], changed.json()["balance"]) == (amount, "51")
    next_month = (datetime.now(UTC).replace(day=1) + timedelta(days=31)).replace(day=1)
    assert expiring(client) == [("50", "promotional", f"{next_month:%Y-%m-%d}T00:00:00Z")]
    clock.pass_months(server.settings["database_url"], client.name, 1)
    assert client.balance() == "71"


async def run(database, function, *args):
    async with database.connect() as db:
        return await function(db, *args)


async def open_account(database, **settings):
    return await run(database, onboarding.open_account, onboarding.NewAccount(name="a", **settings))


def buy(db, account_id, millicredits):
    request = ChargeRequest(uuid4(), account_id, 1, millicredits, "pdf", "p")
    return charges.open_charge(db, request, HOUR, 9)


@pytest.mark.anyio
async def test_expired_credits_cannot_be_spent_before_the_sweep(database):
    account = await open_account(database, credits="1")
    await run(database, ledger.post, account.id, ledger.Credit(amount="9", expires_at=SOON))
    clock.expire_next(database.dsn, "a")
    with pytest.raises(Exception, match="expired credits cannot be spent"):
        sql(
            database.dsn,
            "INSERT INTO ledger_entries (account_id, kind, amount_millicredits)"
            " VALUES (1, 'adjustment', -1001)",
        )
    with pytest.raises(Problem) as refusal:
        await run(database, buy, account.id, 1001)
    assert (refusal.value.code, refusal.value.fields["balance"]) == (Code.INSUFFICIENT_CREDITS, "1")


@pytest.mark.anyio
async def test_sweeps_and_charges_that_race_after_months_make_one_allowance(database):
    account = await open_account(database, monthly_credits="50")
    for months in (1, 7):
        clock.pass_months(database.dsn, "a", months)
        racers = [(grants.sweep,), (buy, account.id, 1000)] * 5
        await asyncio.gather(*(run(database, *racer) for racer in racers))
    moved = "SELECT amount_millicredits FROM ledger_entries WHERE kind <> 'charge' ORDER BY id"
    amounts = [amount for (amount,) in sql(database.dsn, moved)]
    assert amounts == [50_000, 50_000, -50_000, 50_000, -45_000]
    assert (await run(database, audit, HOUR)).faults == []


@pytest.mark.anyio
async def test_a_suspended_account_gets_its_allowance_when_it_returns(database):
    account = await open_account(database, monthly_credits="50")
    sql(database.dsn, "UPDATE accounts SET suspended = true")
    clock.pass_months(database.dsn, "a", 1)
    assert await run(database, grants.balance, account.id) == (0, [])
    sql(database.dsn, "UPDATE accounts SET suspended = false")
    assert sql(database.dsn, "SELECT balance_millicredits FROM accounts")[0][0] == 50_000


def test_a_balance_and_its_open_charge_migrate_to_one_paid_grant(dsn):
    schema.migrate(dsn, "0002")
    entry = "INSERT INTO ledger_entries (account_id, kind, amount_millicredits) VALUES (1, {})"
    for statement in (
        "INSERT INTO accounts (name, concurrency) VALUES ('a', 1), ('never funded', 1)",
        *map(entry.format, ("'grant', 70", "'adjustment', -10", "'grant', 40")),
        "SELECT open_charge(gen_random_uuid(), 1, 2, 50, NULL, 'pdf', 'p', '1 h', NULL, NULL, 9)",
    ):
        sql(dsn, statement)
    schema.migrate(dsn)
    sql(dsn, "SELECT refund_charge(id, 'cancelled', '', 0) FROM charges")
    found = sql(dsn, "SELECT category, remaining_millicredits, expires_at FROM grants")
    assert list(map(tuple, found)) == [("paid", 100, None)]
    assert in_transaction(dsn, lambda tx: audit(tx, HOUR)).faults == []


@pytest.mark.slow
def test_the_commands_grant_allowances_and_expiring_credits(dsn):
    created = pagemeter("account", "create", "a", "--monthly-credits=50", database_url=dsn)
    assert "with 50 credits" in created.stdout
    terms = "--category=promotional", "--expires-at=2900-01-01"
    assert "has 55 credits" in pagemeter("credit", "a", 5, *terms, database_url=dsn).stdout
    [(category, expires_at)] = sql(dsn, "SELECT category, expires_at FROM grants WHERE id = 2")
    assert (category, expires_at) == ("promotional", datetime.fromisoformat(SOON))

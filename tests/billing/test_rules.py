"""Postgres itself refuses to break the billing rules, whatever statement it is sent."""

import asyncpg
import pytest

from tests.support.postgres import create_database, sql
from tests.support.servers import pagemeter

OPEN, SETTLED, REFUNDED, WITH_MODEL = (f"'00000000-0000-0000-0000-00000000000{n}'" for n in "1234")
CHARGE = """INSERT INTO charges (id, account_id, page_count, unit_price_millicredits,
    price_millicredits, format, provider, expires_at)
    VALUES ({}, 1, {}, 1000, {}, 'pdf', 'p', now())"""
KEYED_CHARGE = """INSERT INTO charges (id, account_id, page_count, unit_price_millicredits,
    price_millicredits, format, provider, expires_at, key_id)
    VALUES (gen_random_uuid(), 1, 1, 1000, 1000, 'pdf', 'p', now(), {})"""
ENTRY = (
    "INSERT INTO ledger_entries (account_id, kind, amount_millicredits, charge_id) VALUES (1, {})"
)
REFUND = (
    "UPDATE charges SET state='refunded', reason='r', expires_at=NULL, closed_at=now() WHERE id={}"
)
SETTLE = f"SELECT settle_charge({OPEN}, '', '1 day', ARRAY{{}}::integer[])"
LINE = "INSERT INTO added_lines VALUES ({}, {})"
OPEN_WITH_MODEL = f"""SELECT open_charge({WITH_MODEL}, 1, 2, 0, NULL, 'pdf', 'p', '1 h', NULL,
    NULL, 9, added => '[{{"item": "model", "model": "m", "price_millicredits": 500}}]')"""
SETTLE_WITH_MODEL = (
    f"SELECT settle_charge({WITH_MODEL}, '', '1 day', ARRAY[1], used => jsonb_build_object({{}}))"
)
CALL = f"INSERT INTO model_calls VALUES (gen_random_uuid(), 1, {WITH_MODEL}, 'm', {{}})"


@pytest.fixture(scope="module")
def billing_dsn(postgres):
    dsn = create_database(postgres)
    assert pagemeter("account", "create", "a", "--credits=13", database_url=dsn).returncode == 0
    sql(dsn, CHARGE.format(OPEN, 3, 3000))
    for charge in (SETTLED, REFUNDED):
        sql(dsn, CHARGE.format(charge, 1, 1000))
    sql(dsn, f"SELECT settle_charge({SETTLED}, '', '1 day')")
    sql(dsn, REFUND.format(REFUNDED))
    sql(dsn, OPEN_WITH_MODEL)
    return dsn


FORBIDDEN = {
    "overdraft by a charge": (CHARGE.format("gen_random_uuid()", 9, 9000), "no_overdraft"),
    "overdraft by an adjustment": (ENTRY.format("'adjustment', -8001, NULL"), "no_overdraft"),
    "a wrong price": (CHARGE.format("gen_random_uuid()", 2, 1000), "sum of its lines"),
    "a line that is not in the price": (
        LINE.format(OPEN, "'model', 1, 'm', 1"),
        "sum of its lines",
    ),
    "a line of another account": (LINE.format(OPEN, "'model', 2, 'm', 0"), "of its account"),
    "a line after settling": (LINE.format(SETTLED, "'model', 1, 'm', 0"), "needs an open charge"),
    "a second line of an item": (LINE.format(WITH_MODEL, "'model', 1, 'n', 0"), "added_lines_pkey"),
    "a second ocr line": (LINE.format(OPEN, "'ocr', 1, NULL, 0"), "added_lines_item_check"),
    "a model with no name": (LINE.format(OPEN, "'model', 1, NULL, 0"), "model_is_named"),
    "a negative line": (LINE.format(OPEN, "'model', 1, 'm', -1"), "page_price"),
    "a repriced line": ("UPDATE added_lines SET unit_price_millicredits = 1", "keeps its terms"),
    "a deleted line": ("DELETE FROM added_lines", "keeps its terms"),
    "a line used before settling": ("UPDATE added_lines SET used_pages = 1", "read and settled"),
    "a model paid for an unread page": (SETTLE_WITH_MODEL.format("'model', 2"), "read and settled"),
    "a refund above the price": (SETTLE_WITH_MODEL.format("'model', -1"), "used_pages_check"),
    "a line changed after settling": (
        f"""DO $$ BEGIN PERFORM settle_charge({WITH_MODEL}, '', '1 day');
        UPDATE added_lines SET used_pages = 1; END $$""",
        "needs an open charge",
    ),
    "a call whose cost is no number": (CALL.format("1, 1, 'NaN', 'failed'"), "cost_usd_check"),
    "text in a call": (CALL.format("1, 1, 1, 'rejected', 'Dear Sir'"), "reason_check"),
    "a deleted call": ("DELETE FROM model_calls", "append-only"),
    "a second refund": (REFUND.format(REFUNDED), "closed charge never changes"),
    "a refund of a settled charge": (REFUND.format(SETTLED), "closed charge never changes"),
    "a refund by hand": (ENTRY.format(f"'refund', 1000, {SETTLED}"), "only a charge writes"),
    "too much credited back": (ENTRY.format(f"'adjustment', 1001, {SETTLED}"), "what was paid"),
    "a refund credited back": (ENTRY.format(f"'adjustment', 1000, {REFUNDED}"), "what was paid"),
    "a second credit": (
        ENTRY.format(f"'adjustment', 1000, {SETTLED}), (1, 'adjustment', 1000, {SETTLED}")
        + " ON CONFLICT DO NOTHING",
        "credited back once",
    ),
    "a name in another case": (
        "INSERT INTO accounts (name, concurrency) VALUES ('A', 1)",
        "more than case",
    ),
    "text cleared without an erasure": (
        "UPDATE ledger_entries SET reference = NULL WHERE kind = 'grant'",
        "append-only",
    ),
    "every page unread": (SETTLE.format([1, 2, 3]), "some_page_is_read"),
    "a page unread twice": (SETTLE.format([2, 2]), "unread_pages_are_distinct"),
    "an unread page that is null": (SETTLE.format("[NULL]"), "unread_pages_are_distinct"),
    "unread pages before settling": (
        f"UPDATE charges SET unread_pages = ARRAY[1] WHERE id={OPEN}",
        "only_settled_has_unread_pages",
    ),
    "unread pages after settling": (
        f"UPDATE charges SET unread_pages = ARRAY[1] WHERE id={SETTLED}",
        "closed charge never changes",
    ),
    "a refund of nothing": (ENTRY.format("'refund', 1000, NULL"), "amount_fits_kind"),
    "a repeated reference": (
        """INSERT INTO ledger_entries (account_id, kind, amount_millicredits, reference)
        VALUES (1, 'grant', 5, 'r'), (1, 'grant', 5, 'r') ON CONFLICT DO NOTHING""",
        "applied once",
    ),
    "a negative grant": (ENTRY.format("'grant', -1, NULL"), "amount_fits_kind"),
    "a repriced charge": (
        f"UPDATE charges SET page_count=2, price_millicredits=2000 WHERE id={OPEN}",
        "keeps its terms",
    ),
    "a deleted charge": ("DELETE FROM charges", "keeps its terms"),
    "a changed entry": ("UPDATE ledger_entries SET reason='x'", "append-only"),
    "a deleted entry": ("DELETE FROM ledger_entries", "append-only"),
    "a truncated ledger": ("TRUNCATE accounts CASCADE", "append-only"),
    "a grant by hand": ("UPDATE grants SET expires_at = now()", "only a ledger entry"),
    "an allocation by hand": ("DELETE FROM allocations", "only a ledger entry"),
    "an early expiry": (
        """INSERT INTO ledger_entries (account_id, kind, amount_millicredits, grant_id)
        VALUES (1, 'expiry', -8000, 1)""",
        "what is left of an expired grant",
    ),
    "a second allowance in a month": (
        """DO $$ BEGIN UPDATE accounts SET monthly_millicredits = 5;
        UPDATE accounts SET next_allowance_at = now(); PERFORM refresh_grants(1); END $$""",
        "one_allowance_per_month",
    ),
    "a charge past a budget": (
        f"""DO $$ BEGIN UPDATE api_keys SET budget_millicredits = 999;
        {KEYED_CHARGE.format("(SELECT id FROM api_keys)")}; END $$""",
        "within the budget of its key",
    ),
    "a charge to an unknown key": (KEYED_CHARGE.format("'pm_0'"), "a key of its own account"),
    "a charge moved to a key": ("UPDATE charges SET key_id = 'pm_0'", "keeps its terms"),
    "a key's spending by hand": ("UPDATE api_keys SET spent_millicredits = 0", "only a charge"),
    "a charge while suspended": (
        f"DO $$ BEGIN UPDATE accounts SET suspended = true; {KEYED_CHARGE.format('NULL')}; END $$",
        "a suspended account is not charged",
    ),
    "a balance by hand": ("UPDATE accounts SET balance_millicredits=1", "only a ledger entry"),
    "an account born rich": (
        "INSERT INTO accounts (name, concurrency, balance_millicredits) VALUES ('b', 1, 5)",
        "only a ledger entry",
    ),
}


@pytest.mark.parametrize(("statement", "rule"), FORBIDDEN.values(), ids=list(FORBIDDEN))
def test_postgres_forbids(billing_dsn, statement, rule):
    with pytest.raises(asyncpg.IntegrityConstraintViolationError, match=rule):
        sql(billing_dsn, statement)
    assert sql(billing_dsn, "SELECT balance_millicredits FROM accounts")[0][0] == 8000

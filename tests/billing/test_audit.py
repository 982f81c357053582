"""The audit, on data that was corrupted with the database's guards switched off."""

from datetime import timedelta

import pytest

from pagemeter.billing.audit import audit
from tests.fixtures.pdf import build_pdf
from tests.support.postgres import create_database, sql
from tests.support.scripted import scripted
from tests.support.servers import Server, in_transaction, pagemeter


@pytest.fixture(scope="module")
def billing_dsn(postgres):
    """A grant (entry 1), a settled charge (2), a refunded one (3, 4), one with an unread page."""
    with Server(database_url=create_database(postgres)) as server:
        client = server.account()
        client.ocr(build_pdf(pages=1))
        client.ocr(build_pdf(pages=3, count=2))
        client.ocr(scripted(build_pdf(pages=3), unread=[2]))
    return server.settings["database_url"]


LINE = "INSERT INTO added_lines SELECT id, 'model', 1, 'm', {}, {} FROM charges WHERE {}"
CORRUPTIONS = {
    "a balance": ("UPDATE accounts SET balance_millicredits = 5", "its balance is 5 millicredits"),
    "a running balance": (
        "UPDATE ledger_entries SET balance_after_millicredits = 7 WHERE id = 2",
        "entry 2: it leaves 7 millicredits",
    ),
    "an overdraft": (
        "UPDATE ledger_entries SET balance_after_millicredits = -1 WHERE id = 3",
        "entry 3: it leaves a negative balance",
    ),
    "a lost debit": ("DELETE FROM ledger_entries WHERE id = 2", "settled, with 0 charge entries"),
    "a lost refund": ("DELETE FROM ledger_entries WHERE id = 4", "and 0 refund entries"),
    "a second refund": (
        """ALTER TABLE ledger_entries DROP CONSTRAINT one_entry_of_a_kind_per_charge;
        INSERT INTO ledger_entries SELECT account_id, 7, kind, amount_millicredits, 1006500,
            charge_id, reason, reference, now() FROM ledger_entries WHERE id = 4;
        UPDATE accounts SET balance_millicredits = 1006500""",
        "and 2 refund entries",
    ),
    "a refund of a settled charge": (
        "UPDATE charges SET state = 'settled', reason = NULL",
        "settled, with 1 charge entries and 1 refund entries",
    ),
    "unread pages that were kept": (
        "DELETE FROM ledger_entries WHERE id = 6",
        "settled, with 1 charge entries and 0 refund entries",
    ),
    "too little for unread pages": (
        "UPDATE charges SET unread_pages = '{1,2}' WHERE unread_pages = '{2}'",
        "entry 6: it is a refund, and no charge has its account and amount",
    ),
    "another reason": (
        "UPDATE ledger_entries SET reason = 'cancelled' WHERE id = 6",
        "entry 6: it is a refund for cancelled, but its charge is settled",
    ),
    "unread pages missing from usage": (
        "DELETE FROM daily_usage WHERE reason = 'unread_pages'",
        "is not that of its charges",
    ),
    "another price": (
        "UPDATE charges SET unit_price_millicredits = 1, price_millicredits = page_count",
        "entry 2: it is a charge, and no charge has its account and amount",
    ),
    "a line that is not in the price": (
        LINE.format(5, 1, "page_count = 1"),
        "its price is 6500 millicredits, but its lines add up to 6505",
    ),
    "an unused line that was kept": (
        LINE.format(0, 0, "page_count = 1"),
        "settled, with 1 charge entries and 0 refund entries",
    ),
    "a model paid for an unread page": (
        LINE.format(0, 3, "page_count = 3"),
        "its model line used 3 pages, but it settled with 2 pages read",
    ),
    "another account's call": (
        "INSERT INTO model_calls SELECT id, 9, id, 'm', 0, 0, 0, 'failed' FROM charges",
        "its model call counts against another account",
    ),
    "a PDF without its result": (
        """INSERT INTO artifacts SELECT id, account_id, '' FROM charges WHERE state = 'settled';
        UPDATE results SET body = NULL""",
        "its result is gone, but its PDF is kept",
    ),
    "pages without their result": (
        "INSERT INTO result_pages SELECT id, 1, '' FROM charges WHERE state = 'refunded'",
        "but its pages are kept",
    ),
    "a lost page": ("DELETE FROM result_pages WHERE number = 2", "recorded storage is off by"),
    "another account's PDF": (
        "INSERT INTO artifacts SELECT charge_id, 99, '' FROM results",
        "its PDF counts against another account",
    ),
    "a drained grant": ("UPDATE grants SET remaining_millicredits = 5", "but its grants hold 5"),
    "a lost grant": ("DELETE FROM grants", "grant 1: it holds  millicredits"),
    "a lost allocation": (
        "DELETE FROM allocations WHERE entry_id = 2",
        "entry 2: it moves -6500 millicredits, but its allocations add up to 0",
    ),
    "a refund to another grant": (
        "UPDATE allocations SET grant_id = 9 WHERE entry_id = 4",
        "returned more to grant 9 than it took",
    ),
    "another account's grant": ("UPDATE grants SET account_id = 9", "a grant of another account"),
    "expired credits spent": (
        "UPDATE grants SET expires_at = created_at",
        "spends expired credits",
    ),
    "an early expiry": (
        "UPDATE ledger_entries SET kind = 'expiry', charge_id = NULL WHERE id = 2",
        "entry 2: it expires credits early",
    ),
    "a second allowance": (
        """DROP INDEX one_allowance_per_month;
        INSERT INTO grants (id, account_id, category, amount_millicredits, remaining_millicredits,
            allowance_month, created_at)
        SELECT n, 1, 'promotional', 1, 0, '2027-01-01', now() FROM generate_series(8, 9) n""",
        "it has 2 allowances",
    ),
    "its keys' spending": ("UPDATE api_keys SET delegated_millicredits = 1", "its keys have spent"),
    "a key's spending": ("UPDATE api_keys SET spent_millicredits = 1", "add up to 19500"),
    "storage that is not recorded": ("DELETE FROM storage_usage", "recorded storage is off by -"),
    "a result for nothing": (
        "INSERT INTO results SELECT id, '', now() FROM charges WHERE state = 'refunded'",
        "refunded, but has a result",
    ),
    "a lost result": ("DELETE FROM results", "its result is missing"),
    "a result that expires early": ("UPDATE results SET expires_at = now()", "but is owed until"),
    "a wrong amount credited back": (
        "UPDATE ledger_entries SET kind = 'adjustment' WHERE id = 6",
        "it is settled and paid 13000 millicredits, but was credited back 6500",
    ),
    **{
        f"an erasure that left {remains}": (
            "UPDATE accounts SET erased_at = now()",
            f"has {remains}",
        )
        for remains in ("a name", "keys", "results", "text in its charges")
    },
    "a charge left open": (
        """DELETE FROM results; UPDATE charges SET state = 'open', closed_at = NULL,
            expires_at = now() - interval '31 seconds' WHERE page_count = 1""",
        "still open",
    ),
}


@pytest.mark.parametrize(("statements", "fault"), CORRUPTIONS.values(), ids=list(CORRUPTIONS))
def test_a_corruption_is_named(billing_dsn, statements, fault):
    async def corrupt_and_audit(tx):
        for statement in ("SET LOCAL session_replication_role = replica", *statements.split(";")):
            await tx.exec_driver_sql(statement)
        report = await audit(tx, grace=timedelta(seconds=30))
        await tx.rollback()
        return report

    assert fault in "\n".join(in_transaction(billing_dsn, corrupt_and_audit).faults)


def test_the_command_exits_by_its_verdict(billing_dsn):
    right = pagemeter("audit", database_url=billing_dsn)
    assert right.stdout == "The books are right. accounts: 1, charges: 3, ledger entries: 6\n"
    assert right.returncode == 0
    sql(
        billing_dsn,
        "INSERT INTO accounts (name, concurrency, balance_millicredits) VALUES ('x', 1, 1)",
        unguarded=True,
    )
    wrong = pagemeter("audit", database_url=billing_dsn)
    sql(billing_dsn, "DELETE FROM accounts WHERE name = 'x'")
    assert wrong.returncode == 1
    assert wrong.stdout.startswith("account x: its balance is 1 millicredits")

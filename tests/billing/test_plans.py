"""A request reads few rows, even with the plans that Postgres made while the tables were empty."""

from datetime import timedelta
from uuid import uuid4

import pytest

from pagemeter.billing import charges, onboarding
from pagemeter.billing.charges import ChargeRequest
from pagemeter.storage.results import StoredResult

HOUR = timedelta(hours=1)
CHARGES_READ = """SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
    WHERE oid = 'charges'::regclass
        OR oid IN (SELECT indexrelid FROM pg_index WHERE indrelid = 'charges'::regclass)"""


@pytest.mark.anyio
async def test_a_charge_reads_none_of_its_accounts_other_charges(database):
    async with database.transaction() as tx:
        account = await onboarding.open_account(tx, onboarding.NewAccount(name="a"))

        async def open_charge():
            hashes = {"fingerprint": b"", "request_hash": uuid4().bytes}
            request = ChargeRequest(uuid4(), account.id, 1, 0, "pdf", "p", **hashes)
            await charges.open_charge(tx, request, HOUR, 9, replay_window=HOUR)
            return request.id

        async def rows_read_by_a_request():
            before = (await tx.exec_driver_sql(CHARGES_READ)).scalar()
            await charges.settle(tx, StoredResult(await open_charge(), b"", []), HOUR)
            return (await tx.exec_driver_sql(CHARGES_READ)).scalar() - before

        first = await rows_read_by_a_request()
        for _ in range(50):
            await open_charge()
        assert 0 < await rows_read_by_a_request() <= first

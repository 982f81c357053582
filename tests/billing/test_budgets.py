import asyncio
from datetime import timedelta
from uuid import uuid4

import pytest

from pagemeter.accounts import key_models, keys
from pagemeter.billing import charges, onboarding
from pagemeter.billing.charges import ChargeRequest
from pagemeter.errors import Code, Problem
from tests.support.postgres import sql
from tests.support.servers import eventually

WAITING = (
    "SELECT FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_catalog"
)


@pytest.mark.anyio
async def test_a_charge_that_races_a_cut_in_its_budget_is_refused_as_usual(database, dsn):
    async with database.transaction() as tx:
        account = await onboarding.open_account(tx, onboarding.NewAccount(name="a", credits="10"))
        [key] = await keys.list_all(tx)
    request = ChargeRequest(uuid4(), account.id, 1, 6500, "pdf", "p", key_id=key.id)
    async with database.transaction() as tx:
        await keys.change(tx, key.id, key_models.KeyChanges(budget="1"))
        opening = asyncio.create_task(charges.open_charge(database, request, timedelta(1), 9))
        await asyncio.to_thread(eventually, lambda: sql(dsn, WAITING))
    with pytest.raises(Problem) as refused:
        await opening
    assert refused.value.code is Code.KEY_BUDGET_EXCEEDED

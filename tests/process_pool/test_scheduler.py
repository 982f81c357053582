import asyncio

import pytest

from pagemeter.process_pool.scheduler import SPARE_SLOTS, Scheduler

pytestmark = pytest.mark.anyio


async def order_of_service(scheduler, accounts):
    served = []

    async def work(account):
        async with scheduler.slot(account):
            served.append(account)
            await asyncio.sleep(0)

    await asyncio.gather(*map(work, accounts))
    return served


async def test_accounts_take_turns_whatever_their_backlog():
    accounts = range(SPARE_SLOTS + 3)
    served = await order_of_service(Scheduler(1), sorted([*accounts] * 10))
    assert set(served[: 2 * len(accounts)]) == set(accounts)


async def test_only_an_account_with_no_slot_takes_a_spare_one():
    scheduler = Scheduler(2)
    async with scheduler.slot(1), scheduler.slot(1), scheduler.slot(2):
        for account in (1, 2):
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(order_of_service(scheduler, [account]), 0.01)
        assert await order_of_service(scheduler, [3]) == [3]
    assert await order_of_service(scheduler, [1, 1, 2]) == [1, 1, 2]

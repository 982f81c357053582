"""Moves a request's money, and tells the caller truly what became of it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta

from pagemeter.billing import charges
from pagemeter.billing.charges import Bill
from pagemeter.db import Database, DatabaseAway
from pagemeter.errors import Code, Problem, as_problem
from pagemeter.holds import Hold
from pagemeter.settings import Settings


class Till:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._term = timedelta(seconds=settings.lease_seconds)
        self._kept = timedelta(hours=settings.result_hours)

    async def charge(self, bill: Bill) -> int:
        async with self._database.connect() as db:
            return await charges.open_charge(db, bill, self._term)

    async def settle(self, hold: Hold, result: bytes) -> None:
        async with self._database.connect() as db:
            receipt = await charges.settle(db, hold.id, result, self._kept)
        hold.leased = False
        if receipt.state != "settled":
            raise Problem(Code.ABANDONED)

    @asynccontextmanager
    async def refunding(self, hold: Hold) -> AsyncIterator[None]:
        """Whatever goes wrong in here, a charge that was made is refunded."""
        try:
            yield
        except Exception as error:
            problem = as_problem(error)
            try:
                async with self._database.connect() as db:
                    receipt = await charges.refund(db, hold.id, problem.code)
            except DatabaseAway as away:
                raise away.with_fields(charge_id=hold.id, refunded=False) from error
            hold.leased = False
            if receipt is None:
                raise problem from error
            raise problem.with_fields(
                charge_id=hold.id, refunded=receipt.state == "refunded"
            ) from error

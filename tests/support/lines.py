"""Charges with added lines, and model calls, made without a model."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from decimal import Decimal
from uuid import uuid4

from pagemeter.accounts import authentication
from pagemeter.billing import charges, model_calls, pricing
from pagemeter.billing.charges import ChargeRequest
from pagemeter.billing.model_calls import ModelCall
from pagemeter.db import Database
from pagemeter.errors import Code, Problem
from pagemeter.storage.results import StoredResult
from tests.support.servers import in_transaction

HOUR = timedelta(hours=1)


class Books:
    """An account's charges, at 6.5 credits for a page, 20 for a model and 3.5 for extraction."""

    def __init__(self, server, client):
        self.dsn, self.key = server.settings["database_url"], client.key

    def open(self, pages, model="strong", extraction=False, cap=None):
        async def open_charge(tx):
            caller = await authentication.authenticate(tx, self.key, 6500)
            rates = [pricing.rate("extraction", 3500, caller.own_prices)] * extraction
            rates.append(pricing.rate("model", 20_000, caller.own_prices, model))
            terms = uuid4(), caller.id, pages, caller.price_millicredits, "pdf", "p", cap
            request = ChargeRequest(*terms, key_id=caller.key_id, added_rates=rates)
            await charges.open_charge(tx, request, HOUR, 1000)
            return request.id

        return in_transaction(self.dsn, open_charge)

    def settle(self, charge_id, unread=(), **used):
        result = StoredResult(charge_id, b"{}", list(unread), used_pages=used)
        in_transaction(self.dsn, lambda tx: charges.settle(tx, result, HOUR))
        return charge_id

    def refund(self, charge_id):
        in_transaction(self.dsn, lambda tx: charges.refund(tx, charge_id, Problem(Code.CANCELLED)))
        return charge_id

    def record(self, *calls):
        async def record():
            database = Database(self.dsn)
            for each in calls:
                await model_calls.record(database, each)
            await database.engine.dispose()

        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, record()).result()


def call(charge_id, usd, outcome="accepted", model="strong"):
    return ModelCall(charge_id, model, 100, 10, usd and Decimal(usd), outcome)

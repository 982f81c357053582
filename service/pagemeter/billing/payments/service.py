"""Starts top-ups, and handles Stripe's webhooks."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Final
from uuid import UUID

from pydantic import BaseModel

from pagemeter.billing.payments import currencies, modes, reconcile, topups
from pagemeter.billing.payments.topups import Checkout, NotAtStripe, TopUp
from pagemeter.db import Database
from pagemeter.errors import Code, Problem
from pagemeter.settings import Settings

if TYPE_CHECKING:
    from pagemeter.billing.payments.gateway import StripeGateway

# Stripe takes eight digits in every currency.
AMOUNT_MINOR_UNITS_MAX: Final = 99_999_999
# A hundredth of the largest balance, so that a payment can be credited.
TOPUP_MILLICREDITS_MAX: Final = 10**15

_SESSION_EVENTS: Final = "checkout.session."
_REVERSAL_EVENTS: Final = ("charge.refund", "charge.dispute.", "refund.")


class StripeObject(BaseModel):
    id: str | None = None
    payment_intent: str | None = None


class StripeEventData(BaseModel):
    object: StripeObject


class StripeEvent(BaseModel):
    """Only what names the payment. These fields are the same in every version of Stripe's API."""

    type: str
    data: StripeEventData


class PaymentService:
    def __init__(self, database: Database, gateway: "StripeGateway", settings: Settings) -> None:
        assert settings.stripe_currency
        assert settings.stripe_credit_price
        self.gateway, self._database = gateway, database
        self._currency, self._credit_price = settings.stripe_currency, settings.stripe_credit_price

    async def start(self, account_id: int, millicredits: int, return_url: str) -> Checkout:
        """The URL is given out last, so nobody can pay for a top-up that was not recorded."""
        amount = self._price(millicredits)
        async with self._database.transaction() as tx:
            topup_id = await topups.create(
                tx, account_id, millicredits, amount, self._currency, self.gateway.mode
            )
        try:
            session_id, url = await self.gateway.create_session(
                topup_id, millicredits, amount, self._currency, return_url
            )
        except Problem:
            async with self._database.connect() as db:
                await topups.discard(db, topup_id)
            raise
        async with self._database.connect() as db:
            await topups.set_session(db, topup_id, session_id)
            return Checkout(**dict(await topups.get(db, topup_id)), url=url)

    async def handle(self, event: StripeEvent) -> None:
        """Reconcile the event's payment, if it is ours. After an error Stripe sends it again."""
        if session_id := await self._session_of(event):
            await self._sync(session_id)

    async def reconcile_all(
        self, since: datetime | None
    ) -> AsyncIterator[tuple[TopUp, TopUp | None]]:
        """Poll Stripe. Yield each top-up before and after, or None if Stripe lacks it."""
        async with self._database.connect(timeout=None) as db:
            sessions = await topups.changeable_sessions(db, self.gateway.mode, since)
        for topup_id, session_id in sessions:
            before = await self._get(topup_id)
            try:
                await self._sync(session_id)
            except NotAtStripe:
                yield before, None
            else:
                yield before, await self._get(topup_id)

    async def _get(self, topup_id: UUID) -> TopUp:
        async with self._database.connect() as db:
            return await topups.get(db, topup_id)

    async def _sync(self, session_id: str) -> None:
        async with self._database.connect() as db:
            sync = await reconcile.begin_sync(db, session_id)
        if sync is None or (sync.mode, self.gateway.mode) == ("test", "live"):
            return
        payment = await self.gateway.read_payment(session_id)
        async with self._database.transaction() as tx:
            await reconcile.apply(tx, sync, payment)

    async def _session_of(self, event: StripeEvent) -> str | None:
        subject = event.data.object
        if event.type.startswith(_SESSION_EVENTS):
            return subject.id
        if event.type.startswith(_REVERSAL_EVENTS) and subject.payment_intent:
            # Stripe is asked, because a refund's event can arrive before the payment's.
            return await self.gateway.find_session(subject.payment_intent)
        return None

    def _price(self, millicredits: int) -> int:
        if not 0 < millicredits <= TOPUP_MILLICREDITS_MAX:
            raise Problem(Code.INVALID_REQUEST, "credits: buy more than 0, and at most 10^12")
        amount = currencies.price(millicredits, self._credit_price, self._currency)
        if amount > AMOUNT_MINOR_UNITS_MAX:
            most = currencies.to_major_units(AMOUNT_MINOR_UNITS_MAX, self._currency)
            detail = f"credits: a top-up may cost at most {most:,} {self._currency.upper()}"
            raise Problem(Code.INVALID_REQUEST, detail)
        return amount


@asynccontextmanager
async def open_payments(
    database: Database, settings: Settings
) -> AsyncIterator[PaymentService | None]:
    """Gives None if top-ups are off. With live keys, no test credits are left by then."""
    if settings.stripe_key is None:
        yield None
        return
    from pagemeter.billing.payments.gateway import StripeGateway

    if settings.stripe_mode == "live":
        await modes.expire_test_credits(database)
    gateway = StripeGateway(settings)
    try:
        yield PaymentService(database, gateway, settings)
    finally:
        await gateway.close()

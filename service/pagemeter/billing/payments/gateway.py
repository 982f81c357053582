"""Every use of Stripe's SDK. It is slow to import, so this loads only when top-ups are on."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import Final
from uuid import UUID

import stripe

from pagemeter.billing.payments import currencies
from pagemeter.billing.payments.topups import NotAtStripe, Payment, State
from pagemeter.credits import format_credits
from pagemeter.errors import Code, Problem
from pagemeter.settings import Settings

# For each attempt. A customer, or Stripe's own delivery of a webhook, is waiting.
TIMEOUT_SECONDS: Final = 10
RETRIES_MAX: Final = 2
# Stripe's own messages are a few sentences, but the SDK quotes the whole of a proxy's error page.
MESSAGE_CHARACTERS_MAX: Final = 1000

# A message can quote the key, whole or in part.
_KEY: Final = re.compile(r"(?<![A-Za-z])(sk|rk|whsec)_[!-~]+")
# The smallest payment depends on the account and on exchange rates, and only the refusal names it:
# "must add up to at least $0.50 usd", or "must convert to at least 30 pence. ...".
_MINIMUM: Final = re.compile(r"at least (\D{0,8}(\d[\d,]*(?:\.\d+)?)[^.]{0,20})")


class StripeGateway:
    def __init__(self, settings: Settings) -> None:
        assert settings.stripe_key
        assert settings.stripe_webhook_secret
        assert settings.stripe_mode
        self.mode, self._settings = settings.stripe_mode, settings
        stripe.enable_telemetry = False  # It would keep an id in the home folder, and report it.
        self._webhook_secret = settings.stripe_webhook_secret
        self._http = stripe.HTTPXClient(timeout=TIMEOUT_SECONDS)
        self._api = stripe.StripeClient(
            settings.stripe_key.get_secret_value(),
            base_addresses={"api": str(settings.stripe_url).rstrip("/")},
            max_network_retries=RETRIES_MAX,
            http_client=self._http,
        ).v1

    async def close(self) -> None:
        await self._http.close_async()  # type: ignore[no-untyped-call]

    def verify(self, body: bytes, signature: str | None) -> None:
        secret = self._webhook_secret.get_secret_value()
        try:
            stripe.WebhookSignature.verify_header(
                body, signature, secret, stripe.Webhook.DEFAULT_TOLERANCE
            )
        # The SDK raises the last two for a body that is not UTF-8 and a header that is not ASCII.
        except (stripe.SignatureVerificationError, UnicodeError, TypeError):
            detail = "Stripe-Signature is missing, wrong or more than five minutes old."
            raise Problem(Code.INVALID_REQUEST, detail) from None

    async def create_session(
        self, topup_id: UUID, millicredits: int, amount: int, currency: str, return_url: str
    ) -> tuple[str, str]:
        """Return the Checkout Session's id and URL."""
        with _as_problems(self._settings):
            session = await self._api.checkout.sessions.create_async(
                {
                    "mode": "payment",
                    "line_items": [
                        {
                            "quantity": 1,
                            "price_data": {
                                "currency": currency,
                                "unit_amount": amount,
                                "product_data": {"name": f"{format_credits(millicredits)} credits"},
                            },
                        }
                    ],
                    # Refunds and disputes must be in the currency that we recorded.
                    "adaptive_pricing": {"enabled": False},
                    # New accounts have it on, and then refuse a price that has no tax code.
                    "managed_payments": {"enabled": False},
                    "client_reference_id": str(topup_id),
                    "payment_intent_data": {"metadata": {"pagemeter_topup": str(topup_id)}},
                    "success_url": return_url,
                    "cancel_url": return_url,
                },
                {"idempotency_key": str(topup_id)},
            )
        assert session.url
        return session.id, session.url

    async def find_session(self, payment_intent: str) -> str | None:
        with _as_problems(self._settings):
            found = await self._api.checkout.sessions.list_async({"payment_intent": payment_intent})
        return found.data[0].id if found.data else None

    async def read_payment(self, session_id: str) -> Payment:
        with _as_problems(self._settings):
            session = await self._api.checkout.sessions.retrieve_async(
                session_id, {"expand": ["payment_intent"]}
            )
            intent = session.payment_intent
            assert not isinstance(intent, str)
            if intent is None or session.payment_status != "paid":
                return Payment(_unpaid_state(session, intent), self.mode)
            refunds = await self._api.refunds.list_async({"payment_intent": intent.id})
            disputes = await self._api.disputes.list_async({"payment_intent": intent.id})
            refunded = [r.amount async for r in refunds.auto_paging_iter() if _is_paid_out(r)]
            disputed = [d.amount async for d in disputes.auto_paging_iter() if _is_withdrawn(d)]
        amount = session.amount_total or 0
        return Payment(
            "paid", self.mode, intent.id, amount, session.currency, sum(refunded), sum(disputed)
        )


def _unpaid_state(session: stripe.checkout.Session, intent: stripe.PaymentIntent | None) -> State:
    if session.status != "complete":
        return "expired" if session.status == "expired" else "open"
    has_failed = intent is None or intent.status in ("requires_payment_method", "canceled")
    return "failed" if has_failed else "processing"


def _is_paid_out(refund: stripe.Refund) -> bool:
    """A pending refund counts, so that its credits cannot be spent while it is on its way."""
    return refund.status not in ("failed", "canceled")


def _is_withdrawn(dispute: stripe.Dispute) -> bool:
    """A warning is an inquiry, which moves no money. A prevented dispute may have moved some."""
    if dispute.status == "prevented":
        return sum(movement.amount for movement in dispute.balance_transactions) < 0
    return dispute.status != "won" and not dispute.status.startswith("warning_")


@contextmanager
def _as_problems(settings: Settings) -> Iterator[None]:
    try:
        yield
    except stripe.StripeError as error:
        cause = _describe(error)
        if error.code == "amount_too_small":
            detail = f"credits: {_name_minimum(error.user_message or '', settings)}"
            raise Problem(Code.INVALID_REQUEST, detail, cause=cause) from None
        if error.code == "amount_too_large":
            detail = "credits: the price is above the largest payment that Stripe takes"
            raise Problem(Code.INVALID_REQUEST, detail, cause=cause) from None
        kind = NotAtStripe if error.code == "resource_missing" else Problem
        detail = "Stripe did not answer, or refused the call. Try again soon."
        raise kind(Code.UNAVAILABLE, detail, cause=cause, retry_after=10) from None


def _name_minimum(refusal: str, settings: Settings) -> str:
    assert settings.stripe_currency
    assert settings.stripe_credit_price
    if not (found := _MINIMUM.search(refusal)):
        return "the price is below the smallest payment that Stripe takes, about US$0.50"
    if not found[1].lower().endswith(settings.stripe_currency):
        return (
            f"the price must be worth at least {found[1]}, the smallest payment that Stripe takes"
        )
    least = Decimal(found[2].replace(",", ""))
    credits = currencies.credits_for(least, settings.stripe_credit_price)
    currency = settings.stripe_currency.upper()
    return f"buy at least {credits:,}, since Stripe takes no payment below {least:,} {currency}"


def _describe(error: stripe.StripeError) -> str:
    # The SDK copies the code from the body only for some kinds of error.
    code = error.code or getattr(error.error, "code", None)
    facts = (type(error).__name__, error.http_status, code, error.request_id)
    message = " ".join(_KEY.sub("[key]", error.user_message or "").split())
    named = " ".join(str(fact) for fact in facts if fact)
    return f"stripe: {named}: {message[:MESSAGE_CHARACTERS_MAX]}"

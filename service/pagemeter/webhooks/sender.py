"""Delivers the events that the database has enqueued, signed as Standard Webhooks."""

import asyncio
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Final, Literal
from uuid import UUID, uuid4

import httpx
from pydantic import BaseModel, Field
from standardwebhooks import Webhook

from pagemeter.accounts import accounts
from pagemeter.backoff import parse_retry_after, with_jitter
from pagemeter.billing import charges
from pagemeter.billing.charges import Receipt
from pagemeter.credits import Millicredits
from pagemeter.db import Database
from pagemeter.db.scope import Scope
from pagemeter.errors import Code, Problem
from pagemeter.observability.logs import log
from pagemeter.webhooks import failures

TOPIC: Final = "webhook"  # The SQL function `enqueue_webhook` uses this name too.
DELIVERIES_AT_ONCE: Final = 32
DELIVERY_SECONDS_MAX: Final = 15
# Each wait is twice the event's age, within these bounds, and then jittered.
WAIT_MIN: Final = timedelta(seconds=2)
WAIT_MAX: Final = timedelta(hours=10)
AGE_MAX: Final = timedelta(days=3)

EventType = Literal[
    "job.settled",
    "job.refunded",
    "charge.refunded",
    "charge.partially_refunded",
    "balance.low",
    "webhook.test",
]


class _Message(BaseModel):
    id: UUID
    account_id: int
    type: EventType
    timestamp: datetime
    facts: dict[str, Any]


class LowBalance(BaseModel):
    balance: Millicredits
    low_balance: Millicredits


class NoData(BaseModel, extra="forbid"):
    pass


class Event(BaseModel):
    """A webhook's body. It contains no document text."""

    type: EventType
    timestamp: datetime
    account: str
    data: Receipt | LowBalance | NoData


class DeliveryOutcome(BaseModel):
    url: str = Field(description="Where it was sent.")
    delivered: bool
    cause: str | None = Field(description="Why it was not.")


@dataclass(frozen=True)
class _Failure:
    cause: str
    is_gone: bool = False
    retry_after_seconds: int = 0


def _sign(event: Event, message_id: str, secrets: list[str]) -> tuple[str, dict[str, str]]:
    body, now = event.model_dump_json(), datetime.now(UTC)
    signatures = (Webhook(secret).sign(message_id, now, body) for secret in secrets)
    return body, {
        "content-type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": " ".join(signatures),
    }


class WebhookSender:
    def __init__(
        self,
        database: Database,
        client: httpx.AsyncClient,
        timeout_seconds: float = DELIVERY_SECONDS_MAX,
    ) -> None:
        self._timeout_seconds = timeout_seconds
        self._database, self._client = database, client
        self._hanging: set[int] = set()  # Accounts whose last delivery timed out.
        self._probing: set[int] = set()

    async def handle(self, payload: bytes) -> timedelta | None:
        message = _Message.model_validate_json(payload)
        async with self._database.connect() as db:
            account = await accounts.get_by_id(db, message.account_id)
            secrets = await accounts.signing_secrets(db, account.id)
            data = (
                LowBalance(**message.facts)
                if message.type == "balance.low"
                else await charges.get_receipt(
                    db, Scope(account.id), UUID(message.facts["charge_id"])
                )
            )
        if not account.webhook_url or account.webhook_disabled_at:
            return None
        occurred_at = message.timestamp.astimezone(UTC)
        event = Event(type=message.type, timestamp=occurred_at, account=account.name, data=data)
        message_id, now = f"msg_{message.id.hex}", datetime.now(UTC)
        body, headers = _sign(event, message_id, secrets)
        if not (failure := await self._post(account.id, account.webhook_url, body, headers)):
            return None
        # The URL is not logged, since it may hold a token.
        log_fields = {
            "account": account.name,
            "type": event.type,
            "id": message_id,
            "cause": failure.cause,
        }
        if failure.is_gone:
            async with self._database.connect() as db:
                is_disabled = await accounts.disable_webhook(db, account.id, account.webhook_url)
            if is_disabled:
                log.error("webhook disabled", **log_fields)
                return None
        if (age := now - occurred_at) >= AGE_MAX:
            log.error("webhook given up", **log_fields)
            return None
        log.warning("webhook failed", **log_fields)
        async with self._database.connect() as db:
            await failures.record(db, payload, failure.cause)
        backoff = min(max(2 * age, WAIT_MIN), WAIT_MAX).total_seconds()
        wait = timedelta(seconds=with_jitter(max(backoff, failure.retry_after_seconds)))
        return min(wait, AGE_MAX - age)

    async def send_test(self, name: str) -> DeliveryOutcome:
        """It is not queued, so it is never tried again, and a 410 disables nothing."""
        async with self._database.connect() as db:
            account = await accounts.get(db, name)
            secrets = await accounts.signing_secrets(db, account.id)
        if not account.webhook_url:
            raise Problem(Code.CONFLICT, f"{name!r} has no webhook URL.")
        event = Event(type="webhook.test", timestamp=datetime.now(UTC), account=name, data=NoData())
        body, headers = _sign(event, f"msg_{uuid4().hex}", secrets)
        failure = await self._post(account.id, account.webhook_url, body, headers)
        cause = failure.cause if failure else None
        return DeliveryOutcome(url=account.webhook_url, delivered=not failure, cause=cause)

    async def _post(
        self, account_id: int, url: str, body: str, headers: dict[str, str]
    ) -> _Failure | None:
        """Return None for a delivery. It reads no body and follows no redirect."""
        # An endpoint that hangs gets one delivery at a time, so that it cannot fill every slot.
        if account_id in self._probing:
            return _Failure("the endpoint is hanging")
        probes = self._hanging & {account_id}
        self._probing |= probes
        self._hanging -= probes
        try:
            async with (
                asyncio.timeout(self._timeout_seconds),
                self._client.stream("POST", url, content=body, headers=headers) as response,
            ):
                if response.is_success:
                    return None
                status, retry_after = response.status_code, response.headers.get("Retry-After", "")
                cause = f"the answer was {status}"
                return _Failure(cause, status == 410, parse_retry_after(retry_after))
        except TimeoutError:
            self._hanging.add(account_id)
            return _Failure("no answer in time")
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            return _Failure(f"the connection failed ({type(error).__name__})")
        finally:
            self._probing -= probes

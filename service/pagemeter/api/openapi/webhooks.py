"""The events that an account's webhook URL is sent."""

from typing import Any, Final

from pagemeter.api.http.routing import JSON
from pagemeter.api.openapi.examples import RECEIPT
from pagemeter.errors import Code
from pagemeter.webhooks.sender import AGE_MAX, DELIVERY_SECONDS_MAX

_REFUNDED: Final = RECEIPT | {
    "state": "refunded",
    "reason": Code.ILLEGIBLE_DOCUMENT,
    "detail": Code.ILLEGIBLE_DOCUMENT.message,
    "result_state": None,
    "result_expires_at": None,
}
_PARTLY_REFUNDED: Final = RECEIPT | {
    "credits": "6.5",
    "refunded_credits": "6.5",
    "lines": [RECEIPT["lines"][0] | {"pages": 1, "credits": "6.5", "refunded_pages": 1}],
    "unread_pages": [2],
}
# When each is sent, and an example of its `data`.
_EVENTS: Final[dict[str, tuple[str, dict[str, Any]]]] = {
    "job.settled": ("A job has its result. `data` is its receipt.", RECEIPT),
    "job.refunded": ("A job ended with no result. `data` is its receipt.", _REFUNDED),
    "charge.refunded": (
        "A charge was refunded in full, whether a request's or a job's. `data` is its receipt.",
        _REFUNDED,
    ),
    "charge.partially_refunded": (
        "A charge settled, and a line had unused pages. `data` is its receipt.",
        _PARTLY_REFUNDED,
    ),
    "balance.low": (
        "A debit left the balance below `low_balance`. It is sent once, until the balance "
        "recovers, credits are granted, or the level or the URL is set.",
        {"balance": "93.5", "low_balance": "100"},
    ),
    "webhook.test": ("The operator asked for a test. It is sent once, and never again.", {}),
}
_HEADERS: Final = {
    "webhook-id": "The same in every attempt, so it identifies a duplicate.",
    "webhook-timestamp": "When this attempt was signed, in Unix seconds.",
    "webhook-signature": "One signature for each secret in use, with spaces between them.",
}
_RESPONSES: Final = {
    "2XX": f"Delivered, if it comes within {DELIVERY_SECONDS_MAX} seconds.",
    "410": "Stops all events, until the operator sets the URL again.",
    "default": f"It is sent again with backoff, or after `Retry-After`, for {AGE_MAX.days} days.",
}


def describe_webhooks(event_schema: dict[str, Any]) -> dict[str, Any]:
    return {name: {"post": _operation(name, event_schema)} for name in _EVENTS}


def _operation(name: str, event_schema: dict[str, Any]) -> dict[str, Any]:
    description, data = _EVENTS[name]
    example = {"type": name, "timestamp": RECEIPT["closed_at"], "account": "acme", "data": data}
    header = {"in": "header", "required": True, "schema": {"type": "string"}}
    return {
        "summary": name,
        "description": description,
        "tags": ["Webhooks"],
        "parameters": [header | {"name": n, "description": d} for n, d in _HEADERS.items()],
        "requestBody": {"content": {JSON: {"schema": event_schema, "example": example}}},
        "responses": {status: {"description": text} for status, text in _RESPONSES.items()},
    }

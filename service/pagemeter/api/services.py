"""What the routes can use. `server/wiring.py` builds it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from pagemeter.billing.payments.service import PaymentService
from pagemeter.db import Database
from pagemeter.documents.inspector import Inspector
from pagemeter.jobs.service import JobService
from pagemeter.pipeline.context import ActiveRequests
from pagemeter.pipeline.requests import Pipeline
from pagemeter.settings import Settings
from pagemeter.webhooks.sender import WebhookSender


@dataclass(frozen=True)
class Service:
    settings: Settings
    database: Database
    requests: ActiveRequests
    pipeline: Pipeline
    jobs: JobService
    payments: PaymentService | None
    """None if top-ups are off."""
    webhooks: WebhookSender
    inspector: Inspector
    background_pool: Inspector
    render_metrics: Callable[[], Awaitable[bytes]]

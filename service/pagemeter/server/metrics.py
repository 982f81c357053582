"""Prometheus metrics for the whole installation, served by any one process.

Money and queue metrics are queried from Postgres. Each process adds its counters to totals there.
"""

import asyncio
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Final

from prometheus_client import Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import select, text
from sqlalchemy.dialects.postgresql import insert

from pagemeter.billing import usage
from pagemeter.credits import MILLICREDITS_PER_CREDIT
from pagemeter.db import Connection, Database
from pagemeter.db.tables import metric_totals as totals
from pagemeter.observability.metrics import REGISTRY

_GAUGES: Final = {
    "requests_in_flight": (
        "Requests that hold a lease.",
        "SELECT count(*) FROM leases WHERE expires_at > now()",
    ),
    "open_charges": (
        "Charges that are neither settled nor refunded.",
        "SELECT count(*) FROM charges WHERE state = 'open'",
    ),
    "open_jobs": ("Jobs that are queued or running.", "SELECT count(*) FROM jobs"),
    "oldest_job_age_seconds": (
        "How long ago the oldest open job was charged, or 0.",
        "SELECT coalesce(extract(epoch FROM now() - min(c.created_at)), 0)"
        " FROM jobs JOIN charges c ON c.id = charge_id",
    ),
    "live_workers": (
        "Processes that take jobs, and have reported within a lease.",
        "SELECT count(*) FROM worker_heartbeats WHERE expires_at > now()",
    ),
    "stored_bytes": (
        "Uploads, open jobs' documents, results and PDFs.",
        "SELECT coalesce(sum(size_bytes), 0) FROM storage_usage",
    ),
    "shortfall_credits": (
        "What accounts owe for payments that were refunded or disputed.",
        f"SELECT coalesce(sum(shortfall_millicredits), 0) / {MILLICREDITS_PER_CREDIT}"
        " FROM topups WHERE shortfall_millicredits > 0",
    ),
    "queue_depth_pages": (
        "Pages of jobs that are still to be read.",
        "SELECT coalesce(sum(cardinality(numbers)), 0) FROM job_batches WHERE NOT is_read",
    ),
    "queue_depth_webhooks": (
        "Webhooks that are still to be delivered.",
        "SELECT count(*) FROM pgqueuer WHERE entrypoint = 'webhook'",
    ),
}


# Each query's last column is the value, and the others are its labels.
_MODEL_COUNTERS: Final = {
    "model_calls": (
        "Calls to models, by what became of the answer.",
        "SELECT model, outcome, coalesce(reason, '') AS reason, count(*) FROM model_calls"
        " GROUP BY 1, 2, 3",
    ),
    "model_tokens": (
        "Tokens sent to models, and written by them.",
        "SELECT model, direction, sum(tokens) FROM model_calls, LATERAL"
        " (VALUES ('input', input_tokens), ('output', output_tokens)) AS t (direction, tokens)"
        " GROUP BY 1, 2",
    ),
    "model_cost_usd": (
        "What the calls cost, rejected and refunded ones included.",
        "SELECT model, outcome, coalesce(sum(cost_usd), 0) FROM model_calls GROUP BY 1, 2",
    ),
    "model_credits": (
        "What settled charges paid for models.",
        f"SELECT model, sum(used_pages * l.unit_price_millicredits) / {MILLICREDITS_PER_CREDIT}"
        " FROM added_lines l JOIN charges ON id = charge_id"
        " WHERE item = 'model' AND state = 'settled' GROUP BY 1",
    ),
}


class Metrics:
    def __init__(self, database: Database, stored_bytes_max: int) -> None:
        self._storage_limit = GaugeMetricFamily(
            "pagemeter_stored_bytes_max", "The limit on what is stored.", stored_bytes_max
        )
        self._database = database
        self._flushed: dict[tuple[str, str], float] = {}
        self._flush_lock = asyncio.Lock()

    async def flush(self) -> None:
        """Add the increase in this process's counters since the last flush to the totals."""
        async with self._flush_lock:
            counted = {
                (sample.name, json.dumps(sample.labels)): sample.value
                for family in REGISTRY.collect()
                for sample in family.samples
                if not sample.name.endswith("_created")
            }
            # Sorted, so that two processes lock the rows in the same order.
            increments = [
                (*series, value - self._flushed.get(series, 0))
                for series, value in sorted(counted.items())
                if value != self._flushed.get(series)
            ]
            if increments:
                added = insert(totals).values(increments)
                more = {"value": totals.c.value + added.excluded.value}
                async with self._database.connect() as db:
                    await db.execute(
                        added.on_conflict_do_update(None, ["name", "labels"], set_=more)
                    )
            self._flushed = counted

    async def render(self) -> bytes:
        await self.flush()
        async with self._database.connect() as db:
            families = [*await _counted(db), *_money(await usage.by_reason(db))]
            families += [await _model_totals(db, *each) for each in _MODEL_COUNTERS.items()]
            for name, (description, query) in _GAUGES.items():
                value = await db.scalar(text(query))
                families.append(GaugeMetricFamily(f"pagemeter_{name}", description, value))
        return generate_latest(_Snapshot([*families, self._storage_limit]))


@dataclass
class _Snapshot(Collector):
    families: list[Metric]

    def collect(self) -> list[Metric]:
        return self.families


async def _counted(db: Connection) -> list[Metric]:
    families = [Metric(m.name, m.documentation, m.type) for m in REGISTRY.collect()]
    rows = [
        (name, json.loads(labels), value)
        for name, labels, value in await db.execute(select(totals))
    ]
    # The format wants a series' buckets together, in ascending order.
    rows.sort(key=lambda row: (str(row[1] | {"le": ""}), row[0], float(row[1].get("le", 0))))
    for family in families:
        for name, labels, value in rows:
            if name.rpartition("_")[0] == family.name:
                family.add_sample(name, labels, value)
    return families


async def _model_totals(db: Connection, name: str, counter: tuple[str, str]) -> Metric:
    description, query = counter
    rows = await db.execute(text(query))
    family = CounterMetricFamily(f"pagemeter_{name}", description, labels=list(rows.keys())[:-1])
    for *labels, value in rows:
        family.add_metric(labels, float(value))
    return family


def _money(sums: dict[str, usage.Totals]) -> Iterator[Metric]:
    charged = sums.pop(usage.CHARGED, usage.Totals())
    for field, unit, debits, refunds in (
        ("count", 1, "charges", "refunds"),
        ("pages", 1, "pages_charged", "pages_refunded"),
        ("credits", MILLICREDITS_PER_CREDIT, "credits_charged", "credits_refunded"),
    ):
        description = f"The {field} of all charges, refunded or not."
        yield CounterMetricFamily(
            f"pagemeter_{debits}", description, getattr(charged, field) / unit
        )
        family = CounterMetricFamily(
            f"pagemeter_{refunds}", f"The {field} of refunds.", labels=["reason"]
        )
        for reason, total in sums.items():
            family.add_metric([reason], getattr(total, field) / unit)
        yield family

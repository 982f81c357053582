"""The counters of one process. `server/metrics.py` adds up those of all processes."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

from prometheus_client import CollectorRegistry, Counter, Histogram

from pagemeter.errors import Problem, as_problem

REGISTRY: Final = CollectorRegistry()

REQUESTS: Final = Counter(
    "pagemeter_requests", "Requests answered.", ["method", "route", "status"], registry=REGISTRY
)
REFUSALS: Final = Counter(
    "pagemeter_refusals",
    "Requests and jobs that failed, by public code and pdfcount's reason.",
    ["code", "reason"],
    registry=REGISTRY,
)
# It has no labels, so that it starts at 0, and an alert sees its first increase.
PROVIDER_FAILURES: Final = Counter(
    "pagemeter_provider_failures",
    "Reads that failed through no fault of the document, a job's retries included.",
    registry=REGISTRY,
)
STAGE_SECONDS: Final = Histogram(
    "pagemeter_stage_seconds",
    "The time of each stage of a read.",
    ["stage"],
    buckets=(0.001, 0.005, 0.025, 0.1, 0.5, 1, 2.5, 10, 30, 120, 600),
    registry=REGISTRY,
)


@contextmanager
def counting_provider_failures() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not as_problem(error).is_caller_fault:
            PROVIDER_FAILURES.inc()
        raise


def count_refusal(problem: Problem) -> None:
    REFUSALS.labels(problem.code, problem.reason or "").inc()

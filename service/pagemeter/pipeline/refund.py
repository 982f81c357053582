"""Refunds a request that has failed, and adds the outcome to its error."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Final
from uuid import UUID

from pagemeter.billing.charge_service import ChargeService
from pagemeter.db import DatabaseUnavailable
from pagemeter.errors import Code, Problem, as_problem
from pagemeter.pipeline.context import RequestContext

_OUTCOME_UNKNOWN: Final = (
    "The database did not confirm the state of this charge. Send the same request again, "
    "or look for its receipt at /charges/{charge_id}."
)


@asynccontextmanager
async def refund_on_error(charges: ChargeService, context: RequestContext) -> AsyncIterator[None]:
    """Refund the request's charge if the block raises, and add the outcome to the error.

    If the charge proves to have settled, the error is suppressed: the caller has paid.
    """
    try:
        yield
    except Exception as error:
        if problem := await refund_request(charges, context, as_problem(error)):
            raise problem from error


async def refund_request(
    charges: ChargeService, context: RequestContext, problem: Problem
) -> Problem | None:
    """Refund, and return the error for the caller. Return None if the charge has settled."""
    context.must_release_lease = False
    try:
        receipt = await charges.refund(context.id, problem, context.inferred_pages)
    except DatabaseUnavailable as error:
        receipt, problem = None, error
    if receipt is None:  # A charge in flight may still commit. It will expire and be refunded.
        return outcome_unknown(context.id, problem)
    if receipt.reason is None:
        return None
    if receipt.reason != problem.code:  # Another process refunded it first.
        problem = Problem(Code(receipt.reason), receipt.detail, cause=problem.cause)
    return problem.with_fields(charge_id=context.id, refunded=True)


def outcome_unknown(charge_id: UUID, problem: Problem) -> Problem:
    """The error for a charge that may or may not stand, because `problem` hid the outcome."""
    detail = _OUTCOME_UNKNOWN.format(charge_id=charge_id)
    unknown = Problem(Code.UNAVAILABLE, detail, cause=problem.cause, retry_after=2)
    return unknown.with_fields(charge_id=charge_id, refunded=False)

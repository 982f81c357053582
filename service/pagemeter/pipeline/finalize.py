"""The last step: verify the pages and build the result to settle with, or else refund."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Final
from uuid import UUID

from pagemeter.billing.charge_service import ChargeService
from pagemeter.billing.charges import OpenCharge
from pagemeter.datamodel.document import Format
from pagemeter.datamodel.page import ILLEGIBLE
from pagemeter.datamodel.responses import PageResult, Result
from pagemeter.db import DatabaseUnavailable
from pagemeter.documents.selection import format_pages
from pagemeter.errors import Code, Problem, as_problem
from pagemeter.export.formats import with_markdown
from pagemeter.export.outline import outline_document
from pagemeter.pipeline.context import RequestContext
from pagemeter.storage.results import StoredResult

_OUTCOME_UNKNOWN: Final = (
    "The database did not confirm the state of this charge. Send the same request again, "
    "or look for its receipt at /charges/{charge_id}."
)


def verify_pages(numbers: Sequence[int], pages: list[PageResult]) -> list[PageResult]:
    """Verify the pages against the charged `numbers`, and return them as they are delivered."""
    pages = [_redact(page) if _is_unread(page) else with_markdown(page) for page in pages]
    pages.sort(key=lambda page: page.number)
    _verify_page_numbers(numbers, pages)
    _verify_legibility(pages)
    outline_document(pages)
    return pages


def build_result(charge: OpenCharge, pages: list[PageResult], pdf: bytes | None) -> StoredResult:
    """The result to settle with, from verified pages."""
    unread = [page.number for page in pages if not page.charged]
    refunded = len(unread) * charge.request.unit_price_millicredits
    result = Result(
        id=charge.request.id,
        format=Format(charge.request.format),
        page_count=charge.request.page_count,
        credits=charge.request.price_millicredits - refunded,
        refunded_credits=refunded,
        balance=charge.balance_millicredits + refunded,
        pages=[],
    )
    # Page by page, because one call would hold the interpreter for up to a second.
    head = result.model_dump_json(exclude={"pages"}).encode().removesuffix(b"}")
    items = b",".join(page.model_dump_json(exclude={"overlay"}).encode() for page in pages)
    return StoredResult(result.id, b'%b,"pages":[%b]}' % (head, items), unread, pdf=pdf)


def _is_unread(page: PageResult) -> bool:
    """A page with nothing but gaps is unread, even if its provider would charge for it."""
    return not page.charged or not (page.legible or page.text.replace(ILLEGIBLE, "").strip())


def _redact(page: PageResult) -> PageResult:
    """A page that is not paid for carries no content. It is built anew, so no field can leak."""
    return PageResult(
        number=page.number,
        text=ILLEGIBLE,
        source=page.source,
        legible=False,
        charged=False,
        width=page.width,
        height=page.height,
        lines=[],
        markdown=ILLEGIBLE,
        words=None if page.words is None else [],
        dpi=page.dpi,
        model=page.model,
    )


def _verify_page_numbers(charged: Sequence[int], pages: list[PageResult]) -> None:
    """A provider must return exactly the pages that were charged, each once."""
    returned = [page.number for page in pages]
    if returned != list(charged):
        raise Problem(
            Code.PAGE_COUNT_MISMATCH,
            "The OCR engine did not return the pages that were asked for.",
            status=502,
            cause=f"charged {len(charged)} pages; got {len(returned)}, from {returned[:10]}",
        )


def _verify_legibility(pages: list[PageResult]) -> None:
    """At least half of the pages that are not blank must be legible."""
    illegible = [page.number for page in pages if not page.legible]
    if 2 * len(illegible) > sum(not page.legible or bool(page.text.strip()) for page in pages):
        raise Problem(
            Code.ILLEGIBLE_DOCUMENT,
            f"Most pages hold text that could not be read: {format_pages(illegible)}. "
            "Name their script with `language`, or choose the other pages with `pages`.",
            illegible_pages=illegible,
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

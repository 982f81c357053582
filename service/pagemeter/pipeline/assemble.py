"""The third step: judge the pages as one document, and make the root of its tree.

Only a summary of each page is held, so a job's pages can be loaded a few at a time.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import Raw

from pagemeter.billing import pricing
from pagemeter.billing.charges import OpenCharge
from pagemeter.datamodel import tree
from pagemeter.datamodel.charge_lines import Item
from pagemeter.datamodel.document import Format
from pagemeter.datamodel.packing import PackedPage, pack_document
from pagemeter.documents.selection import format_pages
from pagemeter.errors import Code, Problem
from pagemeter.pipeline.extract.step import Extraction
from pagemeter.storage.results import StoredResult
from pagemeter.structure.fragments import Fragment, fragments
from pagemeter.structure.joins import find_joins
from pagemeter.structure.outline import Heading, find_outline, headings
from pagemeter.structure.running_headers import MarginText, find_running_headers, margin_texts


class PageSummary(NamedTuple):
    number: int
    is_blank: bool
    is_legible: bool
    items: list[Item]
    """What it is paid for. An unread page has none."""
    model: str | None
    margin_texts: list[MarginText]
    headings: list[Heading]
    fragments: list[Fragment]


def summarize(pages: Iterable[PackedPage]) -> list[PageSummary]:
    return [
        PageSummary(
            page.number,
            page.is_legible and not page.text.strip(),
            page.is_legible,
            items_used(page),
            page.model,
            list(margin_texts(page)),
            list(headings(page)),
            fragments(page),
        )
        for page in map(PackedPage.unpack, pages)
    ]


def items_used(page: tree.Page) -> list[Item]:
    """It is read from the stored page, so a job's batch that ran twice counts once."""
    if not page.is_charged:
        return []
    return ["ocr", "model"] if any(block.source == "model" for block in page.blocks) else ["ocr"]


def assemble(
    charge: OpenCharge, pages: Sequence[PageSummary], extraction: Extraction | None = None
) -> StoredResult:
    """The result to settle with. This raises if the document is not worth its price."""
    verify_legibility(pages)
    request, unread = charge.request, [page.number for page in pages if not page.items]
    used = Counter(item for page in pages for item in page.items)
    if extraction:  # A document may span an unread page, which pays for nothing.
        used["extraction"] = len(extraction.entries.pages - set(unread))
    bill = pricing.settle(request.rates, request.page_count, used)
    document = tree.Document(
        format=Format(request.format),
        page_count=request.page_count,
        paid_millicredits=bill.millicredits,
        refunded_millicredits=bill.refunded_millicredits,
        balance_millicredits=charge.balance_millicredits + bill.refunded_millicredits,
        lines=bill.lines,
        model=next((page.model for page in pages if page.model), None),
        roles=find_roles(pages),
        extracted=Raw(extraction.entries.json) if extraction else tree.NOT_EXTRACTED,
        extraction_error=extraction.error if extraction else None,
    )
    added = {rate.item: used[rate.item] for rate in request.added_rates}
    return StoredResult(request.id, pack_document(document), unread, used_pages=added)


def find_roles(pages: Sequence[PageSummary]) -> dict[int, tree.Roles]:
    roles = find_running_headers([t for page in pages for t in page.margin_texts], len(pages))
    roles |= find_joins({page.number: page.fragments for page in pages if page.items}, roles)
    roles |= find_outline([h for page in pages for h in page.headings if h.block_id not in roles])
    by_page = defaultdict[int, tree.Roles](dict)
    for block_id, role in roles.items():
        by_page[tree.page_number_of(block_id)][block_id] = role
    return by_page


def verify_legibility(pages: Sequence[PageSummary]) -> None:
    """At least half of the pages that are not blank must be legible."""
    illegible = [page.number for page in pages if not page.is_legible]
    if 2 * len(illegible) > sum(not page.is_blank for page in pages):
        raise Problem(
            Code.ILLEGIBLE_DOCUMENT,
            f"Most pages hold text that could not be read: {format_pages(illegible)}. "
            "Name their script with `language`, or choose the other pages with `pages`.",
            illegible_pages=illegible,
        )

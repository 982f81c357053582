"""The steps from a file's pages to an entry for each invoice or receipt in it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Final

from pagemeter.datamodel import tree
from pagemeter.datamodel.extraction import DocumentKind, Extracted
from pagemeter.extraction.invoices.candidates import Value
from pagemeter.extraction.invoices.documents import Document, split_documents, tag_pages
from pagemeter.extraction.invoices.factur_x import AMOUNTS, EmbeddedInvoice, read_embedded
from pagemeter.extraction.invoices.header import header_fields, iban_check
from pagemeter.extraction.invoices.items import find_items, items_check
from pagemeter.extraction.invoices.reconciliation import (
    compare_items,
    describes,
    reconcile,
    with_embedded,
)
from pagemeter.extraction.invoices.totals import find_totals

FIELDS: Final = (
    *("vendor", "vendor_tax_id", "customer", "number", "date", "due_date"),
    *("currency", "subtotal", "tax", "total", "iban"),
)


def extract_invoices(
    pages: Iterable[tree.Page], kind: DocumentKind, attachments: Sequence[bytes] = ()
) -> list[Extracted]:
    """`attachments` are the XML files that a PDF embeds."""
    tagged, embedded, entries = tag_pages(pages), read_embedded(attachments), list[Extracted]()
    if embedded:
        tagged = with_embedded(tagged, embedded)
    first, is_described = None, False
    for document in split_documents(tagged, kind):
        own = embedded if embedded and describes(embedded, document) else None
        if entry := _entry(document, own):
            first, is_described = first or document, is_described or bool(own)
            entries.append(entry)
    # XML whose number no page shows can only be about a file's one document.
    if embedded and first and len(entries) == 1 and not is_described:
        entries[0] = _entry(first, embedded) or entries[0]
    return entries


def _entry(document: Document, embedded: EmbeddedInvoice | None) -> Extracted | None:
    totals = find_totals(document)
    fields = header_fields(document) | totals.fields
    fields["currency"] = document.signs.currency(fields["total"], document.conventions)
    checks = reconcile(embedded, document, fields) if embedded else {}
    totals = replace(totals, fields={name: fields[name] for name in AMOUNTS})
    items = find_items(document, totals)
    if not _is_invoice(document, fields, bool(items)):
        return None
    checks = (
        items_check(items, totals) | totals.check() | iban_check(document, fields["iban"]) | checks
    )
    checks |= compare_items(embedded, items) if embedded else {}
    by_pointer = {f"/{name}": fields[name] for name in FIELDS}
    for n, item in enumerate(items):
        by_pointer |= {f"/items/{n}/{name}": found for name, found in item.items()}
    values = _values({name: fields[name] for name in FIELDS}) | {"items": [*map(_values, items)]}
    citations = {pointer: list(found.citations) for pointer, found in by_pointer.items() if found}
    return Extracted(document.pages, values, citations, checks)


def _is_invoice(document: Document, fields: Mapping[str, Value | None], has_items: bool) -> bool:
    """Any letter has a sender and a date, and any table may have a total."""
    found = {name for name, value in fields.items() if value} | ({"items"} if has_items else set())
    is_count = (total := fields["total"]) and total.citations[0].text.isdigit()
    if is_count and not found & {"currency", "tax", "items"}:  # As on a delivery note.
        return False
    if not document.has_first_page:
        is_dated_or_priced = bool(found & {"date", "currency"})
        return is_dated_or_priced and len(found & {"number", "due_date", "tax", "total"}) > 1
    return len(found & {"vendor", "number", "date", "total", "items"}) > 1 and bool(
        found & {"number", "items", *AMOUNTS}
    )


def _values(fields: Mapping[str, Value | None]) -> dict[str, Any]:
    return {name: found.value if found else None for name, found in fields.items()}

"""The built-in fields of invoices and receipts."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, Final

from pagemeter.datamodel import tree
from pagemeter.datamodel.extraction import Citation, DocumentKind, Extracted
from pagemeter.extraction.printed import parse_amount

FIELDS: Final = (
    *("vendor", "vendor_tax_id", "customer", "number", "date", "due_date"),
    *("currency", "subtotal", "tax", "total", "iban"),
)
_TOTAL: Final = re.compile(r"(?i)\btotal\b\D*?(\d[\d.,]*\d)\D*$")


def extract_invoices(
    pages: Iterable[tree.Page], kind: DocumentKind, attachments: Sequence[bytes] = ()
) -> list[Extracted]:
    """So far it finds only each page's last total."""
    entries = []
    for page in pages:
        for line in reversed(page.lines):
            if (found := _TOTAL.search(line.text)) and (total := parse_amount(found[1])):
                values: dict[str, Any] = dict.fromkeys(FIELDS) | {"total": str(total), "items": []}
                citations = {"/total": [Citation(page.number, line.box, found[1])]}
                entries.append(Extracted([page.number], values, citations, {}))
                break
    return entries

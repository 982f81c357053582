"""Example bodies, by their model's name. Together they follow one two-page invoice."""

from typing import Any, Final

_ID: Final = "3f2b8c1e-7a4d-4e9b-9c55-0d6e1f8a2b47"
_TITLE: Final = {"text": "Invoice 1042", "box": [120, 88, 540, 131], "confidence": 0.99}
_PAGE: Final = {
    "number": 1,
    "text": "Invoice 1042",
    "source": "ocr",
    "legible": True,
    "charged": True,
    "width": 1654,
    "height": 2339,
    "lines": [_TITLE],
    "markdown": "# Invoice 1042",
    "blocks": [
        {
            "id": "p1-b1",
            "source": "ocr",
            "type": "title",
            **_TITLE,
            "markdown": "# Invoice 1042",
            "level": 1,
        }
    ],
    "links": [],
}
_BLANK_PAGE: Final = _PAGE | {"number": 2, "text": "", "lines": [], "markdown": "", "blocks": []}
_OCR_LINE: Final = {
    "item": "ocr",
    "model": None,
    "pages": 2,
    "price_per_page": "6.5",
    "credits": "13",
    "refunded_pages": 0,
}
_PRICE: Final = {"page_count": 2, "credits": "13", "lines": [_OCR_LINE]}
_QUOTE: Final = {"format": "pdf", **_PRICE, "balance": "1000"}
_CHARGE: Final = {
    "id": _ID,
    **_PRICE,
    "refunded_credits": "0",
    "key_id": "pm_5d41402abc",
    "tag": "invoices",
    "reason": None,
    "detail": None,
    "created_at": "2027-01-15T09:30:00Z",
    "closed_at": None,
    "result_state": None,
    "result_expires_at": None,
}
RECEIPT: Final[dict[str, Any]] = _CHARGE | {
    "state": "settled",
    "price_per_page": "6.5",
    "unread_pages": [],
    "format": "pdf",
    "provider": "local",
    "closed_at": "2027-01-15T09:30:02Z",
    "result_state": "available",
    "result_expires_at": "2027-01-16T09:30:02Z",
}
_JOB: Final = _CHARGE | {"state": "running", "pages_done": 0, "result": None}
_ENTRY: Final = {
    "id": 41,
    "kind": "grant",
    "amount": "1000",
    "balance_after": "1000",
    "charge_id": None,
    "reason": None,
    "reference": "order-2031",
    "created_at": "2027-01-15T09:00:00Z",
    "category": "paid",
    "expires_at": None,
    "grant_id": None,
}

EXAMPLES: Final[dict[str, dict[str, Any]]] = {
    "Quote": _QUOTE,
    "Result": _QUOTE
    | {"id": _ID, "refunded_credits": "0", "balance": "987", "pages": [_PAGE, _BLANK_PAGE]},
    "Chunks": {
        "chunks": [
            {
                "text": "# Invoice 1042",
                "headings": ["Invoice 1042"],
                "pages": [1],
                "block_ids": ["p1-b1"],
                "tokens": 5,
            }
        ]
    },
    "Job": _JOB,
    "JobPage": {"jobs": [_JOB], "next": None},
    "Receipt": RECEIPT,
    "ChargePage": {"charges": [RECEIPT], "next": None},
    "Balance": {
        "account": "acme",
        "balance": "987",
        "price_per_page": "6.5",
        "max_document_bytes": 52428800,
        "offers_pdf": True,
        "key_id": "pm_3f9a1c07be",
        "role": "owner",
        "expiring": [],
        "suspended": False,
        "suspended_for_shortfall": False,
        "shortfall": "0",
    },
    "Entry": _ENTRY,
    "LedgerPage": {"entries": [_ENTRY], "next": None},
    "NewTopUp": {"credits": "10000"},
    "NewAccount": {"name": "acme", "credits": "1000"},
    "AccountChanges": {"price_per_page": "5"},
    "Credit": {"amount": "1000", "reference": "order-2031"},
    "KeySettings": {"name": "Invoice importer"},
    "OwnKeySettings": {"name": "Invoice importer"},
    "KeyChanges": {"name": "Invoice importer"},
    "OcrRequest": {"model": "mistral-ocr-latest", "document": {"type": "file", "file_id": _ID}},
}
TEXT_EXAMPLES: Final = {"text/markdown": "# Invoice 1042\n", "text/plain": "Invoice 1042\n\f"}

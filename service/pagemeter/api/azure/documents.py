"""Writes extracted invoices and receipts as Azure's `documents`. This may run in a worker."""

from collections import deque
from collections.abc import Mapping
from typing import Any, Final, Literal

import msgspec

from pagemeter.api.azure.pages import PageWriter, Placement
from pagemeter.api.azure.schemas import AnalyzedDocument, CurrencyValue, DocumentField
from pagemeter.datamodel.extraction import Citation, DocumentKind, Extracted

_Names = Mapping[str, str]
"""Azure's name for each of ours."""

_NAMES: Final[dict[DocumentKind, _Names]] = {
    "invoice": {
        "vendor": "VendorName",
        "vendor_tax_id": "VendorTaxId",
        "customer": "CustomerName",
        "number": "InvoiceId",
        "date": "InvoiceDate",
        "due_date": "DueDate",
        "subtotal": "SubTotal",
        "tax": "TotalTax",
        "total": "InvoiceTotal",
    },
    "receipt": {
        "vendor": "MerchantName",
        "date": "TransactionDate",
        "subtotal": "Subtotal",
        "tax": "TotalTax",
        "total": "Total",
    },
}
_ITEM: Final = {"description": "Description", "quantity": "Quantity"}
_ITEM_NAMES: Final[dict[DocumentKind, _Names]] = {
    "invoice": _ITEM | {"unit_price": "UnitPrice", "amount": "Amount"},
    "receipt": _ITEM | {"unit_price": "Price", "amount": "TotalPrice"},
}
_TYPES: Final[dict[str, Literal["date", "number", "currency"]]] = {
    "date": "date",
    "due_date": "date",
    "quantity": "number",
    **dict.fromkeys(("subtotal", "tax", "total", "unit_price", "amount"), "currency"),
}


class _Pages(msgspec.Struct):
    pages: list[int]


class DocumentWriter:
    """Give it each page in order. A document is written with the last of its pages."""

    def __init__(self, kind: DocumentKind, extracted: msgspec.Raw) -> None:
        self._kind = kind
        entries = map(bytes, msgspec.json.decode(extracted, type=list[msgspec.Raw]))
        firsts = ((min(msgspec.json.decode(each, type=_Pages).pages), each) for each in entries)
        self._waiting = deque(sorted(firsts, key=lambda pair: pair[0]))
        self._open: list[_OpenDocument] = []

    def add(self, number: int, page: PageWriter) -> list[AnalyzedDocument]:
        while self._waiting and self._waiting[0][0] <= number:
            entry = msgspec.json.decode(self._waiting.popleft()[1], type=Extracted)
            self._open.append(_OpenDocument(self._kind, entry))
        for document in self._open:
            document.add(number, page)
        ended = [document for document in self._open if document.last_page <= number]
        self._open = [document for document in self._open if document.last_page > number]
        return [document.write() for document in ended]


class _OpenDocument:
    def __init__(self, kind: DocumentKind, entry: Extracted) -> None:
        self._kind, self._entry, self.last_page = kind, entry, max(entry.pages)
        self._pages: list[Placement] = []
        self._places: dict[Citation, Placement] = {}

    def add(self, number: int, page: PageWriter) -> None:
        if number in self._entry.pages:
            self._pages.append(page.place_whole())
        for citations in self._entry.citations.values():
            self._places |= {c: page.place(c.box) for c in citations if c.page == number and c.box}

    def write(self) -> AnalyzedDocument:
        values = self._entry.values
        fields = self._fields(_NAMES[self._kind], values, "")
        items = [
            self._fields(_ITEM_NAMES[self._kind], item, f"/items/{index}")
            for index, item in enumerate(values["items"] or ())
        ]
        if items:
            fields["Items"] = _array_of(items)
        if self._kind == "invoice" and (payment := self._fields({"iban": "IBAN"}, values, "")):
            fields["PaymentDetails"] = _array_of([payment])
        return {
            "doc_type": self._kind,
            "bounding_regions": [page.region for page in self._pages],
            "spans": [span for page in self._pages for span in page.spans],
            "fields": fields,
            "confidence": 1,
        }

    def _fields(
        self, names: _Names, values: Mapping[str, Any], pointer: str
    ) -> dict[str, DocumentField]:
        """As at Azure, a field that is not found is left out, and one may have only `content`."""
        cited = self._entry.citations
        return {
            theirs: self._field(ours, values[ours], cited.get(f"{pointer}/{ours}", []))
            for ours, theirs in names.items()
            if values[ours] is not None or f"{pointer}/{ours}" in cited
        }

    def _field(self, name: str, value: str | None, citations: list[Citation]) -> DocumentField:
        places = [self._places[each] for each in citations if each in self._places]
        field: DocumentField = {
            "type": _TYPES.get(name, "string"),
            "content": "\n".join(each.text for each in citations),
            "bounding_regions": [place.region for place in places],
            "spans": [span for place in places for span in place.spans],
            "confidence": min((place.confidence for place in places), default=1),
        }
        if value is None:
            return field
        match field["type"]:
            case "currency":
                field["value_currency"] = CurrencyValue(amount=float(value))
                if code := self._entry.values["currency"]:
                    field["value_currency"]["currency_code"] = code
            case "number":
                field["value_number"] = float(value)
            case "date":
                field["value_date"] = value
            case _:
                field["value_string"] = value
        return field


def _array_of(objects: list[dict[str, DocumentField]]) -> DocumentField:
    items = [DocumentField(type="object", value_object=each) for each in objects]
    return {"type": "array", "value_array": items}

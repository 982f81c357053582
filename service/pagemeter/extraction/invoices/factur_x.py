"""Reads the XML that a Factur-X or ZUGFeRD invoice embeds, in versions 1 and 2."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Final

from lxml import etree

from pagemeter.extraction.printed import parse_amount

_ROOTS: Final = ("CrossIndustryDocument", "CrossIndustryInvoice")
# The versions name some parents differently, so each field has the paths of both.
_SUMS: Final = (
    "*/*/SpecifiedTradeSettlementMonetarySummation/{0} "
    "*/*/SpecifiedTradeSettlementHeaderMonetarySummation/{0}"
)
_PATHS: Final = {
    "vendor": "*/*/SellerTradeParty/Name",
    "vendor_tax_id": "*/*/SellerTradeParty/SpecifiedTaxRegistration/ID[@schemeID='VA']",
    "customer": "*/*/BuyerTradeParty/Name",
    "number": "HeaderExchangedDocument/ID ExchangedDocument/ID",
    "date": "*/IssueDateTime/DateTimeString",
    "due_date": "*/*/SpecifiedTradePaymentTerms/DueDateDateTime/DateTimeString",
    "currency": "*/*/InvoiceCurrencyCode",
    "subtotal": _SUMS.format("TaxBasisTotalAmount"),
    "tax": _SUMS.format("TaxTotalAmount"),
    "total": _SUMS.format("GrandTotalAmount"),
    "iban": "*/*/*/PayeePartyCreditorFinancialAccount/IBANID",
}
_ITEM_AMOUNTS: Final = "*/IncludedSupplyChainTradeLineItem/*/*/LineTotalAmount"
# A longer value would not fit on a line, and each is sought on every page.
FIELD_CHARACTERS_MAX: Final = 300
AMOUNTS: Final = ("subtotal", "tax", "total")
DATES: Final = ("date", "due_date")


@dataclass(frozen=True)
class EmbeddedInvoice:
    fields: dict[str, str]
    """Those that it has, in the form of ours."""
    item_amounts: list[Decimal]


def read_embedded(attachments: Iterable[bytes]) -> EmbeddedInvoice | None:
    """The first that is an invoice."""
    parser = etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False)
    for attachment in attachments:
        with suppress(etree.XMLSyntaxError, ValueError):
            root = etree.fromstring(attachment, parser)
            if etree.QName(root).localname in _ROOTS:
                fields = {name: _field(name, _texts(root, paths)) for name, paths in _PATHS.items()}
                amounts = map(parse_amount, _texts(root, _ITEM_AMOUNTS))
                return EmbeddedInvoice(
                    {name: value for name, value in fields.items() if value},
                    [amount for amount in amounts if amount is not None],
                )
    return None


def _texts(root: etree._Element, paths: str) -> list[str]:
    in_any_namespace = ("/".join(f"{{*}}{step}" for step in p.split("/")) for p in paths.split())
    found = (element for path in in_any_namespace for element in root.iterfind(path))
    return [text for element in found if (text := (element.text or "").strip())]


def _field(name: str, texts: list[str]) -> str | None:
    if not texts or len(texts[0]) > FIELD_CHARACTERS_MAX:
        return None
    if name in AMOUNTS:
        return None if (amount := parse_amount(texts[0])) is None else f"{amount:f}"
    if name in DATES:
        with suppress(ValueError):
            return date.fromisoformat(texts[0]).isoformat()
        return None
    return texts[0]

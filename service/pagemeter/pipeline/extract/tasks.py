"""These run in a worker. The server only names them, and must load none of their libraries."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import msgspec

from pagemeter.datamodel import tree
from pagemeter.datamodel.document import Document
from pagemeter.datamodel.extraction import DocumentKind, Extracted, holds_value
from pagemeter.datamodel.packing import PackedPage


class Entries(NamedTuple):
    """A result's `extracted`, encoded in the worker, since a long one has many citations."""

    json: bytes
    pages: frozenset[int]
    """Those of all its entries."""

    @classmethod
    def of(cls, entries: Sequence[Extracted]) -> Self:
        found = [entry for entry in entries if holds_value(entry.values)]
        return cls(msgspec.json.encode(found), frozenset(n for e in found for n in e.pages))


def read_attachments(document: Document) -> list[bytes]:
    from pagemeter.documents.attachments import embedded_xml

    return embedded_xml(document)


def extract_built_in(
    pages: Sequence[PackedPage], kind: DocumentKind, attachments: Sequence[bytes]
) -> Entries:
    from pagemeter.extraction.invoices import extract_invoices

    return Entries.of(extract_invoices(_unpacked(pages), kind, attachments))


def _unpacked(pages: Sequence[PackedPage]) -> Iterator[tree.Page]:
    return map(PackedPage.unpack, pages)

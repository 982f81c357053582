"""These run in a worker. The server only names them, and must load none of their libraries.

So what one task makes for another passes through the server as pickled bytes.
"""

import json
import pickle
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Final, NamedTuple, Self

import msgspec

from pagemeter.datamodel import tree
from pagemeter.datamodel.document import Document
from pagemeter.datamodel.extraction import DocumentKind, Extracted, holds_value
from pagemeter.datamodel.packing import PackedPage
from pagemeter.extraction.schemas import prompts
from pagemeter.extraction.schemas.fields import Schema
from pagemeter.extraction.schemas.parts import Part, cells_by_row, estimate_tokens, rows_of
from pagemeter.pipeline.extract.limits import Budget

# Loading the libraries takes about a second, and a page some tens of milliseconds.
CPU_SECONDS_MAX: Final = 20
PAGE_CPU_SECONDS_MAX: Final = 1


class Entries(NamedTuple):
    """A result's `extracted`, encoded in the worker, since a long one has many citations."""

    json: bytes
    pages: frozenset[int]
    """Those of all its entries."""

    @classmethod
    def of(cls, entries: Sequence[Extracted]) -> Self:
        found = [entry for entry in entries if holds_value(entry.values)]
        return cls(msgspec.json.encode(found), frozenset(n for e in found for n in e.pages))


class Plan(NamedTuple):
    instructions: str
    answer_schema: Schema
    budget: Budget
    parts: list[Part]
    conventions: bytes
    """How the whole document writes its dates and numbers."""


class CheckedAnswer(NamedTuple):
    grounded: bytes
    has_value: bool


def cpu_seconds_max(page_count: int = 0) -> float:
    return CPU_SECONDS_MAX + PAGE_CPU_SECONDS_MAX * page_count


def read_attachments(document: Document) -> list[bytes]:
    from pagemeter.documents.attachments import embedded_xml

    return embedded_xml(document)


def extract_built_in(
    pages: Sequence[PackedPage], kind: DocumentKind, attachments: Sequence[bytes]
) -> Entries:
    from pagemeter.extraction.invoices import extract_invoices

    return Entries.of(extract_invoices(_unpacked(pages), kind, attachments))


def accept_schema(raw: bytes, context_tokens: int) -> str:
    """Raise, or give the schema as compact JSON, so that its spacing is not in the fingerprint."""
    from pagemeter.extraction.schemas.subset import load_schema, to_fields

    schema = load_schema(raw)
    Budget(context_tokens, estimate_tokens(prompts.instructions(to_fields(schema)))).check()
    return json.dumps(schema, separators=(",", ":"))


def plan_calls(pages: Sequence[PackedPage], schema: str, context_tokens: int) -> Plan:
    from pagemeter.extraction.printed import Conventions
    from pagemeter.extraction.schemas.subset import to_fields

    root = to_fields(json.loads(schema))
    instructions = prompts.instructions(root)
    budget = Budget(context_tokens, estimate_tokens(instructions))
    whole = Part([row for page in _unpacked(pages) for row in rows_of(page)])
    parts = whole.divide(budget.part_tokens_max) if whole.rows else []
    conventions = pickle.dumps(Conventions(part.text for part in parts))
    return Plan(instructions, prompts.answer_schema(root), budget, parts, conventions)


def ground_answer(
    pages: Sequence[PackedPage], part: Part, schema: str, conventions: bytes, answer: str
) -> CheckedAnswer | None:
    """`pages` are the part's. None if the answer is not a JSON object."""
    from pagemeter.extraction.schemas.grounding import Grounder, has_value
    from pagemeter.extraction.schemas.search import PrintedText
    from pagemeter.extraction.schemas.subset import to_fields

    if (values := prompts.parse_answer(answer)) is None:
        return None
    rows = ((page.number, cells) for page in _unpacked(pages) for cells in cells_by_row(page))
    first = part.rows[0].position
    text = PrintedText(islice(rows, first, first + len(part.rows)))
    grounder = Grounder(text, pickle.loads(conventions))
    grounded = grounder.ground(to_fields(json.loads(schema)), values)
    return CheckedAnswer(pickle.dumps(grounded), has_value(grounded.values))


def merge_parts(schema: str, parts: Sequence[bytes], numbers: list[int]) -> Entries:
    from pagemeter.extraction.schemas.merging import merge

    return Entries.of([merge(json.loads(schema), list(map(pickle.loads, parts)), numbers)])


def parseable_values(schema: bytes, extracted: bytes) -> str | None:
    """Those of a schema's one entry, as JSON that the type it was made from can parse."""
    from pagemeter.extraction.schemas.merging import without_missing
    from pagemeter.extraction.schemas.subset import load_schema, to_fields

    if not (entries := json.loads(extracted)):
        return None
    values = without_missing(to_fields(load_schema(schema)), entries[0]["values"])
    return msgspec.json.encode(values).decode()


def _unpacked(pages: Sequence[PackedPage]) -> Iterator[tree.Page]:
    return map(PackedPage.unpack, pages)

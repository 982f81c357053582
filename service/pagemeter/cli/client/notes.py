"""What `pagemeter ocr` tells its user about one document's result."""

from collections.abc import Iterator, Sequence
from typing import Any

from pagemeter.cli.output import pluralize
from pagemeter.documents.selection import format_pages


def legibility_notes(result: dict[str, Any]) -> Iterator[str]:
    illegible = [page for page in result["pages"] if not page["legible"]]
    if unread := [page["number"] for page in illegible if not page["charged"]]:
        refunded = f"{result['refunded_credits']} credits were refunded"
        yield f"{_name_pages(unread)} could not be read, and {refunded}."
    if partly_read := [page["number"] for page in illegible if page["charged"]]:
        yield f"{_name_pages(partly_read)} could be read only in part."


def model_note(model: str, result: dict[str, Any]) -> str:
    pages = result["pages"]
    read = [(page["number"], b) for page in pages for b in page["blocks"] if b["source"] == "model"]
    if not read:
        return f"{model} added nothing, and was not charged for."
    formulas = sum(block["type"] == "formula" for _, block in read)
    counts = {"block": len(read) - formulas, "formula": formulas}
    what = " and ".join(pluralize(count, noun) for noun, count in counts.items() if count)
    return f"{model} read {what}, on {_name_pages(sorted({number for number, _ in read}))}."


def _name_pages(numbers: Sequence[int]) -> str:
    return f"{'pages' if len(numbers) > 1 else 'page'} {format_pages(numbers)}"


def extraction_note(result: dict[str, Any]) -> str | None:
    if not (error := result.get("extraction_error")):
        return None
    retry = " --reread pays to read it again." * has_failed_extraction(result)
    return f"{error['detail']} Extraction was not charged for.{retry}"


def has_failed_extraction(result: dict[str, Any]) -> bool:
    """Finding nothing is an answer, which another attempt would only repeat."""
    error = result.get("extraction_error")
    return error is not None and error["code"] != "nothing_found"

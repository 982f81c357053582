"""Writes a whole result as text or Markdown, whichever version stored it."""

import json
from collections.abc import Iterator

from pagemeter.datamodel.document import Format
from pagemeter.datamodel.responses import PageResult, Result
from pagemeter.export.escape import escape
from pagemeter.export.markdown import join_blocks
from pagemeter.export.mistral_links import replace_links


def load_result(stored: bytes) -> Result:
    result = Result.model_validate_json(stored)
    result.pages = [with_markdown(page) for page in result.pages]
    return result


def iterate_result(stored: bytes) -> tuple[Format, Iterator[PageResult]]:
    """The document's format, and its pages, each parsed only when it is reached."""
    head, _, rest = stored.decode().partition(',"pages":[')

    def pages() -> Iterator[PageResult]:
        decoder, end = json.JSONDecoder(), -1
        while end < 0 or rest[end] == ",":
            page, end = decoder.raw_decode(rest, end + 1)
            yield with_markdown(PageResult.model_validate(page))

    return Format(json.loads(head + "}")["format"]), pages()


def current_json(stored: bytes) -> bytes:
    """Only a result of version 0.1.0 is parsed. Inside a JSON string, a quote is escaped."""
    return stored if b'"markdown":' in stored else load_result(stored).model_dump_json().encode()


def with_markdown(page: PageResult) -> PageResult:
    """Version 0.1.0 stored only text, in its results and in the batches of its open jobs."""
    if page.markdown or page.blocks:
        return page
    if page.lines:
        markdown = escape(page.text)
    else:  # A remote provider's text is Markdown already. Its images were not kept.
        markdown = replace_links(page.text, lambda _: "", lambda _: "")
    return page.model_copy(update={"markdown": markdown})


def as_text(result: Result) -> str:
    return "\f".join(f"{page.text}\n" for page in result.pages)


def as_markdown(result: Result) -> str:
    """A blank line separates the pages, since a form feed would join their paragraphs."""
    return "\n".join(f"{markdown}\n" for markdown in map(_with_images, result.pages) if markdown)


def is_made_of_blocks(page: PageResult) -> bool:
    """False if the page has no blocks, or a remote provider's do not add up to its Markdown."""
    return page.markdown == join_blocks(page.blocks)


def _with_images(page: PageResult) -> str:
    if is_made_of_blocks(page):
        parts = [part for b in page.blocks for part in (b.image and f"![]({b.image})", b.markdown)]
    else:
        parts = [page.markdown, *(f"![]({block.image})" for block in page.blocks if block.image)]
    return "\n\n".join(filter(None, parts))

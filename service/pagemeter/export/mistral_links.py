"""The links by which a page in Mistral's format points to its images and extracted tables."""

import re
from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate
from typing import Final

from pagemeter.datamodel.mistral import OcrPage

# Code, HTML tables and escapes are matched only to be passed over: a link in them is mere text.
_LINK: Final = re.compile(
    r"""
      ^[ ]*(?P<fence>`{3,}).*?(?:^[ ]*(?P=fence)|\Z) | ^<table.*?(?:</table>|\Z) | \\.
    | (?P<mark>!?)\[[^\[\]\n]*\]\((?P<id>[\w.-]+)\)
    """,
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)
_TABLE_ID: Final = re.compile(r"tbl-\d+\.\w+")

Replacer = Callable[[str], str]
"""Gives the Markdown that takes the place of a link to an id."""


def image_link(image_id: str) -> str:
    return f"![{image_id}]({image_id})"


def table_link(table_id: str) -> str:
    return f"[{table_id}]({table_id})"


def replace_links(markdown: str, image: Replacer, table: Replacer) -> str:
    return _LINK.sub(lambda link: _replacement(link, image, table), markdown)


def relink(page: OcrPage, new_ids: dict[str, str]) -> None:
    """Rename the page's images and tables. One with no new id is dropped, and so are its links."""

    def image(old: str) -> str:
        return image_link(new_ids[old]) if old in new_ids else ""

    def table(old: str) -> str:
        return table_link(new_ids[old]) if old in new_ids else ""

    links = list(_LINK.finditer(page.markdown))
    ends = [link.end() for link in links]
    shifts = [0, *accumulate(len(_replacement(k, image, table)) - len(k[0]) for k in links)]
    markdown = replace_links(page.markdown, image, table)
    if (scores := page.confidence_scores) and scores.word_confidence_scores:
        kept = []
        for word in scores.word_confidence_scores:
            before = bisect_right(ends, word.start_index)
            is_in_link = before < len(links) and links[before].start() <= word.start_index
            word.start_index += shifts[before]
            if not is_in_link or markdown.startswith(word.text, word.start_index):
                kept.append(word)
        scores.word_confidence_scores = kept
    page.markdown = markdown
    page.header = page.header and replace_links(page.header, image, table)
    page.footer = page.footer and replace_links(page.footer, image, table)
    page.images = [
        i.model_copy(update={"id": new_ids[i.id]}) for i in page.images if i.id in new_ids
    ]
    page.tables = [
        t.model_copy(update={"id": new_ids[t.id]}) for t in page.tables if t.id in new_ids
    ]
    for extracted in page.tables:
        extracted.content = replace_links(extracted.content, image, table)
    for block in page.blocks or []:
        block.content = replace_links(block.content, image, table)
        block.image_id = new_ids.get(block.image_id or "")
        block.table_id = new_ids.get(block.table_id or "")
        if block.type == "image" and not block.image_id:
            block.type = "text"
    page.blocks = page.blocks and [b for b in page.blocks if b.content or b.image_id or b.table_id]


def _replacement(link: re.Match[str], image: Replacer, table: Replacer) -> str:
    if link["mark"]:
        return image(link["id"])
    return table(link["id"]) if _TABLE_ID.fullmatch(link["id"] or "") else link[0]

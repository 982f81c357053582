"""Finds each word's confidence, and its place in the Markdown."""

import html
import re
from collections.abc import Sequence
from statistics import fmean
from typing import Final

from pagemeter.datamodel.mistral import WordScore
from pagemeter.datamodel.tree import Word, unmark_deleted

_MARKUP: Final = r"</?(?:table|t[rdh]|del)\b[^>]*>|\]\([^\s)]*\)"
_TOKEN: Final = re.compile(rf"{_MARKUP}|\[(?=[^\[\]]*\]\()|(?P<word>(?:\\\S|(?!{_MARKUP})\S)+)")
_CODE_TOKEN: Final = re.compile(r"(?P<word>\S+)")
# What escaping, linking, striking out and dehyphenation add or remove.
_UNSTABLE: Final = re.compile(r"[\\\[\]~ \u2010-]")


def locate(words: Sequence[Word], markdown: str, offset: int = 0) -> list[WordScore]:
    """Score the words of one block's Markdown, which starts at `offset`.

    The Markdown has the block's characters in order, less its bullets, and with markup between
    them. Each word is given as the Markdown spells it, so that it is found at its index.
    """
    is_code = markdown.startswith("```")
    texts = (word.text if is_code else unmark_deleted(word.text) for word in words)
    keys = [_UNSTABLE.sub("", html.unescape(text)) for text in texts]
    printed = "".join(keys)
    confidences = [word.confidence for word, key in zip(words, keys, strict=True) for _ in key]
    scores, cursor = [], 0
    for token in (_CODE_TOKEN if is_code else _TOKEN).finditer(markdown):
        text = token["word"] or ""
        if not (key := _UNSTABLE.sub("", html.unescape(text))):
            continue
        start = cursor
        if any(map(str.isalnum, key)) or not key.isascii():
            while not (printed.startswith(key, start) or _is_letter_or_end(printed, start)):
                start += 1  # Past a bullet.
        if printed.startswith(key, start):
            cursor = start + len(key)
            confidence = round(fmean(confidences[start:cursor]), 3)
            index = offset + token.start()
            scores.append(WordScore(text=text, confidence=confidence, start_index=index))
    return scores


def _is_letter_or_end(text: str, index: int) -> bool:
    return index >= len(text) or text[index].isalnum()

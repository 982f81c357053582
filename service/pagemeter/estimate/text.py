"""Counts tokens with the model's own vocabulary, or with a proxy and a margin of error."""

import math
import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from typing import Final

import tiktoken
from tokenizers import CompiledTokenizer, Tokenizer

from pagemeter.errors import Code, Problem
from pagemeter.estimate.schemas import Tokens
from pagemeter.providers.catalog import Model

VOCABULARY: Final = "o200k_base"
# The margin of error against Claude's vocabulary, which is not published.
PROXY_MARGIN: Final = Fraction(20, 100)
# Claude 4.7 and later make this many more tokens of the same text.
NEWER_CLAUDE_GROWTH: Final = Fraction(130, 100)
# tiktoken fetches the vocabulary once, and sets no time limit of its own.
FETCH_SECONDS_MAX: Final = 20
FETCH_AGAIN_SECONDS: Final = 600

# BPE is quadratic in a word's length, so longer runs are split.
_LONG_RUN: Final = re.compile(r"(?<!\S)\S{1000,}|(?<!\s)\s{1000,}")


@dataclass(frozen=True)
class TokenCounter:
    basis: str
    encode: Callable[[str], list[int]]
    margin: Fraction = Fraction(0)
    growth: Fraction = Fraction(1)

    def count(self, texts: list[str]) -> Tokens:
        exact = sum(len(self.encode(piece)) for text in texts for piece in _split_long_runs(text))
        low, high = (exact * self.growth * (1 + sign * self.margin) for sign in (-1, 1))
        return Tokens(min=math.ceil(low), max=math.ceil(high))


def counter_for(model: Model, tokenizer_path: str | None) -> TokenCounter | None:
    """None means that the vocabulary cannot be loaded."""
    if tokenizer_path:
        own = _load_tokenizer(tokenizer_path)
        return TokenCounter(
            "BPE, by the given tokenizer",
            lambda text: own.encode(text, add_special_tokens=False).ids,
        )
    if not (vocabulary := _load_vocabulary(time.monotonic() // FETCH_AGAIN_SECONDS)):
        return None
    with suppress(KeyError):
        if tiktoken.encoding_name_for_model(model.info.id.rpartition("/")[2]) == VOCABULARY:
            return TokenCounter(f"BPE, by {VOCABULARY}", vocabulary.encode_ordinary)
    growth = NEWER_CLAUDE_GROWTH if (model.claude_version or ()) >= (4, 7) else Fraction(1)
    basis = f"BPE, by {VOCABULARY} as a stand-in"
    return TokenCounter(basis, vocabulary.encode_ordinary, PROXY_MARGIN, growth)


def _split_long_runs(text: str) -> list[str]:
    text = text.encode(errors="replace").decode()  # JSON can contain a lone surrogate.
    words = _LONG_RUN.finditer(text)
    cuts = [0, *(cut for word in words for cut in range(*word.span(), 1000)), len(text)]
    return [text[start:end] for start, end in pairwise(cuts)]


@lru_cache(1)
def _load_vocabulary(_period: float) -> tiktoken.Encoding | None:
    loaded = []

    def load() -> None:
        with suppress(OSError, ValueError):
            loaded.append(tiktoken.get_encoding(VOCABULARY))

    fetch = threading.Thread(target=load, daemon=True)
    fetch.start()
    fetch.join(FETCH_SECONDS_MAX)
    return loaded[0] if loaded else None


@lru_cache(1)
def _load_tokenizer(path: str) -> CompiledTokenizer:
    try:
        tokenizer = Tokenizer.from_file(path)
        tokenizer.truncation = tokenizer.padding = None
        return tokenizer.compile()
    except Exception as error:  # noqa: BLE001 - the library raises nothing narrower
        raise Problem(
            Code.INVALID_REQUEST, f"tokenizer: not a valid tokenizer.json: {error}"
        ) from None

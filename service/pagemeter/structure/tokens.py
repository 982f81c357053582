"""Counts tokens as OpenAI's embedding models do. The vocabulary is installed, and not fetched."""

import gzip
from base64 import b64decode
from functools import cache, lru_cache
from importlib.metadata import distribution
from typing import Final

import tiktoken

# A longer text is cut before it is counted. Prose has four characters a token, and leaders more.
CHARACTERS_PER_TOKEN_MAX: Final = 8

# Only the file is used. The package's own code takes over twice the memory and the time to load.
_VOCABULARY: Final = "bpe_openai/data/cl100k_base.tiktoken.gz"
# Part of the definition of `cl100k_base`: no token spans two matches.
_PATTERN: Final = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)


@lru_cache(8)  # A chunk's latest lines are asked about several times.
def count_tokens(text: str) -> int:
    return len(_encoding().encode_ordinary(text))


@cache
def _encoding() -> tiktoken.Encoding:
    """It takes 40 MB, and a third of a second."""
    with gzip.open(str(distribution("bpe-openai").locate_file(_VOCABULARY))) as lines:
        ranks = {b64decode(token): int(rank) for token, rank in map(bytes.split, lines)}
    return tiktoken.Encoding(
        "cl100k_base", pat_str=_PATTERN, mergeable_ranks=ranks, special_tokens={}
    )

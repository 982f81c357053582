"""The sizes that a chunk may be given. The command line checks them before it pays."""

from typing import Final

CHUNK_TOKENS_DEFAULT: Final = 512
# Any character fits in this many, with the syntax around it.
CHUNK_TOKENS_MIN: Final = 16
# Embedding models take 8,192 or 32,768.
CHUNK_TOKENS_MAX: Final = 100_000

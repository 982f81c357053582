"""Names what `pagemeter ocr` buys, by idempotency keys."""

import hashlib
import json
from dataclasses import dataclass, replace
from typing import Self


@dataclass(frozen=True)
class Purchase:
    """A document with its options. Its keys are the same in every run, so a repeat pays nothing."""

    query: dict[str, str]
    """With `schema`, which is sent in the form."""
    key: str
    """The idempotency key."""
    base_key: str
    """The key that it would have with no language."""
    attempt: int = 0
    """How many earlier purchases of the same ended with a failed extraction."""

    @classmethod
    def of(cls, data: bytes, query: dict[str, str], attempt: int = 0) -> Self:
        content, suffix = hashlib.sha256(data), f"-{attempt}" if attempt else ""

        def key(options: dict[str, str]) -> str:
            digest = content.copy()
            digest.update(json.dumps(options, sort_keys=True).encode())
            return f"cli-{digest.hexdigest()}{suffix}"

        return cls(query, key(query), key(_without_language(query)), attempt)

    def without_language(self) -> Self:
        return replace(self, query=_without_language(self.query), key=self.base_key)


def _without_language(query: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in query.items() if name != "language"}

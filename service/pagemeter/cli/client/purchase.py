"""Names what `pagemeter ocr` buys, by idempotency keys."""

import hashlib
import json
from dataclasses import dataclass, replace
from typing import Self


@dataclass(frozen=True)
class Purchase:
    """A document with its options. Its keys are the same in every run, so a repeat pays nothing."""

    query: dict[str, str]
    key: str
    """The idempotency key."""
    base_key: str
    """The key that it would have with no language."""

    @classmethod
    def of(cls, data: bytes, query: dict[str, str]) -> Self:
        content = hashlib.sha256(data)

        def key(options: dict[str, str]) -> str:
            digest = content.copy()
            digest.update(json.dumps(options, sort_keys=True).encode())
            return f"cli-{digest.hexdigest()}"

        return cls(query, key(query), key(_without_language(query)))

    def without_language(self) -> Self:
        return replace(self, query=_without_language(self.query), key=self.base_key)


def _without_language(query: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in query.items() if name != "language"}

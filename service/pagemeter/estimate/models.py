"""A model's prices and window. They are data, from `genai-prices`, which needs no network."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from difflib import get_close_matches
from typing import Final

from genai_prices import Usage
from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo, Provider

from pagemeter.errors import Code, Problem

LONG_WINDOW: Final = 1_000_000

_MAKERS: Final = ("anthropic", "openai", "deepseek")
# An id that was copied from a terminal brings its colours along, and bold looks like our suffix.
_ASKS_LONG_WINDOW: Final = re.compile(r"(?i)(?<!\x1b)\[1m\]$")
_COLOUR: Final = re.compile(r"(?i)\x1b\[[0-9;]*[a-z]\]?|\[[0-9;]*m\]")
_CLAUDE: Final = re.compile(r"claude-(?:[a-z]+-)?v?(\d+)(?:-(\d)\b)?")


@dataclass(frozen=True)
class Model:
    provider: Provider
    info: ModelInfo
    window: int | None

    @property
    def claude_version(self) -> tuple[int, int] | None:
        found = _CLAUDE.match(self.info.id)
        return (int(found[1]), int(found[2] or 0)) if found else None

    def prices(
        self, input_tokens: int, output_tokens: int = 0, cached_tokens: int = 0
    ) -> list[Decimal]:
        """One request's dollars at each hour of today, since some models have peak hours."""
        usage = Usage(
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            cache_read_tokens=min(cached_tokens, input_tokens),
        )
        hours = (datetime.now(UTC).replace(hour=hour, minute=45) for hour in range(24))
        return [
            self.info.calc_price(usage, self.provider, genai_request_timestamp=hour).total_price
            for hour in hours
        ]


def find(given: str) -> Model:
    wants_long = bool(_ASKS_LONG_WINDOW.search(given.strip()))
    name = _COLOUR.sub("", given).strip().lower()
    maker, _, bare = name.rpartition("/")
    providers = sorted(get_snapshot().providers, key=lambda provider: provider.id not in _MAKERS)
    for provider in providers:
        if not _may_sell(provider, maker, bare) or not (info := provider.find_model(bare)):
            continue
        # The library matches by prefix, and would take "4-55" for "4-5".
        if re.match(rf"{re.escape(info.id)}[0-9a-z]", bare):
            continue
        window = max(info.context_window or 0, LONG_WINDOW) if wants_long else info.context_window
        model = Model(provider, info, window)
        if not all(model.prices(input_tokens=1000)):
            raise Problem(Code.INVALID_REQUEST, f"model: {info.id} has no price for input tokens.")
        return model
    known = [info.id for provider in providers[: len(_MAKERS)] for info in provider.models]
    near = ", ".join(get_close_matches(bare, known, n=3, cutoff=0))
    raise Problem(Code.INVALID_REQUEST, f"model: {name!r} is not known. The nearest are {near}.")


def _may_sell(provider: Provider, maker: str, name: str) -> bool:
    """Resellers have prices of their own, and are used only when they are named."""
    if maker:
        return provider.id == maker
    return provider.id in _MAKERS or bool(
        provider.model_match and provider.model_match.is_match(name)
    )

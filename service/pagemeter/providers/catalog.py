"""Model prices and context windows, from the data that is bundled with `genai-prices`."""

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

_FIRST_PARTY: Final = ("anthropic", "openai", "deepseek")
# An id copied from a terminal may contain ANSI codes, and the code for bold resembles `[1m]`.
_LONG_WINDOW_SUFFIX: Final = re.compile(r"(?i)(?<!\x1b)\[1m\]$")
_ANSI_ESCAPE: Final = re.compile(r"(?i)\x1b\[[0-9;]*[a-z]\]?|\[[0-9;]*m\]")
_CLAUDE: Final = re.compile(r"claude-(?:[a-z]+-)?v?(\d+)(?:[-.](\d\d?)\b)?")
# Bedrock's ids start with a region or a vendor, as in `us.anthropic.claude-opus-4-7`.
_BEDROCK_ID: Final = re.compile(r"[a-z-]+\.[a-z]")


@dataclass(frozen=True)
class Model:
    provider: Provider
    info: ModelInfo
    window: int | None

    @property
    def is_claude(self) -> bool:
        return "claude" in self.info.id

    @property
    def claude_version(self) -> tuple[int, int] | None:
        return _claude_version(self.info.id)

    def price_now(self, input_tokens: int, output_tokens: int) -> Decimal:
        usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens)
        return self.info.calc_price(usage, self.provider).total_price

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
    wants_long = bool(_LONG_WINDOW_SUFFIX.search(given.strip()))
    name = _ANSI_ESCAPE.sub("", given).strip().lower()
    # A reseller's own ids may hold a slash too, as in `openrouter/anthropic/claude-opus-4.7`.
    prefix, model_id = name.split("/", 1) if "/" in name else ("", name)
    if not prefix and _BEDROCK_ID.match(name):
        prefix = "aws"
    providers = sorted(
        get_snapshot().providers, key=lambda provider: provider.id not in _FIRST_PARTY
    )
    for provider in providers:
        if not _is_candidate(provider, prefix, model_id) or not (
            info := provider.find_model(model_id, all_providers=providers)
        ):
            continue
        # The library matches by prefix, and would take "4-55" for "4-5".
        if re.match(rf"{re.escape(info.id)}[0-9a-z]", model_id):
            continue
        version = _claude_version(info.id)
        if version and (_claude_version(model_id) or version)[1] not in (0, version[1]):
            continue
        window = max(info.context_window or 0, LONG_WINDOW) if wants_long else info.context_window
        model = Model(provider, info, window)
        if not all(model.prices(input_tokens=1000)):
            raise Problem(Code.INVALID_REQUEST, f"model: {info.id} has no price for input tokens.")
        return model
    known = [info.id for provider in providers[: len(_FIRST_PARTY)] for info in provider.models]
    near = ", ".join(get_close_matches(model_id, known, n=3, cutoff=0))
    raise Problem(Code.INVALID_REQUEST, f"model: {name!r} is not known. The nearest are {near}.")


def _claude_version(model_id: str) -> tuple[int, int] | None:
    found = _CLAUDE.search(model_id)
    return (int(found[1]), int(found[2] or 0)) if found else None


def _is_candidate(provider: Provider, prefix: str, name: str) -> bool:
    """Resellers have prices of their own, and are used only when they are named."""
    if prefix:
        aliases = provider.provider_match
        return provider.id == prefix or bool(aliases and aliases.is_match(prefix))
    return provider.id in _FIRST_PARTY or bool(
        provider.model_match and provider.model_match.is_match(name)
    )

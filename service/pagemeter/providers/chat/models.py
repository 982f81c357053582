"""The models that the operator offers, from the file that PAGEMETER_MODELS_FILE names."""

import os
import re
import tomllib
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Final, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    HttpUrl,
    JsonValue,
    ValidationError,
    field_validator,
    model_validator,
)

from pagemeter.credits import Price
from pagemeter.datamodel.options import MODEL_NAME_PATTERN, MODEL_NAME_RULE
from pagemeter.errors import Problem, SetupError, explain
from pagemeter.providers.chat.profiles import PROFILES
from pagemeter.settings import Settings

if TYPE_CHECKING:
    from pagemeter.providers import catalog

# Mistral's clients send such a name unasked, and their documents must not go to a model.
RESERVED_PREFIX: Final = "mistral-ocr"
# The bounds on a page's cost, and the reading of answers, depend on these.
_RESERVED_PARAMETERS: Final = (
    *("model", "messages", "max_tokens", "max_completion_tokens"),
    *("n", "stream", "response_format"),
)

Dollars = Annotated[Decimal, Field(ge=0, le=100_000)]
# TOML's 6.5 is a float, whose shortest form is what the operator typed.
_AS_TYPED: Final = BeforeValidator(lambda value: str(value) if type(value) is float else value)


class ChatModel(BaseModel, extra="forbid", frozen=True, str_strip_whitespace=True):
    """One entry. docs/models.md explains each field."""

    url: HttpUrl
    model: str = Field(min_length=1)
    profile: str
    price_per_page: Annotated[Price, _AS_TYPED] | None = None
    context_tokens: int | None = Field(default=None, ge=2048, le=100_000_000)
    key_variable: str | None = None
    usd_per_million_input_tokens: Dollars | None = None
    usd_per_million_output_tokens: Dollars | None = None
    image_tokens_max: int | None = Field(default=None, ge=1, le=1_000_000)
    concurrency: int = Field(default=8, ge=1, le=1024)
    timeout_seconds: float = Field(default=120, gt=0, le=3600)
    token_limit_parameter: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    parameters: dict[str, JsonValue] = {}

    @field_validator("profile")
    @classmethod
    def _is_known(cls, profile: str) -> str:
        if profile not in PROFILES:
            raise ValueError(f"choose one of {', '.join(PROFILES)}")
        return profile

    @field_validator("key_variable")
    @classmethod
    def _holds_a_key(cls, variable: str) -> str:
        """The message leaves the name out, since a key may have been written in its place."""
        if not re.fullmatch(r"[!-~]+", os.environ.get(variable, "")):
            raise ValueError("name an environment variable that is set to a key, with no spaces")
        return variable

    @field_validator("parameters")
    @classmethod
    def _has_no_reserved_parameter(cls, parameters: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if taken := [name for name in _RESERVED_PARAMETERS if name in parameters]:
            raise ValueError(f"{taken[0]} cannot be set here")
        return parameters

    @model_validator(mode="after")
    def _has_a_cost(self) -> Self:
        given = self.usd_per_million_input_tokens, self.usd_per_million_output_tokens
        if None in given and not (given == (None, None) and self.listing):
            raise ValueError(
                "give both usd_per_million_input_tokens and usd_per_million_output_tokens. "
                "They may be left out only for a model that genai-prices knows"
            )
        return self

    @cached_property
    def listing(self) -> "catalog.Model | None":
        """What genai-prices knows of it."""
        from pagemeter.providers import catalog

        try:
            return catalog.find(self.model)
        except Problem:
            return None

    def cost_usd(self, input_tokens: int, output_tokens: int, *, at_peak: bool = False) -> Decimal:
        """At this hour's price, or `at_peak` at the day's highest."""
        sent, written = self.usd_per_million_input_tokens, self.usd_per_million_output_tokens
        if sent is not None and written is not None:
            return (input_tokens * sent + output_tokens * written) / 1_000_000
        assert self.listing
        if at_peak:
            return max(self.listing.prices(input_tokens, output_tokens))
        return self.listing.price_now(input_tokens, output_tokens)


def load_models(settings: Settings) -> dict[str, ChatModel]:
    models = _load_file(settings.models_file, settings) if settings.models_file else {}
    extracting = settings.extraction_model
    if extracting and extracting not in models:
        raise SetupError("PAGEMETER_EXTRACTION_MODEL must name an entry of PAGEMETER_MODELS_FILE.")
    for name, model in models.items():
        # Some servers silently cut short a prompt that is too long, so there is no safe default.
        needed = "context_tokens" if name == extracting else "price_per_page"
        if getattr(model, needed) is None:
            raise SetupError(f"{settings.models_file}: models.{name}: {needed}: Field required")
    return models


def _load_file(path: Path, settings: Settings) -> dict[str, ChatModel]:
    if settings.provider != "local":
        raise SetupError("PAGEMETER_MODELS_FILE needs the local provider, which reads first.")
    content = _read_toml(path)
    entries = content.pop("models", {})
    if content or not isinstance(entries, dict):
        stray = next(iter(content), "models")
        raise SetupError(f"{path}: {stray!r}: each entry must begin with a line [models.NAME]")
    if not entries:
        raise SetupError(f"{path} lists no model. Add one, or unset PAGEMETER_MODELS_FILE.")
    return {name: _parse_entry(path, name, entry) for name, entry in entries.items()}


def _read_toml(path: Path) -> dict[str, object]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SetupError(f"PAGEMETER_MODELS_FILE: cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise SetupError(f"{path}: save the file as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise SetupError(f"{path}: this is not valid TOML: {error}") from None


def _parse_entry(path: Path, name: str, entry: object) -> ChatModel:
    place = f"{path}: models.{name}"
    if not re.fullmatch(MODEL_NAME_PATTERN, name):
        raise SetupError(f"{path}: models.{name!r}: {MODEL_NAME_RULE}")
    if name.startswith(RESERVED_PREFIX):
        raise SetupError(f"{place}: Mistral's clients send this name by default. Choose another.")
    if not isinstance(entry, dict):
        raise SetupError(f"{place}: each entry must begin with a line [models.NAME]")
    if len(entry) == 1:  # TOML takes [models.gpt-4.1] for a table within [models.gpt-4].
        [(part, inner)] = entry.items()
        if isinstance(inner, dict) and "url" in inner:
            whole = f'[models."{name}.{part}"]'
            raise SetupError(f"{place}: put a name with a dot in quotes, as in {whole}")
    try:
        return ChatModel.model_validate(entry)
    except ValidationError as error:
        raise SetupError(f"{place}: {explain(error)}") from None

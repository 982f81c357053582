"""The PAGEMETER_* variables. docs/settings.md explains each."""

import re
from decimal import Decimal
from pathlib import Path
from typing import Final, Literal, Self

from platformdirs import user_data_path
from pydantic import (
    Field,
    HttpUrl,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from pagemeter.credits import Price
from pagemeter.errors import SetupError, explain

MIB: Final = 1024 * 1024
# A sheet of 36 by 48 inches, which is a little over A0, at 400 dpi.
IMAGE_PIXELS_MAX: Final = 280_000_000
# The largest image fits. A worker is killed a little past this, and so stays under 2 GB.
WORKER_BYTES_MAX: Final = 1700 * MIB
MISTRAL_URL: Final = HttpUrl("https://api.mistral.ai")
# Stripe counts the first five in thousandths, and lists UGX both with decimals and without.
UNSUPPORTED_CURRENCIES: Final = ("bhd", "jod", "kwd", "omr", "tnd", "ugx")

StripeMode = Literal["test", "live"]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="PAGEMETER_", env_ignore_empty=True, frozen=True, allow_inf_nan=False
    )

    database_url: SecretStr | None = None
    data_dir: Path = user_data_path("pagemeter")
    price_per_page: Price = Field(default="6.5")  # type: ignore[assignment]
    extraction_price_per_page: Price = Field(default="3.5")  # type: ignore[assignment]

    provider: Literal["local", "mistral"] = "local"
    provider_url: HttpUrl = MISTRAL_URL
    provider_key: SecretStr | None = None
    provider_model: str = "mistral-ocr-latest"
    provider_seconds: float = Field(default=300, gt=0)
    provider_max_bytes: int = Field(default=50_000_000, gt=0)
    models_file: Path | None = None
    extraction_model: str | None = None
    page_seconds: float = Field(default=120, gt=0)

    stripe_key: SecretStr | None = None
    stripe_webhook_secret: SecretStr | None = None
    stripe_currency: str | None = Field(default=None, pattern=r"^[A-Za-z]{3}$")
    stripe_credit_price: Decimal | None = Field(default=None, gt=0, max_digits=18)
    stripe_return_url: HttpUrl | None = None
    stripe_url: HttpUrl = HttpUrl("https://api.stripe.com")

    lease_seconds: float = Field(default=30, ge=1, le=3600)
    upload_seconds: float = Field(default=600, gt=0)
    download_seconds: float = Field(default=600, gt=0)
    drain_seconds: float = Field(default=20, ge=0)
    result_hours: float = Field(default=24, gt=0, le=24 * 366)
    unfetched_result_hours: float = Field(default=7 * 24, gt=0, le=24 * 366)
    replay_minutes: float = Field(default=10, ge=0, le=24 * 60)
    job_hours: float = Field(default=24, gt=0, le=24 * 366)
    file_hours: float = Field(default=24, gt=0, le=24 * 366)

    # Postgres holds at most 1 GB in one value, and a document is stored as one.
    max_document_bytes: int = Field(default=50 * MIB, gt=0, le=500 * MIB)
    max_pages: int = Field(default=1000, gt=0, le=100_000)
    max_image_pixels: int = Field(default=IMAGE_PIXELS_MAX, gt=0)
    max_queued_pages: int = Field(default=10_000, gt=0)
    max_buffered_bytes: int = Field(default=1024 * MIB, gt=0)
    max_wasted_pages: int = Field(default=2000, gt=0, lt=2**31)
    max_wasted_cpu_seconds: float = Field(default=600, ge=0.01)
    max_wasted_model_tokens: int = Field(default=1_000_000, gt=0)
    max_free_cpu_seconds: float = Field(default=900, ge=0.01)
    max_worker_bytes: int = Field(default=WORKER_BYTES_MAX, gt=0)
    max_open_jobs: int = Field(default=100, gt=0)
    max_stored_bytes: int = Field(default=1024 * MIB, gt=0)
    max_stored_pdf_bytes: int = Field(default=10 * 1024 * MIB, gt=0)
    max_total_stored_bytes: int = Field(default=32 * 1024 * MIB, gt=0)

    @field_validator("database_url")
    @classmethod
    def _is_postgres_url(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not re.match(r"postgres(ql)?://", url.get_secret_value()):
            raise ValueError("must start with postgres:// or postgresql://")
        return url

    @field_validator("stripe_key", "stripe_webhook_secret")
    @classmethod
    def _is_stripe_secret(cls, secret: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        prefixes = ("sk_", "rk_") if info.field_name == "stripe_key" else ("whsec_",)
        pattern = f"({'|'.join(prefixes)})[!-~]+"
        if secret is not None and not re.fullmatch(pattern, secret.get_secret_value()):
            raise ValueError(f"must start with {' or '.join(prefixes)}, and have no spaces")
        return secret

    @field_validator("stripe_currency")
    @classmethod
    def _is_supported_currency(cls, currency: str | None) -> str | None:
        if currency and currency.lower() in UNSUPPORTED_CURRENCIES:
            raise ValueError(f"{currency.upper()} is not supported")
        return currency and currency.lower()

    @property
    def stripe_mode(self) -> StripeMode | None:
        """None if top-ups are off. A key reaches only the payments of its own mode."""
        if self.stripe_key is None:
            return None
        return "test" if "_test_" in self.stripe_key.get_secret_value() else "live"

    @property
    def has_word_boxes(self) -> bool:
        """A remote provider gives none. A searchable PDF needs them."""
        return self.provider == "local"

    @model_validator(mode="after")
    def _has_all_stripe_settings_or_none(self) -> Self:
        names = ("stripe_key", "stripe_webhook_secret", "stripe_currency", "stripe_credit_price")
        unset = [f"PAGEMETER_{name.upper()}" for name in names if getattr(self, name) is None]
        if 0 < len(unset) < len(names):
            raise ValueError(f"Top-ups also need {', '.join(unset)}")
        return self

    @model_validator(mode="after")
    def _can_call_provider(self) -> Self:
        key = self.provider_key.get_secret_value() if self.provider_key else ""
        if not re.fullmatch(r"[!-~]*", key):
            raise ValueError(
                "PAGEMETER_PROVIDER_KEY must be printable ASCII, with no spaces or line breaks"
            )
        if self.provider == "mistral" and self.provider_url == MISTRAL_URL and not key:
            raise ValueError("Mistral's own service needs PAGEMETER_PROVIDER_KEY")
        return self


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        raise SetupError(explain(error, lambda name: f"PAGEMETER_{name.upper()}")) from None

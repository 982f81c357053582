"""The PAGEMETER_* variables. docs/settings.md explains each."""

import re
from pathlib import Path
from typing import Final, Literal

from platformdirs import user_data_path
from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from pagemeter.credits import Price
from pagemeter.errors import SetupError, explain

MIB: Final = 1024 * 1024


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="PAGEMETER_", env_ignore_empty=True, frozen=True, allow_inf_nan=False
    )

    database_url: SecretStr | None = None
    data_dir: Path = user_data_path("pagemeter")
    price_per_page: Price = Field(default="6.5")  # type: ignore[assignment]

    provider: Literal["local"] = "local"
    page_seconds: float = Field(default=120, gt=0)

    lease_seconds: float = Field(default=30, ge=1, le=3600)
    upload_seconds: float = Field(default=600, gt=0)
    drain_seconds: float = Field(default=20, ge=0)
    result_hours: float = Field(default=24, gt=0, le=24 * 366)

    # Postgres holds at most 1 GB in one value, and a document travels as one.
    max_document_bytes: int = Field(default=50 * MIB, gt=0, le=500 * MIB)
    max_pages: int = Field(default=1000, gt=0, le=100_000)
    max_image_pixels: int = Field(default=250_000_000, gt=0)

    @field_validator("database_url")
    @classmethod
    def _names_postgres(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not re.match(r"postgres(ql)?://", url.get_secret_value()):
            raise ValueError("must start with postgres:// or postgresql://")
        return url


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        raise SetupError(explain(error, lambda name: f"PAGEMETER_{name.upper()}")) from None

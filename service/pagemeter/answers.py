"""What a caller is told of a document. This imports little, so that a worker can share it."""

from datetime import datetime
from typing import Literal
from uuid import UUID

from pydantic import BaseModel, Field

from pagemeter.credits import Millicredits
from pagemeter.documents import Format
from pagemeter.providers import Page


class Quote(BaseModel):
    format: Format
    page_count: int = Field(description="The pages that are charged.")
    credits: Millicredits
    balance: Millicredits


class Result(Quote):
    id: UUID = Field(description="The charge's id.")
    balance: Millicredits = Field(description="What was left once this was charged.")
    pages: list[Page]


class Job(BaseModel):
    id: UUID = Field(description="Also its charge's id.")
    state: Literal["queued", "running", "settled", "refunded"]
    page_count: int
    pages_done: int
    credits: Millicredits
    reason: str | None = Field(description="Why it was refunded.")
    detail: str | None = Field(description="The reason, for people.")
    created_at: datetime
    closed_at: datetime | None
    result: Result | None = Field(None, description="Once settled, for as long as it is kept.")

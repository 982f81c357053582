"""A key's settings and fields, as the API takes and gives them."""

from datetime import datetime
from typing import Annotated, Final, Literal

from pydantic import BaseModel, Field

from pagemeter.credits import Amount, Millicredits
from pagemeter.datamodel.fields import matching
from pagemeter.datamodel.inputs import Label, Timestamp

# Only an id, since a whole key in a URL would end up in a proxy's log.
KeyId = Annotated[
    str, matching(r"^pm_[0-9a-f]{10}$", "give a key's first 13 characters, such as pm_3f2b8c1e7a")
]
BudgetPeriod = Literal["total", "day", "month"]
# A page of keys stays under a megabyte.
KEYS_MAX: Final = 1000

Role = Literal["owner", "member", "restricted"]
ROLE_DESCRIPTION: Final = (
    "An `owner` manages the account's keys. A `member` does everything else. A `restricted` key "
    "reads documents, and sees only its own charges, results, jobs and files."
)


class KeySettings(BaseModel, extra="forbid"):
    name: Label | None = Field(None, description="What the key is for.")
    expires_at: Timestamp | None = Field(
        None, description="Without a zone, UTC. By default, never."
    )
    budget: Amount | None = Field(None, description="The most that it may spend in a period.")
    budget_period: BudgetPeriod = Field("total", description="Days and months are those of UTC.")
    role: Role = Field("member", description=ROLE_DESCRIPTION)


class AccountKeySettings(KeySettings):
    replaces: KeyId | None = Field(None, description="The new key gets this one's `limited_by`.")


class KeyChanges(BaseModel, extra="forbid"):
    name: Label | None = Field(None, description="What the key is for.")
    budget: Amount | None = Field(None, description="For the key's own period. Null removes it.")
    expires_at: Timestamp | None = Field(None, description="Without a zone, UTC. Null is never.")
    role: Role | None = Field(None, description=ROLE_DESCRIPTION)


class KeyQuery(BaseModel, extra="forbid"):
    prefix: Label | None = Field(None, description="The start of the id, with or without `pm_`.")
    search: Label | None = Field(None, description="A part of its id, name or account's name.")
    admin: bool | None = Field(None, description="Only admin keys, or only those of accounts.")
    revoked: bool | None = Field(None, description="Only revoked keys, or only the others.")
    limit: int | None = Field(None, ge=1, le=KEYS_MAX, description="By default, all.")
    cursor: KeyId | None = Field(None, description="The `next` of the page before.")


class Key(BaseModel):
    id: str = Field(description="The key's prefix.")
    account: str | None = Field(description="Null for an admin key.")
    created_at: datetime
    revoked_at: datetime | None
    expires_at: datetime | None
    last_used_at: datetime | None = Field(description="Up to a minute behind.")
    spent: Millicredits = Field(description="Its charges in this period, less their refunds.")
    budget: Millicredits | None
    budget_period: BudgetPeriod
    name: str | None
    role: Role | None = Field(description="Null for an admin key.")
    created_by: str | None = Field(description="The owner key that made it; null for the operator.")
    rotated_at: datetime | None
    budget_left: Millicredits | None = Field(
        description="What it may still spend, under its own budget and the operator's."
    )
    operator_budget: Millicredits | None = Field(
        description="The operator's limit for this key and those made with it, together."
    )
    operator_expires_at: datetime | None = Field(
        description="The operator's limit for this key and those made with it."
    )
    limited_by: list[str] = Field(description="Other keys, whose operator's limits it shares.")
    makers: list[str] = Field([], exclude=True)
    """The keys that would be in `limited_by` if the operator limited them."""

    @property
    def lineage(self) -> list[str]:
        return [self.id, *self.makers]

    @property
    def limiting_ids(self) -> list[str]:
        """`limited_by`, and the key itself if the operator has limited it."""
        has_limit = self.operator_budget is not None or self.operator_expires_at is not None
        return [self.id, *self.limited_by] if has_limit else self.limited_by


class KeyPage(BaseModel):
    keys: list[Key]
    next: str | None = Field(description="The `cursor` for more keys, or null at the end.")


class NewKey(Key):
    api_key: str = Field(description="Shown only this once.", repr=False)
